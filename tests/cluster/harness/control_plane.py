"""A cluster of a test's own, for what would disturb the shared one."""

import secrets
import shlex
import sys
from contextlib import closing, contextmanager

from hack.cluster.commands import run
from hack.cluster.layout import CHECKOUT, Layout
from tests.cluster.harness import tether
from tests.cluster.harness.client import Cluster
from tests.cluster.harness.namespace import Namespace


class BareNamespace(Namespace):
    """Has exactly this name, and does not wait for a ServiceAccount, which only a controller would create."""

    def __init__(self, cluster, name):
        self._create(cluster, name)


@contextmanager
def control_plane(*, with_node=False):
    """An empty API server. `with_node` adds the controllers and a node that has the busybox image."""
    layout = Layout(f"test-{secrets.token_hex(4)}")
    program = [sys.executable, "-m", "hack.cluster", "--name", layout.name]
    removal = [["cd", str(CHECKOUT)], [*program, "down"], ["rm", "-r", str(layout.home)]]
    with tether.afterwards(" && ".join(map(shlex.join, removal))) as remover:
        run(*program, "start", *(["--with-node"] if with_node else []))
        with closing(Cluster(layout)) as cluster:
            yield cluster
    assert remover.returncode == 0, f"the cluster {layout.name} was not removed"


def rediscovered(cluster):
    """The same cluster, knowing the kinds that were installed since."""
    cluster.discover()
    return cluster
