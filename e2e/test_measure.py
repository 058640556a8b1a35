"""Real clients through the gateway to the referee, in measure mode."""

import json
import subprocess

import anthropic
import openai
import pytest

from harness import dsh, habits
from harness.gateway import KEY, serve
from harness.tap import tap

SYSTEM = habits.system_prompt("none", 0) + "\n北京 ✓"


def assert_totals_equal(gateway, referee):
    metrics = gateway.api("/proxy/status")["metrics"]
    assert metrics["requests"] == metrics["samples"] == len(referee.log)
    assert metrics["inputTokens"] == sum(entry["prompt_tokens"] for entry in referee.log)
    assert metrics["cachedInputTokens"] == sum(entry["cached_tokens"] for entry in referee.log) > 0


def test_dsh_bodies_arrive_byte_for_byte_and_totals_equal_the_referees(upstream):
    with serve(upstream.url) as gateway, tap(gateway.url) as sent:
        dsh.work(upstream.referee, sent.url, "deepseek-flash", steps=5)
        assert [entry["body"].encode() for entry in upstream.referee.log] == sent.bodies
        assert_totals_equal(gateway, upstream.referee)
        assert {request["sessionId"] for request in gateway.requests()} == {"s1"}


@pytest.mark.parametrize("stream", [False, True])
def test_the_official_sdks(upstream, stream):
    with serve(upstream.url) as gateway, tap(gateway.url) as sent:
        chat = openai.OpenAI(base_url=f"{sent.url}/to/openai/v1", api_key=KEY)
        messages = anthropic.Anthropic(base_url=f"{sent.url}/to/anthropic", api_key=KEY)
        common = {"model": "deepseek-v4-pro", "stream": stream}
        question = [{"role": "user", "content": "Hello?"}]
        for _ in range(2):
            answers = [
                chat.chat.completions.create(messages=[{"role": "system", "content": SYSTEM}, *question], **common),
                chat.responses.create(instructions=SYSTEM, input="Hello?", **common),
                messages.messages.create(system=SYSTEM, messages=question, max_tokens=100, **common),
            ]
            for answer in answers:
                assert '"ok"' in "".join(event.model_dump_json() for event in (answer if stream else [answer]))
        assert [entry["body"].encode() for entry in upstream.referee.log] == sent.bodies
        assert_totals_equal(gateway, upstream.referee)


def test_run_wraps_the_dsh_command_and_ends_with_the_top_finding(upstream, tmp_path):
    workspace = tmp_path / "work"
    workspace.mkdir()
    dsh.fill_workspace(workspace)
    # The request for a title races the first steps, and takes one of these replies.
    upstream.referee.script += dsh.reading_script(6)
    patch = dsh.plugin_patch(tmp_path, dsh.CLOCK_PLUGIN)
    command = [dsh.COMMAND, "headless", "--patch", str(patch), "Review every module."]
    wrapped, environment = [*dsh.run_wrapper(upstream.url), *command], dsh.command_environment(tmp_path)
    run = subprocess.run(wrapped, env=environment, cwd=workspace, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
    assert json.loads(upstream.referee.log[-1]["body"])["model"] == "deepseek-flash"
    assert f"{sum(entry['prompt_tokens'] for entry in upstream.referee.log):,}" in run.stderr
    assert "1. [system_repeated]" in run.stderr
    assert "2. [" not in run.stderr
