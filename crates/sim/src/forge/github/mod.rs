//! GitHub's dialect: its REST routes, and the permission that each one needs.

mod actions;
pub mod app;
pub mod app_key;
pub mod app_record;
mod auth;
mod checks;
mod comments;
mod commits;
mod contents;
mod entry;
pub mod events;
mod git_data;
pub mod log_link;
pub mod logs;
pub mod manifest;
mod payloads;
mod pulls;
mod replies;
mod reviews;
mod tokens;

use std::{cmp::Reverse, sync::Arc};

use axum::{http::StatusCode, response::IntoResponse};
use serde_json::json;

use self::{
    auth::Caller,
    replies::{Handled, Refusal, page, parse_id},
    tokens::Level,
};
pub use self::{
    auth::git_access,
    entry::Entry,
    replies::{spoiled, with_quota},
    tokens::{IssuedToken, Tokens},
};
use super::{
    Kind, Person,
    call::Call,
    people::User,
    state::{Hub, RepoState},
};
use crate::server::json_response;

pub async fn answer(hub: &Arc<Hub>, call: &Call) -> Handled {
    if call.header("user-agent").is_none_or(str::is_empty) {
        let text = "Request forbidden by administrative rules. Please make sure your request has a User-Agent \
                    header.";
        return Ok((StatusCode::FORBIDDEN, text).into_response());
    }
    match (call.method.as_str(), call.path().as_slice()) {
        ("POST", ["app-manifests", code, "conversions"]) => manifest::convert(hub, code),
        (_, ["app", ..] | ["repos", _, _, "installation"]) => app::answer(hub, call),
        ("GET", ["user", path @ ..]) => match (Caller::of(hub, call)?, path) {
            (Caller::Installation(_), _) => Err(Refusal::not_accessible()),
            (_, []) => Ok(json_response(200, &payloads::user(User::TokenOwner))),
            (_, ["repos"]) => own_repos(hub, call),
            _ => Err(Refusal::not_found()),
        },
        ("GET", ["users", login]) => {
            Caller::of(hub, call).and_then(|_| Ok(json_response(200, &payloads::user(named(login)?))))
        }
        ("GET", ["installation", "repositories"]) => match Caller::of(hub, call)? {
            caller @ Caller::Installation(_) => {
                let repos = hub.repos().into_iter().filter(|repo| caller.sees(repo)).collect();
                Ok(page(call, Some("repositories"), repos, |repo| payloads::repository(&repo)))
            }
            _ => Err(Refusal::new(403, "You must authenticate with an installation access token")),
        },
        (_, ["repos", owner, name, path @ ..]) => {
            let caller = Caller::of(hub, call)?;
            let repo = hub.repo(&format!("{owner}/{name}")).filter(|repo| caller.sees(repo));
            let repo = repo.ok_or_else(Refusal::not_found)?;
            let level = if call.method == "GET" { Level::Read } else { Level::Write };
            caller.require(permissions_for(path, level), level)?;
            in_repo(hub, &repo, &caller, call, path).await
        }
        _ => Err(Refusal::not_found()),
    }
}

fn permissions_for(path: &[&str], level: Level) -> &'static [&'static str] {
    match path {
        ["actions", ..] => &["actions"],
        ["deployments", ..] => &["deployments"],
        ["check-suites" | "check-runs", ..] | ["commits", .., "check-runs"] => &["checks"],
        ["commits", .., "status"] => &["statuses"],
        ["pulls", _, "merge" | "merge-async"] => &["contents"],
        ["pulls", ..] => &["pull_requests"],
        ["issues", ..] => &["issues", "pull_requests"],
        [] | ["collaborators", ..] | ["commits", _, "comments"] if level == Level::Read => &["metadata"],
        _ => &["contents"],
    }
}

