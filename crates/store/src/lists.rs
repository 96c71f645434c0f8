//! Jobs, repairs and deliveries, newest first, a page at a time. A page costs the same however long history is.

use chrono::{DateTime, Utc};
use pitcrew_queue::{Db, JobId};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    DeliveryState, JobState, RepairState, RunId,
    ops::{self, Job, Repair},
};

/// How many ids one page looks through for a filter that no index serves.
const JOB_REACH: i64 = 100_000;
const DELIVERY_REACH: i64 = 10_000;

/// Which page of a list is wanted.
#[derive(Clone, Copy)]
pub struct Cursor {
    /// The page holds only ids below this one.
    pub before: i64,
    pub limit: u16,
}

/// One page of a list, newest first.
#[derive(Serialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The next page's `before`. A filtered page may be short, or empty, and still have one.
    pub next: Option<i64>,
}

impl Cursor {
    /// Returns the number of rows to fetch: one more than is shown, which tells whether there is a next page.
    pub fn fetched(self) -> i64 {
        i64::from(self.limit) + 1
    }

    /// The lowest id to look at, if the search must stop before the oldest row.
    fn floor(self, oldest: Option<i64>, newest: Option<i64>, reach: i64) -> Option<i64> {
        let floor = self.before.min(newest?).saturating_sub(reach);
        (floor > oldest?).then_some(floor)
    }

    /// Makes a page of the fetched rows. `floor` is the id at which the search stopped, if it stopped early.
    pub fn page<T>(self, mut items: Vec<T>, id: fn(&T) -> i64, floor: Option<i64>) -> Page<T> {
        let is_full = items.len() > self.limit.into();
        items.truncate(self.limit.into());
        Page { next: if is_full { items.last().map(id) } else { floor }, items }
    }
}

/// A row of `ops.deliveries`.
#[derive(Serialize, ToSchema)]
pub struct Delivery {
    pub id: i64,
    pub provider: String,
    pub delivery_id: String,
    pub event: String,
    pub repo: Option<String>,
    pub about: Option<String>,
    #[schema(value_type = String)]
    pub state: DeliveryState,
    pub reason: String,
    #[schema(value_type = Option<i64>)]
    pub repair_id: Option<JobId>,
    #[schema(value_type = Option<i64>)]
    pub run_id: Option<RunId>,
    pub times_received: i32,
    pub received_at: DateTime<Utc>,
}

/// A delivery as it arrived, less its secrets.
pub struct Stored {
    pub provider: String,
    pub delivery_id: String,
    pub event: String,
    pub repair_id: Option<JobId>,
    pub body: Vec<u8>,
}

pub async fn jobs(
    db: &Db,
    cursor: Cursor,
    state: Option<JobState>,
    kind: Option<&str>,
) -> sqlx::Result<Page<Job>> {
    let mut floor = None;
    if kind.is_some() && state.is_none_or(|state| state.is_done()) {
        let ids = sqlx::query!("SELECT min(id), max(id) FROM pitcrew.finished_jobs").fetch_one(db).await?;
        floor = cursor.floor(ids.min, ids.max, JOB_REACH);
    }
    let (from, limit) = (floor.unwrap_or(0), cursor.fetched());
    let jobs = sqlx::query_file_as!(Job, "sql/list_jobs.sql", from, cursor.before, state as _, kind, limit);
    Ok(cursor.page(jobs.fetch_all(db).await?, |job| job.id.0, floor))
}

pub async fn job(db: &Db, id: JobId) -> sqlx::Result<Option<Job>> {
    let (any, before) = (None::<&str>, id.0.saturating_add(1));
    sqlx::query_file_as!(Job, "sql/list_jobs.sql", id.0, before, any, any, 1_i64).fetch_optional(db).await
}

pub async fn repairs(
    db: &Db,
    cursor: Cursor,
    state: Option<RepairState>,
    repo: Option<&str>,
) -> sqlx::Result<Page<Repair>> {
    let ids =
        sqlx::query_file_scalar!("sql/list_repairs.sql", cursor.before, state as _, repo, cursor.fetched());
    page_of_repairs(db, cursor, ids.fetch_all(db).await?).await
}

pub(crate) async fn page_of_repairs(db: &Db, cursor: Cursor, ids: Vec<i64>) -> sqlx::Result<Page<Repair>> {
    let ids: Vec<_> = ids.into_iter().map(JobId).collect();
    let mut repairs = ops::repairs(db, &ids).await?;
    repairs.sort_by_key(|repair| -repair.id.0);
    Ok(cursor.page(repairs, |repair| repair.id.0, None))
}

/// Lists a page of deliveries. `search` is part of the repository, branch or alert, or the whole of the
/// sender's id.
pub async fn deliveries(
    db: &Db,
    mut cursor: Cursor,
    state: Option<DeliveryState>,
    search: Option<&str>,
) -> sqlx::Result<Page<Delivery>> {
    let mut floor = None;
    if state.is_some() || search.is_some() {
        let ids = sqlx::query!(
            "SELECT min(id), max(id), (SELECT min(id + 0) FROM pitcrew.deliveries WHERE delivery_id = $1) AS named
             FROM pitcrew.deliveries",
            search
        );
        let ids = ids.fetch_one(db).await?;
        // One that is asked for by its id is found however old it is.
        cursor.before = ids.named.map_or(cursor.before, |id| cursor.before.min(id + 1));
        floor = cursor.floor(ids.named.or(ids.min), ids.max, DELIVERY_REACH);
    }
    let deliveries = sqlx::query_as!(
        Delivery,
        r#"SELECT id AS "id!", provider AS "provider!", delivery_id AS "delivery_id!", event AS "event!", repo, about,
                  state AS "state!: DeliveryState", reason AS "reason!", repair_id AS "repair_id: JobId",
                  run_id AS "run_id: RunId", times_received AS "times_received!",
                  received_at AS "received_at!"
           FROM ops.deliveries
           WHERE id >= $1 AND id < $2 AND ($3::text IS NULL OR state = $3)
             AND ($4::text IS NULL OR delivery_id = $4 OR strpos(lower(concat_ws(' ', repo, about)), lower($4)) > 0)
           ORDER BY id DESC LIMIT $5"#,
        floor.unwrap_or(0),
        cursor.before,
        state as _,
        search,
        cursor.fetched(),
    );
    Ok(cursor.page(deliveries.fetch_all(db).await?, |delivery| delivery.id, floor))
}

/// The one that started a repair, if one did and it is still kept.
pub async fn first_delivery(db: &Db, repair: JobId) -> sqlx::Result<Option<i64>> {
    sqlx::query_scalar!(
        "SELECT min(id + 0) FROM pitcrew.deliveries WHERE repair_id = $1 AND state = 'accepted'",
        repair.0
    )
    .fetch_one(db)
    .await
}

pub async fn stored_delivery(db: &Db, id: i64) -> sqlx::Result<Option<Stored>> {
    sqlx::query_as!(
        Stored,
        r#"SELECT provider, delivery_id, event, repair_id AS "repair_id: JobId", body FROM pitcrew.deliveries WHERE id = $1"#,
        id
    )
    .fetch_optional(db)
    .await
}
