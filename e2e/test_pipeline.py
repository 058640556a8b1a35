"""Selections change what the real DeepSeek Harness sends and does."""

import itertools
import json
import re
from pathlib import Path

import pytest

from harness import dsh, referee
from harness.gateway import serve

REQUEST = "Explain the rounding of invoice totals."
CARD = "- invoices.py: function round_total [3-4]"
GOOD_PLAN = ["Read round_total in invoices.py", "Explain how invoice totals are rounded", "Check it against money.py"]


def calling(tool, **arguments):
    return {"thinking": "Next.", "calls": [[tool, arguments]]}


def planning(steps, status="pending"):
    return calling("todo_write", todos=[{"content": step, "status": status} for step in steps])


class Session:
    def __init__(self, name, gateway, harness, referee):
        self.name, self.gateway, self.harness, self.referee = name, gateway, harness, referee
        referee.reset()
        gateway.api("/bridge/session", {"sessionId": name})

    def select(self, **choices):
        self.gateway.api("/selection", {"sessionId": self.name, **choices})

    def run(self, message, *replies):
        """What each of the Turn's requests added to the prompt. Each must extend the one before it."""
        log, first = self.referee.log, len(self.referee.log)
        self.referee.script += replies
        assert self.harness.run(message, session_id=self.name).final_response == "ok"
        prompts = ["", *(entry["prompt"] for entry in log)]
        pairs = list(itertools.pairwise(prompts))[first:]
        assert all(after.startswith(before) for before, after in pairs)
        return [after[len(before) :] for before, after in pairs]

    def turn(self):
        return self.gateway.api(f"/state?sessionId={self.name}")["turn"]


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workspace")
    (folder / "money.py").write_text("def cents(amount):\n    return amount * 100\n")
    (folder / "invoices.py").write_text("from money import cents\n\ndef round_total():\n    return cents(1)\n")
    return folder


@pytest.fixture(scope="module")
def bridged(workspace):
    """One DSH for all the tests, because it is slow to start."""
    upstream = referee.start()
    with serve(upstream.url, f"--workspace={workspace}") as gateway:
        url, bridge = f"{gateway.url}/to/deepseek/anthropic", dsh.bridge_patch(gateway.data_dir, gateway.url)
        patches = [bridge, dsh.plugin_patch(gateway.data_dir, Path(dsh.__file__).with_name("plan_mode.mjs"))]
        with dsh.start(url, "deepseek-flash", patches=patches, workspace=workspace) as harness:
            yield gateway, harness, upstream.referee
    upstream.shutdown()
    upstream.server_close()


@pytest.fixture
def session(bridged, request):
    return Session(request.node.name, *bridged)


def test_research_and_high_put_a_card_in_the_next_prompt_at_no_cost_to_the_cache(session):
    session.run("Hello.")
    session.select(scene="research", validation="high")
    opening, later = session.run(REQUEST, planning(GOOD_PLAN))
    assert opening.index(REQUEST) < opening.index("This is research.") < opening.index(CARD)
    assert "warmgate" not in later
    assert session.turn()["pipeline"]["brief"]["evidence"][0]["path"] == "invoices.py"
    assert "warmgate" not in "".join(session.run(REQUEST, planning(GOOD_PLAN)))
    before, briefed = session.referee.log[:2]
    assert briefed["cached_tokens"] >= before["prompt_tokens"] // 128 * 128 > 0


def test_a_forbidden_tool_is_refused_with_a_reason(session):
    session.select(scene="dialogue")
    _, after = session.run("List the files.", calling("bash", description="List", command="true"))
    assert "bash was refused: the scene that the user chose (dialogue) does not allow it" in after
    assert session.turn()["pipeline"]["refusals"] == 1


def test_a_poor_plan_draws_feedback_and_a_good_one_does_not(session):
    session.select(scene="research")
    _, poor, good = session.run(REQUEST, planning(["Look around", "Answer"]), planning(GOOD_PLAN))
    assert "plan lint scored" in poor and "No late step tests or checks the work." in poor
    assert "plan lint" not in good
    plan = session.turn()["pipeline"]["plan"]
    assert (plan["rebuilds"], plan["lint"]["passed"]) == (1, True)


def test_in_plan_mode_only_a_plan_that_passes_reaches_the_user(session):
    session.select(scene="research")
    steps = "\n".join(f"1. {step}" for step in GOOD_PLAN)
    proposals = [calling("exit_plan_mode", plan=f"# Plan\n\n{plan}") for plan in ["1. Look around", steps]]
    _, poor, good = session.run(REQUEST, *proposals)
    assert "plan lint scored" in poor and "plan lint" not in good
    assert session.turn()["planState"] == "active"


def test_a_missing_plan_is_asked_for_up_to_the_rounds_within_one_turn(session):
    session.select(scene="research")
    asked = ["requires more before this task ends" in added for added in session.run(REQUEST)]
    assert asked == [False, True, True, True]
    turn = session.turn()
    assert (turn["ordinal"], turn["state"], turn["pipeline"]["rounds"]) == (1, "done", 3)


def test_defaults_leave_the_prompt_as_it_is_without_the_bridge(session, upstream, workspace):
    def last_prompt(log):
        """Less the tools, among which the bridge mounts the gateway's."""
        body = json.loads(log[-1]["body"])
        return json.loads(re.sub(r"call_\d\d_\w+", "call", json.dumps([body["system"], body["messages"]])))

    replies = [planning(["Look around", "Answer"]), calling("bash", description="List", command="true")]
    session.run(REQUEST, *replies)
    assert session.turn()["pipeline"]["plan"]["lint"]["passed"] is False
    upstream.referee.script += replies
    with dsh.start(upstream.url, "deepseek-flash", workspace=workspace) as harness:
        harness.run(REQUEST, session_id=session.name)
    assert last_prompt(session.referee.log) == last_prompt(upstream.referee.log)
