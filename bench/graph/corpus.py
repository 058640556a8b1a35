"""Real source code that is already on the machine: Python's library, the build's crates, npm packages."""

import json
import shutil
import subprocess
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]

# Larger files can meet the gateway's limit on tokens, which cuts their outline on purpose.
MAX_FILE_BYTES = 400_000

Source = tuple[Path, Path]
"""A file, and its place in a workspace."""


def files_below(root: Path, prefix: str, suffixes: set[str]) -> Iterator[Source]:
    for path in sorted(root.rglob("*")):
        relative = path.relative_to(root)
        is_wanted = path.suffix in suffixes and "site-packages" not in relative.parts
        if is_wanted and path.is_file() and path.stat().st_size <= MAX_FILE_BYTES:
            yield path, prefix / relative


def python_library() -> Iterator[Source]:
    return files_below(Path(sysconfig.get_path("stdlib")), "python", {".py"})


def crates() -> Iterator[Source]:
    version = subprocess.check_output(["rustc", "-vV"], text=True)
    host = version.split("host: ")[1].split()[0]
    command = ["cargo", "metadata", "--format-version", "1", "--locked", "--filter-platform", host]
    for package in json.loads(subprocess.check_output(command, cwd=REPOSITORY))["packages"]:
        if package["source"] is not None:
            root = Path(package["manifest_path"]).parent
            yield root / "Cargo.toml", Path("crates", root.name, "Cargo.toml")
            yield from files_below(root / "src", f"crates/{root.name}/src", {".rs"})


def npm_packages(node_modules: Path) -> Iterator[Source]:
    return files_below(node_modules, "npm", {".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs"})


def copy(sources: Iterable[Source], workspace: Path, max_lines: int) -> tuple[list[Path], int]:
    """Copies files, in order, until there are `max_lines`. Returns their places and their lines."""
    places, lines = [], 0
    for source, place in sources:
        if lines >= max_lines:
            break
        (workspace / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, workspace / place)
        places.append(place)
        lines += source.read_bytes().count(b"\n")
    return places, lines
