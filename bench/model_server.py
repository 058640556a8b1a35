"""Cached tokens on a real model server, for a stable client and for a ticking one in each mode.

usage: model_server.py URL     (of llama-server.sh)
"""

import json
import random
import sys
from typing import Any

from harness import habits
from harness.gateway import call, serve
from harness.tap import tap

STEPS = 5


def session(server: str, mode: str, ticks: bool, seed: int) -> list[int]:
    chance = random.Random(seed)
    rules = "\n".join(habits.sentence(chance) for _ in range(20))
    history: list[dict[str, Any]] = []
    bodies, usages = [], []
    with tap(server) as received, serve(received.url, f"--mode={mode}") as gateway:
        for step in range(STEPS):
            history.append({"role": "user", "content": f"Name a {habits.NOUNS[step]}."})
            system = {"role": "system", "content": f"Current time: 10:0{step if ticks else 0}\n{rules}"}
            request = {"model": "smol", "messages": [system, *history], "max_tokens": 6, "temperature": 0}
            _, answer = call(f"{gateway.url}/to/local/v1/chat/completions", request)
            history.append(answer["choices"][0]["message"])
            bodies.append(json.dumps(request).encode())
            usages.append(answer["usage"])
        cached = [usage["prompt_tokens_details"]["cached_tokens"] for usage in usages]
        metrics = gateway.api("/proxy/status")["metrics"]
    assert mode == "normalize" or received.bodies == bodies
    assert metrics["inputTokens"] == sum(usage["prompt_tokens"] for usage in usages)
    assert metrics["cachedInputTokens"] == sum(cached)
    return cached


def main() -> None:
    for seed, (mode, ticks) in enumerate([("measure", False), ("measure", True), ("normalize", True)]):
        print("clock" if ticks else "stable", mode, session(sys.argv[1], mode, ticks, seed), flush=True)


if __name__ == "__main__":
    main()
