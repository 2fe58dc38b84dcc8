"""The exchange with the model, through pydantic-ai. Importing this takes seconds: consult.py does so in a thread."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import pydantic_ai
from pydantic_ai import Agent, ModelRetry, RunContext, Tool, ToolOutput, UsageLimits, exceptions
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import Model
from pydantic_ai.models.wrapper import WrapperModel

from understudy.api.settings import ModelEndpoint
from understudy.diagnose.model.address import api_key, base_url
from understudy.diagnose.model.dossier import INSTRUCTIONS
from understudy.diagnose.model.guards import Judgement
from understudy.diagnose.model.proposal import Proposal

pydantic_ai.BANNER_ENABLED = False

_MOST_TOKENS = 8192  # in one answer
_MOST_TOOL_CALLS = 40
_CORRECTIONS = 2
_PAUSES = (1.0, 4.0)  # before another try of a request that may succeed later
_LONGEST_PAUSE = 30
_WORTH_A_PAUSE = (exceptions.ModelRateLimitError, exceptions.ModelUnavailableError, exceptions.ModelServerError)

# First match wins. An error's own text is never shown: a server may echo the key, or the prompt.
_PROBLEMS: tuple[tuple[type[Exception] | tuple[type[Exception], ...], str], ...] = (
    (exceptions.UsageLimitExceeded, "the model used up its budget of calls"),
    ((exceptions.ModelTimeoutError, exceptions.ModelRequestTimeout, TimeoutError), "the model was too slow"),
    ((exceptions.ModelRateLimitError, exceptions.ModelQuotaExceededError), "the model was rate-limited"),
    (exceptions.ModelAuthenticationError, "the model's endpoint refused the API key"),
    (exceptions.ModelContextWindowExceededError, "the case was too long for the model"),
    (exceptions.ModelConnectionError, "the model could not be reached"),
    (exceptions.ModelHTTPError, "the model's endpoint answered with an error"),
    ((exceptions.UnexpectedModelBehavior, exceptions.ModelAPIError), "the model gave no usable proposal"),
)


class _Metered(WrapperModel):
    """Counts every request that goes out, also one that fails, which pydantic-ai's own limit does not."""

    def __init__(self, wrapped: Model, most_calls: int, seconds: float) -> None:
        super().__init__(wrapped)
        self.calls = 0
        self.most_calls = most_calls
        self._seconds = seconds

    async def request(self, *arguments: Any, **options: Any) -> ModelResponse:
        pauses = list(_PAUSES)
        while self.calls < self.most_calls:
            self.calls += 1
            try:
                async with asyncio.timeout(self._seconds):  # for the whole answer, however slowly it drips
                    return await super().request(*arguments, **options)
            except _WORTH_A_PAUSE as busy:
                if not pauses or self.calls == self.most_calls or (busy.retry_after or 0) > _LONGEST_PAUSE:
                    raise
                pause = pauses.pop(0)
                await asyncio.sleep(pause if busy.retry_after is None else busy.retry_after)
            except (TypeError, AttributeError, ValueError, LookupError) as error:  # the answer was not of this API
                raise exceptions.UnexpectedModelBehavior(type(error).__name__) from error
        raise exceptions.UsageLimitExceeded("no calls are left")


class Conversation:
    def __init__(self, endpoint: ModelEndpoint, most_calls: int) -> None:
        model, self.close = _CONNECTORS[endpoint.provider](endpoint)
        self._model = _Metered(model, most_calls, endpoint.timeout_seconds)

    @property
    def calls(self) -> int:
        return self._model.calls

    async def hold(
        self, opening: str, tools: Sequence[Callable[..., Awaitable[str]]], judge: Callable[[Proposal], Judgement]
    ) -> Judgement:
        corrected = False

        async def propose(context: RunContext[None], proposal: Proposal) -> Judgement:
            nonlocal corrected
            judgement = judge(proposal)
            may_ask_again = not corrected and self.calls < self._model.most_calls and context.retry < _CORRECTIONS
            if judgement.refusals and not judgement.candidates and may_ask_again:
                corrected = True
                raise ModelRetry(f"Refused: {'; '.join(judgement.refusals)}.")
            return judgement

        agent: Agent[None, Judgement] = Agent(
            self._model,
            name="understudy",
            deps_type=type(None),
            instructions=INSTRUCTIONS,
            output_type=ToolOutput[Judgement](propose, name="propose", description=Proposal.__doc__, strict=False),
            tools=[Tool(tool, takes_ctx=False, strict=False) for tool in tools],
            retries=_CORRECTIONS,
            end_strategy="early",
            model_settings={"max_tokens": _MOST_TOKENS},
        )
        limits = UsageLimits(request_limit=None, tool_calls_limit=_MOST_TOOL_CALLS)
        return (await agent.run(opening, usage_limits=limits)).output

    @staticmethod
    def problem_of(error: Exception) -> str | None:
        """None if the fault is not the model's."""
        words = next((words for kinds, words in _PROBLEMS if isinstance(error, kinds)), None)
        return f"{words} (HTTP {error.status_code})" if isinstance(error, exceptions.ModelHTTPError) else words


_Connected = tuple[Model, Callable[[], Awaitable[None]]]


def _client_options(endpoint: ModelEndpoint) -> dict[str, Any]:
    """With no retries: the library's own would not be counted."""
    reach = {"base_url": base_url(endpoint), "api_key": api_key(endpoint)}
    return {**reach, "max_retries": 0, "timeout": endpoint.timeout_seconds}


def _openai(endpoint: ModelEndpoint) -> _Connected:
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    client = AsyncOpenAI(**_client_options(endpoint))
    return OpenAIChatModel(endpoint.name, provider=OpenAIProvider(openai_client=client)), client.close


def _anthropic(endpoint: ModelEndpoint) -> _Connected:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    client = AsyncAnthropic(**_client_options(endpoint))
    return AnthropicModel(endpoint.name, provider=AnthropicProvider(anthropic_client=client)), client.close


_CONNECTORS = {"openai": _openai, "anthropic": _anthropic}
