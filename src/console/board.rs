//! The board: repairs and alerts by who must act.

use askama::Template;
use axum::Extension;
use pitcrew_store::{
    board::{Figures, Kind, State},
    cards::{self, Card, Column},
    lists::Page,
};
use serde::Deserialize;
use strum::VariantNames;
use utoipa_axum::routes;

use super::{
    page::{HtmlPage, PageResult, show},
    refusals::Refusals,
    set_up::{self, SetUpStep},
    visit::Visit,
};
use crate::http::{
    Routes, Shared,
    api::params::{given, one_of},
    caller::Caller,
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
    refusals: Vec<Refusals>,
    /// The steps of the set-up, until that is over.
    set_up: Vec<SetUpStep>,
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
    refusals: Vec<Refusals>,
    set_up: Vec<SetUpStep>,
    has_delivery: bool,
}

/// The board. With `q` or `state`, a list of all that match.
#[utoipa::path(get, path = "/ui", tag = "console", responses(HtmlPage))]
async fn board_page(
    server: Shared,
    caller: Extension<Caller>,
    v: Visit,
    paging: Paging,
    Params(filter): Params<Filter>,
) -> PageResult {
    let (kind, state) = (one_of::<Kind>("kind", &filter.kind)?, one_of("state", &filter.state)?);
    let (search, cursor) = (given(&filter.q), paging.cursor(SHORT_PAGE));
    let scope = server.query(async |db| caller.scope(db).await).await?;
    if state.is_some() || search.is_some() {
        let page = server.query(async |db| scope.matching(db, cursor, state, kind, search).await).await?;
        return show(&MatchesPage { v, page });
    }
    let read = server
        .query(async |db| tokio::try_join!(scope.columns(db, kind, CARDS_IN_A_COLUMN), scope.figures(db)));
    if caller.is_limited() {
        let (columns, figures) = read.await?;
        return show(&BoardPage { v, refusals: Vec::new(), set_up: Vec::new(), columns, figures });
    }
    let progress = server.query(async |db| cards::progress(db).await).await?;
    let mut refusals = Refusals::recent(&server).await?;
    refusals.retain(|it| !it.0.accepted_since);
    let set_up = if progress.is_set_up { Vec::new() } else { set_up::steps(&server, &progress, &refusals) };
    if !progress.has_work {
        return show(&SetUpPage { v, refusals, set_up, has_delivery: progress.has_delivery });
    }
    let (columns, figures) = read.await?;
    show(&BoardPage { v, refusals, set_up, columns, figures })
}
