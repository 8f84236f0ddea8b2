"""Serves spending by category at http://127.0.0.1:8000/."""

import csv
import json
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path


def totals() -> dict[str, int]:
    cents: Counter[str] = Counter()
    with Path(__file__).with_name("transactions.csv").open() as rows:
        for row in csv.DictReader(rows):
            cents[row["category"]] = int(row["cents"])
    return dict(cents)


class Api(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(totals()).encode())

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """What was asked for is nobody's business."""


if __name__ == "__main__":
    HTTPServer(("127.0.0.1", 8000), Api).serve_forever()
