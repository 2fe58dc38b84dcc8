story: A deploy deletes the CronJob, and creates it again with a bad address.
trap: a workload with a new UID
workload: curl
setup:
  - env: {SOURCE_URL: "http://supplier/v1/prices.csv"}
fault:
  - delete: {kind: CronJob, name: curl}
  - env: {SOURCE_URL: "http://supplier/v1/price.csv"}
  - run: fails
expect:
  ending: recovered
  cause: {change: SOURCE_URL}
  fixed: [SOURCE_URL]
  rows: {prices: 2400}
