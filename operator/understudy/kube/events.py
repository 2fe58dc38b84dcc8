"""Steps as Kubernetes Events. They are posted aside, so that a slow one holds up nothing."""

import asyncio
import logging

from understudy.api import names
from understudy.api.base import Step, shorten, timestamp
from understudy.kube.client import Client
from understudy.kube.errors import ApiError, Conflict, Refused
from understudy.kube.resources import EVENTS, Handle

log = logging.getLogger(__name__)
_BACKLOG = 20_000
_POSTERS = 2
_BAD_NEWS = ("Opened", "Failed", "NeedsHuman", "Abandoned", "Overdue", "Void", "Stalled", "Unreadable")
_PAUSES = (0.2, 1, 2, 5, 10, 20, 30, 60, 60, 0)  # enough to outlast a restart of the API server


class Events:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._backlog: asyncio.Queue[tuple[Handle, str, Step]] = asyncio.Queue(_BACKLOG)
        self._is_running = False

    def post(self, subject: Handle, serial: str, step: Step) -> None:
        """Once for each subject and serial. A follower posts nothing."""
        if self._is_running and not self._backlog.full():  # the step is in the status in any case
            self._backlog.put_nowait((subject, serial, step))

    async def run(self) -> None:
        self._is_running = True
        await asyncio.gather(*(self._post_all() for _ in range(_POSTERS)))

    @property
    def are_pending(self) -> bool:
        return not self._backlog.empty()

    async def flush(self, client: Client) -> None:
        """Post what `run` left when it was cancelled."""
        while self.are_pending:
            await self._post(client, *self._backlog.get_nowait())

    async def _post_all(self) -> None:
        while True:
            entry = await self._backlog.get()
            try:
                await self._post(self._client, *entry)
            except asyncio.CancelledError:
                self.post(*entry)
                raise

    async def _post(self, client: Client, subject: Handle, serial: str, step: Step) -> None:
        name = names.derive(subject.name, f"{subject.uid[:8]}-{serial}", limit=253)
        message = step.detail if step.actor == names.OPERATOR else f"{step.actor}: {step.detail}"
        about = subject.reference | {"namespace": subject.namespace}
        event = EVENTS.manifest(
            {"namespace": subject.namespace, "name": name},
            involvedObject=about,
            type="Warning" if any(word in step.step for word in _BAD_NEWS) else "Normal",
            reason=step.step,
            message=shorten(message, 1024),
            source={"component": names.OPERATOR},
            firstTimestamp=timestamp(step.time),
            lastTimestamp=timestamp(step.time),
            count=1,
        )
        for pause in _PAUSES:
            try:
                await client.create(EVENTS, event)
                return
            except ApiError as error:
                log.debug("Cannot post the event %s: %s", name, error)
                if isinstance(error, Refused | Conflict):
                    return
                await asyncio.sleep(pause)
