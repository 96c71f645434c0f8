//! Runbooks, roles, memory and the prompt addition.

use axum::{Extension, Json, extract::Path};
use pitcrew_oncall::intake::{InvalidKnowledge, checked_text, memory_refusal};
use pitcrew_oncall::queries::knowledge::{self, Decided, Kind, Saving};
use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Reply;
use crate::http::{Routes, Server, Shared, auth::Caller, input::Input, problem::Problem};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_runbooks))
        .routes(routes!(get_runbook, put_runbook, delete_runbook))
        .routes(routes!(list_roles))
        .routes(routes!(get_role, put_role, delete_role))
        .routes(routes!(get_memory, put_memory))
        .routes(routes!(get_prompt, put_prompt))
        .routes(routes!(suggestions))
        .routes(routes!(accept))
        .routes(routes!(dismiss))
}

#[derive(Deserialize, ToSchema)]
struct Content {
    /// At most 256 KiB.
    content: String,
    only: Option<Only>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Only {
    /// Answer 409 if the name is taken.
    New,
}

/// The runbooks' names and descriptions.
#[utoipa::path(get, path = "/v1/skills", tag = "knowledge", responses((status = 200, description = "An array")))]
async fn list_runbooks(server: Shared) -> Reply {
    list(&server, Kind::Runbook).await
}

/// One runbook.
#[utoipa::path(get, path = "/v1/skills/{name}", tag = "knowledge", params(("name" = String, Path)), responses((status = 200, description = "`{name, content}`")))]
async fn get_runbook(server: Shared, Path(name): Path<String>) -> Reply {
    get(&server, Kind::Runbook, &name).await
}

/// Saves a runbook: Markdown, after optional YAML front matter.
#[utoipa::path(put, path = "/v1/skills/{name}", tag = "knowledge", params(("name" = String, Path)), request_body = Content, responses((status = 200, description = "`{saved, name, bytes}`")))]
async fn put_runbook(
    server: Shared,
    caller: Extension<Caller>,
    Path(name): Path<String>,
    body: Input<Content>,
) -> Reply {
    put(&server, &caller, Kind::Runbook, &name, body).await
}

/// Deletes a runbook.
#[utoipa::path(delete, path = "/v1/skills/{name}", tag = "knowledge", params(("name" = String, Path)), responses((status = 200, description = "`{deleted, name}`")))]
async fn delete_runbook(server: Shared, caller: Extension<Caller>, Path(name): Path<String>) -> Reply {
    delete(&server, &caller, Kind::Runbook, &name).await
}

/// The roles' names and descriptions.
#[utoipa::path(get, path = "/v1/agents", tag = "knowledge", responses((status = 200, description = "An array")))]
async fn list_roles(server: Shared) -> Reply {
    list(&server, Kind::Role).await
}

/// One role.
#[utoipa::path(get, path = "/v1/agents/{name}", tag = "knowledge", params(("name" = String, Path)), responses((status = 200, description = "`{name, content}`")))]
async fn get_role(server: Shared, Path(name): Path<String>) -> Reply {
    get(&server, Kind::Role, &name).await
}

/// Saves a role: Markdown, after optional YAML front matter.
#[utoipa::path(put, path = "/v1/agents/{name}", tag = "knowledge", params(("name" = String, Path)), request_body = Content, responses((status = 200, description = "`{saved, name, bytes}`")))]
async fn put_role(
    server: Shared,
    caller: Extension<Caller>,
    Path(name): Path<String>,
    body: Input<Content>,
) -> Reply {
    put(&server, &caller, Kind::Role, &name, body).await
}

/// Deletes a role.
#[utoipa::path(delete, path = "/v1/agents/{name}", tag = "knowledge", params(("name" = String, Path)), responses((status = 200, description = "`{deleted, name}`")))]
async fn delete_role(server: Shared, caller: Extension<Caller>, Path(name): Path<String>) -> Reply {
    delete(&server, &caller, Kind::Role, &name).await
}

/// The memory.
#[utoipa::path(get, path = "/v1/memory", tag = "knowledge", responses((status = 200, description = "`{content}`")))]
async fn get_memory(server: Shared) -> Reply {
    get(&server, Kind::Memory, "").await
}

/// Replaces the memory.
#[utoipa::path(put, path = "/v1/memory", tag = "knowledge", request_body = Content, responses((status = 200, description = "`{saved, bytes}`")))]
async fn put_memory(server: Shared, caller: Extension<Caller>, body: Input<Content>) -> Reply {
    put(&server, &caller, Kind::Memory, "", body).await
}

/// The addition to the system prompt.
#[utoipa::path(get, path = "/v1/system-prompt", tag = "knowledge", responses((status = 200, description = "`{content}`")))]
async fn get_prompt(server: Shared) -> Reply {
    get(&server, Kind::Prompt, "").await
}

/// Replaces the addition to the system prompt.
#[utoipa::path(put, path = "/v1/system-prompt", tag = "knowledge", request_body = Content, responses((status = 200, description = "`{saved, bytes}`")))]
async fn put_prompt(server: Shared, caller: Extension<Caller>, body: Input<Content>) -> Reply {
    put(&server, &caller, Kind::Prompt, "", body).await
}

/// Memory lines that runs have proposed.
#[utoipa::path(get, path = "/v1/memory/suggestions", tag = "knowledge", responses((status = 200, description = "`{open}`")))]
async fn suggestions(server: Shared) -> Reply {
    let open = server.query(async |db| knowledge::suggestions(db, None).await).await?;
    let open = open
        .iter()
        .map(|it| json!({"id": it.id.to_string(), "line": it.line, "session_key": it.session_key}));
    Ok(Json(json!({"open": open.collect::<Vec<_>>()})))
}

/// Adds a proposed line to the memory.
#[utoipa::path(post, path = "/v1/memory/suggestions/{id}/accept", tag = "knowledge", params(("id" = String, Path)), responses((status = 200, description = "`{accepted, id}`")))]
async fn accept(server: Shared, caller: Extension<Caller>, Path(id): Path<String>) -> Reply {
    decide(&server, &caller, &id, true).await
}

/// Dismisses a proposed line.
#[utoipa::path(post, path = "/v1/memory/suggestions/{id}/dismiss", tag = "knowledge", params(("id" = String, Path)), responses((status = 200, description = "`{dismissed, id}`")))]
async fn dismiss(server: Shared, caller: Extension<Caller>, Path(id): Path<String>) -> Reply {
    decide(&server, &caller, &id, false).await
}

async fn list(server: &Server, kind: Kind) -> Reply {
    let all = server.query(async |db| knowledge::list(db).await).await?;
    let of_kind = all.iter().filter(|entry| entry.kind == kind);
    Ok(Json(
        of_kind
            .map(|it| json!({"name": it.name, "description": it.description, "draft": it.is_draft}))
            .collect(),
    ))
}

async fn get(server: &Server, kind: Kind, name: &str) -> Reply {
    match server.query(async |db| knowledge::get(db, kind, name).await).await? {
        entry if name.is_empty() => {
            Ok(Json(json!({"content": entry.map(|it| it.content).unwrap_or_default()})))
        }
        Some(entry) => Ok(Json(json!({"name": name, "content": entry.content, "draft": entry.is_draft}))),
        None => Err(no_such_name()),
    }
}

async fn put(server: &Server, caller: &Caller, kind: Kind, name: &str, Input(body): Input<Content>) -> Reply {
    let text = checked_text(&server.redactor, kind, name, &body.content).map_err(|unfit| match unfit {
        InvalidKnowledge::TooLarge(fault) => Problem::too_large(fault),
        InvalidKnowledge::Malformed(fault) => server.malformed(fault),
    })?;
    if body.only.is_some() && server.query(async |db| knowledge::get(db, kind, name).await).await?.is_some() {
        return Err(Problem::conflict("that name is taken. Choose another, or open that one to change it"));
    }
    server
        .query(async |db| knowledge::save(db, &text, Saving::Always, &caller.acting_as(None)).await)
        .await?;
    Ok(Json(json!({"saved": true, "name": name, "bytes": text.content.len()})))
}

async fn delete(server: &Server, caller: &Caller, kind: Kind, name: &str) -> Reply {
    match server.query(async |db| knowledge::delete(db, kind, name, &caller.acting_as(None)).await).await? {
        true => Ok(Json(json!({"deleted": true, "name": name}))),
        false => Err(no_such_name()),
    }
}

fn no_such_name() -> Problem {
    Problem::not_found("nothing has this name")
}

async fn decide(server: &Server, caller: &Caller, id: &str, accept: bool) -> Reply {
    let by = caller.acting_as(None);
    match server.query(async |db| knowledge::decide(db, id.parse().unwrap_or(0), accept, &by).await).await? {
        Decided::Accepted => Ok(Json(json!({"accepted": true, "id": id}))),
        Decided::Dismissed => Ok(Json(json!({"dismissed": true, "id": id}))),
        Decided::Unknown => Err(Problem::not_found(memory_refusal(Decided::Unknown))),
        refused => Err(Problem::conflict(memory_refusal(refused))),
    }
}
