//! Reading and verifying the audit chain.

use axum::Json;
use pitcrew_store::{
    audit::{self, ChainCheck, Entry, Head, State},
    lists::{Cursor, Page},
};
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::http::{Reply, Routes, Server, Shared, input::Params, problem::Problem};

/// Limits how many walks of the chain run at once, since each takes a connection outside the pool.
static WALKS: Semaphore = Semaphore::const_new(1);
/// A `before` that is above every sealed entry, and that JavaScript can still hold exactly.
const ABOVE_ALL_SEALED: i64 = (1 << 53) - 1;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(verify))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct VerifyQuery {
    /// A head from a pull request or a report, which shows a chain that was cut or rewritten as a whole.
    head: Option<String>,
}

/// What a walk of the audit chain has shown.
#[derive(Serialize, ToSchema)]
struct ChainVerdict {
    /// `intact`, `broken` or `unchained`.
    #[schema(value_type = String)]
    state: State,
    intact: bool,
    /// The number of sealed entries that were checked.
    checked: u64,
    /// The number of entries that wait to be sealed.
    unchained: i64,
    /// The first entry that is wrong or missing.
    broken_at: Option<i64>,
    head: Option<String>,
    detail: String,
}

/// Checks every link of the audit chain.
#[utoipa::path(get, path = "/v1/audit/verify", tag = "audit", params(VerifyQuery), responses(
    (status = 200, description = "The verdict", body = ChainVerdict),
    (status = 400, description = "`head` is not a head"),
))]
async fn verify(server: Shared, Params(query): Params<VerifyQuery>) -> Reply<ChainVerdict> {
    let ChainCheck { state, intact, checked, unchained, broken_at, head, detail } =
        server.verify_audit(query.head.as_deref()).await?;
    Ok(Json(ChainVerdict { state, intact, checked, unchained, broken_at, head, detail }))
}

impl Server {
    /// Lists a page of entries, newest first. The first page begins with those that are not sealed yet.
    pub(crate) async fn audit_entries(
        &self,
        session: Option<&str>,
        cursor: Cursor,
    ) -> Result<Page<Entry>, Problem> {
        let before = Some(cursor.before).filter(|before| *before < i64::MAX);
        let entries =
            self.query(async |db| audit::entries(db, session, before, cursor.fetched()).await).await?;
        Ok(cursor.page(entries, |entry| entry.seq.unwrap_or(ABOVE_ALL_SEALED), None))
    }

    /// Verifies the chain. A long one takes more time than a query is given, and that is no outage.
    pub(crate) async fn verify_audit(&self, head: Option<&str>) -> Result<ChainCheck, Problem> {
        let head = head.filter(|head| !head.trim().is_empty()).map(str::parse::<Head>).transpose();
        let head = head.map_err(|expected| Problem::malformed(format!("head: {expected}")))?;
        let db = self.query(async |db| Ok(db.clone())).await?;
        let _turn = WALKS.acquire().await;
        audit::verify(&db, head.as_ref()).await.map_err(Problem::of_database)
    }
}
