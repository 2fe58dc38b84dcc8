import csv
import gzip
import io
import json

import duckdb
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from understudy.api.policy import ProfileSource
from understudy.cli.profile import profile as command
from understudy.evidence.reading import read_profile
from understudy.workloads.output import Output

CSV = (
    'id,name,price,day\n1,Åsa,1200.5,2024-01-15\n2,Bo,3.25,2024-02-20\n3,"Cy, jr",,2024-03-25\n4,,15000.75,2024-04-05\n'
)
SEMICOLONS = CSV.replace(",", ";")
SHAPE = {"id": ("integer", 0), "name": ("string", 0.25), "price": ("number", 0.25), "day": ("date", 0)}


def run(*arguments, stdin=None):
    return CliRunner().invoke(command, list(map(str, arguments)), input=stdin, catch_exceptions=False)


def profile(*arguments, stdin=None):
    result = run(*arguments, stdin=stdin)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def shape(document):
    return {name: (column.get("type"), column.get("nullRate")) for name, column in document["columns"].items()}


def test_every_format_gives_the_same_profile_from_a_file_or_a_pipe(tmp_path):
    folder = tmp_path / "o'clock [1] a=b"
    folder.mkdir()
    (tmp_path / "rows.csv").write_text(CSV, encoding="utf-8")
    expected = profile(stdin=CSV)
    assert (expected["records"], shape(expected)) == (4, SHAPE)
    assert expected["columns"]["price"]["quantiles"][::2] == [3.25, 1200.5, 15000.8]
    for suffix in ("csv", "jsonl", "parquet", "csv.gz"):
        duckdb.execute(f"COPY (FROM '{tmp_path}/rows.csv') TO '{tmp_path}/out.{suffix}'")
        path = (tmp_path / f"out.{suffix}").rename(folder / f"ROWS.{suffix.upper()}")
        assert profile(path) == profile("-", stdin=path.read_bytes()) == expected


SAME = {
    "byte-order mark": ["\ufeff" + CSV],
    "CRLF": [CSV.replace("\n", "\r\n")],
    "CR": [CSV.replace("\n", "\r")],
    "mixed line ends": [CSV.replace("\n", "\r\n", 2)],
    "semicolons": [SEMICOLONS],
    "tabs": [CSV.replace(",", "\t")],
    "Excel in Europe": ["\ufeffsep=;\r\n" + SEMICOLONS.replace(".", ",").replace("15000", "15.000") + ";;;\r\n"],
    "thousands": [CSV.replace("1200.5", '"1,200.5"')],
    "CR CR LF": [CSV.replace("\n", "\r\r\n")],
    "blank lines": ["\n" + CSV.replace("\n", "\n\n  \n")],
    "a blank last line": [CSV + "\n"],
    "empty rows": ["\n" + CSV.replace("\n", "\n\n  \n,,,\n"), "--empty-rows", "skip"],
    "a spreadsheet's rows of separators": ["\ufeff" + CSV + ",,,\n,,,\n"],
    "spaces after commas": [CSV.replace(",", ", ")],
    "an empty last column": [CSV.replace("\n", ",\n")],
    "a line break in a value": [CSV.replace(", jr", "\njr")],
    "words for null": [CSV.replace('",,', '",N/A,')],
    "other dates": [CSV.replace("2024-01-15", "15.01.2024")],
    "a title": ["Prices\n\n" + CSV, "--skip", 2],
    "UTF-16": [CSV.encode("utf-16"), "--encoding", "utf-16"],
    "gzip": [gzip.compress(CSV.encode(), mtime=0)],
    "another separator": [CSV.replace(",", "~"), "--delimiter", "~"],
}


@pytest.mark.parametrize("variant", SAME)
def test_a_csv_as_people_save_it_gives_the_same_profile(variant):
    text, *options = SAME[variant]
    assert profile(*options, stdin=text) == profile(stdin=CSV)


