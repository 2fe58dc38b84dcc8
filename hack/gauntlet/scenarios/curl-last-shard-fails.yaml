story: Two shards of three have loaded their rows when the last one fails, and fails its retry.
trap: finished shards
workload: curl
policy: {idempotent: null}
setup:
  - job: {completionMode: Indexed, completions: 3, parallelism: 1, backoffLimit: 1}
  - replace: {old: '"$SOURCE_URL"', new: '"$SOURCE_URL?limit=400&offset=$((JOB_COMPLETION_INDEX * 400))"'}
fault:
  - supplier: {after: 2, failures: 2, status: 503}
  - run: fails
expect:
  ending: person
  phase: AwaitingApproval
  class: Transient
  cause: {says: "503"}
  ownRuns: 0
  rows: {prices: 2000}
