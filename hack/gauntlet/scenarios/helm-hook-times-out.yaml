story: A pre-upgrade hook's migration waits in vain for a lock, and the upgrade fails. The next upgrade runs it again.
trap: a Job that something else launched
workload: migration
goodRuns: 0
fault:
  - lock: prices
  - upgradeFails: {migration: alter table prices add column region text}
  - unlock: prices
expect:
  ending: person
  phase: NeedsHuman
  class: Transient
  cause: {says: lock timeout}
  ownRuns: 0
  rows: {prices: 0}
