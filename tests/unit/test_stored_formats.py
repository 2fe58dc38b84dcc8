"""Whatever an earlier release left in a cluster must still open, and mean the same.

tests/data/formats has real samples for each release, from hack/capture_formats.py. Never edit them.
"""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from understudy.api import names
from understudy.api.incident import Incident
from understudy.api.operation import ReversibleOperation
from understudy.api.policy import RecoveryPolicy
from understudy.api.window import MaintenanceWindow
from understudy.diagnose.candidate import Candidate
from understudy.diagnose.classify import classify
from understudy.evidence.profile import Profile
from understudy.kube import resources, store
from understudy.kube.errors import Conflict
from understudy.operations.artifact import Artifact, Standing, undoing
from understudy.operations.records import artifact_name
from understudy.workloads.ledger import read_ledger, write_ledger
from understudy.workloads.revisions import Revisions

RELEASES = sorted((Path(__file__).parents[1] / "data/formats").iterdir())


class Release:
    def __init__(self, folder):
        self._folder = folder
        self.records = {each["metadata"]["name"]: each for each in self.manifests("controllerrevision")}
        self.incidents = [*map(Incident.model_validate, self.manifests("incident"))]
        self.operations = [*map(ReversibleOperation.model_validate, self.manifests("reversibleoperation"))]
        self.store = store.Store(client=None)
        for manifest in self.records.values():
            self.store.cache.observe(manifest)

    def manifests(self, kind):
        return json.loads((self._folder / f"{kind}.json").read_text())

    def content(self, name):
        return store.unpack(self.records[name])

    def workload(self, name):
        incident = next(each for each in self.incidents if each.spec.target.name == name)
        owner = resources.Handle(resources.CRON_JOBS, incident.namespace, name, incident.spec.target.uid)
        return SimpleNamespace(
            owner=owner, history=owner._replace(by_name=True), namespace=incident.namespace, target=incident.spec.target
        )

    def ledger_of(self, workload):
        return self.records[store.note_name(workload.owner)]

    async def get(self, _namespace, name):
        return self.content(name)


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return Release(request.param)


def assert_kept(old, new):
    """A later release may add a field, and must lose or change none."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert_kept(value, new[key])
    elif isinstance(old, list):
        for pair in zip(old, new, strict=True):
            assert_kept(*pair)
    else:
        assert old == new


def test_every_kind_of_record_has_a_sample(release):
    kinds = {stored.kind for stored in release.store.cache}
    assert kinds >= {"ledger", "revision", "config", "profile", "candidates", "undo", "anchor"}
    assert any("zlib" in record["data"] for record in release.records.values())


@pytest.mark.parametrize("model", [RecoveryPolicy, MaintenanceWindow, Incident, ReversibleOperation])
def test_a_resource_loses_nothing(release, model):
    manifests = release.manifests(model.KIND.lower())
    assert manifests
    for manifest in manifests:
        read = model.model_validate(manifest).to_json()
        assert_kept({key: manifest[key] for key in ("spec", "status")}, read)


def test_names_and_signatures_derive_as_they_did(release):
    for incident in release.incidents:
        target, status = incident.spec.target, incident.status
        assert names.incident_name(target.name, target.uid, incident.spec.type, incident.episode) == incident.name
        assert classify(status.excerpt, status.run.exit_code, status.run.reason).signature == status.signature
    for operation in release.operations:
        assert artifact_name(operation, operation.status.digest) == operation.status.artifact


async def test_a_ledger_leads_to_the_last_good_revision_and_profile(release):
    workload = release.workload("prices")
    ledger = read_ledger(release.store, workload)
    assert_kept(json.loads(release.store.note(workload.owner)), ledger.to_json())

    revision = await Revisions(None, release).load(workload.namespace, ledger.last_good.revision)
    assert revision.config_maps["prices-config"]["data"]["FORMAT"] == "csv"
    assert revision.config_maps["large"]["data"]["rows"].count("\n") == 12_000
    assert "sha256:" in revision.images["main"]
    assert_kept(release.content(ledger.last_good.revision)["template"], revision.template.to_json())

    profile = Profile.model_validate(release.content(ledger.last_good.profile))
    assert (profile.records, profile.columns["price"].null_rate) == (1200, 0.01)


def test_candidates_are_the_same_fixes(release):
    for incident in release.incidents:
        [stored] = release.content(incident.status.recovery.candidates)["candidates"]
        candidate = Candidate.model_validate(stored)
        assert_kept(stored, candidate.to_json())
        assert (candidate.action, len(candidate.edits)) == ("Rollback", 1)


def test_an_artifact_keeps_its_digest_and_still_undoes(release):
    artifacts = {}
    for operation in release.operations:
        artifact = Artifact.model_validate(release.content(operation.status.artifact))
        assert artifact.digest == operation.status.digest  # an approval is bound to it
        artifacts |= {change.name: change for change in artifact.changes}

    edit, deletion = artifacts["prices-config"], artifacts["old"]
    live = {"metadata": {"uid": edit.uid}, "data": {"FORMAT": "csv"}}
    assert edit.standing(live) is Standing.AFTER
    assert [(each.path, each.after) for each in undoing(edit.edits, live)] == [(["data", "FORMAT"], "cvs")]
    assert (deletion.standing(None), deletion.deleted["data"]) == (Standing.AFTER, {"key": "value"})


@pytest.mark.parametrize(
    ("data", "words"),
    [({"format": 2, "json": "{}"}, "does not know"), ({"format": 1, "zlib": "AAAA"}, "damaged"), (None, "not know")],
)
def test_a_record_of_a_later_format_or_a_damaged_one_is_refused(data, words):
    with pytest.raises(store.Unstorable, match=words):
        store.unpack({"metadata": {"name": "record"}, "data": data})


@pytest.mark.parametrize("note", ['{"format": 2}', "{", '{"handled": 3}'])
async def test_a_ledger_that_cannot_be_read_is_refused_and_not_overwritten(release, note):
    workload = release.workload("prices")
    earlier, metadata = read_ledger(release.store, workload), release.ledger_of(workload)["metadata"]
    metadata |= {"resourceVersion": metadata["resourceVersion"] + "0", "annotations": {"understudy.dev/ledger": note}}
    release.store.cache.observe({"metadata": metadata})

    with pytest.raises(store.Unstorable, match=f"delete controllerrevision {metadata['name']}"):
        read_ledger(release.store, workload)
    with pytest.raises(Conflict):
        await write_ledger(release.store, workload, earlier)
