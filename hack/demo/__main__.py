"""The demo, chapter by chapter. It fails if anything goes otherwise than it says."""

import json
import sys
from pathlib import Path

from hack.cluster.commands import SetupError, run, say, wait_for
from hack.cluster.layout import BIN, DEV
from hack.demo import stage
from hack.demo.narrator import Follower, chapter, show, tell
from hack.demo.stage import NAMESPACE, PRODUCTION, SCRATCH, Json

BAD_EDIT = {"SOURCE_URL": "http://price-api/v2/prices", "BATCH_SIZE": "500"}
UNDERSTUDY = Path(sys.executable).with_name("understudy")


def a_healthy_pipeline() -> None:
    chapter("1. A nightly CronJob reads prices from an HTTP API and loads them into PostgreSQL")
    tell("This policy puts it in Understudy's care:\n")
    tell(stage.POLICY.read_text(), "dim")
    stage.kubectl("apply", "--filename", stage.POLICY)
    stage.kubectl("wait", "recoverypolicy/prices", "--for=condition=Ready", "--timeout=120s")
    succeeded, log = stage.run_prices("prices-monday")
    expect(succeeded, f"The first run failed:\n{log}")
    tell(f"\nMonday's run: {log.splitlines()[0]}", "green")
    wait_for("Understudy to record the good run", stage.has_good_revision, pause=1)


def a_bad_edit() -> None:
    chapter("2. Somebody edits two settings. One edit is fine; the other breaks the next run")
    show("patch", "configmap", "prices-config", "--patch", json.dumps({"data": BAD_EDIT}))
    succeeded, log = stage.run_prices("prices-tuesday")
    expect(not succeeded, "The second run should have failed.")
    tell(f"\nTuesday's run: {log.splitlines()[-1]}", "red")


def the_rehearsal(follower: Follower) -> Json:
    chapter("3. Understudy opens an incident, finds what changed, and rehearses fixes in a scratch namespace")
    incident = follower.until("AwaitingApproval")
    chapter("4. The evidence. Production has not been touched")
    show("get", "incidents")
    tell("")
    card = [UNDERSTUDY, "show", incident["metadata"]["name"], "--namespace", NAMESPACE]
    tell(run(*card, env={"KUBECONFIG": str(DEV.kubeconfig), "PATH": str(BIN)}))
    return incident


def the_approval(incident: Json) -> bool:
    chapter("5. A person decides")
    if not sys.stdin.isatty():
        tell("There is no terminal to ask in, so the demo approves.")
    elif input("  Approve this fix? [Y/n] ").strip().lower() not in ("", "y", "yes"):
        tell(f"Nothing was changed, and the fix still waits.\n{incident['status']['next']}")
        return False
    me = stage.kubectl("auth", "whoami", "--output=jsonpath={.status.userInfo.username}")
    show("annotate", "reversibleoperation", incident["status"]["recovery"]["operation"], f"understudy.dev/approve={me}")
    return True


def the_real_run(follower: Follower) -> None:
    chapter("6. The fix lands, and a real run checks it. If that run failed, the fix would be reverted")
    follower.until("Recovered")

    chapter("7. What was written where")
    rows = {database: stage.rows_by_run(database) for database in (PRODUCTION, SCRATCH)}
    for database, counts in rows.items():
        for written_by, count in counts.items():
            tell(f"{database:<11} {count:>5} rows from {written_by}")
    expect(len(rows[PRODUCTION]) == 2 and "rehearsal" not in rows[PRODUCTION], "Production has the wrong rows.")
    expect(list(rows[SCRATCH]) == ["rehearsal"], "The scratch database has the wrong rows.")
    tell(f"\nTuesday's rows landed in {PRODUCTION}, and the rehearsal wrote none of them.", "green")
    settings = stage.get("configmap", "prices-config")["data"]
    expect(settings["BATCH_SIZE"] == BAD_EDIT["BATCH_SIZE"], "The harmless edit was undone too.")
    tell(f"Only the bad edit was undone: {json.dumps(settings)}\n", "green")
    show("get", "incidents")


def farewell() -> None:
    chapter("The cluster is still up")
    tell(f'export KUBECONFIG="{DEV.kubeconfig}" PATH="{BIN}:{UNDERSTUDY.parent}:$PATH"')
    tell(f"kubectl -n {NAMESPACE} get understudy     # the policy, the incident and the operation")
    tell(f"kubectl -n {NAMESPACE} describe incidents")
    tell("make cluster-down                  # removes it")


def expect(holds: bool, otherwise: str) -> None:
    if not holds:
        raise SetupError(otherwise)


def main() -> None:
    say("Starting the demo's source and its two databases")
    stage.load_images()
    stage.build()
    a_healthy_pipeline()
    a_bad_edit()
    follower = Follower()
    if the_approval(the_rehearsal(follower)):
        the_real_run(follower)
    farewell()


if __name__ == "__main__":
    try:
        main()
    except SetupError as error:
        sys.exit(str(error))
