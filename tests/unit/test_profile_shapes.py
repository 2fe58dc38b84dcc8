"""Files as databases, data frames and APIs write them: the right figures, or an error that names the cause."""

import json

import duckdb
import pytest
from click.testing import CliRunner

from understudy.cli.profile import profile as command


def run(*arguments, stdin=None):
    return CliRunner().invoke(command, list(map(str, arguments)), input=stdin, catch_exceptions=False)


def figures(*arguments, stdin=None):
    result = run(*arguments, stdin=stdin)
    assert result.exit_code == 0, result.stderr
    profile = json.loads(result.stdout)
    columns = profile.get("columns", {})
    return profile["records"], {name: (column.get("type"), column.get("nullRate")) for name, column in columns.items()}


def lines(*documents):
    return "".join(json.dumps(document) + "\n" for document in documents)


def schema(stream, **types):
    return {"type": "SCHEMA", "stream": stream, "schema": {"properties": {k: {"type": v} for k, v in types.items()}}}


def record(stream, **values):
    return {"type": "RECORD", "stream": stream, "record": values}


STATE = {"type": "STATE", "value": {}}
ROWS = [{"a": 1, "b": "x"}, {"a": 2, "b": None}, {"a": None, "b": None}, {"a": 3, "b": "y"}]
TABLE = {
    "psql csv": "a,b\n1,x\n2,\n,\n3,y\n",
    "psql csv, nulls first": "a,b\n,\n1,x\n2,\n3,y\n",
    "psql text": "a\tb\n1\tx\n2\t\\N\n3\ty\n\\N\t\\N\n",
    "psql -A": 'a|b\n1|"x" y\n2|\n3|y\n|\n(4 rows)\n',
    "mysql -B": 'a\tb\n1\t"x\n2\tNULL\n3\ty"\nNULL\tNULL\n',
    "sqlite3 csv": "a,b\r\n1,x\r\n2,\r\n,\r\n3,y\r\n",
    "sqlite3 tabs": "a\tb\n1\tx\n2\t\n\t\n3\ty\n",
    "R": '"a","b"\n1,"x"\n2,NA\n3,"y"\nNA,NA\n',
    "every field quoted": '"a","b"\n"1","x"\n"2",""\n"3","y"\n"",""\n',
    "several words for null": "a,b\n1,x\n2,NULL\nN/A,N/A\n3,y\n",
    "joined files": "a,b\n1,x\n2,\na,b\n,\n3,y\n",
    "joined files with marks": '\ufeff"a","b"\n1,x\n2,\n\ufeff"a","b"\n,\n3,y\n',
    "jq": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "NaN among words": lines(*ROWS).replace("null", "NaN"),
    "data": json.dumps({"generated": "today", "data": ROWS, "links": [{"rel": "self"}]}, indent=2),
    "a page": json.dumps({"count": 4, "next": None, "users": ROWS}),
    "GraphQL": json.dumps({"data": {"users": ROWS}}),
    "Elasticsearch": json.dumps({"took": 1, "_shards": {"total": 1}, "hits": {"total": {"value": 4}, "hits": ROWS}}),
    "GeoJSON": json.dumps(
        {"type": "FeatureCollection", "features": [{"type": "Feature", "properties": row} for row in ROWS]}
    ),
    "pandas columns": json.dumps({key: {n: row[key] for n, row in enumerate(ROWS)} for key in "ab"}),
    "pandas index": json.dumps(dict(enumerate(ROWS))),
    "pandas split": json.dumps({"columns": ["a", "b"], "index": [0, 1, 2, 3], "data": [[*r.values()] for r in ROWS]}),
    "pandas table": json.dumps({"schema": {"fields": [{"name": "a"}]}, "data": ROWS}),
    "Singer": lines(STATE, schema("s", a="integer"), *(record("s", **row) for row in ROWS), STATE),
    "Airbyte": lines(*({"type": "RECORD", "record": {"stream": "s", "data": row}} for row in ROWS)),
}


@pytest.mark.parametrize("writer", TABLE)
def test_a_table_has_one_profile_whoever_wrote_it(writer):
    assert figures(stdin=TABLE[writer]) == (4, {"a": ("integer", 0.25), "b": ("string", 0.5)})


@pytest.mark.parametrize(
    "arguments",
    [
        ["email\na@x.com\n\nb@x.com\n\n\n"],
        ["email\n\n\n\na@x.com\nb@x.com\n"],
        ["email\na@x.com\nb@x.com\n\n\n\n(5 rows)\n"],
        ['email\na@x.com\nb@x.com\n""\n""\n""\n'],
        ["email\na@x.com\nb@x.com\n\n\n\n", "--empty-rows", "count"],
        ["\na@x.com\nb@x.com\n\n\n", "--no-header"],
        ["a,b\n1,x\n,\n,\n,\n2,y\n"],
        ["a,b\n1,x\n,\n2,y\n,\n,\n\n"],
    ],
)
def test_empty_rows_are_rows_of_nulls(arguments):
    records, columns = figures(*arguments[1:], stdin=arguments[0])
    assert (records, {null_rate for _, null_rate in columns.values()}) == (5, {0.6})


