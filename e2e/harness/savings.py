"""Uncached tokens over 20 steps, for a stable client and for a churning one in each mode."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from . import dsh, habits, referee
from .gateway import serve

# Runs one session, given the referee, the gateway's URL and whether to churn.
Client = Callable[[Any, str, bool], None]


def scripted(habit: str) -> Client:
    return lambda judge, url, churns: habits.work(judge, url, habit if churns else "none")


def real(model: str) -> Client:
    return lambda judge, url, churns: dsh.work(judge, url, model, clock=churns)


CLIENTS = {
    **{habit: scripted(habit) for habit in habits.HABITS},
    **{f"DSH with a clock, {model}": real(model) for model in ["deepseek-v4-pro", "deepseek-flash"]},
}


@dataclass
class Outcome:
    uncached: int
    estimated_saving: int
    findings: list[dict[str, Any]]


def measure(client: Client, churns: bool, mode: str) -> Outcome:
    upstream = referee.start()
    try:
        with serve(upstream.url, f"--mode={mode}") as gateway:
            client(upstream.referee, gateway.url, churns)
            saving = gateway.api("/proxy/status")["totals"]["estimatedSaving"]["tokens"]
            return Outcome(habits.uncached(upstream.referee), saving, gateway.api("/proxy/churn")["items"])
    finally:
        upstream.shutdown()
        upstream.server_close()
