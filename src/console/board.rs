//! The board: repairs and alerts by who must act. On an empty installation, the steps of setting it up.

use askama::Template;
use pitcrew_store::{
    board::{self, Figures, Kind, State},
    cards::{self, Card, Column, Progress},
    lists::Page,
};
use serde::Deserialize;
use strum::VariantNames;
use utoipa_axum::routes;

use super::{
    page::{HtmlPage, PageResult, show},
    visit::Visit,
};
use crate::http::{
    Routes, Shared,
    api::params::{given, one_of},
    deployment::Deployment,
    input::Params,
    paging::{Paging, SHORT_PAGE},
};

const CARDS_IN_A_COLUMN: i32 = 6;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(board_page))
}

#[derive(Deserialize)]
struct Filter {
    q: Option<String>,
    kind: Option<String>,
    state: Option<String>,
}

#[derive(Template)]
#[template(path = "board.html")]
struct BoardPage {
    v: Visit,
    columns: Vec<Column>,
    figures: Figures,
}

#[derive(Template)]
#[template(path = "matches.html")]
struct MatchesPage {
    v: Visit,
    page: Page<Card>,
}

#[derive(Template)]
#[template(path = "set_up.html")]
struct SetUpPage {
    v: Visit,
    steps: [SetUpStep; 5],
    next: &'static str,
}

struct SetUpStep {
    name: &'static str,
    is_done: bool,
    example: String,
}

fn set_up(v: Visit, deployment: &Deployment, public_url: Option<&str>, progress: &Progress) -> SetUpPage {
    let url = public_url.unwrap_or("https://pitcrew.example.com");
    let receivers = ["github", "gitlab", "alertmanager", "grafana"].map(|it| format!("{url}/webhooks/{it}"));
    let steps = [
        ("forge", deployment.has_forge, "pitcrew github-app setup".into()),
        ("model", deployment.run_model.is_some(), "ANTHROPIC_API_KEY=…".into()),
        ("worker", progress.has_worker, "pitcrew worker".into()),
        ("webhook", progress.has_delivery, receivers.join("\n")),
        ("policy", progress.has_work, "pitcrew init".into()),
    ]
    .map(|(name, is_done, example)| SetUpStep { name, is_done, example });
    SetUpPage { v, next: steps.iter().find(|step| !step.is_done).map_or("", |step| step.name), steps }
}

/// The board. With `q` or `state`, a list of all that match.
#[utoipa::path(get, path = "/ui", tag = "console", responses(HtmlPage))]
async fn board_page(server: Shared, v: Visit, paging: Paging, Params(filter): Params<Filter>) -> PageResult {
    let (kind, state) = (one_of::<Kind>("kind", &filter.kind)?, one_of("state", &filter.state)?);
    let (search, cursor) = (given(&filter.q), paging.cursor(SHORT_PAGE));
    if state.is_some() || search.is_some() {
        let page = server.query(async |db| cards::matching(db, cursor, state, kind, search).await).await?;
        return show(&MatchesPage { v, page });
    }
    let progress = server.query(async |db| cards::progress(db).await).await?;
    if !progress.has_work {
        return show(&set_up(v, &server.deployment, server.config.public_url.as_deref(), &progress));
    }
    let read = server
        .query(async |db| tokio::try_join!(cards::columns(db, kind, CARDS_IN_A_COLUMN), board::figures(db)));
    let (columns, figures) = read.await?;
    show(&BoardPage { v, columns, figures })
}
