"""What Kubernetes' own reason for a failure says of its class. The message can say more, but only within limits."""

from understudy.api.terms import FailureClass
from understudy.diagnose.class_rules import Rule, sure_rule
from understudy.diagnose.error_terms import sentence_of

_CREDENTIAL, _PLATFORM, _TRANSIENT = FailureClass.CREDENTIAL, FailureClass.PLATFORM, FailureClass.TRANSIENT
_RESOURCES, _CONFIGURATION = FailureClass.RESOURCES, FailureClass.CONFIGURATION

# Reasons of a pod, and of its DisruptionTarget condition.
_LOST = (
    *("Preempted", "Preempting", "PreemptionByScheduler", "EvictionByEvictionAPI", "TerminationByKubelet"),
    *("DeletionByTaintManager", "DeletionByDeviceTaintManager", "DeletionByPodGC"),
    *("NodeLost", "NodeShutdown", "Shutdown", "Terminated", "ContainerStatusUnknown"),
)
_OUTGROWN = ("OOMKilled", "DeadlineExceeded")
_DELETED = "PodDeleted"  # by whom is not known, so it is no disruption to run again after
_NOT_PLACED = (
    *("Unschedulable", "FailedScheduling", "NodeAffinity", "NodeNotReady", "FailedCreate", "UnexpectedAdmissionError"),
    *("OutOfcpu", "OutOfmemory", "OutOfpods", "OutOfephemeral-storage", "TopologyAffinityError"),
)
_NOT_SET_UP = (
    *("FailedCreatePodSandBox", "FailedCreatePodContainer", "NetworkNotReady", "ImageInspectError"),
    *("FailedAttachVolume", "FailedMount", "FailedMapVolume", "ProvisioningFailed", "FailedBinding"),
)
_NOT_PULLED = ("ErrImagePull", "ImagePullBackOff")
_NOT_STARTED = (
    "CreateContainerConfigError",
    "CreateContainerError",
    "RunContainerError",
    "StartError",
    "ContainerCannotRun",
)

ENDED_FROM_OUTSIDE = (*_LOST, *_OUTGROWN, _DELETED)

_USUAL_CLASS = {
    **dict.fromkeys(_OUTGROWN, _RESOURCES),
    **dict.fromkeys(("Evicted", _DELETED, *_LOST, *_NOT_PLACED, *_NOT_SET_UP), _PLATFORM),
    **dict.fromkeys(("InvalidImageName", "ErrImageNeverPull", *_NOT_PULLED, *_NOT_STARTED), _CONFIGURATION),
}
# What else a rule that matches the message may make of a reason. A rule called pod-… always may.
_OTHER_CLASSES = {
    **dict.fromkeys(_NOT_PULLED, (_CREDENTIAL, _PLATFORM, _TRANSIENT)),
    **dict.fromkeys(_NOT_STARTED, (_RESOURCES, _PLATFORM)),
}


def rule_of_reason(reason: str, message: str) -> Rule | None:
    """None if the reason, like `Error`, leaves it to the log."""
    if reason not in _USUAL_CLASS:
        return None
    rule = None if reason in ENDED_FROM_OUTSIDE else sure_rule(sentence_of(message))
    if rule and (rule.failure_class in _OTHER_CLASSES.get(reason, ()) or rule.id.startswith("pod-")):
        return rule
    if rule and rule.failure_class == _TRANSIENT and reason in _NOT_STARTED:
        return Rule("container-runtime", _PLATFORM)  # what timed out is the node's own runtime
    return Rule(f"reason-{reason}", _USUAL_CLASS[reason])


def is_disruption(reason: str, rule: Rule) -> bool:
    """A pod that was evicted for outgrowing its own limit would only do so again."""
    return reason in ("Evicted", *_LOST) and rule.failure_class == _PLATFORM
