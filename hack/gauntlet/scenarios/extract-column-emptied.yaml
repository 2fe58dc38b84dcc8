story: Every price arrives empty, and the run is green. The policy has nothing but a mode.
trap: a loss under default settings
workload: extract
policy: {mode: Propose, names: null, actions: null, idempotent: null, rehearsal: null}
goodRuns: 3
fault:
  - supplier: {nullPriceEvery: 1}
  - run: succeeds
waitSeconds: 60
expect:
  ending: person
  type: VolumeAnomaly
  phase: Triaged
  cause: {says: price}
  rows: {prices: 4800}