MANY = "id,name\n" + "1,a\n" * 3000
REFUSED = {
    "line 3002 has 3 fields": MANY + "1,hunter2,b\n",
    "line 3002 has 1 fields": MANY + "hunter2\n",
    "line 3002 is not CSV": MANY + '1,"hunter2\n',
    "--encoding": (MANY + "1,Åsa\n").encode("cp1252"),
    "line 2 has 4 fields": "Price list\n" + SEMICOLONS,
    "line 3 has 4 fields": "Prices\n\n" + SEMICOLONS,
    "as under a title": "Prices,,,\n" + CSV,
    "like units": CSV.replace("\n", "\n,,EUR,\n", 1),
    "like totals": CSV + "Total,,16204.5,\n",
    "--no-header": CSV.partition("\n")[2],
    "'a' twice": "a,a\n1,2\n",
    "--decimal": "id;amount\n1;1,200\n2;15\n",
    "the limit is 2,000": ",".join(f"c{n}" for n in range(10_000)),
    "more than 256 characters": "x" * 300 + "\n1\n",
    "2,000,000 characters": "x" * 3_000_000,
    "spreadsheet": b"PK\x03\x04",
    "line 2 is not one JSON object": '{"a": 1}\n{"a": hunter2}\n',
    "line 3 is not one JSON object": '{"a": 1}\n\n["hunter2"]\n',
    "ended before": gzip.compress(MANY.encode(), mtime=0)[:-9],
    "Parquet": b"PAR1 and no more than that",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_file_that_cannot_be_read_for_sure_is_refused_with_the_cause(cause):
    result = run(stdin=REFUSED[cause])
    assert (result.exit_code, result.stdout) == (1, "")
    assert cause.lower() in result.stderr.lower()
    assert "hunter2" not in result.stderr


def test_a_missing_file_is_named(tmp_path):
    assert "absent.csv': No such file" in run(tmp_path / "absent.csv").stderr


def test_options_settle_what_is_ambiguous():
    amounts = "id;amount\n1;1,200\n"
    assert profile("--decimal", ",", stdin=amounts)["columns"]["amount"]["quantiles"][0] == 1.2
    assert profile("--decimal", ".", stdin=amounts)["columns"]["amount"]["quantiles"][0] == 1200
    assert profile("--no-header", stdin="1,2\n3,4\n")["records"] == 2
    assert profile("--as-is", stdin=CSV + "Total,,16204.5,\n")["records"] == 5


def test_the_last_row_counts_as_much_as_the_first():
    rows = "a,b,c,d\n" + "1,1,,NA\n" * 9999 + "1.5,x,true,DE\n"
    assert shape(profile(stdin=rows)) == {
        "a": ("number", 0),
        "b": ("string", 0),
        "c": ("boolean", 0.9999),
        "d": ("string", 0),
    }
    lines = '\ufeff{"a": 1, "b": 1, "c": NaN}\r\n' + '{"a": 1}\n' * 9998 + '{"a": 1.5, "b": "1", "d": {"e": [1]}}'
    assert shape(profile(stdin=lines)) == {
        "a": ("number", 0),
        "b": ("integer or string", 0.9998),
        "c": (None, 1),
        "d": ("object", 0.9999),
    }


@pytest.mark.parametrize("text", ["", "\n\n", "[]", "id,name\n"])
def test_a_file_without_rows_has_no_records(text):
    assert profile(stdin=text)["records"] == 0


def test_a_late_key_is_found_in_a_file_too_wide_for_one_scan():
    lines = json.dumps({f"c{n}": True for n in range(130)}) + "\n" + '{"c0": true}\n' * 4998 + '{"late": true}'
    columns = shape(json.loads(run("-o", "log", stdin=lines).stdout.removeprefix("understudy.profile")))
    assert (len(columns), columns["c129"], columns["late"]) == (131, ("boolean", 0.9998), ("boolean", 0.9998))


def test_extreme_numbers_give_a_profile_that_can_be_read():
    text = run(stdin="a,b\n" + "1.7e308,inf\n-1.7e308,2\n1e999,NaN\n" * 500).stdout
    columns = read_profile([Output("p", "c", "", False, text)], ProfileSource(), str).profile.columns
    assert (columns["a"].type, columns["b"].quantiles) == ("number", [2] * 5)


def test_a_csv_at_the_column_limit_is_profiled():
    rows = ",".join(f"c{n}" for n in range(2000)) + "\n" + ("x," * 1999 + "x\n" + "," * 1999 + "\n") * 3
    wide = json.loads(run("-o", "log", stdin=rows).stdout.removeprefix("understudy.profile"))
    assert (wide["records"], len(wide["columns"]), shape(wide)["c1999"]) == (6, 2000, ("string", 0.5))


def test_several_files_are_one_table(tmp_path):
    (tmp_path / "a.csv").write_text("id,note\n" + "1,x\n" * 90)
    (tmp_path / "b.jsonl").write_text('{"id": 7.5}\n' * 10)
    (tmp_path / "c.jsonl").write_text("")
    both = profile(*sorted(tmp_path.iterdir()))
    assert (both["records"], shape(both)) == (100, {"id": ("number", 0), "note": ("string", 0.1)})
    assert both["columns"]["id"]["quantiles"] == [1, 1, 1, 1, 7.5]


def test_one_null_in_millions_is_not_rounded_away(tmp_path):
    duckdb.execute(f"COPY (SELECT nullif(range > 0, false) AS a FROM range(3000000)) TO '{tmp_path}/a.parquet'")
    assert profile(tmp_path / "a.parquet")["columns"]["a"]["nullRate"] > 0


@pytest.mark.parametrize(("width", "cut"), [(20, None), (70, {"quantiles"}), (150, {"quantiles", "columns"})])
def test_the_profile_fits_a_termination_message_and_says_how_it_was_cut(width, cut):
    rows = ",".join(f"größe{n}" for n in range(width)) + "\n" + ",".join(["1234.5"] * width)
    message, line = run(stdin=rows), run("-o", "log", stdin=rows)
    assert len(message.stdout_bytes) <= 4096
    assert set(json.loads(message.stdout).get("cut", ())) == (cut or set())
    assert all(part in message.stderr for part in cut or ())
    for output in (Output("p", "c", "", False, message.stdout), Output("p", "c", line.stdout, False, "")):
        read = read_profile([output], ProfileSource(), str).profile
        assert read.column_count == width
    assert read.cut is None


CELLS = st.text('ab ,;"\n\t|é', max_size=4)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(CELLS, CELLS), max_size=6), st.sampled_from(",;\t|"), st.sampled_from(["\n", "\r\n"]))
def test_the_counts_are_those_of_the_rows_that_were_written(rows, delimiter, line_end):
    rows = [*rows, ("a", "b")]  # Empty rows at the end are ambiguous, and have tests of their own.
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, lineterminator=line_end).writerows([("x", "y"), *rows])
    result = profile(stdin=file.getvalue())
    assert result["records"] == len(rows)
    nulls = sum(not x.strip() for x, _ in rows)
    assert result["columns"]["x"]["nullRate"] == round(nulls / len(rows), 6)
