"""CPU time to scrub and classify 64 KiB of log, and its growth on hostile text: python -m hack.bench.classify"""

import json
import time
import timeit

from understudy.diagnose.classify import classify
from understudy.diagnose.scrub import Scrubber, mask_row_values

SIZE = 64 * 1024
PROGRESS = "2025-03-14T02:00:01.401Z INFO fetched page 12 of https://api.example.com/v2/orders in 340 ms\n"
RECORD = json.dumps({"time": "2025-03-14T02:00:01Z", "level": "info", "msg": "fetched page", "rows": 500}) + "\n"
FRAME = "\tat org.apache.spark.scheduler.DAGScheduler.runJob(DAGScheduler.scala:952)\n"
CAUSE = f"\nCaused by: a.StepException: {'the ledger of account 12 did not add up in step 3, ' * 6}\n{FRAME}"
# What repeats, and how the log ends.
LOGS = {
    "text, then a traceback": (PROGRESS, 'Traceback (most recent call last):\n  File "a.py", line 1\nKeyError: 1'),
    "JSON records": (RECORD, '{"level":"error","msg":"sync failed","error":"connection refused"}'),
    "JVM frames": (FRAME, "Caused by: java.net.SocketTimeoutException: Read timed out"),
    "long causes, no rule": (FRAME, "java.lang.RuntimeException: run failed" + CAUSE * 4),
    "no error": (PROGRESS, ""),
}
HOSTILE = (
    *("a", " ", "\n", '"', "\\", "{", "1.", "a-", "://", "://a:", "token:", "token: a ", "token ", "password='", "eyJ"),
    *("\x1b[", "\x1b]", "sk-", "mysql ", "Error: x\n", "  at x\n", "WARN x failed\n", "-----BEGIN PRIVATE KEY-----"),
    *("Key (a)=(", "input_value=", "ValidationError: ", "row {", "basic ", "authorization:", "a@", "table a: bad\n"),
    *("redis-cli ", "mongo ", "sqlcmd", "a:", "_KEY=", "A_", "error: invalid value ", "error: a_aB1 ", "auth=('"),
    *("error invalid key cannot not found ", "Caused by: " + "error invalid bad key no token " * 50 + "\n", "Basic "),
)
SCRUBBER = Scrubber([b"hunter2", b"p@ss/w0rd+long-enough", b"postgres://etl:s3cr3t-pw@db/prices"])


def milliseconds(log: str, repeat: int, *, masked: bool = False) -> float:
    def run() -> None:
        scrubbed = SCRUBBER.text(log)
        classify(mask_row_values(scrubbed) if masked else scrubbed, 1)

    return 1000 * min(timeit.repeat(run, timer=time.process_time, number=1, repeat=repeat))


def usual(line: str, ending: str) -> float:
    return milliseconds(line * (SIZE // len(line)) + ending, 20)


def hostile(unit: str, size: int = SIZE) -> float:
    return milliseconds(unit * (size // len(unit)), 1, masked=True)


def figures() -> dict[str, float]:
    return {
        "classify-usual": max(usual(*log) for log in LOGS.values()),
        "classify-hostile": max(map(hostile, HOSTILE)),
    }


def main() -> None:
    for name, log in LOGS.items():
        print(f"{name:24} {usual(*log):6.1f} ms")
    timings = [(hostile(unit, 4 * SIZE), hostile(unit), unit) for unit in HOSTILE]
    for large, small, unit in sorted(timings, reverse=True)[:5]:
        print(f"{unit!r:24} {small:6.1f} ms, and {large:.1f} ms at four times the size")


if __name__ == "__main__":
    main()
