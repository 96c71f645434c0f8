//! The console at `/ui`. Its pages only read: the script sends every action to the JSON API.

mod approvals;
mod assets;
mod audit;
mod board;
mod browsers;
mod chart;
mod fleet;
mod insights;
mod job;
mod job_actions;
mod knowledge;
mod oidc;
mod page;
mod prose;
mod refusals;
mod repositories;
mod run;
mod set_up;
mod settings;
mod sign_in;
mod spend;
mod visit;
mod words;

use std::sync::Arc;

use axum::{middleware::from_fn, response::Redirect, routing::get};
use utoipa_axum::routes;

pub use self::fleet::sample_queues;
use crate::http::{Routes, Server, auth, problem::Problem};

pub fn routes(server: &Arc<Server>) -> Routes {
    let pages = board::routes()
        .merge(job::routes())
        .merge(run::routes())
        .merge(approvals::routes())
        .merge(repositories::routes())
        .merge(insights::routes())
        .merge(fleet::routes())
        .merge(spend::routes())
        .merge(audit::routes())
        .merge(knowledge::routes())
        .merge(settings::routes())
        .routes(routes!(root_to_board))
        .routes(routes!(slash_to_board))
        .route("/ui/{*rest}", get(async || Problem::not_found("the console has no such page")));
    let open = sign_in::routes().merge(oidc::routes()).merge(assets::routes());
    auth::guarded(pages, server).merge(open).layer(from_fn(browsers::adapt_response))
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
