//! The five controls, their freezes, and the lock on the profession.

use serde_json::{Value, json};

use crate::support::*;

async fn with_session(flags: &[&str]) -> Gateway {
    let gateway = Gateway::start(NOWHERE, flags);
    gateway.tell("/bridge/session", json!({ "sessionId": "s" })).await;
    gateway
}

fn change(control: &str, value: &str) -> Value {
    json!({ "sessionId": "s", control: value })
}

#[tokio::test]
async fn a_selection_starts_from_the_defaults_and_applies_from_the_next_turn() {
    let gateway = with_session(&["--set=defaults.validation=High"]).await;
    let first = gateway.get("/selection?sessionId=s").await;
    assert_eq!(
        json!([
            first["profession"],
            first["interaction"],
            first["scene"],
            first["validation"],
            first["command"]
        ]),
        json!(["execution", "think", "dialogue", "high", "none"])
    );
    assert_eq!(json!([first["chosen"]["scene"], first["chosen"]["validation"]]), json!([null, "high"]));

    gateway.begin_step("s", 1, 1).await;
    assert_eq!(gateway.tell("/selection", change("scene", "research")).await["scene"], "research");
    assert_eq!(gateway.state("s").await["turn"]["selection"]["scene"], "dialogue");
    gateway.begin_step("s", 2, 1).await;
    assert_eq!(gateway.state("s").await["turn"]["selection"]["scene"], "research");
}

#[tokio::test]
async fn a_bad_change_gets_its_code_and_changes_nothing() {
    let gateway = with_session(&[]).await;
    gateway.begin_step("s", 1, 1).await;
    let before = gateway.state("s").await;
    for (path, mut body, status, code) in [
        ("/selection", json!({ "sessionId": "nobody" }), 404, "NOT_FOUND"),
        ("/selection", json!({ "sessionId": "" }), 400, "INVALID_ARGUMENT"),
        ("/selection", change("validation", "extreme"), 400, "INVALID_ARGUMENT"),
        ("/selection", change("command", "plan"), 400, "INVALID_ARGUMENT"),
        ("/selection", change("profession", "decision"), 409, "PROFESSION_LOCKED"),
        ("/profession/rebuild", change("profession", "wizard"), 400, "INVALID_ARGUMENT"),
        ("/profession/abandon", json!({ "sessionId": "nobody" }), 404, "NOT_FOUND"),
    ] {
        body["scene"] = "office".into();
        assert_eq!(refusal(gateway.control(path, body.clone()).await), (status, code.into()), "{body}");
    }
    assert_eq!(gateway.state("s").await, before);
}

#[tokio::test]
async fn the_profession_is_locked_for_exactly_as_long_as_the_turn_is_open() {
    let gateway = with_session(&[]).await;
    let lock = async |ordinal: Option<u64>| {
        gateway
            .tell("/tools/coordination_professionlock", json!({ "sessionId": "s", "ordinal": ordinal }))
            .await["state"]
            .take()
    };
    gateway.begin_step("s", 1, 1).await;
    assert_eq!(lock(None).await, "locked");
    assert_eq!(gateway.tell("/selection", change("profession", "execution")).await["frozen"][0]["turn"], 1);

    gateway.end_turn("s", 1).await;
    assert_eq!(json!([lock(None).await, lock(Some(1)).await]), json!(["none", "released"]));
    assert_eq!(gateway.tell("/selection", change("profession", "decision")).await["frozen"], json!([]));
    gateway.control("/config", json!({ "session.defaultLease": 0 })).await;
    assert_eq!(lock(Some(1)).await, "swept");
}

