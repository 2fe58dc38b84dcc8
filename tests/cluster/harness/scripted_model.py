"""A stand-in for a model: a server on loopback that answers from a script, in OpenAI's or Anthropic's wire format."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PROVIDERS = ["openai", "anthropic"]
API_KEY = "stand-in-key-5521"
HANG = object()


@dataclass
class Call:
    tool: str
    arguments: dict = field(default_factory=dict)


@dataclass
class Raw:
    status: int
    body: str = '{"error": {"type": "error", "message": "no"}}'
    headers: dict = field(default_factory=dict)


def propose(*fixes, summary="The source changed.", failure_class="Code", **more):
    return Call("propose", {"summary": summary, "failure_class": failure_class, "fixes": list(fixes), **more})


def edit(find, replace, **more):
    return {
        "action": "EditScript",
        "why": "follow the source",
        "replacements": [{"find": find, "replace": replace}],
        **more,
    }


class ScriptedModel:
    """Each answer is a Call, a list of Calls, a text, a Raw or HANG. The last one is repeated."""

    def __init__(self, provider, *answers):
        self.provider, self.answers = provider, list(answers)
        self.requests, self.headers = [], []
        self.listing = Raw(200, '{"data": [{"id": "stand-in"}]}')  # the answer to a request for its models
        self._closed = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def endpoint(self, **more):
        """The operator's `model` setting."""
        url = f"http://127.0.0.1:{self._server.server_port}/v1"
        return {"provider": self.provider, "name": "stand-in", "base_url": url, "api_key": API_KEY, **more}

    @property
    def everything_seen(self):
        return json.dumps(self.requests)

    def case(self, request=0):
        """The opening message of a request."""
        content = next(each for each in self.requests[request]["messages"] if each["role"] == "user")["content"]
        return json.loads(content if isinstance(content, str) else content[0]["text"])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def _list_models(self, path, headers):
        key = headers["X-Api-Key"] if self.provider == "anthropic" else headers["Authorization"].removeprefix("Bearer ")
        return Raw(404) if path != "/v1/models" else self.listing if key == API_KEY else Raw(401)

    def _answer(self, path, headers, request):
        if path.partition("?")[0] != {"openai": "/v1/chat/completions", "anthropic": "/v1/messages"}[self.provider]:
            return Raw(404)
        self.requests.append(request)
        self.headers.append(headers)
        answer = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
        if answer is HANG:
            self._closed.wait()
            return Raw(503)
        if isinstance(answer, Raw):
            return answer
        text, calls = (
            (answer, []) if isinstance(answer, str) else (None, answer if isinstance(answer, list) else [answer])
        )
        numbered = {f"call_{len(self.requests)}_{index}": call for index, call in enumerate(calls)}
        return Raw(200, json.dumps((_openai if self.provider == "openai" else _anthropic)(text, numbered)))


def _openai(text, calls):
    functions = {id: {"name": call.tool, "arguments": json.dumps(call.arguments)} for id, call in calls.items()}
    tool_calls = [{"id": id, "type": "function", "function": function} for id, function in functions.items()]
    message = {"role": "assistant", "content": text, "tool_calls": tool_calls or None}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": "stand-in",
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
    }


def _anthropic(text, calls):
    uses = [{"type": "tool_use", "id": id, "name": call.tool, "input": call.arguments} for id, call in calls.items()]
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "stand-in",
        "content": uses or [{"type": "text", "text": text}],
        "stop_reason": "tool_use" if calls else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(self.server.model._list_models(self.path, self.headers))

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self._send(self.server.model._answer(self.path, self.headers, request))

    def _send(self, answer):
        body = answer.body.encode()
        with suppress(ConnectionError):
            self.send_response(answer.status)
            for name, value in {
                "Content-Type": "application/json",
                "Content-Length": len(body),
                **answer.headers,
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass
