story: A starting deadline of zero makes the controller skip every run.
workload: curl
policy: {detect: {stuckAfter: 15s}}
fault:
  - spec: {schedule: "* * * * *", startingDeadlineSeconds: 0}
waitSeconds: 300
expect:
  ending: person
  type: Stale
  cause: {says: no run has succeeded}
  rows: {prices: 2400}