@pytest.mark.parametrize("text", ["\ufeffid\n1\n2\n\n", "id\r\r\n1\r\r\n2\r\r\n", "\nid\n1\n2"])
def test_what_saving_adds_to_one_column_is_no_row(text):
    assert figures(stdin=text) == (2, {"id": ("integer", 0)})


@pytest.mark.parametrize(
    "titles",
    [
        ["Plain", '"Quoted" and more', "Last"],
        ["Plain", '"Opening words', "Middle", 'A disc of 12"', "Last"],
        ['"Never closed', "Last"],
        ["Plain"] * 3000 + ['"Opening words', 'A disc of 12"'],
        ['"a\tb"', '"two\nlines"', '"say ""hi"""'],
        ['"one\tvalue\nof\ttwo lines"', "Last"],
    ],
    ids=lambda titles: titles[-2],
)
@pytest.mark.parametrize("delimiter", "\t|")
def test_a_dump_keeps_its_rows_whether_or_not_it_quotes(titles, delimiter):
    text = "id\ttitle\tyear\n" + "".join(f"{n}\t{title}\t1990\n" for n, title in enumerate(titles))
    columns = {"id": ("integer", 0), "title": ("string", 0), "year": ("integer", 0)}
    assert figures(stdin=text.replace("\t", delimiter)) == (len(titles), columns)


def test_a_tsv_file_of_one_column_may_hold_commas_and_quotes(tmp_path):
    (tmp_path / "a.tsv").write_text('name\nLovelace, Ada\n"Bo" B\nCy\n')
    assert figures(tmp_path / "a.tsv") == (3, {"name": ("string", 0)})


