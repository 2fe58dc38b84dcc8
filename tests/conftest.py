"""What every test shares: markers, time-outs, the order of a parallel run, and the programs in .cluster/bin."""

import os
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from hack.cluster.layout import BIN
from tests.cluster.harness import turns
from tests.cluster.harness.webhook import Webhook

CLUSTER_TESTS = Path(__file__).parent / "cluster"
TIMEOUT = 360  # Seconds, for a test with no mark of its own.


def pytest_configure(config):
    config.addinivalue_line("markers", "cluster: needs `make cluster`; set on everything under tests/cluster")
    config.addinivalue_line("markers", "exclusive: disturbs the shared operator or admission policies, so runs alone")
    config.addinivalue_line("markers", "long: takes minutes, so starts first")
    os.environ["PATH"] = os.pathsep.join([str(BIN), str(Path(sys.executable).parent), os.environ["PATH"]])
    # A test must never find the developer's own cluster. Those that want ours ask the `cluster` fixture.
    os.environ["KUBECONFIG"] = os.devnull


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.path.is_relative_to(CLUSTER_TESTS):
            item.add_marker("cluster")
        if not item.get_closest_marker("timeout") and config.getoption("timeout") is None:
            item.add_marker(pytest.mark.timeout(TIMEOUT))
    items.sort(key=lambda item: (_is_exclusive(item), not item.get_closest_marker("long")))
    if hasattr(config, "workerinput"):
        turns.roster(config.workerinput).write_text("\n".join(item.nodeid for item in items if _is_exclusive(item)))


def pytest_xdist_make_scheduler(config, log):
    return turns.ExclusiveLast(config, log)


@pytest.hookimpl(wrapper=True, tryfirst=True)  # Outermost, so that the wait for a turn is not timed.
def pytest_runtest_protocol(item):
    if not item.get_closest_marker("cluster"):
        return (yield)
    with turns.turn(_is_exclusive(item)):
        return (yield)


@pytest.fixture
def new_webhook():
    """Makes recording receivers on loopback: new_webhook(), or new_webhook(answer=503)."""
    with ExitStack() as stack:
        yield lambda answer=200: stack.enter_context(closing(Webhook(answer)))


@pytest.fixture
def webhook(new_webhook):
    return new_webhook()


def _is_exclusive(item):
    return item.get_closest_marker("exclusive") is not None
