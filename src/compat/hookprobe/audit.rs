//! The audit chain's entries, with hookprobe's names beside ours.

use chrono::{DateTime, Utc};
use pitcrew_store::audit::Entry;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::values::seconds;
use crate::http::{
    Routes, Shared,
    api::params::given,
    input::Params,
    paging::{LONG_PAGE, PageQuery, PagedReply, Paging},
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_audit))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct AuditFilter {
    /// A run's key, or `repair:ID`.
    session: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct AuditEntries {
    entries: Vec<AuditEntry>,
    /// The number of entries in this page.
    count: usize,
    /// The next page's `before`.
    next: Option<i64>,
}

#[derive(Serialize, ToSchema)]
struct AuditEntry {
    /// The entry's place in the chain, which is null until it is sealed.
    seq: Option<i64>,
    at: DateTime<Utc>,
    /// The same as `at`, in seconds since 1970.
    ts: f64,
    job_id: Option<i64>,
    session: Option<String>,
    actor: Option<String>,
    kind: String,
    action: String,
    /// The same as `action`.
    tool: String,
    outcome: String,
    detail: String,
}

impl From<Entry> for AuditEntry {
    fn from(Entry { seq, at, job_id, session, actor, kind, action, outcome, detail }: Entry) -> Self {
        Self {
            seq,
            at,
            ts: seconds(at),
            job_id: job_id.map(|id| id.0),
            session,
            actor,
            kind,
            tool: action.clone(),
            action,
            outcome,
            detail,
        }
    }
}

/// Lists audit entries, newest first.
#[utoipa::path(get, path = "/v1/audit", tag = "audit", params(PageQuery, AuditFilter), responses(
    (status = 200, description = "A page, of 100 entries by default", body = AuditEntries),
))]
async fn list_audit(
    server: Shared,
    paging: Paging,
    Params(filter): Params<AuditFilter>,
) -> PagedReply<AuditEntries> {
    let page = server.audit_entries(given(&filter.session), paging.cursor(LONG_PAGE)).await?;
    let entries: Vec<_> = page.items.into_iter().map(Into::into).collect();
    Ok(paging.answer(page.next, AuditEntries { count: entries.len(), entries, next: page.next }))
}
