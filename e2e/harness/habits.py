"""A scripted Chat Completions agent with one bad habit at a time."""

import random
from typing import Any

from .gateway import KEY, call

HABITS = ["clock", "git status", "shuffled tools", "shuffled schema keys"]
NOUNS = "parser cache ledger socket header token budget stream window prefix schema record session buffer index".split()
VERBS = "check read keep split merge count close flush store trace".split()


def sentence(chance: random.Random) -> str:
    first, second, third = chance.sample(NOUNS, 3)
    return f"Always {chance.choice(VERBS)} the {first} before you {chance.choice(VERBS)} its {second} or {third}."


def source_file(number: int) -> str:
    chance = random.Random(number)
    functions = []
    for _ in range(16):
        verb, (noun, other) = chance.choice(VERBS), chance.sample(NOUNS, 2)
        body = f"    return {noun}.{verb}({other}, limit={chance.randrange(500)})"
        functions.append(f'def {verb}_{noun}({noun}, {other}):\n    """{sentence(chance)}"""\n{body}\n')
    return "\n".join(functions)


def system_prompt(habit: str, step: int) -> str:
    chance = random.Random(0)
    lines = ["You are a careful coding agent.", ""]
    if habit == "clock":
        lines.append(f"Current time: 2026-12-25T10:{step:02}:{step * 7 % 60:02}Z")
    lines += [sentence(chance) for _ in range(150)]
    if habit == "git status":
        lines += ["", "## Git status", *(f" M src/module_{number}.py" for number in range(step + 1))]
    return "\n".join(lines)


def tools(habit: str, step: int) -> list[dict[str, Any]]:
    chance, shuffler = random.Random(1), random.Random(step)
    declared = []
    for name in ["read", *VERBS[2:]]:
        properties = [(noun, {"type": "string", "description": sentence(chance)}) for noun in chance.sample(NOUNS, 5)]
        if habit == "shuffled schema keys":
            shuffler.shuffle(properties)
        schema = {"type": "object", "properties": dict(properties)}
        declared.append({"type": "function", "function": {"name": name, "description": name, "parameters": schema}})
    if habit == "shuffled tools":
        shuffler.shuffle(declared)
    return declared


def work(referee: Any, gateway_url: str, habit: str, model: str = "deepseek-v4-pro", steps: int = 20) -> None:
    """The agent sends no session id, and replays each reply faithfully."""
    history: list[dict[str, Any]] = [{"role": "user", "content": "Review every module."}]
    for step in range(steps):
        referee.script.append({"thinking": "One more file.", "calls": [["read", {"path": f"module_{step}.py"}]]})
        messages = [{"role": "system", "content": system_prompt(habit, step)}, *history]
        request = {"model": model, "messages": messages, "tools": tools(habit, step)}
        url = f"{gateway_url}/to/deepseek/chat/completions"
        status, answer = call(url, request, {"authorization": f"Bearer {KEY}"})
        assert status == 200, answer
        reply = answer["choices"][0]["message"]
        history += [reply, {"role": "tool", "tool_call_id": reply["tool_calls"][0]["id"], "content": source_file(step)}]


def uncached(referee: Any) -> int:
    return sum(entry["prompt_tokens"] - entry["cached_tokens"] for entry in referee.log)
