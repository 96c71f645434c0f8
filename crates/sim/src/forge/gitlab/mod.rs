//! GitLab's dialect: its REST routes, and who may call them.

mod commits;
pub mod events;
mod merge_requests;
mod notes;
mod payloads;
mod pipelines;
mod quick_actions;
mod replies;
mod repository;
mod reviews;
pub mod trace;

use serde_json::json;

pub use self::replies::spoiled;
use self::{
    payloads::{DEVELOPER, last_activity},
    replies::{Handled, Refusal, page, parse_id, parse_time},
};
use super::{
    CommentTarget, Person,
    call::Call,
    git_access::Access,
    people::User,
    state::{Hub, RepoState},
};
use crate::server::json_response;

const REPORTER: u32 = 20;

/// Checks the credentials of a git request. Any user name will do, but not none. The error is a status.
pub fn git_access(hub: &Hub, _: &RepoState, user: &str, password: &str) -> Result<Access, u16> {
    let access = Access { read: true, write: !hub.denies("api"), change_workflows: true };
    (!user.is_empty() && password == hub.personal_token).then_some(access).ok_or(401)
}

pub async fn answer(hub: &Hub, call: &Call) -> Handled {
    let path = call.path();
    match call.header("private-token").or_else(|| call.credential("bearer")) {
        Some(token) if token == hub.personal_token => {}
        // A private project does not admit to a stranger that it exists.
        None if matches!(path[..], ["projects", _, ..]) => return Err(Refusal::not_found("Project")),
        _ => return Err(Refusal::plain(401)),
    }
    if call.method != "GET" && hub.denies("api") {
        let description = "The request requires higher privileges than provided by the access token.";
        let body = json!({"error": "insufficient_scope", "error_description": description, "scope": "api"});
        return Err(Refusal(403, body));
    }
    match (call.method.as_str(), path.as_slice()) {
        ("GET", ["user"]) => {
            let addresses =
                json!({"email": "developer@example.com", "commit_email": "developer@example.com"});
            Ok(json_response(200, &payloads::extended(payloads::user(User::TokenOwner), addresses)))
        }
        ("GET", ["personal_access_tokens", "self"]) => {
            let scope = if hub.denies("api") { "read_api" } else { "api" };
            Ok(json_response(200, &json!({"id": 1, "active": true, "scopes": [scope]})))
        }
        ("GET", ["projects"]) => list_projects(hub, call),
        (_, ["projects", project, path @ ..]) => {
            let repo = project.parse().map_or_else(|_| hub.repo(project), |id| hub.repo_by_id(id));
            let repo = repo.ok_or_else(|| Refusal::not_found("Project"))?;
            in_project(hub, &repo, call, path).await
        }
        _ => Err(Refusal::no_route()),
    }
}

