story: Asking for stock levels needs smaller pages. While the rollback waits, the owner makes them smaller.
trap: a person's later edit
workload: extract
policy: {mode: Propose}
setup:
  - config: {PAGE_SIZE: "600"}
fault:
  - config: {EXPAND: stock}
  - run: fails
person:
  - await: {phase: AwaitingApproval}
  - config: {PAGE_SIZE: "200"}
  - approve: Rerun
expect:
  ending: recovered
  cause: {change: EXPAND}
  rows: {prices: 2400}
