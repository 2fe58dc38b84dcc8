sources:
  - {name: raw, tables: [{name: orders}]}
models:
  - name: sales
    columns:
      - {name: id, data_tests: [unique]}