async fn in_repo(hub: &Hub, repo: &RepoState, caller: &Caller, call: &Call, path: &[&str]) -> Handled {
    match (call.method.as_str(), path) {
        ("GET", []) => Ok(json_response(200, &payloads::repository(repo))),
        ("GET", ["collaborators", login, "permission"]) => permission(login),
        ("GET", ["contents", path @ ..]) => contents::get(repo, &path.join("/"), call).await,
        (_, ["git", path @ ..]) => git_data::answer(repo, caller, call, path).await,

        ("GET", ["actions", "runs"]) => Ok(actions::list_runs(repo, call)),
        ("GET", ["actions", "runs", id]) => actions::get_run(repo, parse_id(id)?),
        ("GET", ["actions", "runs", id, "jobs"]) => actions::list_jobs(repo, parse_id(id)?, None, call),
        ("GET", ["actions", "runs", id, "attempts", attempt, "jobs"]) => {
            actions::list_jobs(repo, parse_id(id)?, Some(parse_id(attempt)?), call)
        }
        ("POST", ["actions", "runs", id, "rerun-failed-jobs"]) => actions::rerun(hub, repo, parse_id(id)?),
        ("GET", ["actions", "jobs", id, "logs"]) => logs::redirect(hub, repo, parse_id(id)?),
        ("GET", ["check-suites", id, "check-runs"]) => checks::of_suite(repo, parse_id(id)?, call),
        ("GET", ["check-runs", id, "annotations"]) => checks::annotations(repo, parse_id(id)?, call),
        ("GET", ["commits", rev @ .., "check-runs"]) => checks::of_commit(repo, &rev.join("/"), call).await,
        ("GET", ["commits", rev @ .., "status"]) => checks::combined_status(repo, &rev.join("/"), call).await,

        ("GET", ["deployments"]) => {
            let newest_first = repo.records.lock().deployments.iter().cloned().enumerate().rev().collect();
            Ok(page(
                call,
                None,
                newest_first,
                |(id, (sha, environment, at))| json!({"id": id, "sha": sha, "environment": environment, "created_at": payloads::time(at), "creator": payloads::user(User::WRITER)}),
            ))
        }
        ("GET", ["deployments", _, "statuses"]) => Ok(json_response(200, &json!([{"state": "success"}]))),

        ("GET", ["pulls"]) => Ok(pulls::list(repo, call)),
        ("POST", ["pulls"]) => pulls::open(hub, repo, caller, call).await,
        ("GET", ["pulls", number]) => pulls::get(repo, parse_id(number)?).await,
        ("PATCH", ["pulls", number]) => pulls::update(repo, parse_id(number)?, call),
        ("PUT", ["pulls", number, "merge"]) => pulls::merge(repo, caller, parse_id(number)?, call).await,
        ("PUT", ["pulls", number, "merge-async"]) => pulls::enqueue(repo, parse_id(number)?, call).await,
        ("POST", ["pulls", number, "requested_reviewers"]) => reviews::request(repo, parse_id(number)?, call),
        ("GET", ["pulls", number, "reviews"]) => reviews::list(repo, parse_id(number)?, call),
        ("POST", ["pulls", number, "reviews"]) => reviews::create(repo, parse_id(number)?, call).await,
        ("POST", ["issues", number, "labels"]) => pulls::add_labels(repo, parse_id(number)?, call),

        ("PATCH" | "DELETE", ["issues", "comments", id] | ["comments", id]) => {
            comments::change(repo, caller, parse_id(id)?, path[0] == "issues", call)
        }
        (method @ ("GET" | "POST"), [kind @ ("issues" | "commits"), subject, "comments"]) => {
            let target = comments::target(repo, *kind == "issues", subject).await?;
            match method {
                "GET" => Ok(comments::list(repo, &target, call)),
                _ => comments::create(hub, repo, caller, target, call),
            }
        }

        ("GET", ["commits"]) => commits::list(repo, call).await,
        ("GET", ["commits", rev @ ..]) => commits::get(repo, &rev.join("/")).await,
        ("GET", ["compare", range @ ..]) => commits::compare(repo, &range.join("/")).await,
        _ => Err(Refusal::not_found()),
    }
}

fn named(login: &str) -> Result<User, Refusal> {
    User::named(Kind::GitHub, login).ok_or_else(|| Refusal::new(404, &format!("{login} is not a user")))
}

fn permission(login: &str) -> Handled {
    let user = named(login)?;
    let (permission, role) = match user {
        User::TokenOwner | User::WRITER => ("write", "write"),
        User::Person(Person::Reader) => ("read", "triage"),
        _ => ("none", ""),
    };
    Ok(json_response(
        200,
        &json!({"permission": permission, "role_name": role, "user": payloads::user(user)}),
    ))
}

fn own_repos(hub: &Hub, call: &Call) -> Handled {
    let mut repos = hub.repos();
    match call.query("sort") {
        Some("pushed") => repos.sort_by_cached_key(|repo| Reverse(repo.pushed_at())),
        _ => repos.sort_by_key(|repo| repo.full_name()),
    }
    Ok(page(call, None, repos, |repo| {
        let mut repository = payloads::repository(&repo);
        repository["pushed_at"] = payloads::time(repo.pushed_at());
        repository["permissions"] = json!({"admin": false, "push": true, "pull": true});
        repository
    }))
}
