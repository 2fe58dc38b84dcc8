story: A harmless release lands just before the supplier garbles two answers, production's and the first trial's.
trap: a source that heals during the rehearsal
workload: orders
downstream: marts
goodRuns: 3
fault:
  - copyToScratch: raw
  - release: {file: orders.py, old: PAGE_SIZE = 400, new: PAGE_SIZE = 600}
  - supplier: {failures: 2, status: 200}
  - run: fails
person:
  - approve: Rerun
  - await: {phase: Recovered}
  - runDownstream: succeeds
waitSeconds: 400
expect:
  ending: recovered
  cause: {says: JSON|Expecting value}
  notOffered: Rollback
  ownRuns: 1
  rows: {raw.orders: 4800, marts.sales: 4800, marts.daily_sales: 4}
