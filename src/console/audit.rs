//! The audit page: the chain's verdict, and its entries.

use askama::Template;
use pitcrew_store::{
    audit::{self, ChainCheck, Entry, State},
    lists::Page,
};
use serde::Deserialize;
use utoipa_axum::routes;

use super::{
    page::{HtmlPage, PageResult, show},
    visit::Visit,
};
use crate::http::{
    Routes, Shared,
    api::params::given,
    input::Params,
    paging::{Paging, SHORT_PAGE},
};

/// A longer chain takes too long to walk at every look, and waits for the Verify button.
const SHORT_CHAIN: i64 = 10_000;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(audit_page))
}

#[derive(Deserialize)]
struct AuditQuery {
    session: Option<String>,
    before: Option<i64>,
    head: Option<String>,
}

#[derive(Template)]
#[template(path = "audit.html")]
struct AuditPage {
    v: Visit,
    verdict: Option<ChainCheck>,
    page: Page<Entry>,
}

impl AuditPage {
    /// The state whose colour it borrows, and the key of its words.
    fn look(&self, verdict: &ChainCheck) -> (&'static str, &'static str) {
        match verdict.state {
            State::Intact => ("held", "intact"),
            State::Broken => ("failed", "broken"),
            State::Unchained => ("waiting", "unchained"),
        }
    }
}

/// The audit chain's verdict and entries, with the parameters of `/v1/audit` and `/v1/audit/verify`.
#[utoipa::path(get, path = "/ui/audit", tag = "console", responses(HtmlPage))]
async fn audit_page(
    server: Shared,
    v: Visit,
    paging: Paging,
    Params(query): Params<AuditQuery>,
) -> PageResult {
    let newest = server.query(async |db| audit::entries(db, None, Some(i64::MAX), 1).await).await?;
    let short = newest.first().and_then(|entry| entry.seq).is_none_or(|seq| seq <= SHORT_CHAIN);
    let verdict = match query.before.is_none() && (short || query.head.is_some()) {
        true => Some(server.verify_audit(query.head.as_deref()).await?),
        false => None,
    };
    let page = server.audit_entries(given(&query.session), paging.cursor(SHORT_PAGE)).await?;
    show(&AuditPage { v, verdict, page })
}
