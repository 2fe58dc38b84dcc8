"""Fixtures for tests on the cluster that `make cluster` started."""

from contextlib import closing

import pytest

from hack.cluster.layout import DEV
from tests.cluster.harness import Cluster, Namespace, postmortem
from tests.cluster.harness.fault_proxy import FaultProxy
from tests.cluster.harness.operator import Operator

NAMESPACES = pytest.StashKey[list]()
OPERATORS = pytest.StashKey[list]()


@pytest.fixture(scope="session")
def cluster():
    if not DEV.kubeconfig.exists():
        pytest.fail("There is no cluster. Run `make cluster` first.", pytrace=False)
    with closing(Cluster()) as cluster:
        yield cluster


@pytest.fixture
def new_ns(cluster, request):
    """Makes further namespaces: new_ns(), or new_ns(prefix, labels). They are deleted without waiting."""
    made = request.node.stash.setdefault(NAMESPACES, [])

    def make(prefix=None, labels=None):
        made.append(Namespace(cluster, prefix or request.node.name.replace("test", "t", 1), labels))
        return made[-1]

    yield make
    for namespace in made:
        cluster.delete(namespace.object)


@pytest.fixture
def ns(new_ns):
    return new_ns()


@pytest.fixture
def own_ns(new_ns):
    """A namespace that the shared operator ignores."""
    return new_ns("own")


@pytest.fixture
def own_operator(cluster, new_ns, request, tmp_path):
    """Starts an operator for this test alone: `operator = own_operator(**settings)`, then work in `operator.ns`.

    `namespaces` is how many to make for it, or a list of the ones that new_ns("own") made.
    """
    made = request.node.stash.setdefault(OPERATORS, [])

    def make(namespaces=1, *, start=True, **options):
        if isinstance(namespaces, int):
            namespaces = [new_ns("own") for _ in range(namespaces)]
        made.append(Operator(cluster, namespaces, tmp_path / f"operator-{len(made)}", **options))
        return made[-1].start() if start else made[-1]

    yield make
    for operator in made:
        operator.kill()
    for operator in made:
        operator.clean_up()


@pytest.fixture
def proxy(cluster):
    """Stands between the API server and `own_operator(server=proxy.url)`, and fails on demand."""
    with closing(FaultProxy(cluster)) as proxy:
        yield proxy


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed and report.when != "teardown":
        for namespace in item.stash.get(NAMESPACES, []):
            report.sections.append((f"namespace {namespace.name}", postmortem.describe(namespace)))
        for operator in item.stash.get(OPERATORS, []):
            report.sections.append((f"log of {operator.folder.name}", operator.log[-8000:]))
    return report
