//! The router. Handlers only translate between HTTP and the rest.

mod access;
mod envelope;
mod graph;
mod ledger;
mod settings;
mod status;

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::routing::{any, get};
use axum::{Router, middleware};
use utoipa::OpenApi as _;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{ContentBuilder, Info, OpenApi, Ref, ResponseBuilder};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::parse::Workspaces;
use crate::proxy::Gateway;
use envelope::{BODY_LIMIT, Code, Failure};

/// Where users of the deepseek-coordination plugin expect the control routes.
const ALIAS: &str = "/deepseek-coordination";

#[derive(Clone)]
pub struct App {
    pub gateway: Arc<Gateway>,
    pub workspaces: Arc<Workspaces>,
    pub operator_token: blake3::Hash,
}

#[derive(utoipa::OpenApi)]
#[openapi(components(schemas(Failure)))]
struct Components;

pub fn router(app: App) -> Router {
    let (control, api) = OpenApiRouter::with_openapi(Components::openapi())
        .routes(routes!(status::ping))
        .routes(routes!(status::status))
        .routes(routes!(status::metrics))
        .routes(routes!(status::compaction, status::claim_compaction))
        .routes(routes!(ledger::requests))
        .routes(routes!(ledger::diff))
        .routes(routes!(ledger::churn))
        .routes(routes!(settings::read, settings::patch))
        .routes(routes!(settings::patch_compaction))
        .routes(routes!(settings::describe))
        .routes(routes!(graph::status))
        .routes(routes!(graph::rebuild))
        .routes(routes!(graph::tree))
        .routes(routes!(graph::outline))
        .routes(routes!(graph::search))
        .routes(routes!(graph::dependencies))
        .routes(routes!(graph::imports))
        .routes(routes!(graph::exports))
        .routes(routes!(graph::cycles))
        .routes(routes!(graph::preview))
        .split_for_parts();
    let description = bytes::Bytes::from(describe(api).to_json().unwrap_or_default());
    let control = control
        .route("/openapi.json", get(([(http::header::CONTENT_TYPE, "application/json")], description)))
        .method_not_allowed_fallback(async || {
            Code::MethodNotAllowed.because("this route takes another method")
        })
        .layer(BODY_LIMIT);
    Router::new()
        .route(
            "/to/{*rest}",
            any(async |State(app): State<App>, request: Request| app.gateway.relay(request).await),
        )
        .nest(ALIAS, control.clone())
        .merge(control)
        .fallback(async || {
            Code::NotFound.because("no such route; see /openapi.json, or /to/<upstream>/ for a provider")
        })
        .layer(middleware::from_fn(access::refuse_web_pages))
        .with_state(app)
}

/// Adds what every route has in common.
fn describe(mut api: OpenApi) -> OpenApi {
    api.info = Info::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
    api.info.description = Some(format!(
        "The control API, which is served under {ALIAS} too. Any request to /to/{{upstream}}/{{rest}} is relayed."
    ));
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    api.components.get_or_insert_default().add_security_scheme("operator", bearer);
    let content = ContentBuilder::new().schema(Some(Ref::from_schema_name("Failure"))).build();
    let failure = ResponseBuilder::new().description("An error").content("application/json", content).build();
    for operation in api.paths.paths.values_mut().flat_map(|path| path.get.iter_mut().chain(&mut path.post)) {
        operation.responses.responses.insert("default".into(), failure.clone().into());
    }
    api
}
