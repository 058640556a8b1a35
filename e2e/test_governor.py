"""The governor with the real DeepSeek Harness."""

import pytest

from harness import dsh
from harness.gateway import serve

# Leaves about 14,000 usable tokens beside DSH's 256,000 of output.
SMALL_WINDOW = "deepseek.models.deepseek-flash.window = 293500"


@pytest.mark.parametrize("model", ["deepseek-v4-pro", "deepseek-flash"])
def test_the_estimate_is_close_at_first_and_closer_after(upstream, model):
    with serve(upstream.url) as gateway:
        dsh.work(upstream.referee, gateway.url, model)
        errors = [abs(request["estimatedInputTokens"] / request["inputTokens"] - 1) for request in gateway.requests()]
    assert errors[0] < 0.15
    assert max(errors[1:]) < 0.03


def test_dsh_compacts_and_carries_on_under_the_overflow_signal(upstream):
    with serve(upstream.url, "--set=compaction.overflowSignal=true", brands=SMALL_WINDOW) as gateway:
        dsh.work(upstream.referee, gateway.url, "deepseek-flash", steps=14)
        requests = gateway.requests()
    [signalled] = [index for index, request in enumerate(requests) if request["status"] == 400]
    refused, summary, retry = requests[signalled : signalled + 3]
    assert (refused["pressure"], summary["purpose"], retry["churn"]["cause"]) == ("hard", "compaction", "compacted")
    assert retry["inputTokens"] < refused["estimatedInputTokens"]
    assert sum(request["churn"]["avoidableTokens"] for request in requests if request["churn"]) == 0


def test_dsh_stops_without_retrying_when_the_budget_is_spent(upstream):
    upstream.referee.script += dsh.reading_script(10)
    with serve(upstream.url, "--set=budget.sessionTokens=15000") as gateway:
        with dsh.start(f"{gateway.url}/to/deepseek/anthropic", "deepseek-flash") as harness:
            assert harness.run("Review every module.", session_id="s1").final_response != "done"
        assert [request["status"] for request in gateway.requests()] == [200, 200, 402]
    assert len(upstream.referee.log) == 2
