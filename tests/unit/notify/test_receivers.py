"""What the administrator sets about receivers, from the chart's values to a message."""

import json
import os
import pkgutil
import subprocess
from typing import get_args

import pytest
import yaml

from hack.cluster.release import CHART
from tests.unit.notify.stage import new_world, notice, put, running, until
from understudy.api.settings import ReceiverType, Settings
from understudy.notify import receivers
from understudy.notify.courier import Courier

TYPES = get_args(ReceiverType)
URL = "http://127.0.0.1:1/"


def helm(**values):
    command = ["helm", "template", "understudy", CHART, "--values=-", "--show-only=templates/deployment.yaml"]
    return subprocess.run(command, input=json.dumps(values), capture_output=True, text=True)


def test_each_module_is_a_type_that_the_chart_and_the_courier_take():
    assert {module.name for module in pkgutil.iter_modules(receivers.__path__)} == set(TYPES)
    every = {name: {"type": name, "url": URL, "fallback": True} for name in TYPES}
    assert helm(receivers=every).stderr == ""
    assert Courier(new_world(**every)).fallback_receivers() == list(TYPES)


def test_a_wrong_type_is_refused_with_the_right_ones_by_helm_and_at_start_up():
    wrong = {"team": {"type": "slak", "url": URL}}
    environment = os.environ | {"UNDERSTUDY_RECEIVERS": json.dumps(wrong)}
    started = subprocess.run(["understudy", "run"], env=environment, capture_output=True, text=True)
    for done, where in ((helm(receivers=wrong), "/receivers/team/type"), (started, "RECEIVERS__TEAM__TYPE")):
        assert done.returncode == 1
        assert [words for words in (where, *TYPES) if words not in done.stderr] == []


@pytest.mark.parametrize("name", ["", "arn:aws:eks:eu-west-1:123:cluster/prod", "null"])
async def test_the_clusters_name_goes_from_the_chart_to_the_webhook_or_is_left_out(webhook, monkeypatch, name):
    deployment = next(
        each for each in yaml.safe_load_all(helm(clusterName=name).stdout) if each["kind"] == "Deployment"
    )
    for variable in deployment["spec"]["template"]["spec"]["containers"][0]["env"]:
        monkeypatch.setenv(variable["name"], variable.get("value", ""))
    assert Settings().cluster_name == name

    world = new_world(hook=webhook.receiver())
    async with running(world) as courier:
        courier.send(put(world, outbox=[notice("n1")]))
        courier.announce("doctor_error", "nodes: none is ready")
        await until(lambda: len(webhook.bodies()) == 2)
    assert [body.get("cluster", "left out") for body in webhook.bodies()] == [name or "left out"] * 2
