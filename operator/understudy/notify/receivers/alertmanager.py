"""Alertmanager is told what is firing now, again and again, as Prometheus would tell it. It needs no outbox."""

import asyncio
import logging
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import islice
from urllib.parse import urlencode, urlsplit

import orjson

from understudy.api import names
from understudy.api.base import Json, timestamp
from understudy.api.incident import Incident
from understudy.api.settings import Receiver
from understudy.api.terms import Tier
from understudy.kube.errors import ApiError
from understudy.kube.resources import SELF_REVIEWS
from understudy.notify.channel import Channel, Parcel
from understudy.notify.endpoint import Undelivered, backoff
from understudy.notify.message import Message, why_muted
from understudy.workloads.world import World

log = logging.getLogger(__name__)

RESEND_EVERY = 60.0
LIFETIME = timedelta(minutes=15)  # an alert outlives a restart of the operator, but not its removal
SEVERITIES = {Tier.PAGE: "critical", Tier.TICKET: "warning", Tier.LOG: "info"}
_PATH = "/api/v2/alerts"
_BATCH = 200
_LONGEST_LISTING = 2**25

Subject = tuple[str, str]  # an incident's namespace and name, or _DOCTOR and a check's name
_DOCTOR = ""


def _incident_alert(incident: Incident, now: datetime, cluster: str) -> Json | None:
    """Labels are an alert's identity, so they hold only what is settled when the incident opens."""
    status = incident.status
    if not (incident.is_open and status.announced) or why_muted(incident, now):
        return None
    labels = {
        "alertname": "UnderstudyIncident",
        "cluster": cluster,
        "namespace": incident.namespace,
        "incident": incident.name,
        "workload": str(incident.spec.target),
        "kind": incident.spec.type,
        "tier": status.tier,
        "severity": SEVERITIES[status.tier or Tier.TICKET],
        "team": status.team,
    }
    annotations = {
        "summary": status.summary,
        "description": status.next,
        "class": status.failure_class,
        "recovery": status.recovery.phase if status.recovery else None,
        "evidence": status.evidence.summary if status.evidence else None,
        "runbook_url": status.runbook,
    }
    return _alert(labels, annotations, status.opened_at or incident.metadata.creation_timestamp)


def _doctor_alert(check: str, message: Message) -> Json | None:
    labels = {"alertname": "UnderstudyDoctor", "cluster": message.cluster, "check": check, "severity": "warning"}
    return _alert(labels, {"summary": message.detail}, message.ts) if message.event == "doctor_error" else None


def _alert(labels: Json, annotations: Json, since: datetime) -> Json:
    return {
        "labels": {name: value for name, value in labels.items() if value},
        "annotations": {name: value for name, value in annotations.items() if value},
        "startsAt": timestamp(since),
    }


async def identify(world: World) -> str:
    """Tells this installation from others that share the Alertmanager. Empty if its user has no UID."""
    review = await world.client.create(SELF_REVIEWS, SELF_REVIEWS.manifest({}))
    uid = review["status"]["userInfo"].get("uid")
    return names.digest(uid, world.settings.lease_name)[:16] if uid else ""


