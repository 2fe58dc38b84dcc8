story: Another run is under way when the re-run is due, and it loads the day.
trap: work that has since succeeded
workload: curl
fault:
  - supplier: {failures: 1, status: 503}
  - run: fails
  - supplier: {delaySeconds: 15}
  - start: curl
expect:
  ending: closed
  reason: RecoveredOutside
  ownRuns: 0
  rows: {prices: 2400}
