sales:
  target: warehouse
  outputs:
    warehouse:
      type: postgres
      host: "{{ env_var('PGHOST') }}"
      port: 5432
      user: "{{ env_var('PGUSER') }}"
      password: "{{ env_var('PGPASSWORD') }}"
      dbname: "{{ env_var('PGDATABASE') }}"
      application_name: "{{ env_var('PGAPPNAME') }}"
      # Each trial gets an empty schema, as in the manual's lane for dbt, so it builds the incremental model whole.
      schema: "{{ env_var('UNDERSTUDY_REHEARSAL', 'marts') }}"
