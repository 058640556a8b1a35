//! Who may call: no web page, and for some routes only the operator.

use std::net::IpAddr;

use axum::extract::{FromRequestParts, Request};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::header::{AUTHORIZATION, HOST, ORIGIN};
use http::request::Parts;
use http::uri::Authority;

use super::App;
use super::envelope::{ApiError, Code};
use crate::proxy::{Refusal, dialect_of_caller};

/// Proof that the request carries the operator token.
pub struct Operator;

impl FromRequestParts<App> for Operator {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        let value = parts.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let token =
            value.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
        // Hashes compare in constant time.
        if token.is_some_and(|token| blake3::hash(token.as_bytes()) == app.operator_token) {
            return Ok(Self);
        }
        Err(Code::Unauthorized.because(
            "send the operator token as `Authorization: Bearer TOKEN`; it is WARMGATE_TOKEN, or was printed at the start",
        ))
    }
}

pub async fn refuse_web_pages(request: Request, next: Next) -> Response {
    match objection(&request) {
        None => next.run(request).await,
        Some(reason) if request.uri().path().starts_with("/to/") => {
            Refusal::Forbidden(reason).to_response(dialect_of_caller(request.uri().path(), request.headers()))
        }
        Some(reason) => Code::Forbidden.because(reason).into_response(),
    }
}

fn objection(request: &Request) -> Option<&'static str> {
    let header = |name: &str| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    let host = header(HOST.as_str()).or(request.uri().authority().map(Authority::as_str)).unwrap_or_default();
    // A page can point a name of its own at this address.
    if !host.parse().is_ok_and(|authority: Authority| is_loopback(authority.host())) {
        return Some("the Host header must be localhost or a loopback address");
    }
    let is_own =
        |origin: &str| origin.strip_prefix("http://").is_some_and(|origin| origin.eq_ignore_ascii_case(host));
    // A page's images and links carry no Origin. Following a link to the gateway's own page is harmless.
    let is_embedded =
        matches!(header("sec-fetch-site"), Some("cross-site" | "same-site")) && request.uri().path() != "/";
    (is_embedded || !header(ORIGIN.as_str()).is_none_or(is_own))
        .then_some("requests from other web pages are refused")
}

fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address: IpAddr| address.is_loopback())
}
