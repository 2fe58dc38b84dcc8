story: A release of the dlt extract renames its cursor. In the empty lane the rollback loads every day, not one.
trap: an incremental load whose lane has no cursor
workload: orders
downstream: marts
goodRuns: 3
fault:
  - release: {file: orders.py, old: 'incremental("updated_at"', new: 'incremental("modified_at"'}
  - run: fails
person:
  - approve: Rollback
  - await: {phase: Recovered}
  - runDownstream: succeeds
waitSeconds: 400
expect:
  ending: recovered
  cause: {change: image}
  fixed: [image]
  ownRuns: 1
  rows: {raw.orders: 4800, marts.sales: 4800, marts.daily_sales: 4}
