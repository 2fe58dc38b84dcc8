"""The program as it is installed, with no cluster."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from understudy.api.terms import IncidentRequest, OperationRequest
from understudy.cli.main import VERBS, program
from understudy.cli.options import spell_out_switches, with_kubectl

NAMES = [verb.name for verbs in VERBS.values() for verb in verbs]


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


@pytest.mark.parametrize("verb", NAMES)
def test_every_verb_loads_and_has_help(verb):
    done = CliRunner().invoke(program(), [verb, "--help"])
    assert (done.exit_code, f" {verb} " in done.output.splitlines()[0]) == (0, True)


def test_every_request_is_a_verb_and_every_verb_is_documented():
    assert {*IncidentRequest, *OperationRequest} <= set(NAMES)
    manual = (Path(__file__).parents[3] / "docs/cli.md").read_text()
    assert [verb for verb in NAMES if f"`{verb}" not in manual] == []


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_a_pipe_gets_utf_8_in_any_locale(encoding):
    command = (Path(sys.executable).with_name("understudy"), "classify", "-o", "json")
    done = run(
        *command, input="KeyError: 'café 価格'", encoding="utf-8", env=os.environ | {"PYTHONIOENCODING": encoding}
    )
    assert json.loads(done.stdout)["error"] == "KeyError: 'café 価格'"


@pytest.mark.parametrize(
    ("words", "unneeded"),
    [(["--help"], {"rich", "orjson"}), (["list", "--help"], set()), (["show", "--help"], {"rich"})],
)
def test_quick_verbs_load_no_heavy_library(words, unneeded):
    done = run(sys.executable, "-X", "importtime", "-c", "from understudy.cli.main import main; main()", *words)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & {"pydantic", "kubernetes", "kopf", "aiohttp", "yaml", *unneeded}


def test_kubectls_flags_work_before_and_after_the_verb():
    group, seen = program(), []
    probe = click.command("probe")(click.argument("name")(with_kubectl(lambda kubectl, name: seen.append(kubectl))))
    group.get_command = lambda context, name: probe
    words = ["-n", "a", "--as-group=x", "probe", "--as-group", "y", "--insecure-skip-tls-verify", "name", "-nb"]
    assert CliRunner().invoke(group, spell_out_switches(words)).exit_code == 0
    flags = ["--as-group=x", "--as-group=y", "--insecure-skip-tls-verify=true", "--namespace=b"]
    assert seen[0].command("get") == ["kubectl", *flags, "get"]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["aprove"], "Did you mean approve"),
        (["snooze", "a", "--for", "soon"], "must be a duration"),
        (["commit", "main"], "must be a commit's hash"),
        (["list", "-o", "xml"], "'json', 'yaml'"),
    ],
)
def test_bad_usage_names_its_cause(words, said):
    done = CliRunner().invoke(program(), words)
    assert (done.exit_code, said in done.stderr) == (2, True)


def test_a_missing_kubectl_is_named():
    done = run(Path(sys.executable).with_name("understudy"), "list", env={"PATH": "/nonexistent"})
    assert (done.returncode, done.stderr.splitlines()[0]) == (1, "error: kubectl is not on the PATH")


def test_kubectl_completes_the_plugins_verbs_and_flags():
    assert run("kubectl", "__complete", "understudy", "appr").stdout.split()[0] == "approve"
    assert run("kubectl", "__complete", "understudy", "list", "-o", "").stdout.split() == ["json", "yaml", ":4"]
    assert run("kubectl", "__complete", "understudy", "profile", "").stdout.split() == [":0"]  # the shell offers files


# Each calls what the shell would at a Tab. Outside zsh's line editor, `print` stands in for its list of choices.
TAB_AFTER_SN = {
    "bash": "source <(understudy completion bash); COMP_WORDS=(understudy sn); COMP_CWORD=1;"
    '_understudy_completion understudy; echo "${COMPREPLY[@]}"',
    "zsh": "autoload compinit; compinit -uD; source <(understudy completion zsh); words=(understudy sn); CURRENT=2;"
    "_describe() { print ${${(P)3}%%:*} }; $_comps[understudy]",
    "fish": "understudy completion fish | source; complete -C 'understudy sn' | cut -f1",
}


@pytest.mark.parametrize("shell", TAB_AFTER_SN)
def test_a_shell_completes_verbs(shell, tmp_path, monkeypatch):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert run(shell, "-c", TAB_AFTER_SN[shell]).stdout.split() == ["snooze"]


def test_a_drain_that_runs_out_of_time_says_so(monkeypatch):
    async def too_slow(settings, wait):
        raise TimeoutError

    monkeypatch.setattr("understudy.cli.drain._drain", too_slow)
    done = CliRunner().invoke(program(), ["drain"])
    assert (done.exit_code, done.stderr.splitlines()[0]) == (1, "error: the drain did not finish: it ran out of time")
