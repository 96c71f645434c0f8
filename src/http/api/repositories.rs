//! The repositories that Pitcrew can see, and checking one.

use axum::{Extension, Json, http::StatusCode};
use pitcrew_store::{
    audit::{self, Fact},
    lists::Page,
    repositories::{self, Repository},
    tokens::Role,
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::params::given;
use crate::http::{
    Routes, Server, Shared, access,
    caller::Caller,
    input::Params,
    paging::{PageQuery, PagedReply, Paging, SHORT_PAGE},
    problem::Problem,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_repositories)).routes(routes!(check_repository))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RepositoryFilter {
    /// Part of `forge:owner/name`.
    q: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Named {
    /// `owner/name`, or `forge:owner/name`.
    repo: String,
}

impl Server {
    async fn repository_names(&self, caller: &Caller) -> Result<Vec<String>, Problem> {
        let mut names = self.query(async |db| repositories::names(db).await).await?;
        names.retain(|name| caller.sees(name));
        Ok(names)
    }

    /// Reads a page of repositories, by name, and counts all that match. A page's `before` counts those that are left.
    pub(crate) async fn repositories(
        &self,
        caller: &Caller,
        paging: &Paging,
        filter: &RepositoryFilter,
    ) -> Result<(Page<Repository>, usize), Problem> {
        let (mut names, cursor) = (self.repository_names(caller).await?, paging.cursor(SHORT_PAGE));
        let search = given(&filter.q).unwrap_or_default().to_lowercase();
        names.retain(|name| name.to_lowercase().contains(&search));
        let left = &names[names.len().saturating_sub(cursor.before.try_into().unwrap_or(0))..];
        let (shown, rest) = left.split_at(left.len().min(cursor.limit.into()));
        let items = self.query(async |db| repositories::named(db, shown).await).await?;
        Ok((Page { items, next: (!rest.is_empty()).then_some(rest.len() as i64) }, names.len()))
    }

    pub(crate) async fn repository_named(
        &self,
        caller: &Caller,
        Named { repo }: &Named,
    ) -> Result<Repository, Problem> {
        let mut names = self.repository_names(caller).await?;
        names.retain(|name| is_named(name, repo));
        if names.len() > 1 {
            return Err(Problem::malformed(format!(
                "several forges have that repository. Name it as {}",
                names.join(" or ")
            )));
        }
        let found = self.query(async |db| repositories::named(db, &names).await).await?.pop();
        found.ok_or_else(|| {
            Problem::not_found(
                "no repository that you can see has that name. `pitcrew repos --refresh` looks for new ones",
            )
        })
    }
}

/// Whether `forge:owner/name` is what someone means who has written it with or without its forge.
pub(super) fn is_named(full_name: &str, given: &str) -> bool {
    let bare = full_name.split_once(':').map_or(full_name, |(_, bare)| bare);
    [full_name, bare].iter().any(|name| name.eq_ignore_ascii_case(given.trim()))
}

/// Lists the rows of `ops.repositories`, by name.
#[utoipa::path(get, path = "/v1/repositories", tag = "repairs", params(PageQuery, RepositoryFilter), responses(
    (status = 200, description = "A page, of 50 repositories by default", body = Page<Repository>),
))]
async fn list_repositories(
    server: Shared,
    caller: Extension<Caller>,
    paging: Paging,
    Params(filter): Params<RepositoryFilter>,
) -> PagedReply<Page<Repository>> {
    let (page, _) = server.repositories(&caller, &paging, &filter).await?;
    Ok(paging.answer(page.next, page))
}

#[derive(Serialize, ToSchema)]
struct CheckStarted {
    ok: bool,
    /// The check's job. Its result appears in the list of repositories.
    job_id: i64,
}

/// Has a worker replay a repository's default branch, unless one is about to.
#[utoipa::path(post, path = "/v1/repositories/check", tag = "repairs", params(Named), responses(
    (status = 202, description = "It is queued", body = CheckStarted),
    (status = 404, description = "No such repository"),
))]
async fn check_repository(
    server: Shared,
    caller: Extension<Caller>,
    Params(named): Params<Named>,
) -> Result<(StatusCode, Json<CheckStarted>), Problem> {
    let repository = server.repository_named(&caller, &named).await?;
    if !caller.has_role_in(Role::Maintainer, &repository.provider, &repository.repo) {
        return Err(access::maintains_only());
    }
    let (by, detail) = (caller.acting_as(None), repository.full_name());
    let fact = Fact {
        session: None,
        actor: Some(&by),
        kind: "operation",
        action: "check",
        outcome: "asked",
        detail: &detail,
    };
    let start = server.query(async |db| {
        audit::append(db, None, &fact).await?;
        repositories::check(db, &repository.provider, &repository.repo).await
    });
    Ok((StatusCode::ACCEPTED, Json(CheckStarted { ok: true, job_id: start.await?.0 })))
}
