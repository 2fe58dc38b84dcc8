"""A workload kind, an incident type, a remedy and a receiver each take one new file and one line."""

import shutil
import subprocess
import sys
from pathlib import Path

import understudy

# The new file and its text; the file with the line, and the edit to it.
ADDITIONS = [
    (
        "workloads/kinds/daemonset.py",
        """
from understudy.kube.resources import Resource
from understudy.workloads.workload import Adapter

def _pod_owner(owner, labels):
    return owner["name"] if owner["kind"] == "DaemonSet" else None

ADAPTER = Adapter(Resource("apps/v1", "DaemonSet", "daemonsets"), lambda manifest: {}, ("ds",), _pod_owner)
""",
        ("api/policy.py", '"StatefulSet"]', '"StatefulSet", "DaemonSet"]'),
    ),
    (
        "detect/too_slow.py",
        """
from understudy.detect.detector import Detector
from understudy.detect.signals import Detection

DETECTOR = Detector("A run took too long.", of_state=lambda facts, now: Detection(), is_failure=True)
""",
        ("api/terms.py", '    DRILL = "Drill"\n', '    DRILL = "Drill"\n    TOO_SLOW = "TooSlow"\n'),
    ),
    (
        "diagnose/remedy/more_cpu.py",
        "async def offer(world, case): ...",
        ("diagnose/remedies.py", '["resize"]', '["resize", "more_cpu"]'),
    ),
    (
        "notify/receivers/pager.py",
        "from understudy.notify.receivers.webhook import CHANNEL",
        ("api/settings.py", '"alertmanager"]', '"alertmanager", "pager"]'),
    ),
]
USE_THEM = """
from understudy.api.policy import PolicySpec
from understudy.api.settings import Settings
from understudy.cli.incident_types import types
from understudy.detect.detectors import FAILURES
from understudy.diagnose import remedies
from understudy.kube.client import Client
from understudy.kube.connection import Connection
from understudy.notify.courier import Courier
from understudy.runtime.watches import Watches
from understudy.workloads.dependencies import parse_dependencies
from understudy.workloads.world import World

settings = Settings(receivers={"night": {"type": "pager", "url": "http://127.0.0.1/", "fallback": True}})
world = World(Client(Connection()), settings, "somebody")
metadata = {"namespace": "a", "name": "b", "uid": "c", "resourceVersion": "1", "creationTimestamp": "2026-01-01"}
metadata["ownerReferences"] = [{"kind": "DaemonSet", "name": "agent"}]
pod = world.pods.observe({"metadata": metadata, "spec": {"containers": [{"name": "main"}]}})

assert PolicySpec(kinds=["DaemonSet"])
assert "daemonsets" in [resource.plural for resource in Watches(world).caches.values()]
assert parse_dependencies("ds/agent", "a").keys == (pod.owner,)
assert "TooSlow" in FAILURES
assert "more_cpu" in remedies._OFFERS
assert Courier(world).fallback_receivers() == ["night"]
types([])
"""


def test_each_takes_one_file_and_one_line(tmp_path):
    package = shutil.copytree(Path(understudy.__file__).parent, tmp_path / "understudy")
    for new_file, text, (edited, old, new) in ADDITIONS:
        (package / new_file).write_text(text)
        (package / edited).write_text((package / edited).read_text().replace(old, new))

    done = subprocess.run([sys.executable, "-c", USE_THEM], cwd=tmp_path, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert "A run took too long." in done.stdout