#[tokio::test]
async fn rebuild_replaces_the_turn_and_abandon_opens_none() {
    let gateway = with_session(&[]).await;
    let rebuild = change("profession", "outcome");
    assert_eq!(
        refusal(gateway.anonymous("/profession/rebuild", rebuild.clone()).await),
        (409, "INVALID_STATE".into())
    );

    gateway
        .tell("/bridge/step", json!({ "sessionId": "s", "turn": 1, "step": 1, "message": "/plan it" }))
        .await;
    let new = gateway.tell("/profession/rebuild", rebuild).await;
    assert_eq!(
        json!([new["ordinal"], new["selection"]["profession"], new["command"]]),
        json!([2, "outcome", "plan"])
    );
    assert_eq!(gateway.begin_step("s", 1, 2).await["turn"], 2);

    gateway.tell("/profession/abandon", json!({ "sessionId": "s" })).await;
    assert_eq!(gateway.begin_step("s", 1, 3).await["turn"], json!(null));
    gateway.end_turn("s", 1).await;
    assert_eq!(gateway.begin_step("s", 2, 1).await["turn"], 3);
    let turns = gateway.get("/turns?sessionId=s").await;
    let ends: Vec<_> = turns["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|turn| json!([turn["state"], turn["reason"]]))
        .collect();
    assert_eq!(json!(ends), json!([["abandoned", "rebuild"], ["abandoned", "request"], ["open", null]]));
}

#[tokio::test]
async fn the_database_itself_guards_the_lock_and_the_trace() {
    let gateway = with_session(&[]).await;
    gateway.begin_step("s", 1, 1).await;
    gateway.begin_step("s", 2, 1).await;
    let database = gateway.database().await;
    for (statement, complaint) in [
        ("UPDATE turns SET profession = 'decision' WHERE ordinal = 2", "is locked"),
        ("UPDATE sessions SET profession = 'decision'", "is locked"),
        ("DELETE FROM turns WHERE ordinal = 2", "holds its lock"),
        ("UPDATE turns SET state = 'done' WHERE ordinal = 1", "is final"),
        ("INSERT INTO turns VALUES ('s', 3, 'open', 'decision', 0, 0, '{}')", "unique"),
        ("UPDATE trace SET entry = '{}'", "append-only"),
        ("DELETE FROM trace", "append-only"),
    ] {
        let error = database.run(statement).await.unwrap_err();
        assert!(error.to_lowercase().contains(complaint), "{statement}: {error}");
    }
}

#[tokio::test]
async fn only_the_operator_lifts_a_restriction_and_a_subagent_inherits_it() {
    let gateway = with_session(&[]).await;
    gateway.tell("/selection", change("scene", "research")).await;
    for scene in ["engineering", "dialogue"] {
        assert_eq!(gateway.anonymous("/selection", change("scene", scene)).await.0, 401);
        assert_eq!(gateway.control("/tools/coordination_selection", change("scene", scene)).await.0, 401);
    }
    assert_eq!(
        gateway.tell("/tools/coordination_selection", change("scene", "writing")).await["scene"],
        "writing"
    );
    gateway
        .tell("/bridge/session", json!({ "sessionId": "child", "parentId": "s", "origin": "subagent" }))
        .await;
    assert_eq!(gateway.get("/selection?sessionId=child").await["scene"], "writing");
    assert_eq!(gateway.control("/selection", change("scene", "engineering")).await.0, 200);
}

#[tokio::test]
async fn a_preset_goes_to_a_live_bridge_and_full_access_needs_confirming() {
    let gateway = with_session(&[]).await;
    assert_eq!(gateway.get("/presets?sessionId=s").await["available"], false);
    assert_eq!(
        refusal(gateway.control("/permission", change("preset", "all")).await),
        (409, "INVALID_STATE".into())
    );

    let bridge = async {
        let mut current = json!("none");
        loop {
            let items = json!([{ "name": "none" }, { "name": "all", "fullAccess": true }]);
            let report = json!({ "sessionId": "s", "items": items, "current": current });
            current = gateway.tell("/bridge/presets", report).await["apply"].take();
        }
    };
    let person = async {
        eventually(async || (gateway.get("/presets").await["current"] == "none").then_some(())).await;
        let confirmed = json!({ "sessionId": "s", "preset": "all", "confirm": true });
        assert_eq!(gateway.anonymous("/permission", confirmed.clone()).await.0, 401);
        for preset in ["all", "unheard-of"] {
            assert_eq!(gateway.control("/permission", change("preset", preset)).await.0, 400);
        }
        assert_eq!(
            gateway.control("/permission", change("preset", "follow")).await.1["value"]["current"],
            "none"
        );
        gateway.control("/permission", confirmed).await.1
    };
    let answer = tokio::select! { answer = person => answer, never = bridge => never };
    assert_eq!(answer["value"]["current"], "all");
}
