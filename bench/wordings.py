"""Print the table of docs/normalize.md: how often a model gives the current value, by the note's wording.

usage: wordings.py URL     (of any Chat Completions server on loopback)

The first wording is whatever the gateway sends. The others are put in its place.
"""

import json
import random
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from harness import habits, referee
from harness.gateway import call, serve
from harness.tap import tap

TRIALS = 8
WORDS = "walrus quartz maple comet lantern harbor violet pepper tundra falcon marble cactus".split()
QUESTIONS = {"Current time:": "What time is it?", "Code word:": "What is the code word?"}
UPSTREAM = referee.start()
ALTERNATIVES = {
    "The new line alone": "[System prompt update]\n{new}",
    "Out of date": '[System prompt update]\nThe earlier "{label}" is out of date. Use only this:\n{new}',
}


def as_normalized(label: str, values: list[str], question: str) -> list[dict[str, Any]]:
    """The third request of a conversation in which the value changed twice, as the gateway sends it."""
    chance = random.Random(0)
    rules = "\n".join(habits.sentence(chance) for _ in range(12))
    history: list[dict[str, Any]] = []
    with tap(UPSTREAM.url) as received, serve(received.url, "--mode=normalize") as gateway:
        for value, said in zip(values, ["Hello.", "Ready?", question], strict=True):
            history.append({"role": "user", "content": said})
            system = {"role": "system", "content": f"{rules}\n{label} {value}"}
            request = {"model": "deepseek-flash", "messages": [system, *history]}
            call(f"{gateway.url}/to/deepseek/chat/completions", request)
            history.append({"role": "assistant", "content": "Yes."})
    messages: list[dict[str, Any]] = json.loads(received.bodies[-1])["messages"]
    assert len(messages) == len(history) + 2, "expected two notes"
    return messages


def variants(label: str, values: list[str], question: str) -> dict[str, list[dict[str, Any]]]:
    sent = as_normalized(label, values, question)
    found = {"The gateway's": sent}
    for name, wording in ALTERNATIVES.items():
        found[name] = list(sent)
        for index, new in zip([4, 7], values[1:], strict=True):
            note = wording.format(label=label, new=f"{label} {new}")
            found[name][index] = {"role": "user", "content": note}
    system = {"role": "system", "content": sent[0]["content"].replace(values[0], values[2])}
    return {**found, "No rewriting": [system, *sent[1:4], *sent[5:7]]}


def answer(server: str, messages: list[dict[str, Any]]) -> str:
    request = {"model": "smol", "messages": messages, "max_tokens": 16, "temperature": 0, "stop": ["."]}
    _, reply = call(f"{server}/v1/chat/completions", request)
    return str(reply["choices"][0]["message"]["content"])


def verdict(text: str, values: list[str]) -> str:
    if any(old in text for old in values[:2]):
        return "stale"
    return "current" if values[2] in text else "neither"


def main() -> None:
    chance = random.Random(1)
    counts: defaultdict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    for _ in range(TRIALS):
        times = [f"{hour}:{chance.randrange(10, 60)}" for hour in (10, 11, 12)]
        for (label, question), values in zip(QUESTIONS.items(), [times, chance.sample(WORDS, 3)], strict=True):
            prompts = variants(label, values, question)
            # A server reads prompts that come together much faster.
            with ThreadPoolExecutor() as pool:
                answers = pool.map(partial(answer, sys.argv[1]), prompts.values())
            for name, text in zip(prompts, answers, strict=True):
                print(name, values, repr(text), file=sys.stderr, flush=True)
                counts[name][label, verdict(text.lower(), values)] += 1
    print("| Wording | Time: current | Stale | Code word: current | Stale |\n|---|--:|--:|--:|--:|")
    for name, count in counts.items():
        cells = (count[label, kind] for label in QUESTIONS for kind in ["current", "stale"])
        print(f"| {name} | {' | '.join(map(str, cells))} |")


if __name__ == "__main__":
    main()