class Alertmanager(Channel):
    def __init__(self, name: str, receiver: Receiver, world: World) -> None:
        super().__init__(name, receiver, world)
        self._installation: str | None = None
        self._findings: dict[str, Json | None] = {}  # the doctor's, by check
        self._firing: dict[Subject, Json] = {}  # what Alertmanager may hold
        self._stale: set[Subject] = set()
        self._wake = asyncio.Event()

    def accept(self, thread: str, parcel: Parcel) -> None:
        if not parcel.message.incident_id:
            check = parcel.message.detail.partition(":")[0]
            self._findings[check] = _doctor_alert(check, parcel.message)
            self._check((_DOCTOR, check))
        parcel.settle()

    async def run(self) -> None:
        self.world.incidents.listeners.append(self._on_incident)
        try:
            await asyncio.gather(self._resend(), self._keep_sending())
        finally:
            self.world.incidents.listeners.remove(self._on_incident)

    def _on_incident(self, old: Incident | None, new: Incident | None) -> None:
        if incident := new or old:
            self._check((incident.namespace, incident.name))

    def _check(self, subject: Subject) -> None:
        if self._wanted(subject) != self._firing.get(subject):
            self._stale.add(subject)
            self._wake.set()

    def _wanted(self, subject: Subject) -> Json | None:
        if subject[0] == _DOCTOR:
            return self._findings.get(subject[1])
        incident = self.world.incidents.get(*subject)
        if incident and self.endpoint.name in incident.status.receivers:
            return _incident_alert(incident, self.world.now(), self.world.settings.cluster_name)
        return None

    async def _resend(self) -> None:
        while True:
            self._stale.update(self._firing)
            self._stale.update((each.namespace, each.name) for each in self.world.incidents if each.status.announced)
            self._wake.set()
            await asyncio.sleep(RESEND_EVERY)

    async def _keep_sending(self) -> None:
        failures = 0
        while await self._wake.wait():
            self._wake.clear()
            try:
                if self._installation is None:
                    await self._adopt()
                while self._stale:
                    await self._send(list(islice(self._stale, _BATCH)))
                failures = 0
            except Undelivered as failure:
                failures += 1
                self.endpoint.count("failed")
                self.endpoint.log_failure(failure, failures)
                await asyncio.sleep(max(failure.retry_after, backoff(failures, 1, RESEND_EVERY / 2)))
                self._wake.set()

    async def _adopt(self) -> None:
        """Take over an earlier leader's alerts, since some may have ended unannounced. Failing that, they expire."""
        self._installation = ""
        with suppress(ApiError):
            self._installation = await identify(self.world)
        if not self._installation:
            return
        with suppress(Undelivered, ValueError, LookupError, TypeError):
            url = self._url(filter='alertname=~"UnderstudyIncident|UnderstudyDoctor"')
            for alert in orjson.loads(await self.endpoint.call(url, None, most=_LONGEST_LISTING)):
                if alert["annotations"].get("installation") == self._installation:
                    self._take_over({key: alert[key] for key in ("labels", "annotations", "startsAt")})

    def _take_over(self, alert: Json) -> None:
        labels = alert["labels"]
        if "check" in labels:  # the doctor tells of an error once, however many restarts it outlasts
            self._findings.setdefault(labels["check"], alert)
        subject = (_DOCTOR, labels["check"]) if "check" in labels else (labels["namespace"], labels["incident"])
        self._firing[subject] = alert
        self._stale.add(subject)

    async def _send(self, subjects: list[Subject]) -> None:
        """An alert whose labels changed takes two rounds: the old one is resolved, and then the new one fires."""
        self._stale.difference_update(subjects)
        alerts, ended = [], []
        for subject in subjects:
            firing, wanted = self._firing.get(subject), self._wanted(subject)
            if firing and (not wanted or wanted["labels"] != firing["labels"]):
                alerts.append(self._until(firing, timedelta(seconds=-1)))
                ended.append(subject)
            elif wanted:
                alerts.append(self._until(wanted, LIFETIME))
                self._firing[subject] = wanted  # before the call, whose answer may be lost
        if not alerts:
            await asyncio.sleep(0)  # thousands of quiet incidents must not hold up the loop
            return
        try:
            await self.endpoint.call(self._url(), orjson.dumps(alerts))
            self.endpoint.count("delivered")
        except Undelivered as failure:
            if not failure.refused:
                self._stale.update(subjects)
                raise
            # Alertmanager keeps the valid alerts of a batch that it refuses.
            log.warning("Receiver %s refused an alert: %s", self.endpoint.name, failure)
            self.endpoint.count("given_up")
        for subject in ended:
            del self._firing[subject]
            self._check(subject)

    def _until(self, alert: Json, remaining: timedelta) -> Json:
        end = timestamp(self.world.now() + remaining)
        annotations = alert["annotations"] | ({"installation": self._installation} if self._installation else {})
        return alert | {"annotations": annotations, "startsAt": min(alert["startsAt"], end), "endsAt": end}

    def _url(self, **query: str) -> str:
        """The administrator may give Alertmanager's own address or that of its alerts."""
        try:
            url = urlsplit(self.endpoint.url)
        except ValueError:
            raise Undelivered("its url is not an http or https address") from None
        path = url.path.rstrip("/").removesuffix(_PATH) + _PATH
        return url._replace(path=path, query="&".join(filter(None, [url.query, urlencode(query)]))).geturl()


CHANNEL = Alertmanager
