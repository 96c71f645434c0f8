//! The board: every repair, run and remediation, by who must act on it.

use chrono::{DateTime, Utc};
use pitcrew_queue::Db;
use serde::{Deserialize, Serialize};
use sqlx::types::Json;
use utoipa::ToSchema;

use crate::{unwrap_rows, word_enum};

word_enum! {
    /// A column of the board. The most pressing comes first.
    #[derive(ToSchema)]
    #[schema(as = BoardState)]
    pub enum State {
        WaitingOnYou,
        NeedsHuman,
        InFlight,
        Verifying,
        Done,
        Abandoned,
    }
}

word_enum! {
    /// What a card stands for.
    #[derive(ToSchema)]
    #[schema(as = CardKind)]
    pub enum Kind {
        Repair,
        Run,
        Remediation,
    }
}

/// A row of `ops.board`, whose comments explain it.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Card {
    pub kind: Kind,
    pub id: i64,
    pub title: String,
    pub state: State,
    pub reason: Option<String>,
    pub verified_by: Option<String>,
    pub source: Option<String>,
    pub session_key: Option<String>,
    pub created_at: DateTime<Utc>,
    pub updated_at: Option<DateTime<Utc>>,
    /// Whether its alert still fires, or `None` if it is about no alert.
    pub is_firing: Option<bool>,
    /// The cost of the card's model turns, or `None` if that of any is unknown.
    pub cost_usd: Option<f64>,
    /// The id of the work that a run belongs to.
    pub work_id: Option<String>,
    pub awaits_ruling: bool,
}

#[derive(Default)]
pub struct Filter<'a> {
    pub state: Option<State>,
    /// The kind to list. `None` means repairs and runs, since a remediation shows in its run's state.
    pub kind: Option<Kind>,
    /// A part of the title, in any case.
    pub search: Option<&'a str>,
    pub before: Option<i64>,
}

/// Lists the cards that pass the filter, newest first.
pub async fn cards(db: &Db, filter: &Filter<'_>, limit: i64) -> sqlx::Result<Vec<Card>> {
    let before = filter.before.unwrap_or(i64::MAX);
    let page = |floor: i64| {
        let Filter { state, kind, search, .. } = *filter;
        sqlx::query_file_scalar!(
            "sql/board_cards.sql",
            state as _,
            kind as _,
            search,
            before,
            limit,
            floor,
            None::<&[i64]>
        )
        .fetch_all(db)
    };
    // Most of history is in these two states, so the newest part of it usually fills the page.
    if matches!(filter.state, Some(State::Done | State::Abandoned)) {
        let floor = sqlx::query_scalar!(
            "SELECT id FROM pitcrew.repairs WHERE id < $1 ORDER BY id DESC OFFSET 5000 LIMIT 1",
            before
        );
        if let Some(floor) = floor.fetch_optional(db).await? {
            let rows = page(floor).await?;
            if rows.len() as i64 == limit {
                return Ok(unwrap_rows(rows));
            }
        }
    }
    page(0).await.map(unwrap_rows)
}

pub(crate) async fn cards_numbered(db: &Db, ids: &[i64]) -> sqlx::Result<Vec<Card>> {
    let any = None::<&str>;
    sqlx::query_file_scalar!("sql/board_cards.sql", any, any, any, 0_i64, 0_i64, 0_i64, Some(ids))
        .fetch_all(db)
        .await
        .map(unwrap_rows)
}

/// Lists the cards of all runs that belong to these pieces of work, newest first.
pub async fn cards_of_work(db: &Db, work_ids: &[String]) -> sqlx::Result<Vec<Card>> {
    sqlx::query_file_scalar!("sql/cards_of_work.sql", work_ids).fetch_all(db).await.map(unwrap_rows)
}

/// The row of `ops.board_figures`.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Figures {
    pub waiting_on_you: i64,
    pub needs_human: i64,
    pub in_flight: i64,
    pub verifying: i64,
    pub done: i64,
    pub abandoned: i64,
    pub blocked: i64,
    pub closed_unattended: i64,
    pub failure_rate: Option<f64>,
    pub undelivered_reports: i64,
    pub median_answer_seconds: Option<f64>,
    pub cost_usd: f64,
    pub cost_is_estimate: bool,
}

pub async fn figures(db: &Db) -> sqlx::Result<Figures> {
    let row = sqlx::query_scalar!(r#"SELECT to_jsonb(f) AS "row!: Json<Figures>" FROM ops.board_figures f"#);
    Ok(row.fetch_one(db).await?.0)
}
