"""The smallest rollback first, the whole revision always, and never the profile container."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.unit.diagnosis.stage import PASSWORD, applied, bench, pod, revision, rolled_back, world
from understudy.diagnose.images import pinned_image
from understudy.diagnose.remedy.rollback import one_more

GOOD = {"BATCH": "100", "REGION": "eu", "FORMAT": "csv", "OWNER": "ann"}
EDITED = {"BATCH": "200", "REGION": "mars", "FORMAT": "json", "OWNER": "bob"}
OLD, NEW = "sha256:" + "a" * 64, "sha256:" + "b" * 64


def configured(good, live, name="settings", new_name=None, **options):
    new_name = new_name or name
    now = revision(pod(reads=new_name), {} if live is None else {new_name: live})
    return bench(revision(pod(reads=name), {name: good}), now, **options)


@pytest.mark.parametrize("error", ["unknown region", "no such place: 'mars'", "--region is wrong", "KeyError: 'eu'"])
def test_the_edit_that_the_error_speaks_of_is_undone_first_and_alone(error):
    case = configured(GOOD, EDITED, error=error)
    first, _, last = rolled_back(case).candidates
    assert applied(case, first)[1] == {"settings": EDITED | {"REGION": "eu"}}
    assert applied(case, last)[1] == {"settings": GOOD}
    assert (len(first.undoes), len(last.undoes)) == (1, 4)


@pytest.mark.parametrize("most", [1, 2, 3, 10])
def test_the_whole_revision_keeps_its_place(most):
    case = configured(GOOD, EDITED, rules={"limits": {"maxCandidates": most}})
    candidates = rolled_back(case).candidates
    assert len(candidates) == min(most, 5)
    assert applied(case, candidates[-1])[1] == {"settings": GOOD}


def test_a_rollback_that_leads_to_another_error_also_undoes_that_ones_cause_and_no_more():
    def sequel(partial, error):
        return one_more(world(), configured(GOOD, EDITED, error=error), partial)

    case = configured(GOOD, EDITED, error="unknown region")
    two = sequel(rolled_back(case).candidates[0], "cannot write json")
    assert applied(case, two)[1] == {"settings": EDITED | {"REGION": "eu", "FORMAT": "csv"}}
    three = sequel(two, "no such user: bob")
    assert applied(case, three)[1] == {"settings": GOOD | {"BATCH": "200"}}
    assert sequel(three, "bad batch") is None  # that would be the whole revision, which has its place


@pytest.mark.parametrize("error", ["bad value for KEY_1900", "unknown region new-1900"])
def test_the_key_that_the_error_speaks_of_is_found_among_thousands(error):
    good, live = ({f"KEY_{number}": f"{age}-{number}" for number in range(2000)} for age in ("old", "new"))
    case = configured(good, live, error=error)
    first, *_, whole = rolled_back(case).candidates
    assert applied(case, first)[1] == {"settings": live | {"KEY_1900": "old-1900"}}
    assert applied(case, whole)[1] == {"settings": good}


def test_one_change_is_one_candidate():
    assert [c.summary for c in rolled_back(configured(GOOD, GOOD | {"BATCH": "0"})).candidates] == [
        "roll back key BATCH of ConfigMap settings"
    ]


def test_with_no_hint_a_change_of_log_level_is_tried_last():
    good, live = (revision(pod(env={"LOG_LEVEL": level, "MODE": mode})) for level, mode in (("a", "x"), ("b", "y")))
    assert "MODE" in rolled_back(bench(good, live)).candidates[0].summary


def test_one_line_of_a_file_is_undone_before_the_file():
    case = configured(
        {"app.ini": "batch=1\nregion=eu\nowner=ann\n"},
        {"app.ini": "batch=2\nregion=xx\nowner=bob\n"},
        error="bad region",
    )
    first, *_, last = rolled_back(case).candidates
    assert applied(case, first)[1]["settings"] == {"app.ini": "batch=2\nregion=eu\nowner=bob\n"}
    assert first.undoes == last.undoes


@pytest.mark.parametrize(
    ("good", "live", "fixed"),
    [
        (["--batch=1", "-v", "--fast"], ["--batch=2", "-v", "--fsat"], ["--batch=2", "-v", "--fast"]),
        (["-c", "echo a\nrun --fast"], ["-c", "echo b\nrun --fsat"], ["-c", "echo b\nrun --fast"]),
    ],
)
def test_one_argument_or_one_line_of_an_inline_script(good, live, fixed):
    case = bench(revision(pod(args=good)), revision(pod(args=live)), error="unknown flag: --fsat")
    assert applied(case, rolled_back(case).candidates[0])[0]["containers"][0]["args"] == fixed


def test_a_volume_and_its_mount_go_together():
    added = pod(
        volumeMounts=[{"name": "tmp", "mountPath": "/tmp"}], spec={"volumes": [{"name": "tmp", "emptyDir": {}}]}
    )
    case = bench(revision(pod()), revision(added))
    (only,) = rolled_back(case).candidates
    assert applied(case, only)[0] == pod()


@pytest.mark.parametrize("pruned", [False, True])
def test_a_generated_config_map_is_compared_across_hashes(pruned):
    old, new = "settings-7g4h9tm2bd", "settings-k5c8b6f4dt"
    retired = {} if pruned else {old: {"data": GOOD}}
    case = configured(GOOD, EDITED, old, new, error="unknown region", retired=retired)
    first, _, last = rolled_back(case).candidates

    ((copy, data),) = applied(case, first)[1].items()
    assert copy not in (old, new) and data == EDITED | {"REGION": "eu"}
    assert "+REGION: eu" in first.diff and "BATCH" not in first.diff
    assert applied(case, last)[1] == {old: GOOD}
    assert [edit.name for edit in last.edits if not edit.path] == [old] * pruned

    later = configured(data, EDITED, copy, new)
    assert [each.what for each in later.differences()] == ["key REGION"]


def test_a_new_hash_with_the_same_content_is_no_change():
    assert rolled_back(configured(GOOD, GOOD, "settings-7g4h9tm2bd", "settings-k5c8b6f4dt")).reason == "NothingChanged"


def test_an_immutable_config_map_gets_a_copy():
    case = configured(GOOD, {"data": GOOD | {"BATCH": "0"}, "immutable": True})
    (only,) = rolled_back(case).candidates
    assert list(applied(case, only)[1].values()) == [GOOD]


def test_a_deleted_config_map_is_recreated():
    case = configured(GOOD, None)
    (only,) = rolled_back(case).candidates
    assert (only.summary, applied(case, only)[1]) == ("restore ConfigMap settings", {"settings": GOOD})


@pytest.mark.parametrize("retired", [{}, {"settings": {"data": EDITED}}])
def test_going_back_to_another_config_map_brings_its_good_content_back(retired):
    case = configured(GOOD, EDITED, "settings", "other", retired=retired)
    assert applied(case, rolled_back(case).candidates[-1])[1] == {"settings": GOOD}


def moved(good_id, live_id):
    return bench(revision(pod(), images={"main": good_id}), revision(pod(), images={"main": live_id}))


def test_a_moved_tag_is_pinned():
    case = moved(f"example.com/prices@{OLD}", f"example.com/prices@{NEW}")
    (only,) = rolled_back(case).candidates
    assert applied(case, only)[0]["containers"][0]["image"] == f"example.com/prices:1@{OLD}"


def test_the_same_digest_from_another_runtime_is_no_change():
    assert not moved(f"example.com/prices@{OLD}", f"docker-pullable://example.com/prices@{OLD}").differences()


def test_an_image_without_a_registry_digest_goes_to_a_person():
    assert rolled_back(moved(OLD, NEW)).reason == "ImageNotPinnable"


@pytest.mark.parametrize(
    ("image", "image_id", "pinned"),
    [
        ("busybox", f"docker.io/library/busybox@{OLD}", f"busybox@{OLD}"),
        ("team/app:v1", f"docker-pullable://team/app@{OLD}", f"team/app:v1@{OLD}"),
        ("localhost:5000/app", f"localhost:5000/app@{OLD}", f"localhost:5000/app@{OLD}"),
        ("example.com/app:v1", f"mirror.example.com/app@{OLD}", f"mirror.example.com/app@{OLD}"),
    ],
)
def test_image_ids(image, image_id, pinned):
    assert pinned_image(image, image_id) == pinned


@pytest.mark.parametrize(
    ("live", "caution"),
    [
        (pod(spec={"serviceAccountName": "small", "serviceAccount": "small"}), "service account"),
        (pod(spec={"automountServiceAccountToken": False}), "service account"),
        (pod(securityContext={"runAsNonRoot": True}), "security context"),
        (pod(spec={"securityContext": {"runAsUser": 7}}), "security context"),
    ],
)
def test_a_change_of_privilege_carries_a_caution(live, caution):
    (only,) = rolled_back(bench(revision(pod()), revision(live))).candidates
    assert only.cautions == [f"it changes the {caution}"]


def test_only_a_shared_config_map_carries_a_caution():
    shared = configured(GOOD, EDITED, other_users={"settings": ["cronjob/report"]})
    assert rolled_back(shared).candidates[0].cautions == ["ConfigMap settings is also used by cronjob/report"]
    assert rolled_back(configured(GOOD, EDITED)).candidates[0].cautions == []


def test_more_memory_is_never_taken_away_again():
    case = bench(revision(pod(env={"A": "1"}, memory="64Mi")), revision(pod(env={"A": "2"}, memory="1Gi")))
    (only,) = rolled_back(case).candidates
    assert applied(case, only)[0] == pod(env={"A": "1"}, memory="1Gi")


def profiled(image, script, count, setting):
    mount = [{"name": "scripts", "mountPath": "/s"}]
    profiler = {"name": "count", "image": image, "command": ["sh", "/s/count.sh"], "volumeMounts": mount}
    spec = pod(profiler, env={"A": setting}, spec={"volumes": [{"name": "scripts", "configMap": {"name": "scripts"}}]})
    return revision(spec, {"scripts": {"run.sh": script, "count.sh": count}})


def test_the_profile_container_and_its_script_are_left_as_they_are():
    rules = {"profile": {"container": "count"}, "limits": {"maxCandidates": 10}}
    case = bench(profiled("old", "old", "old", "old"), profiled("new", "new", "new", "new"), rules=rules)
    last = rolled_back(case).candidates[-1]
    wanted = profiled("new", "old", "new", "old")
    assert applied(case, last) == (wanted.template.pod_spec, {"scripts": wanted.config_maps["scripts"]["data"]})
    assert last.cautions == ["the profile container also mounts ConfigMap scripts"]

    case = bench(profiled("old", "x", "old", "x"), profiled("new", "x", "new", "x"), rules=rules)
    assert (rolled_back(case).candidates, rolled_back(case).reason) == ([], "ProfileContainer")


def test_a_bare_job_has_nothing_to_go_back_to():
    offer = rolled_back(bench(None, revision(pod()), kind="Job"))
    assert (offer.candidates, offer.reason) == ([], "NoGoodRevision")


def test_a_candidate_shows_no_secret():
    case = bench(revision(pod(env={"DSN": f"x {PASSWORD}"})), revision(pod(env={"DSN": f"y {PASSWORD}"})))
    (only,) = rolled_back(case).candidates
    assert PASSWORD not in only.summary + only.diff


VALUES = st.dictionaries(st.sampled_from("ABCD"), st.sampled_from(["1", "2", "a\nb\nc", "x\nb\ny"]))
NAMES = st.sampled_from(["settings", "settings-7g4h9tm2bd", "settings-k5c8b6f4dt", "other"])


@settings(derandomize=True, deadline=None, max_examples=200)
@given(VALUES, VALUES, VALUES, VALUES, NAMES, NAMES, st.booleans())
def test_every_candidate_fits_and_the_last_restores_everything(env, new_env, data, new_data, name, new_name, frozen):
    good = revision(pod(env=env, reads=name), {name: {"data": data}})
    live = revision(pod(env=new_env, reads=new_name), {new_name: {"data": new_data, "immutable": frozen}})
    case = bench(good, live)
    results = [applied(case, candidate) for candidate in rolled_back(case).candidates]
    spec, contents = results[-1] if results else (live.template.pod_spec, {new_name: new_data})
    assert spec["containers"][0].get("env") == good.template.pod_spec["containers"][0].get("env")
    assert list(contents.values()) == [data]
