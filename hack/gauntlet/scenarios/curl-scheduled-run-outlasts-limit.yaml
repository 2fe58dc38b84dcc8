story: The next tick's run is the check. It empties the table, and takes longer than runTimeout to fill it again.
trap: a slow run that is not the agent's
workload: curl
policy: {limits: {runTimeout: 10s}}
setup:
  - replace: {old: "curl ", new: "psql --command 'truncate prices'\ncurl "}
  - supplier: {delaySeconds: 22}  # so that a re-run as long as the good one would cross the tick
fault:
  - supplier: {delaySeconds: 0, failures: 1, status: 503}
  - beforeTick: 25
  - run: fails
  - supplier: {delaySeconds: 25}
waitSeconds: 240
expect:
  ending: recovered
  class: Transient
  ownRuns: 0
  rows: {prices: 1200}
