//! Calls a running gateway's control API.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

use super::CliError;
use crate::config::Sources;

#[derive(clap::Args)]
pub struct Address {
    /// The gateway's address [default: the configured one, else http://127.0.0.1:7420]
    #[arg(long, alias = "listen", env = "WARMGATE_URL")]
    url: Option<String>,
    /// The gateway's TOML file, to take the address from
    #[arg(long, value_name = "FILE", env = "WARMGATE_CONFIG")]
    config: Option<PathBuf>,
}

pub struct Client {
    url: String,
    http: reqwest::Client,
}

impl Address {
    pub fn url(&self) -> Result<String, CliError> {
        let configured =
            || Sources::gather(self.config.as_deref())?.resolve().map(|config| config.listen.0.to_string());
        let url = self.url.clone().map_or_else(configured, Ok)?;
        Ok(format!("{}{}", if url.contains("://") { "" } else { "http://" }, url.trim_end_matches('/')))
    }

    pub fn connect(&self) -> Result<Client, CliError> {
        let http = reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(30)).build();
        Ok(Client { url: self.url()?, http: http.map_err(CliError::Tls)? })
    }
}

impl Client {
    pub async fn get(&self, path: &str, query: &[(&str, Option<&str>)]) -> Result<Value, CliError> {
        let pairs = query.iter().filter_map(|&(name, value)| Some((name, value?)));
        let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        self.send(self.http.get(format!("{}{path}?{query}", self.url))).await
    }

    async fn send(&self, request: reqwest::RequestBuilder) -> Result<Value, CliError> {
        let absent = || CliError::NoGateway(self.url.clone());
        let mut answer: Value =
            request.send().await.map_err(|_| absent())?.json().await.map_err(|_| absent())?;
        match answer.get_mut("value").map(Value::take) {
            Some(value) => Ok(value),
            None => Err(answer["error"]["message"]
                .as_str()
                .map_or_else(absent, |message| CliError::Refused(message.into()))),
        }
    }
}
