//! The REST routes, and the permission that each one needs.

use axum::{http::StatusCode, response::IntoResponse};
use serde_json::json;

use super::{
    CommentTarget, actions,
    app_key::{APP_ID, APP_SLUG},
    auth::{self, Caller, Level},
    call::{Answer, Call, Refusal, parse_id},
    comments, contents, logs, payloads, pulls,
    state::{Hub, RepoState},
};
use crate::server::json_response;

pub async fn answer(hub: &Hub, call: &Call) -> Answer {
    if call.header("user-agent").is_none_or(str::is_empty) {
        let text = "Request forbidden by administrative rules. Please make sure your request has a User-Agent \
                    header.";
        return Ok((StatusCode::FORBIDDEN, text).into_response());
    }
    let segments: Vec<&str> = call.segments.iter().map(String::as_str).collect();
    match (call.method.as_str(), segments.as_slice()) {
        ("GET", ["app"]) => {
            auth::require_app(call)?;
            let permissions = hub.tokens.lock().installed_permissions();
            let app = json!({"id": APP_ID, "slug": APP_SLUG, "name": APP_SLUG, "permissions": permissions});
            Ok(json_response(200, &app))
        }
        ("POST", ["app", "installations", id, "access_tokens"]) => {
            auth::require_app(call)?;
            auth::issue_token(hub, parse_id(id)?, call)
        }
        ("GET", ["repos", owner, name, "installation"]) => {
            auth::require_app(call)?;
            let repo = hub.repo(owner, name).ok_or_else(Refusal::not_found)?;
            Ok(json_response(200, &payloads::installation(hub, &repo)))
        }
        ("GET", ["user"]) => match Caller::of(hub, call)? {
            Caller::Person => Ok(json_response(200, &Caller::Person.user())),
            Caller::Installation(_) => Err(Refusal::not_accessible()),
        },
        (_, ["repos", owner, name, path @ ..]) => {
            let caller = Caller::of(hub, call)?;
            let repo =
                hub.repo(owner, name).filter(|repo| caller.sees(repo)).ok_or_else(Refusal::not_found)?;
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
        ["check-suites" | "check-runs", ..] => &["checks"],
        ["pulls", ..] => &["pull_requests"],
        ["issues", ..] => &["issues", "pull_requests"],
        ["contents" | "git", ..] => &["contents"],
        _ if level == Level::Write => &["contents"],
        _ => &["metadata"],
    }
}

async fn in_repo(hub: &Hub, repo: &RepoState, caller: &Caller, call: &Call, path: &[&str]) -> Answer {
    match (call.method.as_str(), path) {
        ("GET", []) => Ok(json_response(200, &payloads::repository(repo))),
        ("GET", ["contents", path @ ..]) => contents::get(repo, &path.join("/"), call).await,
        ("GET", ["git", "ref", reference @ ..]) => contents::reference(repo, &reference.join("/")),

        ("GET", ["actions", "runs"]) => Ok(actions::list_runs(repo, call)),
        ("GET", ["actions", "runs", id]) => actions::get_run(repo, parse_id(id)?),
        ("GET", ["actions", "runs", id, "jobs"]) => actions::list_jobs(repo, parse_id(id)?, None, call),
        ("GET", ["actions", "runs", id, "attempts", attempt, "jobs"]) => {
            actions::list_jobs(repo, parse_id(id)?, Some(parse_id(attempt)?), call)
        }
        ("POST", ["actions", "runs", id, "rerun-failed-jobs"]) => actions::rerun(hub, repo, parse_id(id)?),
        ("GET", ["actions", "jobs", id, "logs"]) => logs::redirect(hub, repo, parse_id(id)?),
        ("GET", ["check-suites", id, "check-runs"]) => actions::list_check_runs(repo, parse_id(id)?, call),
        ("GET", ["check-runs", _, "annotations"]) => Ok(json_response(200, &json!([]))),

        ("GET", ["pulls"]) => Ok(pulls::list(repo, call)),
        ("GET", ["pulls", number]) => pulls::get(repo, parse_id(number)?),
        ("POST", ["pulls"]) => {
            let number = pulls::open(hub, repo, caller, call.json()?).await?;
            Ok((StatusCode::CREATED, pulls::get(repo, number)?).into_response())
        }

        ("DELETE", ["issues", "comments", id]) => {
            comments::delete(repo, parse_id(id)?, |target| matches!(target, CommentTarget::Issue(_)))
        }
        ("DELETE", ["comments", id]) => {
            comments::delete(repo, parse_id(id)?, |target| matches!(target, CommentTarget::Commit(_)))
        }
        (method @ ("GET" | "POST"), [kind @ ("issues" | "commits"), subject, "comments"]) => {
            let target = match *kind {
                "issues" => comments::on_issue(repo, parse_id(subject)?)?,
                _ => comments::on_commit(repo, subject).await?,
            };
            match method {
                "GET" => Ok(comments::list(repo, &target, call)),
                _ => comments::create(hub, repo, caller, target, call),
            }
        }
        _ => Err(Refusal::not_found()),
    }
}
