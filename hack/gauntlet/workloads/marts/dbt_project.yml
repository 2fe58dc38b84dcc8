name: sales
profile: sales
target-path: /tmp/dbt/target
log-path: /tmp/dbt/logs
