//! Two gateways on one store.

use futures_util::future::join_all;
use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn gateways_that_start_at_once_share_settings_selections_locks_windows_and_events() {
    let [a, b, c] = Gateway::start_several(NOWHERE, &[]);
    let mut events = c.events("/events").await;
    a.control("/config", json!({ "ui.takeover": true })).await;
    b.control("/config", json!({ "session.clarifyTimeout": 600 })).await;
    for gateway in [&a, &b] {
        let has_both = async || {
            let values = gateway.get("/config").await["values"].take();
            (values["ui.takeover"] == true && values["session.clarifyTimeout"] == 600.0).then_some(())
        };
        eventually(has_both).await;
    }

    a.begin_step("s", 1, 1).await;
    assert_eq!(b.anonymous("/selection", json!({ "sessionId": "s", "profession": "outcome" })).await.0, 409);
    b.tell("/selection", json!({ "sessionId": "s", "scene": "office" })).await;
    assert_eq!(a.get("/selection?sessionId=s").await["scene"], "office");

    let id = a.ask_approval("s", "a.txt").await;
    let answer = async {
        assert_eq!(events.next_of("takeover").await["data"]["id"], id);
        b.control("/takeover/answer", json!({ "id": id, "outcome": "allowed-once" })).await
    };
    assert_eq!(tokio::join!(a.verdict(&id), answer).0["state"], "allowed-once");
}

#[tokio::test]
async fn a_restart_fails_only_the_turns_that_its_gateway_served_last() {
    let [mut a, b] =
        Gateway::start_several(NOWHERE, &["--set=ui.takeover=true", "--set=session.clarifyTimeout=600"]);
    a.begin_step("own", 1, 1).await;
    a.begin_step("moved", 1, 1).await;
    b.begin_step("moved", 1, 2).await;
    b.begin_step("other", 1, 1).await;
    a.tell("/selection", json!({ "sessionId": "other", "scene": "office" })).await;
    let window = b.ask_approval("other", "a.txt").await;

    a.restart(Signal::KILL).await;
    for (session, state) in [("own", "failed"), ("moved", "open"), ("other", "open")] {
        assert_eq!(a.state(session).await["turn"]["state"], state, "{session}");
    }
    assert_eq!(a.get("/takeover/pending").await["items"][0]["id"], window);
}

#[tokio::test]
async fn two_gateways_hold_one_budget_under_parallel_requests() {
    let upstream = Upstream::start().await;
    let [a, b] = Gateway::start_several(
        &upstream.url,
        &["--set=budget.upstreamTokens=1", "--set=budget.outputAllowance=100"],
    );
    let input = a.step(CHAT, Chat::new()).await["estimatedInputTokens"].as_u64().unwrap();
    let limit = 10 * (input + 100) + 50;
    for gateway in [&a, &b] {
        gateway.control("/config", json!({ "budget.upstreamTokens": limit })).await;
    }
    for _ in 0..32 {
        upstream.will(Canned::usage(input, 0, 100));
    }
    let call = async |number: usize| {
        let response = [&a, &b][number % 2].send(CHAT, Chat::new()).await;
        (response.status().as_u16(), response.text().await.unwrap())
    };
    let answers = join_all((0..32).map(call)).await;
    let count = |status| answers.iter().filter(|answer| answer.0 == status).count();
    assert_eq!((count(200), count(402)), (10, 22));
    a.records().await;
    let budget = &b.get("/proxy/status").await["budgets"][0];
    assert_eq!(json!([budget["used"], budget["reserved"]]), json!([(limit - 50) as f64, 0.0]));
}

#[tokio::test]
async fn another_gateway_diagnoses_a_session_from_the_shared_hashes() {
    let upstream = Upstream::start().await;
    let [a, b] = Gateway::start_several(&upstream.url, &[]);
    let mut chat = Chat::new();
    chat.set("prompt_cache_key", "nul\0in the id");
    // Opens the second gateway's connection, for which a request would not wait.
    b.records().await;
    a.step(CHAT, chat.clock(1)).await;
    assert_eq!(b.step(CHAT, chat.clock(2).go_on()).await["churn"]["cause"], "system_changed");
    assert_eq!(a.get("/proxy/churn").await["requests"], 2);
}

#[tokio::test]
async fn spans_have_the_genai_names_and_no_content() {
    let collector = Upstream::start().await;
    let (mut gateway, upstream) = start(&[&format!("--set=otlpEndpoint={}", collector.url)]).await;
    upstream.will(Canned::usage(2400, 2048, 7));
    let parent = "00-41414141414141414141414141414141-4242424242424242-01";
    gateway.post(CHAT).header("traceparent", parent).body(Chat::new().to_string()).send().await.unwrap();
    gateway.last().await;
    gateway.signal(Signal::TERM);
    gateway.exited().await;

    let (head, body) = collector.last();
    let text = String::from_utf8_lossy(&body);
    assert_eq!(head.uri, "/v1/traces");
    for expected in [
        "chat deepseek-v4-pro",
        "gen_ai.usage.cache_read.input_tokens",
        "cold_start",
        "AAAAAAAAAAAAAAAA",
        "BBBBBBBB",
    ] {
        assert!(text.contains(expected), "{expected}");
    }
    assert!(!text.contains("coding agent") && !text.contains("Review the parser") && !text.contains(KEY));
}
