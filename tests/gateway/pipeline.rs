//! The Turn pipeline, driven as the bridge drives it.

use serde_json::{Value, json};

use crate::support::{CHAT, Chat, Gateway, command, failure};
use crate::workspace::{column, shop};

const REQUEST: &str = "Fix the rounding of totals, zebra.";

/// One session's client.
struct Agent<'a> {
    gateway: &'a Gateway,
    session: &'a str,
    turn: u64,
}

impl<'a> Agent<'a> {
    async fn new(gateway: &'a Gateway, session: &'a str, selection: Value) -> Self {
        let agent = Self { gateway, session, turn: 0 };
        agent.post("/bridge/session", json!({})).await;
        agent.post("/selection", selection).await;
        agent
    }

    async fn try_post(&self, path: &str, mut body: Value) -> Value {
        body["sessionId"] = self.session.into();
        self.gateway.control(path, body).await.1
    }

    async fn post(&self, path: &str, body: Value) -> Value {
        let mut answer = self.try_post(path, body).await;
        assert_eq!(answer["ok"], true, "{answer}");
        answer["value"].take()
    }

    /// Empty if there is no advice.
    async fn advice(&self, moment: Value) -> String {
        self.post("/bridge/advice", moment).await["text"].as_str().unwrap_or_default().to_owned()
    }

    /// Starts a task, and returns its brief.
    async fn begin(&mut self, message: &str) -> String {
        self.turn += 1;
        self.post("/bridge/step", json!({"turn": self.turn, "step": 1, "message": message})).await;
        self.advice(json!({"moment": "step", "message": message})).await
    }

    async fn tool(&self, moment: &str, tool: &str, arguments: Value) -> String {
        self.advice(json!({"moment": moment, "tool": tool, "arguments": arguments})).await
    }

    async fn todos(&self, steps: &[&str], status: &str) -> String {
        let todos: Value = steps.iter().map(|step| json!({"content": step, "status": status})).collect();
        self.tool("result", "todo_write", json!({"todos": todos})).await
    }

    async fn stop(&self) -> String {
        self.advice(json!({"moment": "stop"})).await
    }

    async fn turn(&self) -> Value {
        self.gateway.get(&format!("/state?sessionId={}", self.session)).await["turn"].take()
    }

    async fn evidence(&self) -> Value {
        column(&self.turn().await["pipeline"]["brief"]["evidence"], "path")
    }

    async fn outcomes(&self) -> Value {
        column(&self.turn().await["pipeline"]["stages"], "outcome")
    }
}

#[tokio::test]
async fn validation_sets_the_searches_and_a_brief_repeats_nothing() {
    let gateway = shop(&[]).await;
    let mut agent = Agent::new(&gateway, "s", json!({"validation": "low", "profession": "decision"})).await;
    let first = agent.begin(REQUEST).await;
    assert!(
        first.contains("one who decides")
            && first.ends_with("- shop/invoices.py: function round_total [3-4]")
    );
    assert_eq!(agent.advice(json!({"moment": "step", "message": "And the cents."})).await, "");
    assert_eq!(agent.begin(REQUEST).await, "");
    agent.stop().await;

    agent.post("/selection", json!({"validation": "medium"})).await;
    let wider = agent.begin(REQUEST).await;
    assert!(
        wider.ends_with("them:\n- shop/money.py: used by shop/invoices.py") && !wider.contains("decides")
    );
    assert_eq!(column(&agent.turn().await["pipeline"]["brief"]["evidence"], "sent"), json!([false, true]));
    // That step was never taken, so its brief may not have arrived.
    assert_eq!(agent.begin(REQUEST).await, wider);
    agent.stop().await;

    agent.post("/profession/rebuild", json!({"profession": "outcome"})).await;
    assert!(agent.advice(json!({"moment": "step"})).await.contains("Work toward the deliverable"));
    assert_eq!(agent.begin("/plan the cents").await, "");
    assert_eq!(agent.turn().await["pipeline"], Value::Null);
}

