//! Runbooks, roles, memory and the prompt addition.

use axum::{Extension, Json, extract::Path};
use pitcrew_oncall::intake::{InvalidKnowledge, checked_text, memory_refusal};
use pitcrew_oncall::queries::knowledge::{self, Decided, Kind, Saving};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::values::Scalar;
use crate::http::{Reply, Routes, Server, Shared, caller::Caller, input::Input, problem::Problem};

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
    /// The version that was read, or 0 if there was no text. If another is stored by now, the answer is 409.
    version: Option<Scalar>,
    only: Option<Only>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Only {
    /// Answer 409 if the name is taken.
    New,
}

#[derive(Serialize, ToSchema)]
struct DocumentSummary {
    name: String,
    description: String,
    /// Whether it is a draft, which no run sees.
    draft: bool,
}

/// A runbook or a role.
#[derive(Serialize, ToSchema)]
struct Document {
    name: String,
    content: String,
    version: i64,
    /// Whether it is a draft, which no run sees.
    draft: bool,
}

/// The memory, or the addition to the prompt.
#[derive(Serialize, ToSchema)]
struct PlainText {
    content: String,
    /// It is 0 until a text is saved.
    version: i64,
}

#[derive(Serialize, ToSchema)]
struct Saved {
    saved: bool,
    name: String,
    bytes: usize,
    version: i64,
}

#[derive(Serialize, ToSchema)]
struct Deleted {
    deleted: bool,
    name: String,
}

#[derive(Serialize, ToSchema)]
struct Suggestions {
    open: Vec<Suggestion>,
}

/// A line that a run proposes for the memory.
#[derive(Serialize, ToSchema)]
struct Suggestion {
    id: String,
    line: String,
    session_key: String,
}

#[derive(Serialize, ToSchema)]
struct SuggestionAccepted {
    accepted: bool,
    id: String,
}

#[derive(Serialize, ToSchema)]
struct SuggestionDismissed {
    dismissed: bool,
    id: String,
}

/// Lists the runbooks.
#[utoipa::path(get, path = "/v1/skills", tag = "knowledge", responses(
    (status = 200, description = "Their names and descriptions", body = Vec<DocumentSummary>),
))]
async fn list_runbooks(server: Shared) -> Reply<Vec<DocumentSummary>> {
    list(&server, Kind::Runbook).await
}

/// Shows a runbook.
#[utoipa::path(get, path = "/v1/skills/{name}", tag = "knowledge", params(("name" = String, Path)), responses(
    (status = 200, description = "The document", body = Document),
))]
async fn get_runbook(server: Shared, Path(name): Path<String>) -> Reply<Document> {
    get(&server, Kind::Runbook, &name).await
}

/// Saves a runbook: Markdown, after optional YAML front matter.
#[utoipa::path(put, path = "/v1/skills/{name}", tag = "knowledge", params(("name" = String, Path)), request_body = Content, responses(
    (status = 200, description = "It is saved", body = Saved),
    (status = 409, description = "Somebody else has saved it meanwhile"),
))]
async fn put_runbook(
    server: Shared,
    caller: Extension<Caller>,
    Path(name): Path<String>,
    body: Input<Content>,
) -> Reply<Saved> {
    put(&server, &caller, Kind::Runbook, &name, body).await
}

/// Deletes a runbook.
#[utoipa::path(delete, path = "/v1/skills/{name}", tag = "knowledge", params(("name" = String, Path)), responses(
    (status = 200, description = "It is deleted", body = Deleted),
))]
async fn delete_runbook(
    server: Shared,
    caller: Extension<Caller>,
    Path(name): Path<String>,
) -> Reply<Deleted> {
    delete(&server, &caller, Kind::Runbook, &name).await
}

/// Lists the roles.
#[utoipa::path(get, path = "/v1/agents", tag = "knowledge", responses(
    (status = 200, description = "Their names and descriptions", body = Vec<DocumentSummary>),
))]
async fn list_roles(server: Shared) -> Reply<Vec<DocumentSummary>> {
    list(&server, Kind::Role).await
}

