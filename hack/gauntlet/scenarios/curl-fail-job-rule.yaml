story: The last call fails after the rows are in. The script exits with 42, which a FailJob rule says not to retry.
trap: a run that Kubernetes would not retry
workload: curl
policy: {idempotent: null}
setup:
  - job:
      backoffLimit: 6
      podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: In, values: [42]}}]}
  - replace:
      old: "csv header'"
      new: |-
        csv header'
        curl --fail --silent --show-error --header "Authorization: Bearer $API_KEY" "$SOURCE_URL?limit=1" || exit 42
fault:
  - supplier: {after: 1, failures: 1, status: 503}
  - run: fails
expect:
  ending: person
  phase: AwaitingApproval
  class: Transient
  cause: {says: "503"}
  ownRuns: 0
  rows: {prices: 2400}
