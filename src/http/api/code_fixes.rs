//! The code fixes that reports propose.

use axum::{Extension, Json, extract::Path};
use pitcrew_oncall::queries::code_fixes::{self, CodeFix, Refusal};
use pitcrew_store::{RunId, lists::Page};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::http::{
    Reply, Routes, Shared,
    caller::Caller,
    input::Params,
    paging::{PageQuery, PagedReply, Paging, SHORT_PAGE},
    problem::Problem,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_code_fixes))
        .routes(routes!(approve_code_fix))
        .routes(routes!(reject_code_fix))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct CodeFixFilter {
    /// The run whose code fixes are wanted, in any state.
    run: Option<i64>,
}

/// A row of `ops.code_fixes`.
#[derive(Serialize, ToSchema)]
#[schema(value_type = Object)]
struct CodeFixRow(CodeFix);

#[derive(Serialize, ToSchema)]
struct CodeFixDecision {
    id: i64,
    approved: bool,
}

/// Lists the code fixes that await a decision, or those of one run, newest first.
#[utoipa::path(get, path = "/v1/code-fixes", tag = "remediations", params(PageQuery, CodeFixFilter), responses(
    (status = 200, description = "A page, of 50 by default", body = Page<CodeFixRow>),
))]
async fn list_code_fixes(
    server: Shared,
    paging: Paging,
    Params(filter): Params<CodeFixFilter>,
) -> PagedReply<Page<CodeFixRow>> {
    let cursor = paging.cursor(SHORT_PAGE);
    let fixes = server
        .query(async |db| {
            code_fixes::list(db, filter.run.map(RunId), Some(cursor.before), cursor.fetched()).await
        })
        .await?;
    let page = cursor.page(fixes.into_iter().map(CodeFixRow).collect(), |fix| fix.0.id, None);
    Ok(paging.answer(page.next, page))
}

/// Approves a code fix, which starts a repair on its repository's default branch.
#[utoipa::path(post, path = "/v1/code-fixes/{id}/approve", tag = "remediations", params(("id" = i64, Path)), responses(
    (status = 200, description = "It is approved", body = CodeFixDecision),
    (status = 403, description = "This token delivered the alert"),
    (status = 409, description = "It is decided or superseded"),
))]
async fn approve_code_fix(
    server: Shared,
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
) -> Reply<CodeFixDecision> {
    decide(server, &caller, &id, true).await
}

/// Rejects a code fix.
#[utoipa::path(post, path = "/v1/code-fixes/{id}/reject", tag = "remediations", params(("id" = i64, Path)), responses(
    (status = 200, description = "It is rejected", body = CodeFixDecision),
    (status = 409, description = "It is decided or superseded"),
))]
async fn reject_code_fix(
    server: Shared,
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
) -> Reply<CodeFixDecision> {
    decide(server, &caller, &id, false).await
}

async fn decide(server: Shared, caller: &Caller, id: &str, approved: bool) -> Reply<CodeFixDecision> {
    let (id, by) = (id.parse().unwrap_or(0), caller.acting_as(None));
    match server.query(async |db| code_fixes::decide(db, id, approved, &by, &caller.credential).await).await?
    {
        None => Ok(Json(CodeFixDecision { id, approved })),
        Some(refusal @ Refusal::Unknown) => Err(Problem::not_found(refusal.reason())),
        Some(refusal @ Refusal::OwnAlert) => Err(Problem::forbidden(refusal.reason())),
        Some(refusal @ Refusal::Decided) => Err(Problem::conflict(refusal.reason())),
    }
}