#[tokio::test]
async fn a_brief_is_sent_again_after_a_compaction() {
    let gateway = shop(&[]).await;
    let mut agent = Agent::new(&gateway, "s", json!({"scene": "dialogue"})).await;
    let first = agent.begin(REQUEST).await;
    agent.stop().await;
    let summary = gateway.post(CHAT).header("x-session-id", "s").header("x-deepseek-harness-compact", "1");
    summary.body(Chat::new().to_string()).send().await.unwrap();
    assert_eq!(gateway.last().await["purpose"], "compaction");
    assert_eq!(agent.begin(REQUEST).await, first);
    assert!(first.contains("round_total"));
}

#[tokio::test]
async fn files_that_were_worked_on_rank_higher_within_the_scope() {
    let gateway = shop(&[]).await;
    std::fs::write(gateway.home.path().join("work/a.md"), "# Tariff").unwrap();
    std::fs::write(gateway.home.path().join("work/b.md"), "# Tariff").unwrap();
    gateway.control("/graph/rebuild", json!({})).await;
    let mut reader = Agent::new(&gateway, "reader", json!({"validation": "low"})).await;
    reader.begin("Hello").await;
    reader.tool("result", "read", json!({"file_path": "b.md"})).await;
    let other = Agent::new(&gateway, "other", json!({"validation": "low"})).await;
    let mut agents = [reader, other];
    let cases = [
        (0, "low", 50, "a.md"),
        (0, "medium", 50, "b.md"),
        (1, "medium", 50, "a.md"),
        (1, "high", 50, "b.md"),
        (1, "high", 2, "a.md"),
    ];
    for (agent, validation, window, best) in cases {
        gateway.control("/config", json!({"comprehension.highHistoryWindow": window})).await;
        agents[agent].post("/selection", json!({"validation": validation})).await;
        agents[agent].begin("The tariff").await;
        assert_eq!(agents[agent].evidence().await[0], best, "{agent} {validation} {window}");
    }
}

#[tokio::test]
async fn untouched_defaults_are_recorded_and_inert_until_a_default_is_set() {
    let gateway = shop(&[]).await;
    let mut agent = Agent::new(&gateway, "s", json!({})).await;
    let said = [
        agent.begin(REQUEST).await,
        agent.tool("call", "bash", json!({})).await,
        agent.todos(&["Do it"], "pending").await,
        agent.stop().await,
    ];
    assert_eq!(said, ["", "", "", ""]);
    assert_eq!(agent.outcomes().await, json!(["done", "done", "done"]));

    gateway.control("/config", json!({"defaults.scene": "dialogue", "ui.locale": "zh-CN"})).await;
    assert!(agent.begin(REQUEST).await.contains("当前是对话"));
    agent.post("/profession/abandon", json!({})).await;
    assert!(agent.tool("call", "bash", json!({})).await.starts_with("bash 已被拒绝"));
}

