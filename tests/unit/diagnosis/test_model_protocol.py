"""The exchange with a model, in both wire formats, against a scripted stand-in."""

import json
import socket
from functools import partial

import pytest

from tests.cluster.harness.scripted_model import API_KEY, HANG, PROVIDERS, Call, Raw, ScriptedModel, edit, propose
from tests.unit.diagnosis.stage import bench, pod, revision, world
from understudy.api.settings import ModelEndpoint
from understudy.diagnose.allowance import Allowance
from understudy.diagnose.model import consult as consulting
from understudy.diagnose.model import dossier, health

pytestmark = pytest.mark.parametrize("provider", PROVIDERS)

RENAME = edit("load price", "load unit_price")
BUSY = partial(Raw, headers={"Retry-After": "0"})


@pytest.fixture(autouse=True)
def no_cluster(monkeypatch):
    """Notes and the namespace's limits are all that would be read from one. The cluster tests cover them."""

    async def none(*_):
        return []

    async def unlimited(*_):
        return Allowance()

    monkeypatch.setattr(Allowance, "read", unlimited)
    monkeypatch.setattr(dossier, "accepted_notes", none)
    monkeypatch.setattr(health, "_last", health._LastContact())


async def consult(endpoint, calls=12, seconds=100, feedback=(), **options):
    here = world()
    here.settings.model = ModelEndpoint(**endpoint)
    case = bench(None, revision(pod(args=["load price"])), rules={"script": {"container": "main"}}, **options).case
    return await consulting.consult(here, case, feedback, calls, seconds)


async def test_it_reads_with_a_tool_and_proposes(provider):
    with ScriptedModel(provider, Call("log", {"containing": "early"}), propose(RENAME)) as model:
        result = await consult(model.endpoint(), error="KeyError: 'price'", log="an early line\nKeyError: 'price'")
    assert (result.problem, result.calls, result.summary) == (None, 2, "The source changed.")
    assert [edit.after for edit in result.candidates[0].edits] == [["load unit_price"]]
    assert model.case()["error"] == "KeyError: 'price'" and model.case()["script"] == "load price"
    assert "an early line" in json.dumps(model.requests[1]["messages"][-1])
    assert API_KEY in (model.headers[0]["Authorization"] or model.headers[0]["X-Api-Key"])


async def test_a_refusal_goes_back_once(provider):
    with ScriptedModel(provider, propose({"action": "Delete"})) as model:
        result = await consult(model.endpoint())
    assert (result.candidates, result.calls, result.problem) == ([], 2, None)
    assert "Refused: the only actions" in result.summary
    assert "Refused: the only actions" in json.dumps(model.requests[1]["messages"][-1])


async def test_a_rate_limit_that_passes_is_waited_out(provider):
    with ScriptedModel(provider, BUSY(429), propose(RENAME)) as model:
        result = await consult(model.endpoint())
    assert (len(result.candidates), result.calls) == (1, 2)


@pytest.mark.parametrize(
    ("answer", "calls", "problem"),
    [
        (BUSY(429), 3, "the model was rate-limited (HTTP 429)"),
        (Raw(429, headers={"Retry-After": "3600"}), 1, "the model was rate-limited (HTTP 429)"),
        (BUSY(500), 3, "the model's endpoint answered with an error (HTTP 500)"),
        (
            Raw(401, json.dumps({"error": {"message": API_KEY}})),
            1,
            "the model's endpoint refused the API key (HTTP 401)",
        ),
        ("The cause is the cause is the cause.", 3, "the model gave no usable proposal"),
        (Call("delete_namespace"), 3, "the model gave no usable proposal"),
        (Call("propose", {"summary": 7}), 3, "the model gave no usable proposal"),
        (Raw(200, "<html>Sign in</html>", {"Content-Type": "text/html"}), 1, "the model gave no usable proposal"),
        (Raw(200, "{}"), 1, "the model gave no usable proposal"),
        (Call("doctor"), 5, "the model used up its budget of calls"),
        ([Call("doctor")] * 100, 1, "the model used up its budget of calls"),
    ],
)
async def test_a_bad_model_ends_in_a_clear_problem_and_every_call_is_counted(provider, answer, calls, problem):
    with ScriptedModel(provider, answer) as model:
        result = await consult(model.endpoint(), calls=5)
        finding = await health.check_model(ModelEndpoint(**model.endpoint()))
    assert (result.problem, result.candidates) == (problem, [])
    assert result.calls == len(model.requests) == calls
    assert problem in finding.detail


@pytest.mark.parametrize(
    ("listing", "key", "result", "words"),
    [
        (200, f"{API_KEY}\n", "ok", "answers"),
        (404, API_KEY, "ok", "lists no models (HTTP 404)"),
        (503, API_KEY, "warn", "HTTP 503"),
        (200, "expired", "error", "refuses the API key"),
    ],
)
async def test_the_doctor_probes_the_model_and_spends_no_tokens(provider, listing, key, result, words):
    with ScriptedModel(provider, propose()) as model:
        model.listing.status = listing
        finding = await health.check_model(ModelEndpoint(**model.endpoint(api_key=key)))
    assert (finding.result, model.requests) == (result, []) and words in finding.detail


@pytest.mark.parametrize(("for_a_call", "in_all"), [(0.3, 100), (100, 0.3)])
async def test_a_slow_model(provider, for_a_call, in_all):
    with ScriptedModel(provider, HANG) as model:
        result = await consult(model.endpoint(timeout_seconds=for_a_call), seconds=in_all)
    assert result.problem == "the model was too slow"


async def test_an_absent_model(provider):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        endpoint = {"provider": provider, "name": "x", "base_url": f"http://127.0.0.1:{unused.getsockname()[1]}"}
        result, finding = await consult(endpoint), await health.check_model(ModelEndpoint(**endpoint))
    assert (finding.result, finding.detail) == ("error", "The endpoint of x cannot be reached")
    assert (result.problem, result.calls) == ("the model could not be reached", 1)


@pytest.mark.parametrize(
    "options", [{"failure_class": "Credential"}, {"failure_class": "Platform"}, {"calls": 0}, {"seconds": 0}]
)
async def test_when_it_is_not_asked(provider, options):
    with ScriptedModel(provider, propose(RENAME)) as model:
        result = await consult(model.endpoint(), **options)
    assert result.problem and (result.candidates, result.calls, model.requests) == ([], 0, [])


async def test_a_key_in_the_environment_is_not_sent(provider, monkeypatch):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "somebody-elses")
    with ScriptedModel(provider, propose()) as model:
        await consult(model.endpoint(api_key=None))
    assert "somebody-elses" not in str(model.headers[0])
