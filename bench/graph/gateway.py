"""Runs the warmgate binary on a workspace and calls its tools and routes."""

import argparse
import contextlib
import http.client
import json
import os
import secrets
import socket
import subprocess
import time
import urllib.parse
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DEFAULT_BINARY = Path(__file__).resolve().parents[2] / "target" / "release" / "warmgate"


class RefusedError(Exception):
    """The gateway answered with an error."""


@dataclass
class Gateway:
    process: subprocess.Popen[bytes]
    connection: http.client.HTTPConnection
    token: str

    def tool(self, tool: str, /, **arguments: object) -> Any:
        return self._call("POST", f"/tools/coordination_{tool}", json.dumps(arguments).encode())

    def graph(self, route: str, /, **query: object) -> Any:
        return self._call("GET", f"/graph/{route}?{urllib.parse.urlencode(query)}", None)

    def is_ready(self) -> bool:
        try:
            return bool(self.graph("status")["state"] == "ready")
        except ConnectionError:
            self.connection.close()
            if self.process.poll() is not None:
                raise
            return False

    def _call(self, method: str, target: str, body: bytes | None) -> Any:
        headers = {"content-type": "application/json", "authorization": f"Bearer {self.token}"}
        self.connection.request(method, target, body, headers)
        reply = json.load(self.connection.getresponse())
        if not reply["ok"]:
            raise RefusedError(reply["error"]["message"])
        return reply["value"]


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--binary", type=Path, default=DEFAULT_BINARY, help="the warmgate binary")
    return parser


def wait_until(condition: Callable[[], bool], timeout: float = 300) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"still waiting after {timeout} s")
        time.sleep(0.005)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextlib.contextmanager
def serve(binary: Path, workspace: Path, data: Path) -> Iterator[Gateway]:
    """Yields a gateway whose index is ready."""
    port, token = free_port(), secrets.token_hex(16)
    flags = ["--listen", f"127.0.0.1:{port}", "--data-dir", str(data), "--workspace", str(workspace)]
    environment = {**os.environ, "WARMGATE_TOKEN": token}
    with subprocess.Popen([binary, "serve", *flags], env=environment, stdout=subprocess.DEVNULL) as process:
        gateway = Gateway(process, http.client.HTTPConnection("127.0.0.1", port, timeout=60), token)
        try:
            wait_until(gateway.is_ready)
            yield gateway
        finally:
            gateway.connection.close()
            process.terminate()
