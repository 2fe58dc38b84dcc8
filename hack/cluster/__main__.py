"""Starts, refreshes and removes the development cluster."""

import argparse
import os
import sys
from functools import partial

from hack.cluster import kind, native, programs, release
from hack.cluster.commands import SetupError, locked, say
from hack.cluster.layout import BIN, DEV, Layout


def start(layout: Layout, *, with_node: bool) -> None:
    """Starts Kubernetes unless it runs."""
    programs.install_clients()
    complete = layout.installed / "cluster"
    if complete.exists() and (kind.is_running(layout) or native.is_running(layout)):
        return
    if kind.is_possible():
        kind.start(layout)
        if with_node:
            kind.prepare_node(layout)
    elif native.is_possible():
        native.start(layout, with_node=with_node)
        if with_node:
            native.prepare_node(layout)
    else:
        raise SetupError(
            "A cluster needs one of these:\n"
            "  - Docker, installed and running (https://docs.docker.com/get-started/get-docker/);\n"
            "  - root on Debian or Ubuntu, where it runs without Docker."
        )
    layout.installed.mkdir(exist_ok=True)
    complete.touch()


def up(layout: Layout, *, with_node: bool) -> None:
    start(layout, with_node=with_node)
    if layout == DEV:
        release.install()
    say(f'The cluster is up: export KUBECONFIG="{layout.kubeconfig}" PATH="{BIN}:{sys.prefix}/bin:$PATH"')


def down(layout: Layout) -> None:
    if kind.is_in_use(layout):
        kind.stop(layout)
    elif native.is_possible():
        native.stop(layout)
    say("The cluster is gone")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m hack.cluster", description=__doc__)
    parser.add_argument("verb", choices=("up", "start", "down", "tools", "test-tools"))
    parser.add_argument("--name", default=DEV.name, help="another name gives a separate etcd and API server")
    parser.add_argument("--with-node", action="store_true", help="give that one controllers and a node too")
    arguments = parser.parse_args()
    layout = Layout(arguments.name)
    with_node = arguments.with_node or layout == DEV
    verbs = {
        "up": partial(up, layout, with_node=with_node),
        "start": partial(start, layout, with_node=with_node),
        "down": partial(down, layout),
        "tools": programs.install_clients,
        "test-tools": programs.install_for_tests,
    }
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    try:
        with locked(layout.home / "setup.lock"):
            verbs[arguments.verb]()
    except SetupError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
