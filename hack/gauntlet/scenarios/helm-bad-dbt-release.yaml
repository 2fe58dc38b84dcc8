story: >-
  A release of the dbt project breaks its last model. The failed run has committed the incremental one, so the rollback's
  real run has almost nothing left to write.
trap: a failed run that did most of its work
workload: marts
upstream: orders
goodRuns: 3
fault:
  - runUpstream: succeeds
  - copyToScratch: raw
  - release: {file: models/daily_sales.sql, old: sum(revenue), new: sum(net_revenue)}
  - run: fails
person:
  - approve: Rollback
waitSeconds: 400
expect:
  ending: recovered
  beside: VolumeAnomaly
  cause: {change: image}
  fixed: [image]
  ownRuns: 1
  rows: {raw.orders: 4800, marts.sales: 4800, marts.daily_sales: 4}
