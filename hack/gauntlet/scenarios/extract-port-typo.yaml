story: One commit mistypes the database's port, and also tunes the page size.
trap: a typo that looks like an outage
workload: extract
fault:
  - config: {PGPORT: "5433", PAGE_SIZE: "300"}
  - run: fails
expect:
  ending: recovered
  class: Transient
  cause: {change: PGPORT}
  fixed: [PGPORT]
  rows: {prices: 2400}
