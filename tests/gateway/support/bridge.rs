//! Calls that a bridge would make, and a reader of /events.

use reqwest::{Method, Response};
use serde_json::{Value, json};

use super::Gateway;

pub struct Events {
    response: Response,
    unread: String,
}

/// The status and the error code of an answer.
pub fn refusal((status, answer): (u16, Value)) -> (u16, String) {
    (status, answer["error"]["code"].as_str().unwrap_or("none").to_owned())
}

impl Gateway {
    /// The status and the whole answer of a POST without any token.
    pub async fn anonymous(&self, path: &str, body: Value) -> (u16, Value) {
        let response = self.request(Method::POST, path).json(&body).send().await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap())
    }

    /// The value of such a POST, which must succeed.
    pub async fn tell(&self, path: &str, body: Value) -> Value {
        let (status, mut answer) = self.anonymous(path, body).await;
        assert_eq!(status, 200, "{answer}");
        answer["value"].take()
    }

    pub async fn begin_step(&self, session: &str, turn: u64, step: u64) -> Value {
        self.tell("/bridge/step", json!({ "sessionId": session, "turn": turn, "step": step })).await
    }

    pub async fn end_turn(&self, session: &str, turn: u64) {
        self.tell("/bridge/stop", json!({ "sessionId": session, "turn": turn, "state": "done" })).await;
    }

    /// Returns the window's id.
    pub async fn ask_approval(&self, session: &str, path: &str) -> Value {
        let content = json!({ "toolName": "write", "arguments": { "file_path": path } });
        let asking = json!({ "sessionId": session, "kind": "approval", "callId": "c1", "content": content });
        self.tell("/takeover/open", asking).await["id"].take()
    }

    pub async fn verdict(&self, id: &Value) -> Value {
        self.tell("/takeover/wait", json!({ "id": id })).await
    }

    pub async fn state(&self, session: &str) -> Value {
        self.get(&format!("/state?sessionId={session}")).await
    }

    pub async fn events(&self, path: &str) -> Events {
        Events::new(self.request(Method::GET, path).send().await.unwrap())
    }
}

impl Events {
    pub fn new(response: Response) -> Self {
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        Self { response, unread: String::new() }
    }

    /// `None` when the gateway has ended the stream.
    pub async fn next(&mut self) -> Option<Value> {
        loop {
            let Some(end) = self.unread.find("\n\n") else {
                self.unread += std::str::from_utf8(&self.response.chunk().await.unwrap()?).unwrap();
                continue;
            };
            let frame: String = self.unread.drain(..end + 2).collect();
            if let Some(data) = frame.lines().find_map(|line| line.strip_prefix("data: ")) {
                let event: Value = serde_json::from_str(data).unwrap();
                assert!(frame.contains(&format!("id: {}\n", event["seq"])), "{frame}");
                return Some(event);
            }
        }
    }

    pub async fn next_of(&mut self, kind: &str) -> Value {
        loop {
            if let Some(event) = Some(self.next().await.unwrap()).filter(|event| event["kind"] == kind) {
                return event;
            }
        }
    }
}
