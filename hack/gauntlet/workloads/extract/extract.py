"""Reads today's prices page by page, and appends them to the warehouse."""

import json
import logging
import os

import psycopg2
import requests
from psycopg2.extras import execute_values

logging.basicConfig(level=os.environ["LOG_LEVEL"], format="%(asctime)s %(levelname)s %(message)s")
timeout = float(os.environ["TIMEOUT"])
page_size = int(os.environ["PAGE_SIZE"])


def fetch(offset):
    response = requests.get(
        os.environ["SOURCE_URL"],
        params={"offset": offset, "limit": page_size, "expand": os.environ["EXPAND"] or None},
        headers={"Authorization": f"Bearer {os.environ['API_KEY']}"},
        timeout=timeout,
    )
    response.raise_for_status()
    return response.json()


def describe(values):
    present = [value for value in values if value is not None]
    if not present:
        return {"nullRate": 1}
    kind = "string" if isinstance(present[0], str) else "number"
    return {"type": kind, "nullRate": 1 - len(present) / len(values)}


rows, offset = [], 0
with psycopg2.connect() as db, db.cursor() as cursor:
    while page := fetch(offset):
        values = [(row["day"], row["sku"], row["price"], row["currency"], row.get("discount")) for row in page]
        execute_values(cursor, "insert into prices values %s", values)
        if os.environ.get("COMMIT_EACH_PAGE"):
            db.commit()
        rows += page
        offset += len(page)
        logging.info("Fetched %d rows so far", offset)

logging.info("Loaded %d prices", len(rows))
columns = {name: describe([row[name] for row in rows]) for name in (rows[0] if rows else ())}
print("understudy.profile", json.dumps({"records": len(rows), "columns": columns}))
