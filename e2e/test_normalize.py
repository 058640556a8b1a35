"""Normalize mode against the referee."""

import pytest

from harness import dsh
from harness.gateway import serve
from harness.savings import CLIENTS, measure
from harness.tap import tap


@pytest.mark.parametrize("name", CLIENTS)
def test_a_churning_client_pays_what_a_stable_one_pays(name):
    stable, normalized = measure(CLIENTS[name], False, "measure"), measure(CLIENTS[name], True, "normalize")
    assert normalized.uncached <= 1.08 * stable.uncached
    assert normalized.estimated_saving > 0
    [finding] = normalized.findings
    assert (finding["repairedRequests"], finding["avoidableTokens"]) == (19, 0)


def test_stock_dsh_is_forwarded_byte_for_byte(upstream):
    with serve(upstream.url, "--mode=normalize") as gateway, tap(gateway.url) as sent:
        dsh.work(upstream.referee, sent.url, "deepseek-v4-pro", steps=6)
    assert [entry["body"].encode() for entry in upstream.referee.log] == sent.bodies
