"""Which remedy answers which incident. To add one, write a file in remedy/ and name it in a table here."""

from dataclasses import replace
from importlib import import_module

from understudy.api.terms import FailureClass, IncidentType
from understudy.diagnose.case import Case
from understudy.diagnose.remedy.offer import Remedies
from understudy.workloads.world import World

# The candidates of all are tried in this order, and the first remedy gives the advice.
_BY_CLASS = {
    FailureClass.CREDENTIAL: ["credential"],
    FailureClass.PLATFORM: ["platform", "placement"],
    FailureClass.TRANSIENT: ["rerun", "address"],
    FailureClass.RESOURCES: ["resize"],
    FailureClass.CONFIGURATION: ["rollback"],
    FailureClass.CODE: ["rollback", "ask_model"],
    FailureClass.UNKNOWN: ["rollback", "ask_model"],
}
# Where no run failed.
_BY_TYPE: dict[str, list[str]] = {
    IncidentType.STALE: ["missed_runs"],
    IncidentType.SCHEMA_DRIFT: ["drift", "rollback", "ask_model"],
}
_OFFERS = {
    name: import_module(f"understudy.diagnose.remedy.{name}").offer
    for names in (*_BY_CLASS.values(), *_BY_TYPE.values())
    for name in names
}


async def remedies(world: World, case: Case) -> Remedies:
    offers: list[Remedies] = [await _OFFERS[name](world, case) for name in _remedies_for(case)]
    found = replace(
        offers[0],
        candidates=[candidate for offer in offers for candidate in offer.candidates],
        hunches=[candidate for offer in offers for candidate in offer.hunches],
        untested=[candidate for offer in offers for candidate in offer.untested],
        ask_model=any(offer.ask_model for offer in offers),
    )
    if (found.candidates or found.ask_model) and case.status.run and case.status.run.work_done:
        advice = "Its main container succeeded, so a re-run would repeat the work. See why the other container failed."
        return Remedies([], "WorkDone", advice)  # every fix ends in a real run
    if (run := case.status.run) and run.custom:
        advice = (
            f"{run.name} had a template of its own, so the CronJob is not at fault. Mend that Job, and run it again."
        )
        return Remedies([each for each in found.candidates if not each.edits], "OwnTemplate", advice)
    return found


def _remedies_for(case: Case) -> list[str]:
    failure_class = case.status.failure_class or FailureClass.UNKNOWN
    if case.type in _BY_TYPE and failure_class is not FailureClass.PLATFORM:
        return _BY_TYPE[case.type]
    return _BY_CLASS[failure_class]
