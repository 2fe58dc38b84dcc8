story: The rollback has worked, but Git still has the bad address. An unrelated deploy puts it back.
trap: a fix that is overwritten
workload: curl
setup:
  - env: {SOURCE_URL: "http://supplier/v1/prices.csv"}
fault:
  - env: {SOURCE_URL: "http://supplier/v1/price.csv"}
  - run: fails
person:
  - await: {phase: Recovered}
  - env: {TZ: Europe/Paris}
expect:
  ending: person
  phase: NeedsHuman
  cause: {change: SOURCE_URL}
  ownRuns: 1
  rows: {prices: 2400}
