"""`notes`: read what the model wants to remember, and accept or reject it."""

import click

from understudy.api import names
from understudy.cli.errors import NotFound
from understudy.cli.kubectl import Json, Kubectl
from understudy.cli.options import (
    USUAL_HOME,
    home_option,
    kubectl_of,
    kubectl_options,
    output_option,
    with_kubectl,
    yes_option,
)
from understudy.cli.output import print_data
from understudy.cli.terminal import confirm, grid, say, text


@click.group(invoke_without_command=True, params=[*kubectl_options()])
@home_option
@output_option
@click.pass_context
def notes(context: click.Context, home: str, output: str | None) -> None:
    """List the model's notes. None reaches a prompt until it is accepted; -n keeps those about one namespace."""
    if context.invoked_subcommand:
        context.default_map = {context.invoked_subcommand: {"home": home}}
        return
    kubectl = kubectl_of(context)
    selector = names.NOTE + (f",{names.NOTE_FOR}={kubectl.namespace}" if kubectl.named_namespace else "")
    found = [_describe(each) for each in kubectl.items("configmaps", f"--selector={selector}", namespace=home)]
    found.sort(key=lambda note: (note["state"] == "accepted", note["savedAt"]))
    if output:
        print_data(found, output)
        return
    for note in found:
        _show(note)
    if pending := next((note for note in found if note["state"] != "accepted"), None):
        say(f"To let the model see one: {_suggest(kubectl, home, 'accept', pending['name'])}")
    elif not found:
        say("There are no notes.")


@notes.command()
@click.argument("name")
@home_option
@yes_option
@with_kubectl
def accept(kubectl: Kubectl, name: str, home: str, yes: bool) -> None:
    """Let a note reach the model, whenever a workload of its namespace with the same source fails."""
    manifest = _read(kubectl, name, home)
    _show(_describe(manifest))
    confirm("Put this text into future prompts?", yes)
    kubectl.mark(
        "configmaps",
        manifest,
        resourceVersion=manifest["metadata"]["resourceVersion"],  # so that what is accepted is what was shown
        labels={names.NOTE: "accepted"},
        annotations={f"{names.GROUP}/accepted-by": kubectl.username},
    )
    say(f"{name} is accepted.")


@notes.command()
@click.argument("name")
@home_option
@yes_option
@with_kubectl
def reject(kubectl: Kubectl, name: str, home: str, yes: bool) -> None:
    """Delete a note, accepted or not."""
    _show(_describe(_read(kubectl, name, home)))
    confirm("Delete this note?", yes)
    kubectl.run("delete", "configmaps", name, "--wait=false", namespace=home)
    say(f"{name} is deleted.")


def _suggest(kubectl: Kubectl, home: str, *words: str) -> str:
    return kubectl.suggest("notes", *words, *([] if home == USUAL_HOME else ["--operator-namespace", home]))


def _read(kubectl: Kubectl, name: str, home: str) -> Json:
    manifest = kubectl.get("configmaps", name, namespace=home)
    if manifest is None or names.NOTE not in manifest["metadata"].get("labels", {}):
        raise NotFound(f"there is no note {name} in namespace {home}", f"`{_suggest(kubectl, home)}` lists them.")
    return manifest


def _describe(manifest: Json) -> Json:
    metadata, data = manifest["metadata"], manifest.get("data", {})
    fields = {key: data.get(key, "") for key in ("workload", "source", "savedAt", "note")}
    return {"name": metadata["name"], "state": metadata["labels"][names.NOTE], **fields}


def _show(note: Json) -> None:
    say(grid([text(key, "dim"), text(value)] for key, value in note.items()), "")
