"""Merges new orders into raw.orders. The pod keeps nothing, so dlt reads its cursor back from the destination."""

import json
import os

import dlt
from dlt.sources.helpers.rest_client import RESTClient
from dlt.sources.helpers.rest_client.auth import BearerTokenAuth
from dlt.sources.helpers.rest_client.paginators import OffsetPaginator

PAGE_SIZE = 400
CURSOR = dlt.sources.incremental("updated_at", initial_value="2000-01-01T00:00:00Z")


@dlt.resource(primary_key="id", write_disposition="merge")
def orders(cursor=CURSOR):
    supplier = RESTClient("http://supplier/v1", auth=BearerTokenAuth(os.environ["API_KEY"]))
    pages = OffsetPaginator(limit=PAGE_SIZE, total_path=None)
    yield from supplier.paginate("orders", params={"since": cursor.start_value}, paginator=pages)


pipeline = dlt.pipeline("sales", destination="postgres", dataset_name="raw", pipelines_dir="/tmp/dlt")
print(pipeline.run(orders))
normalized = pipeline.last_trace.last_normalize_info
print("understudy.profile", json.dumps({"records": normalized.row_counts.get("orders", 0) if normalized else 0}))
