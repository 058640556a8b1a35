//! The router. Handlers only translate between HTTP and the rest.

mod access;
mod bridge;
mod controls;
mod envelope;
mod graph;
mod inspection;
mod ledger;
mod panels;
mod sessions;
mod settings;
mod status;
mod takeover;
mod tools;

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Request, State};
use axum::routing::{any, get};
use axum::{Router, middleware};
use tower::ServiceExt as _;
use utoipa::OpenApi as _;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{ContentBuilder, Info, OpenApi, Ref, ResponseBuilder};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::access::Keyring;
use crate::coord::Coordinator;
use crate::parse::Workspaces;
use crate::proxy::Gateway;
use envelope::{Code, Failure, MAX_BODY_BYTES};

/// Where users of the deepseek-coordination plugin expect the control routes.
const ALIAS: &str = "/deepseek-coordination";

pub type App = Arc<Services>;

pub struct Services {
    pub gateway: Arc<Gateway>,
    pub coordinator: Arc<Coordinator>,
    pub workspaces: Arc<Workspaces>,
    pub keyring: Keyring,
    pub operator_token: blake3::Hash,
    pub requires_tokens: bool,
}

#[derive(utoipa::OpenApi)]
#[openapi(components(schemas(Failure)))]
struct Components;

pub fn router(app: App) -> Router {
    let (control, api) = control_routes().split_for_parts();
    let (open, open_api) = OpenApiRouter::new().routes(routes!(status::ready)).split_for_parts();
    let description = bytes::Bytes::from(describe(api.merge_from(open_api)).to_json().unwrap_or_default());
    let control = control
        .route("/openapi.json", get(([(http::header::CONTENT_TYPE, "application/json")], description)))
        .route_service("/mcp", tools::mcp::service(app.clone()))
        .method_not_allowed_fallback(async || {
            Code::MethodNotAllowed.because("this route takes another method")
        })
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES));
    let relay =
        async |State(app): State<App>, request: Request| Arc::clone(&app.gateway).relay(request).await;
    let router = Router::new()
        .route("/to/{*rest}", any(relay))
        .nest(ALIAS, control.clone())
        .merge(control)
        .layer(middleware::from_fn_with_state(app.clone(), access::admit))
        // What follows needs no access token.
        .nest(ALIAS, open.clone())
        .merge(open)
        .route("/", get(panels::page))
        .route("/assets/{name}", get(panels::asset))
        .fallback(async || {
            Code::NotFound.because("no such route; see /openapi.json, or /to/<upstream>/ for a provider")
        })
        .layer(middleware::from_fn_with_state(app.requires_tokens, access::refuse_web_pages))
        .with_state(app);
    router.clone().nest_service("/t", router.map_request(access::lift_token))
}

fn control_routes() -> OpenApiRouter<App> {
    OpenApiRouter::with_openapi(Components::openapi())
        .routes(routes!(status::ping))
        .routes(routes!(status::echo))
        .routes(routes!(status::status))
        .routes(routes!(status::metrics))
        .routes(routes!(status::compaction, status::claim_compaction))
        .routes(routes!(ledger::requests))
        .routes(routes!(ledger::diff))
        .routes(routes!(ledger::churn))
        .routes(routes!(ledger::series))
        .routes(routes!(inspection::prompt_map))
        .routes(routes!(inspection::messages))
        .routes(routes!(settings::read, settings::patch))
        .routes(routes!(settings::patch_compaction))
        .routes(routes!(settings::describe))
        .routes(routes!(settings::locale))
        .routes(routes!(sessions::state))
        .routes(routes!(sessions::sessions))
        .routes(routes!(sessions::turns))
        .routes(routes!(sessions::events))
        .routes(routes!(controls::selection, controls::select))
        .routes(routes!(controls::rebuild))
        .routes(routes!(controls::abandon))
        .routes(routes!(controls::presets))
        .routes(routes!(controls::permission))
        .routes(routes!(takeover::open))
        .routes(routes!(takeover::wait))
        .routes(routes!(takeover::pending))
        .routes(routes!(takeover::answer))
        .routes(routes!(takeover::cancel))
        .routes(routes!(bridge::session))
        .routes(routes!(bridge::step))
        .routes(routes!(bridge::advice))
        .routes(routes!(bridge::stop))
        .routes(routes!(bridge::waiting))
        .routes(routes!(bridge::presets))
        .routes(routes!(tools::list))
        .routes(routes!(tools::call))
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