@pytest.mark.parametrize(
    ("values", "type_name"),
    [
        ("00123 04567", "string"),
        ("10115 " * 3000 + "01067", "string"),
        ("007 1.5", "string"),
        ("01.10 02.20", "string"),
        ("+4915112345678 +14155550123", "string"),
        ("+4915112345678 4155550123", "string"),
        ("+49_151_123_456 +33_612_345_678", "string"),
        ("1234-56-78 2345-67-89", "string"),
        ("0 10 -3 +5", "integer"),
        ("+12000000 -5 0", "integer"),
        ("9007199254740993 123456789012345678901234567890", "integer"),
        ("0.5 -0.25 .5 1e5 +1234567.5", "number"),
        ("t f", "boolean"),
        ("2024-01-31 infinity", "date"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_code_is_not_a_number(values, type_name):
    text = "".join(f"1,{value.replace('_', ' ')}\n" for value in values.split())
    assert figures(stdin=f"id,value\n{text}")[1]["value"] == (type_name, 0)


def test_a_word_is_not_a_null():
    assert figures(stdin="id,name\n1,NA\n2,Null\n3,None\n4,Bo\n")[1]["name"] == ("string", 0)


def test_each_singer_stream_is_a_table_of_its_own(tmp_path):
    users = [schema("users", id="number", age="integer", gone="string"), record("users", id=1, age="old")]
    orders = [schema("orders", id="integer"), record("orders", id=1), record("orders")]
    columns = {
        "users.id": ("number", 0),
        "users.age": ("string", 0),
        "users.gone": ("string", 1),
        "orders.id": ("integer", 0.5),
    }
    (tmp_path / "users").write_text(lines(*users))
    (tmp_path / "orders").write_text(lines(*orders))
    assert figures(stdin=lines(*users, *orders)) == figures(tmp_path / "users", tmp_path / "orders") == (3, columns)


@pytest.mark.parametrize(
    ("text", "records"),
    [
        (lines(STATE), 0),
        (lines(schema("s", id="integer"), STATE), 0),
        ('{"data": []}', 0),
        ('{"type": "FeatureCollection", "features": []}', 0),
        ('{"id": 1, "tags": ["a", "b"], "address": {"town": "x"}}', 1),
        (lines({"type": "RECORD", "id": 1}, {"type": "STATE", "value": "CA"}), 2),
        (lines({"id": 1, "items": ROWS}, {"id": 2, "items": []}), 2),
        (json.dumps({"data": ROWS * 9000}, indent=1), 36000),
    ],
    ids=lambda text: str(text)[:40],
)
def test_json_is_counted_by_its_rows(text, records):
    assert figures(stdin=text)[0] == records


def test_one_line_of_a_json_lines_file_is_a_record(tmp_path):
    (tmp_path / "orders.jsonl").write_text(lines({"id": 1, "items": ROWS}))
    assert figures(tmp_path / "orders.jsonl")[0] == 1


def test_names_that_differ_only_in_case_are_kept(tmp_path):
    columns = {"id": ("integer", 0.5), "ID": ("string", 0.5), "id_1": ("boolean", 0.5)}
    assert figures(stdin=lines({"id": 1}, {"ID": "a", "id_1": True})) == (2, columns)
    path = tmp_path / "a.parquet"
    duckdb.execute(f"COPY (SELECT {{'x': [1]}} AS nest, 1 AS label, 'a' AS \"OTHER\") TO '{path}'")
    path.write_bytes(path.read_bytes().replace(b"OTHER", b"LABEL"))  # DuckDB would not write both names.
    assert list(figures(path)[1]) == ["nest", "label", "LABEL"]


@pytest.mark.parametrize(
    ("text", "cause", "settled_by", "records"),
    [
        ("a,b\n1,x\n,\n,\n", "from line 3", "--empty-rows skip", 1),
        ("a,b\n1,x\n,\n,\n", "from line 3", "--empty-rows count", 3),
        ("id\n1\n2\n\n", "from line 4", "--empty-rows skip", 2),
        ('a\tb\nx\t"y\nz\tw"\n', "lines 2 to 3", "--no-quotes", 2),
        ('a\tb\nx\t"y\nz\tw"\n', "lines 2 to 3", "--quotes", 1),
        ('a;b\n1;x\n2;"y" z\n', "line 3 is not CSV", "--no-quotes", 2),
        ("a~b\n1~x\n2~y\n", "separated by '~'", "--delimiter ~", 2),
        ("a b\n1 x\n2 y\n", "separated by ' '", "--as-is", 2),
        ("a@x.com\nb@x.com\n", "looks like data", "--no-header", 2),
        ("SKU-1,Ada\nSKU-22,Bo\n", "looks like data", "--no-header", 2),
        ("Ada,paid\nBo,open\nCy,paid\n", "looks like data", "--no-header", 3),
        ("1\t\\N\n2\t5\n", "looks like data", "--no-header", 2),
        ("1,Ada\n", "looks like data", "--no-header", 1),
        ("Prices\nid\n1\n2\n3\n", "like units", "--skip 1", 3),
        ("Staff\n\nemail\na@x.com\nb@x.com\nc@x.com\n", "like a title", "--skip 2", 3),
        ("# Exported today\nname\nAda\n", "like a title", "--skip 1", 1),
        ("word\na\nword\n", "line 3 repeats the header", "--as-is", 2),
        (json.dumps({"users": ROWS, "teams": ROWS[:1]}), "'users' or 'teams'", "--rows-in users", 4),
        (json.dumps({"id": 1, "items": ROWS}), "'items'", "--as-is", 1),
        (json.dumps({"a": [1, 2], "b": [3, 4]}), "'a' or 'b'", "--as-is", 1),
        (json.dumps({"u1": ROWS[0], "u2": ROWS[1]}), "'u1' or 'u2'", "--as-is", 1),
        (lines({"data": ROWS, "next": 2}, {"data": ROWS}), "each JSON object", "--rows-in data", 8),
    ],
)
def test_what_is_ambiguous_is_refused_until_an_option_settles_it(text, cause, settled_by, records):
    result = run(stdin=text)
    assert (result.exit_code, result.stdout) == (1, "")
    assert cause in result.stderr
    assert settled_by.split()[0] in result.stderr
    assert figures(*settled_by.split(), stdin=text)[0] == records


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" id \n----\n  1\n(1 row)\n", "drawn for people"),
        ("+----+\n| id |\n+----+\n|  1 |\n", "drawn for people"),
        ("| a | b |\n|---|---|\n| 1 | x |\n", "drawn for people"),
        ("   a    b\n0  1  x y\n1  2    z\n", "lined up with spaces"),
        ("note\ntwo\nlines\n(1 row)\n", "psql counted 1 rows, but there are 2"),
        ("<!DOCTYPE html>\n<p>Sign in</p>\n", "HTML"),
        ('[1,"a"]\n[2,"b"]\n', "line 1 is not one JSON object"),
        ('[{"a": 1},\n', "the rest is missing"),
        (json.dumps({"data": ROWS}) + '\n{"data": [', "line 2"),
        (lines(schema("s"), record("s", id=1)) + '{"type": "RECORD", "str', "line 3"),
        (lines(schema("s"), {"type": "BATCH", "stream": "s"}), "BATCH"),
    ],
)
def test_what_holds_no_whole_table_is_refused(text, cause):
    result = run(stdin=text)
    assert (result.exit_code, result.stdout) == (1, "")
    assert cause in result.stderr
