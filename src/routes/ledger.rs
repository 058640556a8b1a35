//! Past requests, their diffs and their findings.

use axum::extract::{Path, State};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::access::Operator;
use super::envelope::{Answer, ApiError, Code, Page, Query, Success, ok};
use crate::clock;
use crate::proxy::{Churn, Diff, Record, Report};
use crate::store::Filter;

const DEFAULT_PAGE: u32 = 100;
const MAX_PAGE: u32 = 1000;

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub struct RequestsQuery {
    session_id: Option<String>,
    /// 100 by default, and at most 1,000.
    limit: Option<u32>,
    /// A page's `nextCursor`, which leads to older requests.
    #[param(value_type = Option<String>)]
    cursor: Option<u64>,
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub struct ChurnQuery {
    session_id: Option<String>,
    model: Option<String>,
    /// An RFC 3339 time, a UTC date, milliseconds since 1970, or an age such as `2h` or `7d`.
    since: Option<String>,
    /// Like `since`. The moment itself is left out.
    until: Option<String>,
    limit: Option<u32>,
    #[param(value_type = Option<String>)]
    cursor: Option<usize>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChurnPage {
    #[serde(flatten)]
    report: Report,
    next_cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct RequestDiff {
    id: u64,
    /// Null while the request is in flight.
    churn: Option<Churn>,
    /// False when something did change but its text is no longer in memory.
    available: bool,
    #[serde(flatten)]
    diff: Diff,
}

/// The newest page of requests, oldest first.
#[utoipa::path(get, path = "/proxy/requests", params(RequestsQuery),
    responses((status = OK, description = "A page of requests", body = Success<Page<Record>>)))]
pub async fn requests(State(app): State<App>, Query(query): Query<RequestsQuery>) -> Answer<Page<Record>> {
    let limit = page_size(query.limit)?;
    let mut items = app.gateway.store.requests(given(query.session_id), query.cursor, limit + 1).await?;
    let has_older = items.len() > limit as usize;
    items.drain(..usize::from(has_older));
    ok(Page { next_cursor: items.first().filter(|_| has_older).map(|oldest| oldest.id.to_string()), items })
}

/// The lines that the client changed, and those that the gateway rewrote. From memory only.
#[utoipa::path(get, path = "/proxy/requests/{id}/diff", params(("id" = u64, Path)), security(("operator" = [])),
    responses((status = OK, description = "The changed lines", body = Success<RequestDiff>)))]
pub async fn diff(_: Operator, State(app): State<App>, Path(id): Path<String>) -> Answer<RequestDiff> {
    let unknown = || Code::NotFound.because("no request has this id");
    let id = id.parse().map_err(|_| unknown())?;
    let (diff, record) = (app.gateway.analyst.memory.diff(id), app.gateway.store.request(id).await?);
    if diff.is_none() && record.is_none() {
        return Err(unknown());
    }
    let Record { churn, rewrites, .. } = record.unwrap_or_default();
    let had_changes = !rewrites.is_empty() || churn.as_ref().is_some_and(|churn| churn.cause.has_text());
    ok(RequestDiff {
        id,
        churn,
        available: diff.is_some() || !had_changes,
        diff: diff.as_deref().cloned().unwrap_or_default(),
    })
}

/// Causes and locations, ranked by avoidable cost.
#[utoipa::path(get, path = "/proxy/churn", params(ChurnQuery),
    responses((status = OK, description = "The findings", body = Success<ChurnPage>)))]
pub async fn churn(State(app): State<App>, Query(query): Query<ChurnQuery>) -> Answer<ChurnPage> {
    let (start, limit) = (query.cursor.unwrap_or(0), page_size(query.limit)? as usize);
    let (since, until) = (moment("since", query.since)?, moment("until", query.until)?);
    let filter = Filter { session_id: given(query.session_id), model: given(query.model), since, until };
    let mut report = app.gateway.store.findings(filter).await?.report();
    let end = start.saturating_add(limit);
    let next_cursor = (report.items.len() > end).then(|| end.to_string());
    report.items = report.items.into_iter().skip(start).take(limit).collect();
    ok(ChurnPage { report, next_cursor })
}

/// An empty parameter is one that was left out.
pub fn given(parameter: Option<String>) -> Option<String> {
    parameter.filter(|text| !text.is_empty())
}

pub fn page_size(limit: Option<u32>) -> Result<u32, ApiError> {
    match limit.unwrap_or(DEFAULT_PAGE) {
        0 => Err(Code::InvalidArgument.because("limit must be at least 1")),
        limit => Ok(limit.min(MAX_PAGE)),
    }
}

fn moment(name: &str, text: Option<String>) -> Result<Option<Timestamp>, ApiError> {
    let parse = |text: &str| {
        let age =
            || TimeZone::UTC.to_datetime(clock::now()).checked_sub(text.parse::<jiff::Span>().ok()?).ok();
        let in_utc = || TimeZone::UTC.to_timestamp(text.parse().ok().or_else(age)?).ok();
        match text.parse() {
            Ok(milliseconds) => Timestamp::from_millisecond(milliseconds).ok(),
            Err(_) => text.parse().ok().or_else(in_utc),
        }
    };
    let invalid = || {
        Code::InvalidArgument
            .because(format!("{name} must be like 2026-12-25T09:00:00Z, 2026-12-25, 2h or 7d"))
    };
    given(text).map(|text| parse(&text).ok_or_else(invalid)).transpose()
}
