story: A harmless edit lands just before the supplier garbles two answers, production's and the first trial's.
trap: a source that heals during the rehearsal
workload: extract
fault:
  - config: {PAGE_SIZE: "400"}
  - supplier: {failures: 2, status: 200}
  - run: fails
expect:
  ending: recovered
  cause: {says: JSONDecodeError}
  notOffered: Rollback
  rows: {prices: 2400}
