story: The job takes its partition from the minutes that end its Job's name. Its scheduled run meets a bad address.
trap: a run that reads its own name
workload: curl
setup:
  - env: {JOB: {fieldRef: {fieldPath: "metadata.labels['batch.kubernetes.io/job-name']"}}}
  - replace: {old: '"$SOURCE_URL"', new: '"$SOURCE_URL?day=$((${JOB##*-}))"'}
fault:
  - config: {SOURCE_URL: "http://supplier/v1/price.csv"}
  - tick: fails
waitSeconds: 240
expect:
  ending: recovered
  cause: {change: SOURCE_URL}
  fixed: [SOURCE_URL]
  rows: {prices: 2400, prices where day = $tick: 1200}
