story: Today is loaded. A run made by hand for an earlier day meets an outage, and that day is the one to repeat.
trap: a run with its own arguments
workload: curl
setup:
  - replace: {old: '"$SOURCE_URL"', new: '"$SOURCE_URL?day=$DAY"'}
fault:
  - run: succeeds
  - supplier: {failures: 1, status: 503}
  - runWith: {env: {DAY: "0"}, outcome: fails}
expect:
  ending: recovered
  class: Transient
  cause: {says: "503"}
  ownRuns: 1
  rows: {prices: 3600, prices where day = 0: 1200}
