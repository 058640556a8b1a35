use std::fs::File;
use std::io::{BufRead as _, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

use reqwest::{Method, RequestBuilder, Response};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

pub const TOKEN: &str = "made-up-operator-token";
pub const KEY: &str = "sk-made-up-0123456789";
const BUILT_IN: [&str; 10] =
    ["deepseek", "openai", "anthropic", "google", "xai", "moonshot", "qwen", "zhipu", "mistral", "meta"];

pub struct Gateway {
    pub url: String,
    pub home: TempDir,
    pub http: reqwest::Client,
    command: Command,
    process: Child,
}

/// The binary with an empty environment. Every built-in upstream, a real host, is replaced by `upstream`.
pub fn command(home: &Path, upstream: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_warmgate"));
    command.env_clear().current_dir(home).env("HOME", home).env("WARMGATE_TOKEN", TOKEN);
    command.env("WARMGATE_DATA_DIR", home.join("data")).env("WARMGATE_LISTEN", "127.0.0.1:0");
    command.envs(BUILT_IN.map(|name| (format!("WARMGATE_UPSTREAMS_{}_URL", name.to_uppercase()), upstream)));
    command
}

/// The one line that a command which must fail prints.
pub fn failure(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), message.lines().count()), (Some(2), 1), "{message}");
    message
}

fn launch(command: &mut Command, home: &Path) -> (Child, String) {
    let log = File::options().create(true).append(true).open(home.join("stderr.log")).unwrap();
    let mut process = command.stdout(Stdio::piped()).stderr(log).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(process.stdout.take().unwrap()).read_line(&mut line).unwrap();
    let url = line.split(' ').find(|word| word.starts_with("http://"));
    (
        process,
        url.unwrap_or_else(|| panic!("{:?}", std::fs::read_to_string(home.join("stderr.log")))).to_owned(),
    )
}

impl Gateway {
    pub fn start(upstream: &str, flags: &[&str]) -> Self {
        Self::start_with(upstream, |command, _| _ = command.args(flags))
    }

    /// `prepare` gets the `serve` command and the scratch home.
    pub fn start_with(upstream: &str, prepare: impl FnOnce(&mut Command, &Path)) -> Self {
        let home = tempfile::tempdir().unwrap();
        let mut command = command(home.path(), upstream);
        prepare(command.arg("serve"), home.path());
        let (process, url) = launch(&mut command, home.path());
        let http = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
        Self { url, home, http: http.timeout(super::PATIENCE).build().unwrap(), command, process }
    }

    pub fn data_dir(&self) -> PathBuf {
        self.home.path().join("data")
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    pub async fn exited(&mut self) -> ExitStatus {
        super::eventually(async || self.process.try_wait().unwrap()).await
    }

    pub async fn restart(&mut self, signal: Signal) {
        self.signal(signal);
        self.exited().await;
        (self.process, self.url) = launch(&mut self.command, self.home.path());
    }

    /// What a command that calls this gateway prints.
    pub fn cli(&self, arguments: &[&str]) -> String {
        let mut command = command(self.home.path(), "http://127.0.0.1:1");
        let output = command.args(arguments).env("WARMGATE_URL", &self.url).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url))
    }

    /// As a client with a provider's key.
    pub fn post(&self, path: &str) -> RequestBuilder {
        self.request(Method::POST, path).bearer_auth(KEY)
    }

    pub async fn send(&self, path: &str, body: impl ToString) -> Response {
        self.post(path).body(body.to_string()).send().await.unwrap()
    }

    /// Sends a prompt, reads the reply to its end, and returns its record.
    pub async fn step(&self, path: &str, body: impl ToString) -> Value {
        self.send(path, body).await.bytes().await.unwrap();
        self.last().await
    }

    /// The value of a control route that must succeed.
    pub async fn get(&self, path: &str) -> Value {
        let response = self.request(Method::GET, path).bearer_auth(TOKEN).send().await.unwrap();
        let mut answer: Value = response.json().await.unwrap();
        assert_eq!(answer["ok"], true, "{answer}");
        answer["value"].take()
    }

    /// The status and the whole answer of a POST by the operator.
    pub async fn control(&self, path: &str, body: Value) -> (u16, Value) {
        let response = self.request(Method::POST, path).bearer_auth(TOKEN).json(&body).send().await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap())
    }

    pub async fn records(&self) -> Vec<Value> {
        self.get("/proxy/requests").await["items"].as_array().unwrap().clone()
    }

    pub async fn last(&self) -> Value {
        super::eventually(async || self.records().await.pop()).await
    }

    pub async fn diff(&self, record: &Value) -> Value {
        self.get(&format!("/proxy/requests/{}/diff", record["id"])).await
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
