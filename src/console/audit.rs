//! The audit page: the chain's verdict, and its entries.

use askama::Template;
use pitcrew_store::{
    audit::{self, Entry, State, Verdict},
    lists::Page,
};
use serde::Deserialize;
use utoipa_axum::routes;

use super::{PageResult, Visit, show};
use crate::http::{Routes, Shared, input::Params};

const PAGE: usize = 50;
/// A longer chain takes too long to walk at every look, and waits for the Verify button.
const SHORT: i64 = 10_000;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(audit_page))
}

#[derive(Deserialize)]
struct Wanted {
    session: Option<String>,
    before: Option<i64>,
    head: Option<String>,
}

#[derive(Template)]
#[template(path = "audit.html")]
struct AuditPage {
    v: Visit,
    verdict: Option<Verdict>,
    page: Page<Entry>,
}

impl AuditPage {
    /// The state whose colour it borrows, and the key of its words.
    fn look(&self, verdict: &Verdict) -> (&'static str, &'static str) {
        match verdict.state {
            State::Intact => ("held", "intact"),
            State::Broken => ("failed", "broken"),
            State::Unchained => ("waiting", "unchained"),
        }
    }
}

/// The audit chain's verdict and entries, with the parameters of `/v1/audit` and `/v1/audit/verify`.
#[utoipa::path(get, path = "/ui/audit", tag = "console", responses((status = 200, description = "A page")))]
async fn audit_page(server: Shared, v: Visit, Params(wanted): Params<Wanted>) -> PageResult {
    let newest = server.query(async |db| audit::entries(db, None, Some(i64::MAX), 1).await).await?;
    let short = newest.first().and_then(|entry| entry.seq).is_none_or(|seq| seq <= SHORT);
    let verdict = match wanted.before.is_none() && (short || wanted.head.is_some()) {
        true => Some(server.verify_audit(wanted.head.as_deref()).await?),
        false => None,
    };
    let session = wanted.session.as_deref().map(str::trim).filter(|session| !session.is_empty());
    let items =
        server.query(async |db| audit::entries(db, session, wanted.before, PAGE as i64).await).await?;
    // After a page of unsealed entries come the newest sealed ones.
    let next = items.get(PAGE - 1).map(|last| last.seq.unwrap_or(i64::MAX));
    show(&AuditPage { v, verdict, page: Page { items, next } })
}
