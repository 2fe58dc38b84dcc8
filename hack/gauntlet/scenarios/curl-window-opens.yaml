story: A maintenance window opens while the re-run waits behind another run, which then fails.
trap: a condition that changes while a run waits
workload: curl
fault:
  - supplier: {failures: 2, status: 503}
  - run: fails
  - supplier: {delaySeconds: 20}
  - start: curl
  - await: {phase: Executing|Verifying}
  - window: 35
expect:
  ending: recovered
  class: Transient
  ownRuns: 1
  rows: {prices: 2400}
