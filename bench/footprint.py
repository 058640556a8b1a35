"""Print start-up time, idle memory, and how `analyze` scales with the size of a conversation. Linux only."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from harness import habits
from harness.gateway import BINARY, serve


def memory_mib(pid: int, field: str = "VmRSS") -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def start_up() -> tuple[float, float]:
    """On a new data directory, which is the slower case."""
    started = time.perf_counter()
    with serve("http://127.0.0.1:1") as gateway:
        gateway.api("/ping")
        return time.perf_counter() - started, memory_mib(gateway.process.pid)


def analyze(megabytes: float) -> tuple[float, float]:
    """Three requests. The second changes every tenth line of a message that is half of the conversation."""
    small = [habits.source_file(number % 50) + str(number) for number in range(int(megabytes * 200))]
    lines = "\n".join(small).splitlines()
    edited = [f"{line} # changed" if number % 10 == 0 else line for number, line in enumerate(lines)]
    with tempfile.NamedTemporaryFile("w") as recording:
        for step, large in enumerate([lines, edited, edited]):
            texts = ["Review.", "ok", "\n".join(large), *small, *["ok", "On."] * step]
            messages = [{"role": ["user", "assistant"][index % 2], "content": text} for index, text in enumerate(texts)]
            print(json.dumps({"model": "deepseek-flash", "messages": messages}), file=recording, flush=True)
        # A child of this large process would inherit its peak memory, so a small one measures.
        command = ["/usr/bin/time", "-f", "%e %M", BINARY, "analyze", recording.name]
        started = time.perf_counter()
        run = subprocess.run(command, env={"HOME": os.devnull}, capture_output=True, text=True, check=True)
        seconds = time.perf_counter() - started
    assert "history_edited" in run.stdout, run.stdout
    return seconds, int(run.stderr.split()[-1]) / 1024


def main() -> None:
    seconds, memory = zip(*(start_up() for _ in range(21)), strict=True)
    print(f"ready in {1000 * statistics.median(seconds):.0f} ms (worst {1000 * max(seconds):.0f})")
    print(f"idle in {max(memory):.1f} MiB")
    for megabytes in [0.4, 4, 40]:
        elapsed, peak = analyze(megabytes)
        print(f"analyze, {megabytes} MB a request: {1000 * elapsed:.0f} ms, {peak:.0f} MiB")


if __name__ == "__main__":
    main()
