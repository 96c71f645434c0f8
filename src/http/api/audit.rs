//! Reading and verifying the audit chain.

use axum::Json;
use pitcrew_queue::is_outage;
use pitcrew_store::audit::{self, Entry, Head, Verdict};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Semaphore;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::{
    Reply,
    params::{given, page_size},
    seconds,
};
use crate::http::{Routes, Server, Shared, input::Params, problem::Problem};

/// Limits how many walks of the chain run at once, since each takes a connection outside the pool.
static WALKS: Semaphore = Semaphore::const_new(1);

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list)).routes(routes!(verify))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Which {
    /// A run's key, or `repair:ID`.
    session: Option<String>,
    /// Only entries with a lower `seq`, for paging.
    before: Option<i64>,
    /// 100 unless given, and 500 at most.
    limit: Option<u32>,
}

/// Lists the newest audit entries first. `seq` is null until an entry is sealed.
#[utoipa::path(get, path = "/v1/audit", tag = "audit", params(Which), responses(
    (status = 200, description = "`entries` and their `count`"),
))]
async fn list(server: Shared, Params(which): Params<Which>) -> Reply {
    let session = given(&which.session);
    let limit = page_size(which.limit);
    let entries = server.query(async |db| audit::entries(db, session, which.before, limit).await).await?;
    let show = |entry: &Entry| {
        let mut shown = json!(entry);
        // hookprobe's names.
        shown["ts"] = json!(seconds(entry.at));
        shown["tool"] = json!(entry.action);
        shown
    };
    Ok(Json(json!({"entries": entries.iter().map(show).collect::<Vec<_>>(), "count": entries.len()})))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Published {
    /// A head from a pull request or a report, which shows a chain that was cut or rewritten as a whole.
    head: Option<String>,
}

/// Checks every link of the audit chain.
#[utoipa::path(get, path = "/v1/audit/verify", tag = "audit", params(Published), responses(
    (status = 200, description = "`state` is intact, broken (see `broken_at`) or unchained"),
    (status = 400, description = "`head` is not a head"),
))]
async fn verify(server: Shared, Params(given): Params<Published>) -> Result<Json<Verdict>, Problem> {
    server.verify_audit(given.head.as_deref()).await.map(Json)
}

impl Server {
    /// A long chain takes more time than a query is given, and that is no outage.
    pub(crate) async fn verify_audit(&self, head: Option<&str>) -> Result<Verdict, Problem> {
        let head = head.filter(|head| !head.trim().is_empty()).map(str::parse::<Head>).transpose();
        let head = head.map_err(|expected| Problem::malformed(format!("head: {expected}")))?;
        let db = self.query(async |db| Ok(db.clone())).await?;
        let _turn = WALKS.acquire().await;
        audit::verify(&db, head.as_ref()).await.map_err(|error| match is_outage(&error) {
            true => Problem::database_away().because(error.to_string()),
            false => Problem::internal().because(error.to_string()),
        })
    }
}
