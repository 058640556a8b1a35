"""Diagnosis against the referee, whose bill is the truth."""

import pytest

from harness import dsh, habits
from harness.gateway import serve

CAUSES = ["system_changed", "system_changed", "tools_reordered", "tools_reordered"]


@pytest.mark.parametrize(("habit", "cause"), list(zip(habits.HABITS, CAUSES, strict=True)))
def test_avoidable_tokens_are_within_a_tenth_of_the_true_loss(upstream, habit, cause):
    with serve(upstream.url) as gateway:
        habits.work(upstream.referee, gateway.url, "none")
        assert gateway.api("/proxy/churn")["items"] == []
    stable = habits.uncached(upstream.referee)
    upstream.referee.reset()
    with serve(upstream.url) as gateway:
        habits.work(upstream.referee, gateway.url, habit)
        [finding] = gateway.api("/proxy/churn")["items"]
    assert (finding["cause"], finding["requests"], finding["predicted"]) == (cause, 19, False)
    assert finding["repairable"]
    assert finding["avoidableTokens"] == pytest.approx(habits.uncached(upstream.referee) - stable, rel=0.1)


@pytest.mark.parametrize("model", ["deepseek-v4-pro", "deepseek-flash"])
def test_stock_dsh_shows_no_finding(upstream, model):
    with serve(upstream.url) as gateway:
        dsh.work(upstream.referee, gateway.url, model)
        assert [request["churn"]["cause"] for request in gateway.requests()] == ["cold_start"] + ["none"] * 19
        assert gateway.api("/proxy/churn")["items"] == []


@pytest.mark.parametrize(
    ("model", "cause"), [("deepseek-v4-pro", "system_changed"), ("deepseek-flash", "system_repeated")]
)
def test_dsh_with_a_clock_plugin(upstream, model, cause):
    with serve(upstream.url) as gateway:
        dsh.work(upstream.referee, gateway.url, model, clock=True)
        [finding] = gateway.api("/proxy/churn")["items"]
        assert (finding["cause"], finding["requests"], finding["location"]["shape"]) == (cause, 19, "timestamp")
        [change] = gateway.api(f"/proxy/requests/{finding['lastRequestId']}/diff")["changes"]
        assert change["line"] == finding["location"]["line"] == 5
        assert change["added"][0].startswith("Current time: ")
        assert change["added"][0] in upstream.referee.log[-1]["prompt"]
