"""Only a person can renew a credential. The remedy is to say which one."""

from understudy.diagnose.case import Case
from understudy.diagnose.checks.references import secret_problems
from understudy.diagnose.mentions import ErrorWords, words_of
from understudy.diagnose.remedy.offer import Remedies, lead
from understudy.workloads.template import references
from understudy.workloads.world import World

_MOST_NAMED = 5
_PULL_REASONS = ("ErrImagePull", "ImagePullBackOff")


async def offer(world: World, case: Case) -> Remedies:
    return Remedies([], "CredentialNeeded", _advice(case))


def _advice(case: Case) -> str:
    watched = case.secrets.readable and not case.workload.rollout
    then = " Understudy offers a re-run once it has a new version." if watched else ""
    pod_spec = case.workload.template.pod_spec
    if case.secrets.readable and (problems := secret_problems(pod_spec, case.secrets)):
        return f"Put this right in namespace {case.workload.namespace}: {'; '.join(problems[:_MOST_NAMED])}.{then}"
    pulling = bool(case.status.run and case.status.run.reason in _PULL_REASONS)
    used = sorted({r.name for r in references(pod_spec) if r.kind == "Secret" and r.pulls_images == pulling})
    if not used:
        identity = pod_spec.get("serviceAccountName", "default")
        lack = "names no image pull secret" if pulling else "reads no Secret"
        return f"It {lack}, so check the rights of its service account {identity}, and its settings.{lead(case)}"
    likeliest = _likeliest(case, used)
    if not any(change.kind == "Secret" for change in case.status.changes[:1]):
        then += lead(case)  # a new address or user name is rejected just the same
    if len(likeliest) == 1:
        return f"Renew the credential in Secret {case.workload.namespace}/{likeliest[0]}.{then}"
    return f"Renew the credential in one of the Secrets {', '.join(likeliest[:_MOST_NAMED])}.{then}"


def _likeliest(case: Case, used: list[str]) -> list[str]:
    """Those that were written since the last good run, else those that the error speaks of, else all."""
    before, now = case.ledger.last_good.secrets if case.ledger.last_good else {}, case.secrets.versions
    renewed = [name for name in used if name in before and now.get(name) != before[name]]
    error = ErrorWords.of(case)
    keys = {name: " ".join(secret.data) for name, secret in case.secrets.found.items()}
    named = [name for name in used if error.deciding & words_of(f"{name} {keys.get(name, '')}")]
    return renewed or named or used
