"""Print the table of docs/normalize.md: how often a model gives the current value, by the note's wording.

usage: wordings.py URL     (of any Chat Completions server on loopback)

The first wording is whatever the gateway sends. The others are put in its place.
"""

import json
import random
import sys
from collections import Counter
from typing import Any

from harness import habits, referee
from harness.gateway import call, serve
from harness.tap import tap

TRIALS = 10
WORDS = "walrus quartz maple comet lantern harbor violet pepper tundra falcon marble cactus".split()
ALTERNATIVES = {
    "The new line alone": "[System prompt update]\n{new}",
    "Old and new, as a diff": "[System prompt update]\n- {old}\n+ {new}",
    "Label superseded": '[System prompt update]\nThe earlier "{label}" line is superseded by:\n{new}',
    "New line, then a warning": '[System prompt update]\n{new}\nThis supersedes every earlier "{label}" line.',
    "Out of date": '[System prompt update]\nThe earlier "{label}" is out of date. Use only this:\n{new}',
}


def as_normalized(label: str, values: list[str], question: str) -> list[dict[str, Any]]:
    """The third request of a conversation in which the value changed twice, as the gateway sends it."""
    chance = random.Random(0)
    rules = "\n".join(habits.sentence(chance) for _ in range(12))
    history: list[dict[str, Any]] = []
    upstream = referee.start()
    with tap(upstream.url) as received, serve(received.url, "--mode=normalize") as gateway:
        for value, said in zip(values, ["Hello.", "Are you ready?", question], strict=True):
            history.append({"role": "user", "content": said})
            system = {"role": "system", "content": f"{rules}\n{label} {value}"}
            call(f"{gateway.url}/to/deepseek/chat/completions", {"model": "deepseek-flash", "messages": [system, *history]})
            history.append({"role": "assistant", "content": "Yes."})
    upstream.shutdown()
    messages: list[dict[str, Any]] = json.loads(received.bodies[-1])["messages"]
    assert len(messages) == len(history) + 2, "expected two notes"
    return messages


def variants(label: str, values: list[str], question: str) -> dict[str, list[dict[str, Any]]]:
    sent = as_normalized(label, values, question)
    found = {"The gateway's": sent}
    for name, wording in ALTERNATIVES.items():
        found[name] = list(sent)
        for index, old, new in [(4, *values[:2]), (7, *values[1:])]:
            note = wording.format(label=label, old=f"{label} {old}", new=f"{label} {new}")
            found[name][index] = {"role": "user", "content": note}
    system = {"role": "system", "content": sent[0]["content"].replace(values[0], values[2])}
    return {**found, "No rewriting": [system, *sent[1:4], *sent[5:7]]}


def main() -> None:
    chance = random.Random(1)
    counts: dict[str, Counter[tuple[str, str]]] = {}
    for _ in range(TRIALS):
        times = [f"{hour}:{chance.randrange(10, 60)}" for hour in sorted(chance.sample(range(10, 24), 3))]
        tasks = [("Current time:", times, "What time is it?"), ("Code word:", chance.sample(WORDS, 3), "What is the code word?")]
        for label, values, question in tasks:
            for name, messages in variants(label, values, question).items():
                request = {"model": "smol", "messages": messages, "max_tokens": 20, "temperature": 0}
                answer = call(f"{sys.argv[1]}/v1/chat/completions", request)[1]["choices"][0]["message"]["content"].lower()
                verdict = "stale" if any(old in answer for old in values[:2]) else "current" if values[2] in answer else "neither"
                counts.setdefault(name, Counter())[label, verdict] += 1
    print("| Wording | Time: current | Stale | Code word: current | Stale |\n|---|--:|--:|--:|--:|")
    for name, count in counts.items():
        cells = (count[label, verdict] for label in ["Current time:", "Code word:"] for verdict in ["current", "stale"])
        print(f"| {name} | {' | '.join(map(str, cells))} |")


if __name__ == "__main__":
    main()
