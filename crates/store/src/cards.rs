//! The board as the console shows it: a few cards of each column, or a page of all that match.

use chrono::{DateTime, Utc};
use pitcrew_queue::Db;
use strum::VariantArray;

use crate::{
    RepairState,
    board::{Kind, State},
    lists::{Cursor, Page},
};

/// How many repairs a page looks through first, and how many more if it is a search.
const FIRST_REACH: i64 = 5000;
const SEARCH_REACH: i64 = 35_000;

/// A repair or a run, as a card shows it.
pub struct Card {
    pub kind: Kind,
    pub id: i64,
    pub title: String,
    pub state: State,
    pub reason: Option<String>,
    pub verified_by: Option<String>,
    pub source: String,
    pub updated_at: DateTime<Utc>,
    /// A repair's own state.
    pub outcome: Option<RepairState>,
    /// Whether its alert still fires, or `None` if it is about no alert.
    pub is_firing: Option<bool>,
    /// An alert's severity.
    pub level: Option<String>,
    /// A run's newest answer failed the evidence check.
    pub is_unverified: bool,
    /// A person rejected that answer's procedure.
    pub was_rejected: bool,
}

/// One state's newest cards, and the number of all that are in it.
pub struct Column {
    pub state: State,
    pub count: i64,
    pub cards: Vec<Card>,
}

pub async fn columns(db: &Db, kind: Option<Kind>, depth: i32) -> sqlx::Result<Vec<Column>> {
    let found =
        sqlx::query_file_as!(ColumnIds, "sql/current_cards.sql", kind as _, depth).fetch_all(db).await?;
    fill(db, &found).await
}

/// A column's count, and the ids of its newest cards.
pub(crate) struct ColumnIds {
    pub state: State,
    pub count: i64,
    pub ids: Vec<i64>,
}

pub(crate) async fn fill(db: &Db, found: &[ColumnIds]) -> sqlx::Result<Vec<Column>> {
    let ids: Vec<_> = found.iter().flat_map(|column| column.ids.iter().copied()).collect();
    let mut cards = cards(db, &ids).await?;
    let column = |state| Column {
        state,
        count: found.iter().find(|column| column.state == state).map_or(0, |column| column.count),
        cards: cards.extract_if(.., |card| card.state == state).collect(),
    };
    Ok(State::VARIANTS.iter().copied().map(column).collect())
}

/// Lists the matching cards of all history. `search` is part of a title, a source or a fix's branch, the start
/// of a failing commit or a fix's commit, or an id.
pub async fn matching(
    db: &Db,
    cursor: Cursor,
    state: Option<State>,
    kind: Option<Kind>,
    search: Option<&str>,
) -> sqlx::Result<Page<Card>> {
    if let Some(search) = search {
        let is_commit = search.len() >= 7 && search.bytes().all(|it| it.is_ascii_hexdigit());
        let ids = sqlx::query_scalar!(
            r#"SELECT id AS "id!" FROM (
                   (SELECT id FROM pitcrew.repairs WHERE sha >= $1 AND sha < $1 || 'g' LIMIT 100)
                   UNION (SELECT id FROM pitcrew.repairs WHERE fix_sha COLLATE "C" >= $1 AND fix_sha COLLATE "C" < $1 || 'g' LIMIT 100)
                   UNION (SELECT id FROM pitcrew.repairs WHERE fix_branch = $2 AND branch <> $2 LIMIT 100)
               ) found"#,
            is_commit.then(|| search.to_ascii_lowercase()),
            search
        );
        let mut items = cards(db, &ids.fetch_all(db).await?).await?;
        items.retain(|card| state.is_none_or(|it| it == card.state) && kind.is_none_or(|it| it == card.kind));
        if !items.is_empty() {
            return Ok(Page { items, next: None });
        }
    }
    let id = search.and_then(|text| text.trim_start_matches('#').parse::<i64>().ok());
    // Most pages fill up from the newest repairs, and then the rest are neither looked at nor sorted.
    let (mut ids, mut floor) = (Vec::new(), Some(cursor.before));
    for reach in [Some(FIRST_REACH), search.map(|_| SEARCH_REACH)] {
        let wanted = cursor.fetched() - ids.len() as i64;
        let Some(before) = floor.filter(|_| wanted > 0) else { break };
        floor = sqlx::query_scalar!(
            "SELECT id FROM pitcrew.repairs WHERE id < $1 AND $2::bigint IS NOT NULL ORDER BY id DESC OFFSET $2 LIMIT 1",
            before,
            reach
        )
        .fetch_optional(db)
        .await?;
        let from = floor.unwrap_or(0);
        let found = sqlx::query_file_scalar!(
            "sql/matching_cards.sql",
            from,
            before,
            state as _,
            kind as _,
            search,
            id,
            wanted
        );
        ids.extend(found.fetch_all(db).await?);
    }
    Ok(cursor.page(cards(db, &ids).await?, |card| card.id, floor))
}

pub(crate) async fn cards(db: &Db, ids: &[i64]) -> sqlx::Result<Vec<Card>> {
    sqlx::query_as!(
        Card,
        r#"SELECT kind AS "kind!: Kind", id AS "id!", title AS "title!", state AS "state!: State", left(reason, 400) AS reason, verified_by, is_firing,
                  source AS "source!", updated_at AS "updated_at!",
                  (SELECT state FROM ops.repairs WHERE id = b.id) AS "outcome: RepairState",
                  (SELECT level FROM pitcrew.runs WHERE id = b.id) AS level,
                  EXISTS (SELECT FROM pitcrew.runs r JOIN pitcrew.run_turns t ON t.job_id = r.answer_turn
                          WHERE r.id = b.id AND NOT t.verified OFFSET 0) AS "is_unverified!",
                  EXISTS (SELECT FROM pitcrew.runs r JOIN pitcrew.remediations m ON m.turn_id = r.answer_turn
                          WHERE r.id = b.id AND m.state = 'rejected' OFFSET 0) AS "was_rejected!"
           FROM ops.board b WHERE id = ANY ($1) AND kind <> 'remediation' ORDER BY id DESC"#,
        ids
    )
    .fetch_all(db)
    .await
}

/// How far an installation has come.
pub struct Progress {
    pub has_worker: bool,
    pub has_delivery: bool,
    /// Whether the board has a card.
    pub has_work: bool,
    /// Whether a repair has been admitted under a policy, or an alert has started a run.
    pub is_set_up: bool,
}

pub async fn progress(db: &Db) -> sqlx::Result<Progress> {
    sqlx::query_as!(
        Progress,
        r#"SELECT EXISTS (SELECT FROM pitcrew.workers w WHERE NOT pitcrew.is_gone(w)) AS "has_worker!",
                  EXISTS (SELECT FROM pitcrew.deliveries) AS "has_delivery!",
                  EXISTS (SELECT FROM pitcrew.repairs) OR EXISTS (SELECT FROM pitcrew.runs) AS "has_work!",
                  EXISTS (SELECT FROM pitcrew.repairs WHERE mode IS NOT NULL OR outcome <> 'skipped')
                  OR EXISTS (SELECT FROM pitcrew.runs WHERE origin <> 'agent') AS "is_set_up!""#
    )
    .fetch_one(db)
    .await
}
