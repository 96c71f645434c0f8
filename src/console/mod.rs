//! The console at `/ui`. Its pages only read: the script sends every action to the JSON API.

mod approvals;
mod assets;
mod audit;
mod board;
mod chart;
mod fleet;
mod job;
mod knowledge;
mod prose;
mod run;
mod settings;
mod sign_in;
mod visit;
mod words;

use std::sync::Arc;

use askama::Template;
use axum::{
    extract::Request,
    http::{HeaderValue, StatusCode, header},
    middleware::{Next, from_fn, from_fn_with_state},
    response::{Html, IntoResponse, Redirect, Response},
    routing::get,
};
use serde_json::Value;
use utoipa_axum::routes;

use self::visit::Visit;
pub use self::{fleet::sample_queues, settings::Deployment};
use crate::http::{Routes, Server, auth, problem::Problem};

const HEADERS: [(&str, &str); 4] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    // With `no-referrer` a browser would send our own forms with the origin `null`.
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

type PageResult = Result<Html<String>, Problem>;

pub fn routes(server: &Arc<Server>) -> Routes {
    let pages = board::routes()
        .merge(job::routes())
        .merge(run::routes())
        .merge(approvals::routes())
        .merge(fleet::routes())
        .merge(audit::routes())
        .merge(knowledge::routes())
        .merge(settings::routes())
        .routes(routes!(root_to_board))
        .routes(routes!(slash_to_board))
        .route("/ui/{*rest}", get(async || Problem::not_found("the console has no such page")))
        .layer(from_fn_with_state(Arc::clone(server), auth::guard));
    let open = sign_in::routes().merge(assets::routes());
    pages.merge(open).layer(from_fn(for_browsers))
}

/// Leads to the console.
#[utoipa::path(get, path = "/", tag = "console", responses((status = 303, description = "To `/ui`")))]
async fn root_to_board() -> Redirect {
    Redirect::to("/ui")
}

/// The same as `/`.
#[utoipa::path(get, path = "/ui/", tag = "console", responses((status = 303, description = "To `/ui`")))]
async fn slash_to_board() -> Redirect {
    root_to_board().await
}

fn show(page: &impl Template) -> PageResult {
    page.render().map(Html).map_err(|error| Problem::internal().because(error.to_string()))
}

#[derive(Template)]
#[template(path = "problem.html")]
struct ProblemPage {
    v: Visit,
    status: u16,
    detail: String,
    id: String,
}

/// Adds the policy to every answer, and turns a [`Problem`] into a page for whoever asked for one.
async fn for_browsers(request: Request, next: Next) -> Response {
    let wants_page = auth::header(request.headers(), "accept").is_some_and(|it| it.contains("text/html"));
    let v = Visit::anonymous(request.headers(), request.uri());
    let mut response = next.run(request).await;
    let status = response.status();
    if wants_page && status == StatusCode::UNAUTHORIZED {
        response = sign_in::redirect(&v.address(), false).into_response();
    } else if wants_page && response.headers().contains_key("x-error-id") {
        let body = axum::body::to_bytes(response.into_body(), 64 * 1024).await.unwrap_or_default();
        let problem: Value = serde_json::from_slice(&body).unwrap_or_default();
        let text = |field: &str| problem[field].as_str().unwrap_or_default().to_owned();
        let page = ProblemPage { v, status: status.as_u16(), detail: text("detail"), id: text("error_id") };
        response = (status, show(&page)).into_response();
    }
    for (name, value) in HEADERS {
        response
            .headers_mut()
            .entry(header::HeaderName::from_static(name))
            .or_insert(HeaderValue::from_static(value));
    }
    response
}
