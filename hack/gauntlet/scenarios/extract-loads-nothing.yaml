story: The supplier sends no rows, and the run is green. The policy has nothing but a mode.
trap: a loss under default settings
workload: extract
policy: {mode: Propose, names: null, actions: null, idempotent: null, rehearsal: null}
goodRuns: 3
fault:
  - supplier: {rows: 0}
  - run: succeeds
waitSeconds: 60
expect:
  ending: person
  type: VolumeAnomaly
  phase: Triaged
  rows: {prices: 3600}
