"""`commit`: where a commit was deployed, and what broke there or downstream afterwards."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import NamedTuple

import click

from understudy.api.base import timestamp
from understudy.cli.errors import NotFound
from understudy.cli.groups import by_urgency
from understudy.cli.kubectl import Kubectl
from understudy.cli.options import output_option, with_kubectl
from understudy.cli.output import print_data
from understudy.cli.records import IncidentRecord
from understudy.cli.survey import Survey, spell, subject
from understudy.cli.terminal import say
from understudy.cli.views.table import Column, print_table
from understudy.cli.views.words import age, moment, relative, some
from understudy.diagnose.changes import HOPS, HORIZON
from understudy.kube import resources
from understudy.kube.resources import Key
from understudy.workloads.catalog import Catalog
from understudy.workloads.ledger import Ledger
from understudy.workloads.lineage import Lineage

_COLUMNS = [
    Column("NAMESPACE"),
    Column("INCIDENT"),
    Column("TYPE", spare=2),
    Column("STATE", terms=True),
    Column("AFTER", spare=1),
    Column("LINK"),
]


class Link(NamedTuple):
    incident: IncidentRecord
    hops: int | None
    deployed_at: datetime | None
    blame: str | None  # the incident's own word on the commit: confirmed, High, Medium or Low


def is_commit(deployed: str | None, sha: str) -> bool:
    """Either may be cut short, and the deployed one may be wrapped, as in Flux's `main@sha1:…`."""
    hashes = re.findall(r"(?<![0-9a-z])[0-9a-f]{7,64}(?![0-9a-z])", (deployed or "").lower())
    return any(found.startswith(sha) or sha.startswith(found) for found in hashes)


def deployments(
    sha: str, catalog: Catalog, ledgers: Mapping[str, Ledger], incidents: Iterable[IncidentRecord]
) -> dict[Key, datetime]:
    """Each workload that had the commit, with the earliest time at which it is known to have."""
    seen: dict[str, list[datetime]] = {}
    for incident in incidents:
        for change in incident.status.get("changes", ()):
            if is_commit(change.get("commit"), sha):
                seen.setdefault(change["workload"], []).append(moment(change.get("time") or incident.created_at))
    found = {}
    for workload in catalog:
        ledger = ledgers.get(workload.uid) or Ledger()
        times = [*seen.get(str(workload.key), ()), *(c.time for c in ledger.changes if is_commit(c.commit, sha))]
        if ledger.last_good and is_commit(ledger.last_good.commit, sha):
            times.append(ledger.last_good.started_at)
        if is_commit(workload.commit, sha):
            times.append(workload.edited_at)
        if times:
            found[workload.key] = min(times)
    return found


def links(
    sha: str, deployed: Mapping[Key, datetime], graph: Lineage, incidents: list[IncidentRecord]
) -> Iterator[Link]:
    reach: dict[Key, list[tuple[int, datetime]]] = {}
    for key, time in deployed.items():
        for far, hops in ({key: 0} | graph.downstream(key, HOPS, inferred=True)).items():
            reach.setdefault(far, []).append((hops, time))
    for incident in by_urgency(incident for incident in incidents if not incident.is_drill):
        named = [c for c in incident.status.get("changes", ()) if is_commit(c.get("commit"), sha)]
        blame = "confirmed" if any(c.get("confirmed") for c in named) else named[0]["confidence"] if named else None
        before = [n for n in reach.get(subject(incident), ()) if n[1] <= incident.created_at <= n[1] + HORIZON]
        if before or blame:
            hops_and_time: tuple[int | None, datetime | None] = min(before) if before else (None, None)
            yield Link(incident, *hops_and_time, blame)


def _row(link: Link) -> list[str]:
    incident = link.incident
    where = None if link.hops is None else f"{link.hops} downstream" if link.hops else "deployed here"
    blame = link.blame and ("confirmed cause" if link.blame == "confirmed" else f"{link.blame.lower()} suspect")
    after = age(link.deployed_at, incident.created_at, 2) if link.deployed_at else ""
    return [*incident.identity, incident.spec["type"], incident.state, after, blame or where or ""]


def _sha(context: click.Context, parameter: click.Parameter, typed: str) -> str:
    if not re.fullmatch("[0-9a-f]{7,64}", sha := typed.strip().lower()):
        raise click.BadParameter("must be a commit's hash, or at least its first 7 characters")
    return sha


@click.command()
@click.argument("sha", callback=_sha)
@output_option
@with_kubectl
def commit(kubectl: Kubectl, sha: str, output: str | None) -> None:
    """List the incidents that opened at or downstream of a commit's deploy, in the 14 days after it.

    It looks in every namespace that you may read. A workload names its commit in the annotation or label
    understudy.dev/commit, org.opencontainers.image.revision or app.kubernetes.io/commit.
    """
    survey, now = Survey(kubectl), datetime.now(UTC)
    survey.read_all_workloads()
    incidents = [IncidentRecord(manifest) for manifest in survey.items(resources.INCIDENTS, None)]
    deployed = deployments(sha, survey.catalog, survey.ledgers(None), incidents)
    found = list(links(sha, deployed, Lineage(survey.catalog), incidents))
    if not output or not (deployed or found):
        survey.warn_of_unread()
    if not deployed and not found:
        raise NotFound(
            f"no workload is known to have had {sha}", "A workload names its commit in understudy.dev/commit."
        )
    if output:
        where = [{"workload": str(key), "time": timestamp(time)} for key, time in deployed.items()]
        broke = [
            {"namespace": i.namespace, "name": i.name, "state": i.state, "hops": hops, "blame": blame}
            for i, hops, _, blame in found
        ]
        return print_data({"commit": sha, "deployed": where, "incidents": broke, "unread": survey.unread}, output)
    if deployed:
        places = [f"{spell(key, None)} {relative(time, now)}" for key, time in sorted(deployed.items())]
        say(f"{sha[:12]} was deployed to {some(places)}.", "")
    return print_table(_COLUMNS, [_row(link) for link in found]) if found else say("No incident followed.")
