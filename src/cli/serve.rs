//! `warmgate serve`, and the life of a gateway, which `run` shares.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::listener::{Connections, accept_until, bind};
use super::{CliError, complain, say};
use crate::config::{Live, LogLevel, Sources};
use crate::digest::Secret;
use crate::parse::Workspaces;
use crate::proxy::{Gateway, label};
use crate::routes::{self, App};
use crate::store::Store;

pub const TOKEN_VARIABLE: &str = "WARMGATE_TOKEN";
const SWITCH_POLL: Duration = Duration::from_millis(250);
const FLUSH_PATIENCE: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
#[group(skip)]
#[command(
    after_help = "Every setting can also come from the file or from a variable such as WARMGATE_BUDGET_DAY_COST.
WARMGATE_TOKEN sets the operator token; without it, a random one is made at each start."
)]
pub struct Args {
    /// The loopback address to listen on [default: 127.0.0.1:7420]
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<String>,
    /// Add an upstream, or replace a built-in one's URL; it is served at /to/NAME/
    #[arg(long = "upstream", value_name = "NAME=URL", value_parser = pair)]
    upstreams: Vec<(String, String)>,
    /// Only measure, or repair the prefix as well [default: measure]
    #[arg(long, value_parser = ["measure", "normalize"], ignore_case = true)]
    mode: Option<String>,
    /// A directory that the tools may read [default: the git work tree around the current directory]
    #[arg(long = "workspace", value_name = "DIR")]
    workspaces: Vec<String>,
    #[command(flatten)]
    home: Home,
}

/// The flags that say where a gateway's settings and data are.
#[derive(clap::Args)]
pub struct Home {
    /// Where the ledger and the log are kept [default: the platform's data directory]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<String>,
    /// A TOML file of settings [default: warmgate/config.toml in the platform's configuration directory]
    #[arg(long, value_name = "FILE", env = "WARMGATE_CONFIG")]
    config: Option<PathBuf>,
    /// Any other setting, such as budget.dayCost=5
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = pair)]
    settings: Vec<(String, String)>,
}

pub struct Server {
    pub gateway: Arc<Gateway>,
    pub url: String,
    /// The operator token, if it was made here and so has to be shown.
    made_token: Option<String>,
    stop: oneshot::Sender<()>,
    accepting: JoinHandle<Connections>,
}

/// SIGTERM and SIGINT, which no longer end the process once this exists.
pub struct Signals {
    pub terminate: Signal,
    pub interrupt: Signal,
}

pub async fn main(args: Args) -> Result<ExitCode, CliError> {
    let sources = args.sources()?;
    let mut signals = Signals::new()?;
    let listener = bind(sources.resolve()?.listen.0)?;
    let server = Server::start(sources, listener).await?;
    say(server.banner());
    signals.any().await;
    let grace = server.gateway.config.get().limits.shutdown_grace;
    tracing::info!("stopping; open streams have {grace} s to finish");
    server.stop(Duration::from_secs_f64(grace), &mut signals).await;
    Ok(ExitCode::SUCCESS)
}

impl Home {
    pub fn sources(&self) -> Result<Sources, CliError> {
        let mut sources = Sources::gather(self.config.as_deref())?;
        sources.warnings.iter().for_each(complain);
        for (key, value) in &self.settings {
            sources.flags.set_text(key, value, "--set")?;
        }
        if let Some(data_dir) = &self.data_dir {
            sources.flags.set_text("dataDir", data_dir, "--data-dir")?;
        }
        Ok(sources)
    }
}

