"""The supplier's API. `PUT /state` changes how it behaves, and `GET /state` says so."""

import csv
import io
import json
import time
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

COLUMNS = ["day", "sku", "price", "currency", "discount"]
state = {
    "day": 0,
    "key": None,
    "rows": 1200,
    "v1Rows": None,  # v1 is being retired, and serves only so many
    "failures": 0,  # so many requests fail,
    "after": 0,  # after so many more good ones,
    "status": 503,  # with this status; 0 drops the connection, and 200 sends a page that is not the data
    "delaySeconds": 0,
    "descriptionBytes": 20,
    "nullPriceEvery": None,
    "rename": {},
    "without": [],
    "requests": 0,
}


def product(number, day):
    has_price = not state["nullPriceEvery"] or number % state["nullPriceEvery"]
    row = {
        "day": day,
        "sku": f"SKU-{number:04}",
        "price": number * 37 % 200 + 0.99 if has_price else None,
        "currency": "EUR",
        "discount": [0.05, 0.1, 0.2, None][number % 4],
        "description": "x" * state["descriptionBytes"],
    }
    return {state["rename"].get(name, name): value for name, value in row.items() if name not in state["without"]}


def orders():
    """Those of every day so far, oldest first."""
    for day in range(1, state["day"] + 1):
        for number in range(state["rows"]):
            placed = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=day, seconds=number)
            order = {"id": day * 100_000 + number, "day": day, "sku": f"SKU-{number:04}", "quantity": number % 5 + 1}
            yield order | {"price": number % 200 + 0.99, "updated_at": f"{placed:%Y-%m-%dT%H:%M:%SZ}"}


def as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS, extrasaction="ignore")
    if rows:
        writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


FORMATS = {
    "/v1/prices": json.dumps,
    "/v1/prices.csv": as_csv,
    "/v1/prices.jsonl": lambda rows: "\n".join(map(json.dumps, rows)),
    "/v2/prices": lambda rows: json.dumps({"data": rows}),
}


class Supplier(BaseHTTPRequestHandler):
    def do_PUT(self):
        state.update(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.answer("{}")

    def do_GET(self):
        url = urlsplit(self.path)
        if url.path == "/state":
            return self.answer(json.dumps(state))
        if url.path == "/today":
            return self.answer(str(state["day"]))
        state["requests"] += 1
        time.sleep(state["delaySeconds"])
        if state["after"]:
            state["after"] -= 1
        elif state["failures"]:
            state["failures"] -= 1
            return self.fail(state["status"])
        if self.headers["Authorization"] != f"Bearer {state['key']}":
            return self.send_error(401)
        if url.path == "/v1/orders":
            return self.orders_since(dict(parse_qsl(url.query)))
        if url.path not in FORMATS:
            return self.send_error(404)
        return self.page(url.path, dict(parse_qsl(url.query)))

    def fail(self, status):
        if status == 200:
            self.answer("<html><body>Welcome</body></html>")
        elif status:
            self.send_error(status)

    def orders_since(self, query):
        newer = [order for order in orders() if order["updated_at"] >= query["since"]]
        self.answer(json.dumps(newer[int(query["offset"]) :][: int(query["limit"])]))

    def page(self, path, query):
        total = (path.startswith("/v1") and state["v1Rows"]) or state["rows"]
        offset, limit = int(query.get("offset", 0)), int(query.get("limit", total))
        if query.get("expand") and limit > 250:
            return self.send_error(400, explain="With expand, limit must be at most 250")
        day = int(query.get("day", state["day"]))
        return self.answer(FORMATS[path]([product(number, day) for number in range(total)[offset : offset + limit]]))

    def answer(self, text):
        self.send_response(200)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())


ThreadingHTTPServer(("", 8080), Supplier).serve_forever()
