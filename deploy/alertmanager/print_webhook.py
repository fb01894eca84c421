"""Stands in for a pager in compose.yaml: prints the alerts that Alertmanager sends."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer


class Printer(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        notification = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        for alert in notification["alerts"]:
            print(json.dumps([alert["status"], alert["labels"], alert["annotations"]]), flush=True)
        self.send_response(200)
        self.end_headers()


if __name__ == "__main__":
    HTTPServer(("", 8080), Printer).serve_forever()