/// Shows a role.
#[utoipa::path(get, path = "/v1/agents/{name}", tag = "knowledge", params(("name" = String, Path)), responses(
    (status = 200, description = "The document", body = Document),
))]
async fn get_role(server: Shared, Path(name): Path<String>) -> Reply<Document> {
    get(&server, Kind::Role, &name).await
}

/// Saves a role: Markdown, after optional YAML front matter.
#[utoipa::path(put, path = "/v1/agents/{name}", tag = "knowledge", params(("name" = String, Path)), request_body = Content, responses(
    (status = 200, description = "It is saved", body = Saved),
    (status = 409, description = "Somebody else has saved it meanwhile"),
))]
async fn put_role(
    server: Shared,
    caller: Extension<Caller>,
    Path(name): Path<String>,
    body: Input<Content>,
) -> Reply<Saved> {
    put(&server, &caller, Kind::Role, &name, body).await
}

/// Deletes a role.
#[utoipa::path(delete, path = "/v1/agents/{name}", tag = "knowledge", params(("name" = String, Path)), responses(
    (status = 200, description = "It is deleted", body = Deleted),
))]
async fn delete_role(server: Shared, caller: Extension<Caller>, Path(name): Path<String>) -> Reply<Deleted> {
    delete(&server, &caller, Kind::Role, &name).await
}

/// Shows the memory.
#[utoipa::path(get, path = "/v1/memory", tag = "knowledge", responses(
    (status = 200, description = "The text", body = PlainText),
))]
async fn get_memory(server: Shared) -> Reply<PlainText> {
    get_unnamed(&server, Kind::Memory).await
}

/// Replaces the memory.
#[utoipa::path(put, path = "/v1/memory", tag = "knowledge", request_body = Content, responses(
    (status = 200, description = "It is saved", body = Saved),
    (status = 409, description = "Somebody else has saved it meanwhile"),
))]
async fn put_memory(server: Shared, caller: Extension<Caller>, body: Input<Content>) -> Reply<Saved> {
    put(&server, &caller, Kind::Memory, "", body).await
}

/// Shows the addition to the system prompt.
#[utoipa::path(get, path = "/v1/system-prompt", tag = "knowledge", responses(
    (status = 200, description = "The text", body = PlainText),
))]
async fn get_prompt(server: Shared) -> Reply<PlainText> {
    get_unnamed(&server, Kind::Prompt).await
}

/// Replaces the addition to the system prompt.
#[utoipa::path(put, path = "/v1/system-prompt", tag = "knowledge", request_body = Content, responses(
    (status = 200, description = "It is saved", body = Saved),
    (status = 409, description = "Somebody else has saved it meanwhile"),
))]
async fn put_prompt(server: Shared, caller: Extension<Caller>, body: Input<Content>) -> Reply<Saved> {
    put(&server, &caller, Kind::Prompt, "", body).await
}

/// Lists the memory lines that runs have proposed.
#[utoipa::path(get, path = "/v1/memory/suggestions", tag = "knowledge", responses(
    (status = 200, description = "The open ones", body = Suggestions),
))]
async fn suggestions(server: Shared) -> Reply<Suggestions> {
    let open = server.query(async |db| knowledge::suggestions(db, None).await).await?;
    let suggestion = |it: knowledge::Suggestion| Suggestion {
        id: it.id.to_string(),
        line: it.line,
        session_key: it.session_key,
    };
    Ok(Json(Suggestions { open: open.into_iter().map(suggestion).collect() }))
}

/// Adds a proposed line to the memory.
#[utoipa::path(post, path = "/v1/memory/suggestions/{id}/accept", tag = "knowledge", params(("id" = String, Path)), responses(
    (status = 200, description = "It is in the memory", body = SuggestionAccepted),
))]
async fn accept(
    server: Shared,
    caller: Extension<Caller>,
    Path(id): Path<String>,
) -> Reply<SuggestionAccepted> {
    decide(&server, &caller, &id, true).await?;
    Ok(Json(SuggestionAccepted { accepted: true, id }))
}

