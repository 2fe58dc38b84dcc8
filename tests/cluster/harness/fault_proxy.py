"""A proxy on loopback between an operator and the test cluster's real API server, which fails on demand."""

import asyncio
import base64
import json
import re
import ssl
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import aiohttp
import yaml
from aiohttp import web
from yarl import URL

from tests.cluster.harness.process import free_port

_PATH = re.compile(r"/(?:api|apis/[^/]+)/[^/]+(?:/namespaces/[^/]+(?=/))?/([^/]+)(?:/([^/]+))?(?:/([^/]+))?")
_INCIDENTAL = re.compile(rb'\d{4}-\d\d-\d\dT[\d:]+Z|"(?:resourceVersion|value|workSeconds|secondsTo\w+)": ?"?[\d.]+"?')
_BOOKKEEPING = ("events", "leases", "selfsubjectreviews", "selfsubjectaccessreviews")
_OF_ONE_HOP = ("host", "connection", "content-length", "transfer-encoding", "accept-encoding")


@dataclass
class Call:
    method: str
    path: str
    plural: str
    name: str
    subresource: str
    query: dict
    token: str
    body: bytes

    @property
    def identity(self):
        """The same for a write and for its repetition."""
        return self.method, self.path, _INCIDENTAL.sub(b"", self.body)

    @property
    def is_watch(self):
        return "watch" in self.query

    @property
    def is_write(self):
        """One that changes what an operator would find after a restart."""
        is_trial = "dryRun" in self.query or (self.method == "DELETE" and b"dryRun" in self.body)
        return self.method != "GET" and not is_trial and self.plural not in _BOOKKEEPING


# A fault is a coroutine function of `forward`, which gets the real answer. Returning None cuts the connection.


def refuse(status, **headers):
    async def fault(_forward):
        body = {"kind": "Status", "status": "Failure", "code": status, "reason": "Injected", "message": "injected"}
        return web.json_response(body, status=status, headers={k.replace("_", "-"): v for k, v in headers.items()})

    return fault


async def lose_answer(forward):
    await forward()


async def cut(_forward):
    return None


async def garble(_forward):
    return web.Response(text="<html>Please sign in</html>\n", content_type="text/html")


async def hang(_forward):
    await asyncio.Future()


def error_in_stream(code):
    async def fault(_forward):
        status = {"kind": "Status", "code": code, "reason": "Injected", "message": "injected"}
        return web.Response(text=json.dumps({"type": "ERROR", "object": status}) + "\n")

    return fault


class FaultProxy:
    """`rule` is given each Call and returns a fault, or None to let it through. `calls` has all that came."""

    def __init__(self, cluster):
        self.rule = lambda call: None
        self.calls = []
        self.lag = {}  # seconds by which the events of a plural are late
        self.last_event = lambda call, line: False  # true of the event after which a watch stalls
        self._port = free_port()
        self.url = f"http://127.0.0.1:{self._port}"
        server = yaml.safe_load(cluster.kubeconfig.read_text())["clusters"][0]["cluster"]
        self._upstream = server["server"]
        self._tls = ssl.create_default_context(cadata=base64.b64decode(server["certificate-authority-data"]).decode())
        self._watches = {}
        self._stalled = set()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._do(self._listen())

    def close(self):
        self._do(self._hang_up())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @property
    def writes(self):
        return [call for call in self.calls if call.is_write]

    @contextmanager
    def away(self):
        """Every connection is cut, and new ones are refused."""
        self._do(self._hang_up())
        try:
            yield
        finally:
            self._do(self._listen())

    def stall_watches(self, *plurals):
        """Those now open stay open, and never say another word."""
        self._stalled |= {task for task, call in list(self._watches.items()) if call.plural in plurals}

    def cut_watches(self, *plurals):
        for task, call in list(self._watches.items()):
            if call.plural in plurals:
                self._loop.call_soon_threadsafe(task.cancel)

    def _do(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(60)

    async def _listen(self):
        connector = aiohttp.TCPConnector(limit=0, ssl=self._tls)
        self._session = aiohttp.ClientSession(
            connector=connector,
            timeout=aiohttp.ClientTimeout(),
            headers={"Accept-Encoding": "identity"},
            read_bufsize=2**22,  # an event is one line
        )
        self._one_write_at_a_time = asyncio.Lock()
        self._server = web.Server(self._handle, handler_cancellation=True, access_log=None)
        self._listener = await self._loop.create_server(self._server, "127.0.0.1", self._port)

    async def _hang_up(self):
        self._listener.close()
        for connection in self._server.connections:
            if connection.transport:
                connection.transport.abort()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        await self._session.close()

    async def _handle(self, request):
        parts = _PATH.fullmatch(request.path)
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        place = parts.groups("") if parts else ("", "", "")
        call = Call(request.method, request.path, *place, dict(request.query), token, await request.content.read())
        self.calls.append(call)
        with suppress(aiohttp.ClientError, ConnectionError):
            if call.is_write:  # so that "just after this write" means before any other
                async with self._one_write_at_a_time:
                    answer = await self._answer(request, call)
            else:
                answer = await self._answer(request, call)
            if answer is not None:
                return answer
        if request.transport:
            request.transport.abort()
        return web.Response()

    async def _answer(self, request, call):
        fault = self.rule(call)
        return await (fault(lambda: self._forward(request, call)) if fault else self._forward(request, call))

    async def _forward(self, request, call):
        url = URL(self._upstream + request.rel_url.raw_path, encoded=True).with_query(call.query)
        headers = [(key, value) for key, value in request.headers.items() if key.lower() not in _OF_ONE_HOP]
        sent = self._session.request(call.method, url, headers=headers, data=call.body or None, allow_redirects=False)
        async with sent as real:
            kept = {key: real.headers[key] for key in ("Content-Type", "Retry-After") if key in real.headers}
            if not call.is_watch:
                return web.Response(status=real.status, body=await real.read(), headers=kept)
            answer = web.StreamResponse(status=real.status, headers=kept)
            await answer.prepare(request)
            await self._relay(call, real, answer)
            return answer

    async def _relay(self, call, real, answer):
        task, chunks = asyncio.current_task(), asyncio.Queue()

        async def read():
            with suppress(aiohttp.ClientError):
                async for chunk in real.content:
                    chunks.put_nowait((time.monotonic() + self.lag.get(call.plural, 0), chunk))
                    if self.last_event(call, chunk):
                        return
            chunks.put_nowait((0, b""))

        self._watches[task], reading, chunk = call, asyncio.create_task(read()), True
        try:
            while chunk:
                due, chunk = await chunks.get()
                await asyncio.sleep(due - time.monotonic())
                if task in self._stalled:
                    await asyncio.Future()
                await answer.write(chunk)
        finally:
            reading.cancel()
            del self._watches[task]
