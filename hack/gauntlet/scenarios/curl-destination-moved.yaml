story: One commit moves the load to another database on purpose, and breaks two settings. The lane sets the database.
trap: an edit that the lane hides
workload: curl
policy: {rehearsal: {env: [{name: PGHOST, value: $scratch}, {name: PGDATABASE, value: $database}]}}
setup:
  - sql:
      production: |
        \connect ${database}_archive $database
        create table prices (day integer, sku text, price numeric, currency text, discount numeric)
  - replace: {old: '"$SOURCE_URL"', new: '"http://supplier/$API_VERSION/prices.$FORMAT"'}
  - env: {API_VERSION: v1, FORMAT: csv}
fault:
  - env: {PGDATABASE: "${database}_archive", API_VERSION: v3, FORMAT: cvs}
  - run: fails
expect:
  ending: recovered
  fixed: [API_VERSION, FORMAT]
  rows: {prices: 1200, archive/prices: 1200}
