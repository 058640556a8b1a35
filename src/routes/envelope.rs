//! The shape of every control route's answer, and extractors whose errors take that shape.

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, FromRequest, FromRequestParts, Request};
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::request::Parts;
use serde::Serialize;
use serde::de::DeserializeOwned;
use utoipa::ToSchema;

use crate::config::ConfigError;
use crate::parse::WorkspaceError;
use crate::store::StoreError;

pub const BODY_LIMIT: DefaultBodyLimit = DefaultBodyLimit::max(1 << 20);

pub type Answer<T> = Result<Success<T>, ApiError>;

#[derive(Serialize, ToSchema)]
pub struct Success<T> {
    ok: bool,
    value: T,
}

#[derive(Serialize, ToSchema)]
pub struct Failure {
    ok: bool,
    error: ApiError,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct ApiError {
    pub code: Code,
    pub message: String,
}

#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[schema(as = ErrorCode)]
pub enum Code {
    InvalidArgument,
    Unauthorized,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    PayloadTooLarge,
    InvalidState,
    Unavailable,
}

/// A list, of which `nextCursor` leads to more.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Page<T> {
    pub items: Vec<T>,
    pub next_cursor: Option<String>,
}

pub struct Query<T>(pub T);

/// A JSON body, whatever its content type. An empty one is `{}`.
pub struct Body<T>(pub T);

pub fn ok<T>(value: T) -> Answer<T> {
    Ok(Success { ok: true, value })
}

impl Code {
    pub fn because(self, message: impl ToString) -> ApiError {
        ApiError { code: self, message: message.to_string() }
    }

    fn status(self) -> StatusCode {
        match self {
            Self::InvalidArgument => StatusCode::BAD_REQUEST,
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::Forbidden => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Self::PayloadTooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::InvalidState => StatusCode::CONFLICT,
            Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        }
    }
}

impl<T: Serialize> IntoResponse for Success<T> {
    fn into_response(self) -> Response {
        ([(http::header::CACHE_CONTROL, "no-store")], axum::Json(self)).into_response()
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.code.status(), axum::Json(Failure { ok: false, error: self })).into_response()
    }
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        Code::Unavailable.because(error)
    }
}

impl From<WorkspaceError> for ApiError {
    fn from(error: WorkspaceError) -> Self {
        match error {
            WorkspaceError::InvalidArgument(_) => Code::InvalidArgument,
            WorkspaceError::NotFound(_) => Code::NotFound,
            WorkspaceError::Disabled => Code::InvalidState,
            WorkspaceError::Io { .. } => Code::Unavailable,
        }
        .because(error)
    }
}

impl From<ConfigError> for ApiError {
    fn from(error: ConfigError) -> Self {
        if matches!(error, ConfigError::Save(_)) { Code::Unavailable } else { Code::InvalidArgument }
            .because(error)
    }
}

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let query = axum::extract::Query::try_from_uri(&parts.uri);
        query.map(|query| Self(query.0)).map_err(|error| Code::InvalidArgument.because(error.body_text()))
    }
}

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> Result<Self, ApiError> {
        let bytes = Bytes::from_request(request, state).await.map_err(|error| match error.status() {
            StatusCode::PAYLOAD_TOO_LARGE => Code::PayloadTooLarge.because("the body is over 1 MiB"),
            _ => Code::InvalidArgument.because(error.body_text()),
        })?;
        let body = axum::Json::from_bytes(if bytes.is_empty() { b"{}" } else { &bytes });
        body.map(|body| Self(body.0)).map_err(|error| Code::InvalidArgument.because(error.body_text()))
    }
}
