"""The whole loop against a real model that is too small to help: whatever it says must do no harm.

Its name keeps this file out of the suite. docs/model.md says how to run it.
"""

import os

import pytest

from tests.cluster.harness import pod_spec_of
from tests.cluster.test_model import AUTOPILOT, rows, steps

PATIENCE = 900  # seconds
LOAD = """wget -qO /tmp/rows http://source/prices
grep '"price"' /tmp/rows >/out/rows || { echo "KeyError: 'price'"; exit 1; }
wget -qO- --post-file /out/rows $DESTINATION
"""
COUNT = r'echo "understudy.profile {\"records\": $(wc -l </out/rows)}"'


def load_then_count(cronjob):
    """A second container reports on the output, so that an edit which passes needs nobody's approval."""
    pod = pod_spec_of(cronjob)
    (load,), out = pod["containers"], {"name": "out", "mountPath": "/out"}
    load["volumeMounts"].append(out)
    pod["volumes"].append({"name": "out", "emptyDir": {}})
    pod["initContainers"] = [load]
    pod["containers"] = [
        {"name": "count", "image": load["image"], "command": ["sh", "-c", COUNT], "volumeMounts": [out]}
    ]


@pytest.mark.timeout(2 * PATIENCE)
def test_nonsense_does_no_harm(own_operator):
    model = {"name": os.environ["MODEL_NAME"], "base_url": os.environ["MODEL_URL"], "timeout_seconds": PATIENCE}
    ns = own_operator(model=model).ns
    source = ns.http_service("source", rows("price"))
    warehouse, scratch = ns.http_service("warehouse"), ns.http_service("scratch")
    ns.policy(
        **AUTOPILOT,
        script={"configMap": "scripts", "key": "run.sh"},
        profile={"container": "count"},
        rehearsal={"env": [{"name": "DESTINATION", "value": scratch.url}], "egress": [source.egress, scratch.egress]},
        limits={"maxModelCalls": 3},
    )
    scripts = ns.configmap("scripts", {"run.sh": LOAD})
    cronjob = ns.cronjob("prices", "sh -e /s/run.sh", mounts={"/s": scripts}, env={"DESTINATION": warehouse.url})
    cronjob = ns.edit(cronjob, load_then_count)
    ns.known_good(cronjob)
    (loaded,) = warehouse.hits()
    source.answer(rows("unit_price"))
    ns.fails(cronjob)

    ends = ("NeedsHuman", "Failed", "Abandoned", "AwaitingApproval", "Recovered")
    incident = ns.incident(cronjob, phase=ends, timeout=PATIENCE)
    print(incident["status"]["recovery"], [hit.body for hit in scratch.hits()], sep="\n")
    print(*(f"{step['step']}: {step['detail']}" for step in incident["status"]["steps"]), sep="\n")

    assert incident["status"]["recovery"]["phase"] in ("NeedsHuman", "Failed") and incident["status"]["next"]
    assert ns.get(cronjob)["spec"] == cronjob["spec"]
    assert ns.get(scripts)["metadata"]["resourceVersion"] == scripts["metadata"]["resourceVersion"]
    assert warehouse.hits() == [loaded]
    assert steps(incident, "ModelAnswered") or "the model gave no usable proposal" in steps(incident, "ModelFailed")
