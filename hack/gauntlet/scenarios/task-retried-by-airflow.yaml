story: A try of a task fails, and its launcher tries again later. Airflow's labels stand in for Airflow.
trap: a Job that something else launched
workload: task
goodRuns: 0
fault:
  - supplier: {failures: 1, status: 503}
  - airflowTry: fails
  - await: {phase: NeedsHuman}
  - airflowTry: succeeds
expect:
  ending: person
  phase: NeedsHuman
  class: Transient
  cause: {says: "503"}
  ownRuns: 0
  rows: {prices: 1200}