#[tokio::test]
async fn plans_and_goals_freeze_controls_and_leave_no_text_behind() {
    let mut gateway = shop(&["--set=plan.maxRebuild=2", "--set=log=trace"]).await;
    let mut agent = Agent::new(&gateway, "s", json!({"scene": "research"})).await;
    agent.begin(REQUEST).await;
    let change = async |change| agent.try_post("/selection", change).await["error"]["code"].take();
    agent.tool("result", "create_goal", json!({"objective": "zebra"})).await;
    assert_eq!(change(json!({"interaction": "inspire"})).await, "INVALID_STATE");
    agent.tool("result", "update_goal", json!({"action": "complete"})).await;
    assert_eq!(change(json!({"interaction": "inspire"})).await, Value::Null);

    let proposal = json!({"plan": "# Plan\n\n1. Edit okapi.py"});
    assert!(agent.tool("call", "exit_plan_mode", proposal).await.contains("creates them: okapi.py"));
    assert_eq!(change(json!({"validation": "low"})).await, "INVALID_STATE");
    assert!(agent.todos(&["Do it"], "in_progress").await.contains("rounding, totals, zebra"));
    assert_eq!(agent.turn().await["planState"], "scored");
    assert_eq!(agent.todos(&["Do the okapi"], "in_progress").await, "");
    let turn = agent.turn().await;
    let plan = &turn["pipeline"]["plan"];
    assert_eq!(
        json!([turn["planState"], plan["rebuilds"], plan["lint"]["passed"]]),
        json!(["active", 2, false])
    );
    let traced = column(&turn["trace"], "kind");
    assert_eq!(traced.as_array().unwrap().iter().filter(|kind| *kind == "stage").count(), 5);
    agent.todos(&[], "pending").await;
    assert_eq!(change(json!({"validation": "low"})).await, Value::Null);

    gateway.restart(rustix::process::Signal::TERM).await;
    let turns = gateway.get("/turns?sessionId=s").await;
    assert_eq!(turns["items"][0]["pipeline"]["brief"]["directives"][0], "scene.research");
    let disk = gateway.everything_on_disk();
    assert!(!["zebra", "okapi", "This is research"].iter().any(|text| disk.contains(text)));
}

#[tokio::test]
async fn a_subagent_inherits_refusals_but_owes_no_plan() {
    let gateway = shop(&["--set=scenes.office.web=false"]).await;
    let mut parent = Agent::new(&gateway, "parent", json!({"scene": "office"})).await;
    parent.begin(REQUEST).await;
    let mut child = Agent { gateway: &gateway, session: "child", turn: 0 };
    child.post("/bridge/session", json!({"parentId": "parent", "origin": "subagent"})).await;
    child.begin(REQUEST).await;
    assert!(child.tool("call", "web_fetch", json!({})).await.contains("(office) does not allow it"));
    assert_eq!(child.stop().await, "");
    assert!(parent.stop().await.contains("Write a plan"));
    assert_eq!(parent.stop().await, "");
}

#[tokio::test]
async fn a_stage_that_is_off_or_late_is_skipped_and_the_turn_goes_on() {
    let gateway = shop(&["--set=comprehension.searchEnabled=false"]).await;
    let mut agent = Agent::new(&gateway, "s", json!({"scene": "research"})).await;
    assert!(agent.begin(REQUEST).await.ends_with("Shell tools are off."));
    assert_eq!(agent.outcomes().await, json!(["skipped", "done"]));

    gateway.control("/config", json!({"comprehension.stageTimeout": 0})).await;
    assert_eq!([agent.begin(REQUEST).await, agent.todos(&["Do it"], "pending").await], ["", ""]);
    assert_eq!(agent.outcomes().await, json!(["timeout", "timeout", "timeout"]));
    let turn = agent.turn().await;
    assert_eq!(json!([turn["state"], turn["planState"]]), json!(["open", "draft"]));
}

#[tokio::test]
async fn directives_can_be_overridden_in_the_data_directory() {
    let mut gateway = shop(&[]).await;
    let file = gateway.data_dir().join("directives.toml");
    std::fs::write(&file, "\u{feff}[en-US.scene]\r\nengineering = \"Mind the gap.\"\r\n").unwrap();
    gateway.restart(rustix::process::Signal::TERM).await;
    let mut agent = Agent::new(&gateway, "s", json!({"scene": "engineering"})).await;
    assert!(agent.begin("Hello").await.contains("- Mind the gap. Write a plan"));

    gateway.signal(rustix::process::Signal::TERM);
    gateway.exited().await;
    std::fs::write(&file, "en-US.scene.enginering = ''").unwrap();
    let message = failure(command(gateway.home.path(), "http://127.0.0.1:1").arg("serve"));
    assert!(message.contains("directives.toml") && message.contains("nearest is en-us.scene.engineering"));
}
