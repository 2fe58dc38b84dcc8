"""Secrets leave text in every form, and the error around them stays readable."""

import base64
import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from understudy.diagnose.scrub import Scrubber, mask_row_values

VALUE = 'p@ss "w/rd+\\é9'
FAKE = "Zq7" * 12


@pytest.mark.parametrize(
    "form",
    [VALUE, quote(VALUE), quote_plus(VALUE), json.dumps(VALUE)[1:-1], base64.b64encode(VALUE.encode()).decode()],
)
@pytest.mark.parametrize("ending", ["", "\n", "\r\n"])
def test_a_value_goes_in_any_encoding(form, ending):
    assert Scrubber([(VALUE + ending).encode()]).text(f"sent {form} twice") == "sent [redacted] twice"


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.binary(max_size=5), st.binary(max_size=5))
def test_a_value_goes_from_inside_longer_base64(before, after):
    scrubbed = Scrubber([b"correct-horse-battery"]).text(
        base64.b64encode(before + b"correct-horse-battery" + after).decode()
    )
    assert len(scrubbed.replace("[redacted]", "")) <= (len(before) + len(after)) * 4 // 3 + 6


@pytest.mark.parametrize(
    ("value", "part"),
    [
        ("postgres://etl:p%40ssw0rd@db/prices", "p@ssw0rd"),
        ('{"user": "etl", "password": "swordfish"}', "swordfish"),
        ("HOST=db\nDB_PASSWORD=swordfish\n", "swordfish"),
        ("db:5432:prices:etl:swordfish", "swordfish"),
        ("first line of it\nsecond line of it", "second line of it"),
        ("pw1", "pw1"),
        ("1234", "1234"),
    ],
)
def test_a_part_of_a_value_goes(value, part):
    assert Scrubber([value.encode()]).text(f"tried {part} twice") == "tried [redacted] twice"


def test_settings_in_a_secret_do_not_shred_the_log():
    log = "1 database is true: 401"
    assert Scrubber([b"1", b"true", b"", b"data", b"401"]).text(log) == log


def test_colour_cannot_hide_a_value():
    assert Scrubber([b"swordfish"]).text("\x1b[31msword\x1b[0mfi\x00sh\r\n") == "[redacted]\n"


@pytest.mark.parametrize(
    "template",
    [
        *("PGPASSWORD={} psql", '{{"api_key": "{}"}}', r"{{\"client_secret\":\"{}\"}}", "password: {}", "--token {}"),
        *("postgres://etl:{}@db/x", "Authorization: Bearer {}", "curl -u etl:{} x", "mysqldump -uetl -p{} db"),
        *("https://a/b?sig={}&x=1", "AccountKey={};X=1", "AWS_SECRET_ACCESS_KEY={}", "X-Api-Key: {}", "got ghp_{}"),
        *(
            "got sk_live_{}",
            "got xoxb-{}",
            "got eyJ{}.a.b",
            "CREATE USER a IDENTIFIED BY '{}'",
            "<password>{}</password>",
        ),
        *("-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----", "Cookie: id={}", "redis://:{}@r"),
        *("redis-cli -a {} ping", "mongodump -u a -p {} --db x", "sqlcmd -S db -U sa -P {}", "sqlplus etl/{}@db/x"),
        *("etl:{}@tcp(db:3306)/shop", "Authorization: Splunk {}", "STRIPE_KEY={}", "('X-Auth-Token', '{}')"),
        *("auth=('etl', '{}')", "Incorrect API key provided: {}", "lftp -u etl,{} a", "mc alias set s3 http://a b {}"),
        *("got dckr_pat_{0}{0}", "got 1//0{0}{0}", "got abc8Q~{0}{0}", "/bot123456789:AA{0}{0}/sendMessage"),
    ],
)
def test_what_looks_like_a_credential_goes(template):
    scrubbed = Scrubber().text(template.format(FAKE))
    assert "Zq7" not in scrubbed
    assert Scrubber().text(scrubbed) == scrubbed


@pytest.mark.parametrize(
    "line",
    [
        'password authentication failed for user "etl"',
        "Access denied (using password: YES)",
        'cannot fetch token: Post "https://a.example.com:8443/token": EOF',
        "sh: API_TOKEN: parameter not set",
        "Done. PASS=12 WARN=0",
        "KeyError: 'api_key'",
        'secret "crm" not found',
        "read /etc/passwd: input/output error",
        "InvalidToken: ExpiredSignatureError",
        "could not read password: inappropriate ioctl for device",
        "first pass: 1200 rows",
        "SORT_KEY=created_at",
        "failed basic validation123",
        "Basic iso8601format expected",
        'PASSWORD = os.environ["DB_PASSWORD"]',
    ],
)
def test_talk_of_credentials_stays(line):
    assert Scrubber().text(line) == line


@pytest.mark.parametrize("login", [b"etl:pw", b"etl:swordfish", b"ann@a.io:pw1", b":token1", b"DOM\\ann:pw12"])
def test_a_basic_login_goes(login):
    assert Scrubber().text(f"sent Basic {base64.b64encode(login).decode()}") == "sent Basic [redacted]"


@pytest.mark.parametrize("name", ["DB_PASSWORD", "--api-key", "clientSecret", "PGPASSWORD", "tls.key", "GITHUB_TOKEN"])
def test_a_literal_named_as_a_credential_is_hidden(name):
    assert Scrubber().literal(name, "plain") == "[redacted]"


@pytest.mark.parametrize("name", ["DEST_URL", "TOKEN_URL", "PRIMARY_KEY", "PASSWORD_FILE", "MAX_TOKENS", "auth.py"])
def test_any_other_literal_is_only_scrubbed(name):
    assert Scrubber().literal(name, "https://a:b1@c/d") == "https://a:[redacted]@c/d"


@pytest.mark.parametrize(
    ("error", "masked"),
    [
        ("Key (name)=(Ann (Lee)) already exists.", "Key (name)=([value]) already exists."),
        ("Failing row contains (1, Ann).", "Failing row contains ([value])."),
        ("invalid literal for int() with base 10: 'Ann'", "invalid literal for int() with base 10: [value]"),
        ("[input_value='Ann', input_type=str]", "[input_value=[value], input_type=str]"),
        ("Duplicate entry 'O'Neil' for key 'name'", "Duplicate entry [value] for key 'name'"),
        ("no account for ann@example.com", "no account for [value]"),
        ("KeyError: 'price'", "KeyError: 'price'"),
    ],
)
def test_row_values_are_masked_and_names_kept(error, masked):
    assert mask_row_values(error) == masked


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.text(), st.text())
def test_a_value_never_survives_its_surroundings(before, after):
    assert "w0rd-fish" not in Scrubber([b"sw0rd-fish"]).text(f"{before} sw0rd-fish{after}")
