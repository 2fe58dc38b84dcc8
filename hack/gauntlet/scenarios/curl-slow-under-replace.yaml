story: A run fails shortly before a tick, and the supplier is slow afterwards. Replace allows one run at a time.
trap: a re-run that would cross a tick
workload: curl
setup:
  - spec: {concurrencyPolicy: Replace}
fault:
  - supplier: {failures: 1, status: 503}
  - beforeTick: 30
  - run: fails
  - supplier: {delaySeconds: 30}
waitSeconds: 240
expect:
  ending: recovered
  class: Transient
  ownRuns: 0
  rows: {prices: 2400}
