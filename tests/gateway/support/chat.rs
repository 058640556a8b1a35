use std::fmt;

use serde_json::{Value, json};

pub const CHAT: &str = "/to/deepseek/chat/completions";
pub const MESSAGES: &str = "/to/deepseek/anthropic/v1/messages";

/// A Chat Completions conversation with a system prompt of about 2,000 tokens, and two tools.
#[derive(Clone)]
pub struct Chat(pub Value);

/// About 13 tokens a line.
pub fn prose(topic: &str, lines: usize) -> String {
    let line = |number| format!("Rule {number} about {topic} holds for every file in the tree.");
    (0..lines).map(line).collect::<Vec<_>>().join("\n")
}

pub fn tool(name: &str, keys: [&str; 2]) -> Value {
    let properties = json!({ keys[0]: { "type": "string" }, keys[1]: { "type": "string" } });
    json!({ "type": "function", "function": { "name": name, "parameters": { "type": "object", "properties": properties } } })
}

impl Chat {
    pub fn new() -> Self {
        let tools = [tool("read", ["reasoning", "label"]), tool("write", ["path", "text"])];
        let messages = json!([{ "role": "system" }, { "role": "user", "content": "Review the parser." }]);
        let mut chat = Self(json!({ "model": "deepseek-v4-pro", "messages": messages, "tools": tools }));
        chat.line_3("Be brief.");
        chat
    }

    /// Sets the third line of the system prompt, or several from there.
    pub fn line_3(&mut self, text: &str) -> &mut Self {
        self.0["messages"][0]["content"] =
            format!("You are a coding agent.\n\n{text}\n{}", prose("style", 150)).into();
        self
    }

    pub fn clock(&mut self, minute: usize) -> &mut Self {
        self.line_3(&format!("Current time: 2026-12-25T10:{minute:02}:00Z"))
    }

    pub fn set(&mut self, key: &str, value: impl Into<Value>) -> &mut Self {
        self.0[key] = value.into();
        self
    }

    pub fn messages(&mut self) -> &mut Vec<Value> {
        self.0["messages"].as_array_mut().unwrap()
    }

    pub fn say(&mut self, role: &str, text: &str) -> &mut Self {
        self.messages().push(json!({ "role": role, "content": text }));
        self
    }

    /// Replays the upstream's "ok", and asks again.
    pub fn go_on(&mut self) -> &mut Self {
        let topic = format!("step {}", self.messages().len());
        self.say("assistant", "ok").say("user", &prose(&topic, 20))
    }
}

impl fmt::Display for Chat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
