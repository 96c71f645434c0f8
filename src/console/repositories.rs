//! The list of repositories, and the page of one.

use askama::Template;
use axum::Extension;
use pitcrew_store::{lists::Page, repositories::Repository};
use utoipa_axum::routes;

use super::{
    page::{HtmlPage, PageResult, show},
    visit::Visit,
};
use crate::http::{
    Routes, Shared,
    api::repositories::{Named, RepositoryFilter},
    caller::Caller,
    input::Params,
    paging::Paging,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(repositories_page)).routes(routes!(repository_page))
}

#[derive(Template)]
#[template(path = "repositories.html")]
struct RepositoriesPage {
    v: Visit,
    page: Page<Repository>,
    count: usize,
}

/// Each repository, with its policy, its last webhook and its last check.
#[utoipa::path(get, path = "/ui/repositories", tag = "console", responses(HtmlPage))]
async fn repositories_page(
    server: Shared,
    caller: Extension<Caller>,
    v: Visit,
    paging: Paging,
    Params(filter): Params<RepositoryFilter>,
) -> PageResult {
    let (page, count) = server.repositories(&caller, &paging, &filter).await?;
    show(&RepositoriesPage { v, page, count })
}

#[derive(Template)]
#[template(path = "repository.html")]
struct RepositoryPage {
    v: Visit,
    repository: Repository,
}

/// The repository `repo`, with its whole policy and each of its jobs.
#[utoipa::path(get, path = "/ui/repository", tag = "console", responses(HtmlPage))]
async fn repository_page(
    server: Shared,
    caller: Extension<Caller>,
    v: Visit,
    Params(named): Params<Named>,
) -> PageResult {
    show(&RepositoryPage { v, repository: server.repository_named(&caller, &named).await? })
}