/// A name with a slash in it must be encoded, or it matches no route.
async fn in_project(hub: &Hub, repo: &RepoState, call: &Call, path: &[&str]) -> Handled {
    match (call.method.as_str(), path) {
        ("GET", []) => Ok(json_response(200, &payloads::project(repo, last_activity(repo), false))),
        ("GET", ["members", "all", id]) => member(parse_id(id)?),
        ("GET", ["members", "all"]) => {
            let part = call.query("query").unwrap_or_default().to_lowercase();
            let found = User::ALL
                .into_iter()
                .filter(|user| user.is_member() && user.login(repo.kind).contains(&part));
            Ok(page(call, found.collect(), payloads::user))
        }

        ("GET", ["repository", "files", path, "raw"]) => repository::raw_file(repo, path, call).await,
        ("GET", ["repository", "branches"]) => repository::branches(repo, call).await,
        ("GET", ["repository", "branches", branch]) => repository::branch(repo, branch).await,
        ("DELETE", ["repository", "branches", branch]) => repository::delete_branch(repo, branch).await,
        ("GET", ["repository", "compare"]) => repository::compare(repo, call).await,
        ("GET", ["repository", "commits"]) => repository::commits(repo, call).await,
        ("POST", ["repository", "commits"]) => commits::create(repo, call).await,
        (method, ["repository", "commits", rev, path @ ..]) => {
            let sha = repo.resolve(rev).await.ok_or_else(|| Refusal::not_found("Commit"))?;
            match (method, path) {
                ("GET", []) => repository::commit(repo, &sha).await,
                ("GET", ["diff"]) => repository::diff(repo, &sha, call).await,
                ("GET", ["statuses"]) => Ok(pipelines::statuses(repo, &sha, call)),
                (_, ["discussions", ..]) => notes::answer(hub, repo, CommentTarget::Commit(sha), call, path),
                _ => Err(Refusal::no_route()),
            }
        }

        ("GET", ["pipelines"]) => pipelines::list(repo, call),
        ("GET", ["pipelines", id]) => pipelines::get(repo, parse_id(id)?),
        ("GET", ["pipelines", id, "jobs"]) => pipelines::jobs(repo, parse_id(id)?, call),
        ("GET", ["pipelines", id, "bridges"]) => pipelines::bridges(repo, parse_id(id)?, call),
        ("POST", ["pipelines", id, "retry"]) => pipelines::retry(hub, repo, parse_id(id)?),
        ("GET", ["jobs", id, "trace"]) => trace::get(repo, parse_id(id)?),

        ("GET", ["deployments"]) => {
            let newest_first = repo.records.lock().deployments.iter().rev().cloned().collect();
            Ok(page(
                call,
                newest_first,
                |(sha, name, at)| json!({"sha": sha, "environment": {"name": name}, "updated_at": payloads::time(at), "status": "success", "user": payloads::user(User::WRITER)}),
            ))
        }

        (_, ["merge_trains", "merge_requests", iid]) => merge_requests::train(repo, parse_id(iid)?, call),
        ("GET", ["merge_requests"]) => merge_requests::list(repo, call),
        ("POST", ["merge_requests"]) => merge_requests::open(hub, repo, call),
        (method, ["merge_requests", iid, path @ ..]) => {
            let iid = parse_id(iid)?;
            let record = repo.pull(iid).ok_or_else(|| Refusal::not_found("Merge Request"))?;
            match (method, path) {
                ("GET", []) => merge_requests::get(repo, &record).await,
                ("PUT", []) => merge_requests::update(hub, repo, iid, call),
                ("PUT", ["merge"]) => merge_requests::merge(repo, iid, call).await,
                ("GET", ["pipelines"]) => Ok(pipelines::of_merge_request(repo, &record, call)),
                ("POST", ["discussions"]) => reviews::discuss(hub, repo, &record, call).await,
                (_, ["notes", ..]) => notes::answer(hub, repo, CommentTarget::Issue(iid), call, path),
                _ => Err(Refusal::no_route()),
            }
        }
        _ => Err(Refusal::no_route()),
    }
}

fn list_projects(hub: &Hub, call: &Call) -> Handled {
    let after = parse_time(call, "last_activity_after")?;
    let has_level =
        call.query("min_access_level").is_none_or(|least| least.parse().is_ok_and(|it: u32| it <= DEVELOPER));
    let mut repos = hub.repos();
    repos.retain(|repo| has_level && after.is_none_or(|after| last_activity(repo) > after));
    let simple = call.query("simple") == Some("true");
    Ok(page(call, repos, |repo| payloads::project(&repo, last_activity(&repo), simple)))
}

fn member(id: u64) -> Handled {
    let (user, level) = match User::ALL.into_iter().find(|user| user.id() == id) {
        Some(user @ (User::TokenOwner | User::Person(Person::Writer | Person::Bot))) => (user, DEVELOPER),
        Some(user @ User::Person(Person::Reader)) => (user, REPORTER),
        _ => return Err(Refusal::new(404, "404 Not found")),
    };
    let mut member = payloads::user(user);
    member["access_level"] = json!(level);
    Ok(json_response(200, &member))
}
