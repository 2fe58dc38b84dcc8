"""The doctor's check of the model. It spends no tokens: it lists the models, and recalls the last consultation."""

import asyncio
from dataclasses import dataclass
from http import HTTPStatus
from importlib.util import find_spec

from understudy.api.incident import Finding
from understudy.api.settings import ModelEndpoint
from understudy.diagnose.checks.findings import error, ok, skip, warn
from understudy.diagnose.model.address import api_key, base_url

_PROBE_SECONDS = 10
_REMEDY = "Check the chart's `model` values and the endpoint. The rules still work."


@dataclass
class _LastContact:
    problem: str | None = None


_last = _LastContact()


def record_contact(problem: str | None) -> None:
    _last.problem = problem


async def check_model(endpoint: ModelEndpoint | None) -> Finding:
    if endpoint is None:
        return skip("model", "No model is set; the rules work without one")
    if not all(map(find_spec, ("pydantic_ai", endpoint.provider))):
        return error("model", "A model is set, but its libraries are missing", "Install its extra `model`.")
    status = await _ask_for_its_models(endpoint)
    if status is None:
        return error("model", f"The endpoint of {endpoint.name} cannot be reached", _REMEDY)
    if status == HTTPStatus.UNAUTHORIZED:
        return error("model", f"The endpoint of {endpoint.name} refuses the API key", _REMEDY)
    if status == HTTPStatus.TOO_MANY_REQUESTS or status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return warn("model", f"The endpoint of {endpoint.name} answers with HTTP {status}", _REMEDY)
    if _last.problem:
        return warn("model", f"When {endpoint.name} was last asked, {_last.problem}", _REMEDY)
    # A gateway may serve no list, and a key may lack the right to it, while the model itself works.
    listing = "" if status == HTTPStatus.OK else f", but lists no models (HTTP {status})"
    return ok("model", f"The endpoint of {endpoint.name} answers{listing}")


async def _ask_for_its_models(endpoint: ModelEndpoint) -> int | None:
    """The answer's status. Not through the provider's library, which is slow to import and stays in memory."""
    import httpx

    key = api_key(endpoint)
    path, headers = {
        "openai": ("/models", {"Authorization": f"Bearer {key}"}),
        "anthropic": ("/v1/models", {"X-Api-Key": key, "anthropic-version": "2023-06-01"}),
    }[endpoint.provider]
    try:
        async with (
            await asyncio.to_thread(httpx.AsyncClient, timeout=_PROBE_SECONDS) as client,  # it reads every root CA
            client.stream("GET", base_url(endpoint) + path, headers=headers) as answer,
        ):
            return answer.status_code
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError):
        return None
