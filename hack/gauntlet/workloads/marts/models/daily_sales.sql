-- The gauntlet tells rows apart by day and sku, so the totals have both.
{{ config(materialized='table') }}

select day, 'all' as sku, count(*) as orders, sum(revenue) as revenue
from {{ ref('sales') }}
group by day