impl Args {
    pub fn sources(&self) -> Result<Sources, CliError> {
        let mut sources = self.home.sources()?;
        if !self.workspaces.is_empty() {
            sources.flags.set_list("workspace", &self.workspaces, "--workspace")?;
        }
        for (name, url) in &self.upstreams {
            sources.flags.set_text(&format!("upstreams.{name}.url"), url, "--upstream")?;
        }
        for (key, flag, value) in [("listen", "--listen", &self.listen), ("mode", "--mode", &self.mode)] {
            if let Some(value) = value {
                sources.flags.set_text(key, value, flag)?;
            }
        }
        Ok(sources)
    }
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write a name, then =, then its value")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

impl Server {
    pub async fn start(sources: Sources, listener: TcpListener) -> Result<Self, CliError> {
        let config = sources.resolve()?;
        start_logging(config.log);
        let (data_dir, catalogue) = (config.data_dir()?, config.catalogue()?);
        let live = Live::open(sources, &data_dir)?;
        live.get().check_upstreams(&catalogue)?;
        let store = Store::open(&data_dir, config.retention)?;
        let gateway = Arc::new(Gateway::new(live, store, catalogue).await.map_err(CliError::Tls)?);

        let workspaces = open_workspaces(&gateway.config, &data_dir)?;

        let watched = Arc::clone(&gateway);
        std::thread::Builder::new().name("switches".into()).spawn(move || {
            loop {
                std::thread::sleep(SWITCH_POLL);
                watched.config.poll_switches();
            }
        })?;

        let given_token = std::env::var(TOKEN_VARIABLE)
            .ok()
            .map(|token| token.trim().to_owned())
            .filter(|token| !token.is_empty());
        let random =
            blake3::Hash::from(Secret::random().map_err(io::Error::other)?.0).to_hex()[..32].to_owned();
        let operator_token = blake3::hash(given_token.as_ref().unwrap_or(&random).as_bytes());
        let router = routes::router(App { gateway: Arc::clone(&gateway), workspaces, operator_token });
        let url = format!("http://{}", listener.local_addr()?);
        let (stop, stopped) = oneshot::channel();
        let accepting = tokio::spawn(accept_until(listener, router, stopped));
        Ok(Self { gateway, url, made_token: given_token.is_none().then_some(random), stop, accepting })
    }

    /// Open streams get `grace` to finish, unless another signal comes. Then the ledger is flushed.
    pub async fn stop(self, grace: Duration, signals: &mut Signals) {
        drop(self.stop);
        if let Ok(connections) = self.accepting.await {
            connections.close(timeout(grace, signals.any())).await;
        }
        let _ = timeout(FLUSH_PATIENCE, self.gateway.store.flush()).await;
    }

    pub fn sign_in(&self) -> String {
        match &self.made_token {
            Some(token) => format!("{}/#token={token}", self.url),
            None => format!("the token is {TOKEN_VARIABLE}"),
        }
    }

    fn banner(&self) -> String {
        let (url, mode, sign_in) = (&self.url, label(&self.gateway.config.get().mode), self.sign_in());
        format!(
            "warmgate is listening on {url} in {mode} mode

  DeepSeek Harness  export DEEPSEEK_BASE_URL={url}/to/deepseek/anthropic
  OpenAI SDK        export OPENAI_BASE_URL={url}/to/openai/v1
  Anthropic SDK     export ANTHROPIC_BASE_URL={url}/to/anthropic

  Figures           warmgate status, warmgate churn, or {url}/proxy/status
  Operator          {sign_in}"
        )
    }
}

fn open_workspaces(live: &Live, data_dir: &Path) -> Result<Arc<Workspaces>, CliError> {
    let config = live.get();
    let workspaces = Arc::new(Workspaces::open(
        &config.workspace_roots(),
        data_dir,
        config.parser.clone(),
        config.chain.clone(),
    )?);
    let configured = Arc::clone(&workspaces);
    live.on_change(move |config| configured.configure(config.parser.clone(), config.chain.clone()));
    Ok(workspaces)
}

impl Signals {
    pub fn new() -> io::Result<Self> {
        Ok(Self { terminate: signal(SignalKind::terminate())?, interrupt: signal(SignalKind::interrupt())? })
    }

    async fn any(&mut self) {
        tokio::select! {
            _ = self.terminate.recv() => {}
            _ = self.interrupt.recv() => {}
        }
    }
}

/// Libraries stay silent at every level, because theirs would print headers and addresses.
fn start_logging(level: LogLevel) {
    let own = Targets::new()
        .with_target(env!("CARGO_PKG_NAME"), label(&level).parse().unwrap_or(LevelFilter::INFO));
    let lines = tracing_subscriber::fmt::layer()
        .with_target(false)
        .log_internal_errors(false)
        .with_writer(io::stderr);
    tracing_subscriber::registry().with(lines).with(own).init();
}
