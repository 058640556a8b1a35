"""PostgreSQL and nginx on loopback, each in a scratch directory.

As a command, it runs its arguments with TEST_DATABASE set to a new PostgreSQL server.
"""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .gateway import ROOT, eventually

# The server refuses to run as root.
POSTGRES_USER = "nobody" if os.geteuid() == 0 else None


def find(program: str) -> str:
    """Debian keeps these programs off an ordinary user's PATH."""
    folders = [os.environ.get("PATH", ""), "/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    path = shutil.which(program, path=os.pathsep.join(folders))
    assert path, f"{program} is not installed"
    return path


def free_port() -> int:
    """Neither server can be told to take port 0."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port: int = listener.getsockname()[1]
        return port


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@dataclass
class Postgres:
    folder: Path
    port: int

    @property
    def url(self) -> str:
        return f"postgres://test:made-up-password@127.0.0.1:{self.port}/postgres"

    @property
    def certificate(self) -> Path:
        return self.folder / "server.crt"

    def run(self, program: str, *arguments: str) -> None:
        subprocess.run(
            [find(program), *arguments], cwd=self.folder, user=POSTGRES_USER, capture_output=True, check=True
        )

    def start(self) -> None:
        settings = f"-p {self.port} -h 127.0.0.1 -k '' -c fsync=off -c max_connections=300"
        tls = f"-c ssl=on -c ssl_cert_file={self.certificate} -c ssl_key_file={self.folder}/server.key"
        self.run("pg_ctl", "-D", "data", "-l", "log", "-o", f"{settings} {tls}", "start")

    def stop(self) -> None:
        self.run("pg_ctl", "-D", "data", "-m", "immediate", "stop")


@contextmanager
def postgres() -> Iterator[Postgres]:
    with tempfile.TemporaryDirectory() as folder:
        if POSTGRES_USER:
            shutil.chown(folder, POSTGRES_USER)
        server = Postgres(Path(folder), free_port())
        server.run("initdb", "-D", "data", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        key = "-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout server.key -out server.crt"
        name = "-subj /CN=test -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
        server.run("openssl", "req", *key.split(), *name.split())
        server.start()
        try:
            yield server
        finally:
            server.stop()


@contextmanager
def balancer(gateways: Sequence[str]) -> Iterator[tuple[str, Path]]:
    """nginx with deploy/nginx.conf, changed only in its addresses and paths. Gives its URL and its folder."""
    with tempfile.TemporaryDirectory() as folder:
        port, addresses = free_port(), iter(url.removeprefix("http://") for url in gateways)
        site = re.sub(r"10\.0\.0\.\d:7420", lambda _: next(addresses), (ROOT / "deploy/nginx.conf").read_text())
        site = site.replace("listen 7420", f"listen 127.0.0.1:{port}").replace("/var/log/nginx", folder)
        paths = "".join(f"{kind}_temp_path {folder};" for kind in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"])
        config = Path(folder, "nginx.conf")
        config.write_text(f"daemon off; master_process off; pid {folder}/pid; events {{}} http {{ {paths}\n{site} }}")
        with subprocess.Popen([find("nginx"), "-e", f"{folder}/start.log", "-c", str(config)]) as process:
            try:
                eventually(lambda: is_listening(port))
                yield f"http://127.0.0.1:{port}", Path(folder)
            finally:
                process.terminate()


if __name__ == "__main__":
    with postgres() as database:
        status = subprocess.call(sys.argv[1:], env={**os.environ, "TEST_DATABASE": database.url})
    sys.exit(status)