/// Dismisses a proposed line.
#[utoipa::path(post, path = "/v1/memory/suggestions/{id}/dismiss", tag = "knowledge", params(("id" = String, Path)), responses(
    (status = 200, description = "It is dismissed", body = SuggestionDismissed),
))]
async fn dismiss(
    server: Shared,
    caller: Extension<Caller>,
    Path(id): Path<String>,
) -> Reply<SuggestionDismissed> {
    decide(&server, &caller, &id, false).await?;
    Ok(Json(SuggestionDismissed { dismissed: true, id }))
}

async fn list(server: &Server, kind: Kind) -> Reply<Vec<DocumentSummary>> {
    let all = server.query(async |db| knowledge::list(db).await).await?;
    let of_kind = all.into_iter().filter(|entry| entry.kind == kind);
    Ok(Json(
        of_kind
            .map(|it| DocumentSummary { name: it.name, description: it.description, draft: it.is_draft })
            .collect(),
    ))
}

async fn get(server: &Server, kind: Kind, name: &str) -> Reply<Document> {
    let entry =
        server.query(async |db| knowledge::get(db, kind, name).await).await?.ok_or_else(no_such_name)?;
    Ok(Json(Document {
        name: name.into(),
        content: entry.content,
        version: entry.version,
        draft: entry.is_draft,
    }))
}

async fn get_unnamed(server: &Server, kind: Kind) -> Reply<PlainText> {
    let entry = server.query(async |db| knowledge::get(db, kind, "").await).await?;
    let (content, version) = entry.map(|it| (it.content, it.version)).unwrap_or_default();
    Ok(Json(PlainText { content, version }))
}

async fn put(
    server: &Server,
    caller: &Caller,
    kind: Kind,
    name: &str,
    Input(body): Input<Content>,
) -> Reply<Saved> {
    let text = checked_text(&server.redactor, kind, name, &body.content).map_err(|unfit| match unfit {
        InvalidKnowledge::TooLarge(fault) => Problem::too_large(fault),
        InvalidKnowledge::Malformed(fault) => server.malformed(fault),
    })?;
    let version = body.version.map(|version| version.0.parse()).transpose();
    let version = version
        .map_err(|_| Problem::malformed("version: it should be the number that came with the text"))?;
    let (saving, conflict) = match (body.only, version) {
        (Some(Only::New), _) => {
            (Saving::Over(0), "that name is taken. Choose another, or open that one to change it")
        }
        (None, version) => (
            version.map_or(Saving::Always, Saving::Over),
            "the text has changed since you read it, so yours is not saved. Read it again, and merge the two",
        ),
    };
    let saved =
        server.query(async |db| knowledge::save(db, &text, saving, &caller.acting_as(None)).await).await?;
    let version = saved.ok_or_else(|| Problem::conflict(conflict))?;
    Ok(Json(Saved { saved: true, name: name.into(), bytes: text.content.len(), version }))
}

async fn delete(server: &Server, caller: &Caller, kind: Kind, name: &str) -> Reply<Deleted> {
    match server.query(async |db| knowledge::delete(db, kind, name, &caller.acting_as(None)).await).await? {
        true => Ok(Json(Deleted { deleted: true, name: name.into() })),
        false => Err(no_such_name()),
    }
}

fn no_such_name() -> Problem {
    Problem::not_found("nothing has this name")
}

async fn decide(server: &Server, caller: &Caller, id: &str, accept: bool) -> Result<(), Problem> {
    let by = caller.acting_as(None);
    match server.query(async |db| knowledge::decide(db, id.parse().unwrap_or(0), accept, &by).await).await? {
        Decided::Accepted | Decided::Dismissed => Ok(()),
        Decided::Unknown => Err(Problem::not_found(memory_refusal(Decided::Unknown))),
        refused => Err(Problem::conflict(memory_refusal(refused))),
    }
}
