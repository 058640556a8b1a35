"""The real DeepSeek Harness calls the four file tools through the gateway."""

import json

from harness import dsh
from harness.gateway import serve


def test_dsh_calls_all_four_file_tools(upstream, tmp_path):
    (tmp_path / "money.py").write_text("def cents(amount):\n    return amount * 100\n")
    (tmp_path / "invoices.py").write_text("from money import cents\n\ndef total():\n    return cents(1)\n")
    calls = {
        "parse": {"path": "money.py"},
        "describe": {"name": "cents"},
        "chain": {"action": "dependents", "path": "money.py"},
        "read": {"path": "money.py", "lineStart": 2, "lineEnd": 2},
    }
    steps = [[[f"mcp__warmgate__coordination_{tool}", arguments]] for tool, arguments in calls.items()]
    upstream.referee.script += [{"thinking": "Ask.", "calls": step} for step in steps]
    with serve(upstream.url, f"--workspace={tmp_path}") as gateway:
        url, bridge = f"{gateway.url}/to/deepseek/anthropic", dsh.bridge_patch(gateway.data_dir, gateway.url)
        with dsh.start(url, "deepseek-flash", patches=[bridge], workspace=tmp_path) as harness:
            assert harness.run("What uses cents?", session_id="s1").final_response == "ok"
        assert [request["churn"]["cause"] for request in gateway.requests()[1:]] == ["none"] * 4

    messages = json.loads(upstream.referee.log[-1]["body"])["messages"]
    results = [block for message in messages for block in message["content"] if block["type"] == "tool_result"]
    parsed, card, chain, excerpt = (json.loads(result["content"][0]["text"]) for result in results)
    assert [node["name"] for node in parsed["nodes"]] == ["money.py", "cents"]
    assert (card["path"], card["lineStart"], card["lineEnd"]) == ("money.py", 1, 2)
    assert [link["path"] for link in chain["links"]] == ["invoices.py"]
    assert excerpt["text"] == "    return amount * 100\n"
