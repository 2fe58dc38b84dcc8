"""Delivers each incident's outbox. A notice leaves the outbox only after it arrived, so a restart loses none."""

import asyncio
from collections import deque
from collections.abc import Callable
from functools import partial
from importlib import import_module

from understudy.api.incident import Incident, Notice
from understudy.api.policy import Notify
from understudy.api.settings import Receiver
from understudy.notify.channel import Channel, Parcel
from understudy.notify.message import about_incident, about_operator
from understudy.workloads.world import World, subject_of

_ANNOUNCEMENTS_RETRIED = 20

Delivery = tuple[str, str]  # a notice's id, and a receiver's name


def _channel(name: str, receiver: Receiver, world: World) -> Channel:
    channel: type[Channel] = import_module(f"understudy.notify.receivers.{receiver.type}").CHANNEL
    return channel(name, receiver, world)


class Courier:
    def __init__(self, world: World) -> None:
        self._world = world
        self._receivers = world.settings.receivers
        self._channels = {name: _channel(name, each, world) for name, each in self._receivers.items()}
        # Both forget a delivery once it has left the stored outbox.
        self._taken: dict[str, set[Delivery]] = {}  # by the incident's UID
        self._settled: set[Delivery] = set()
        self._announcements: deque[str] = deque(maxlen=_ANNOUNCEMENTS_RETRIED)
        world.incidents.listeners.append(self._on_incident)

    def receivers_for(self, notify: Notify) -> list[str]:
        if notify.receivers is None:
            return [name for name, receiver in self._receivers.items() if receiver.default]
        return [name for name in dict.fromkeys(notify.receivers) if name in self._receivers]

    def fallback_receivers(self) -> list[str]:
        return [name for name, receiver in self._receivers.items() if receiver.fallback]

    def send(self, incident: Incident) -> None:
        """Start on what the stored outbox holds. The incident is queued when a notice is delivered or given up."""
        outbox = {
            (notice.id, name): notice
            for notice in incident.status.outbox
            for name in notice.receivers
            if name in self._channels
        }
        taken = self._keep_only(incident.uid, set(outbox))
        reconcile = partial(self._world.queue.add, subject_of(incident))
        for delivery, notice in outbox.items():
            if delivery not in taken:
                parcel = Parcel(
                    about_incident(incident, notice, self._world.settings),
                    settle=partial(self._settle, incident.uid, delivery, reconcile),
                    is_wanted=partial(self._holds, incident.uid, delivery),
                )
                self._channels[delivery[1]].accept(incident.uid, parcel)

    def undelivered(self, outbox: list[Notice]) -> list[Notice]:
        """The outbox less what is settled, and less the receivers that the administrator has removed."""
        remaining = []
        for notice in outbox:
            known = (name for name in notice.receivers if name in self._channels)
            if waiting := [name for name in known if (notice.id, name) not in self._settled]:
                remaining.append(notice.model_copy(update={"receivers": waiting}))
        return remaining

    def announce(self, event: str, detail: str) -> None:
        """Tell the default receivers of the operator's own health. `detail` starts with the check, and a colon."""
        message = about_operator(event, detail, self._world.now(), self._world.settings)
        self._announcements.append(message.id)
        for name in self.receivers_for(Notify()):
            self._channels[name].accept("", Parcel(message, lambda: None, lambda: message.id in self._announcements))

    async def run(self) -> None:
        """The leader's background task. It ends only when it is cancelled."""
        try:
            async with asyncio.TaskGroup() as tasks:
                for channel in self._channels.values():
                    tasks.create_task(channel.run())
                await asyncio.Future()
        finally:
            for channel in self._channels.values():
                await channel.endpoint.close()

    def _keep_only(self, uid: str, deliveries: set[Delivery]) -> set[Delivery]:
        """Returns the ones that were taken before."""
        before = self._taken.pop(uid, set())
        self._settled -= before - deliveries
        if deliveries:
            self._taken[uid] = deliveries
        return before

    def _holds(self, uid: str, delivery: Delivery) -> bool:
        return delivery in self._taken.get(uid, ())

    def _settle(self, uid: str, delivery: Delivery, reconcile: Callable[[], None]) -> None:
        if self._holds(uid, delivery):
            self._settled.add(delivery)
            reconcile()

    def _on_incident(self, old: Incident | None, new: Incident | None) -> None:
        if old and not new:
            self._keep_only(old.uid, set())
