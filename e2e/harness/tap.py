"""A relay that records request bodies, to show what a client really sent."""

import http.client
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Tap:
    url: str = ""
    bodies: list[bytes] = field(default_factory=list)


@contextmanager
def tap(target: str) -> Iterator[Tap]:
    recorded = Tap()

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_: object) -> None:
            pass

        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["content-length"]))
            recorded.bodies.append(body)
            connection = http.client.HTTPConnection(target.removeprefix("http://"))
            connection.request("POST", self.path, body, dict(self.headers))
            response = connection.getresponse()
            self.send_response(response.status)
            self.send_header("content-type", response.headers["content-type"])
            self.end_headers()
            self.wfile.write(response.read())
            connection.close()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        recorded.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield recorded
        finally:
            server.shutdown()
