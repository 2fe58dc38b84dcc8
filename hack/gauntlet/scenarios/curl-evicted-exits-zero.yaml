story: The pod is evicted before it has loaded anything. The script exits with 0 on SIGTERM, so its Job is Complete.
trap: a run that was cut short, and is green
workload: curl
policy: {mode: Observe}
setup:
  - replace: {old: "curl ", new: "trap 'exit 0' TERM\ncurl "}
  - replace: {old: '"$SOURCE_URL"', new: '"$SOURCE_URL" & wait $!'}
  - pod: {terminationGracePeriodSeconds: 10}
  - job: {podReplacementPolicy: Failed}  # or a pod that is slow to exit would count as failed
fault:
  - supplier: {delaySeconds: 30}
  - start: curl
  - evict: curl
waitSeconds: 60
expect:
  ending: person
  class: Platform
  cause: {says: evict|disrupt}
  rows: {prices: 1200}
