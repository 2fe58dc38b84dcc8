-- It only appends, so a row that is taken twice shows.
{{ config(materialized='incremental', incremental_strategy='append') }}

select id, day, sku, quantity * price as revenue, updated_at
from {{ source('raw', 'orders') }}
{% if is_incremental() %}
where updated_at > (select max(updated_at) from {{ this }})
{% endif %}
