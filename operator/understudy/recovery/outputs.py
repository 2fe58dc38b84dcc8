"""What a trial that completed has reported. It is kept until later trials have said what it is worth."""

from understudy.api.base import Model
from understudy.api.evidence import Comparison, Trial
from understudy.evidence.profile import Profile
from understudy.evidence.verdict import unproved
from understudy.kube.store import Unstorable
from understudy.recovery.attempt import Attempt


class Output(Model):
    comparison: Comparison  # with production's last good run
    profile: Profile | None = None

    @property
    def records(self) -> int | None:
        return self.profile.records if self.profile else None


async def keep(attempt: Attempt, trial: Trial, output: Output) -> None:
    if output.profile and not attempt.rules.share_values:
        output = output.model_copy(update={"profile": output.profile.without_values()})
    trial.output = await attempt.keep("trial", output.to_json())


async def load(attempt: Attempt, trial: Trial) -> Output:
    content = (
        await attempt.world.store.get(attempt.incident.namespace, trial.output, strict=True) if trial.output else None
    )
    if content is None:
        raise Unstorable("the stored result of a rehearsal was deleted")
    return Output.model_validate(content)


async def offer_passed(attempt: Attempt, index: int, doubt: str) -> None:
    """Take a fix that passed to the gate, although nothing shows that it is needed."""
    output = await load(attempt, attempt.evidence.candidates[index])
    attempt.evidence.real_run = None
    attempt.choose(index, (await attempt.candidates())[index], unproved(output.comparison, doubt))
