//! The board, its figures, and what has blocked runs.

use axum::{Extension, Json};
use pitcrew_oncall::queries::runs::{self, Gap};
use pitcrew_store::{
    board::{Card, Figures, Filter, Kind, State},
    lists::Page,
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::http::{
    Reply, Routes, Server, Shared,
    caller::Caller,
    input::Params,
    paging::{LONG_PAGE, PageQuery, PagedReply, Paging},
    problem::Problem,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(show_board)).routes(routes!(stats))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct BoardFilter {
    #[param(inline)]
    state: Option<State>,
    /// The kind of card. Without it, repairs and runs are listed.
    #[param(inline)]
    kind: Option<Kind>,
    /// A part of the title.
    pub search: Option<String>,
}

impl Server {
    /// Reads the board's figures, and a page of its cards.
    pub(crate) async fn board(
        &self,
        caller: &Caller,
        paging: &Paging,
        filter: &BoardFilter,
    ) -> Result<(Figures, Page<Card>), Problem> {
        let (cursor, BoardFilter { state, kind, search }) = (paging.cursor(LONG_PAGE), filter);
        let filter =
            Filter { state: *state, kind: *kind, search: search.as_deref(), before: Some(cursor.before) };
        let read = self.query(async |db| {
            let scope = caller.scope(db).await?;
            tokio::try_join!(scope.figures(db), scope.cards(db, &filter, cursor.fetched()))
        });
        let (figures, cards) = read.await?;
        Ok((figures, cursor.page(cards, |card| card.id, None)))
    }
}

#[derive(Serialize, ToSchema)]
struct Board {
    figures: Figures,
    items: Vec<Card>,
    /// The next page's `before`.
    next: Option<i64>,
}

/// Lists the rows of `ops.board`, newest first, with that of `ops.board_figures`.
#[utoipa::path(get, path = "/v1/board", tag = "board", params(PageQuery, BoardFilter), responses(
    (status = 200, description = "A page, of 100 cards by default", body = Board),
))]
async fn show_board(
    server: Shared,
    caller: Extension<Caller>,
    paging: Paging,
    Params(filter): Params<BoardFilter>,
) -> PagedReply<Board> {
    let (figures, Page { items, next }) = server.board(&caller, &paging, &filter).await?;
    Ok(paging.answer(next, Board { figures, items, next }))
}

/// Something that runs lacked.
#[derive(Serialize, ToSchema)]
pub struct RunGap {
    /// `credential`, `egress`, `question` or `probe`.
    kind: String,
    /// The variable, host, question or command.
    name: String,
    /// What granting it would answer.
    answers: String,
    /// The number of runs that it blocked.
    runs: i64,
}

impl From<Gap> for RunGap {
    fn from(Gap { kind, name, answers, runs }: Gap) -> Self {
        Self { kind, name, answers, runs }
    }
}

#[derive(Serialize, ToSchema)]
struct Stats {
    #[serde(flatten)]
    figures: Figures,
    gaps: Vec<RunGap>,
}

/// Gives the board's figures, and what has blocked runs, the most frequent first.
#[utoipa::path(get, path = "/v1/stats", tag = "board", responses((status = 200, description = "The figures", body = Stats)))]
async fn stats(server: Shared, caller: Extension<Caller>) -> Reply<Stats> {
    let most_gaps = if caller.is_limited() { 0 } else { 100 };
    let read = server.query(async |db| {
        let scope = caller.scope(db).await?;
        tokio::try_join!(scope.figures(db), runs::gaps(db, most_gaps))
    });
    let (figures, gaps) = read.await?;
    Ok(Json(Stats { figures, gaps: gaps.into_iter().map(Into::into).collect() }))
}
