//! The prompt addition, memory, runbooks and roles.

use chrono::{DateTime, Utc};
use pitcrew_queue::{Db, retry_on_outage};
use pitcrew_store::RunId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, sqlx::Type, serde::Deserialize)]
#[sqlx(type_name = "text", rename_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Prompt,
    Memory,
    Runbook,
    Role,
}

#[derive(Debug)]
pub struct Entry {
    pub kind: Kind,
    /// The entry's name, which is empty for the prompt addition and the memory.
    pub name: String,
    pub description: String,
    /// The entry's text, which is left empty in a list of runbooks or roles.
    pub content: String,
    /// The whole names of the alerts that a runbook is for.
    pub alerts: Vec<String>,
    pub is_draft: bool,
    /// A number that no other text has.
    pub version: i64,
    pub updated_by: String,
    pub updated_at: DateTime<Utc>,
}

/// Text to be stored, redacted.
pub struct Text {
    pub kind: Kind,
    pub name: String,
    pub description: String,
    pub alerts: Vec<String>,
    pub content: String,
}

/// All of it, by name.
pub async fn list(db: &Db) -> sqlx::Result<Vec<Entry>> {
    retry_on_outage(|| {
        sqlx::query_as!(
            Entry,
            r#"SELECT kind AS "kind: Kind", name, description, CASE name WHEN '' THEN content ELSE '' END AS "content!",
                      alerts, is_draft, version, updated_by, updated_at
               FROM pitcrew.knowledge ORDER BY name"#
        )
        .fetch_all(db)
    })
    .await
}

pub async fn get(db: &Db, kind: Kind, name: &str) -> sqlx::Result<Option<Entry>> {
    retry_on_outage(|| {
        sqlx::query_as!(
            Entry,
            r#"SELECT kind AS "kind: Kind", name, description, content, alerts, is_draft, version, updated_by, updated_at
               FROM pitcrew.knowledge WHERE (kind, name) = ($1, $2)"#,
            kind as _,
            name,
        )
        .fetch_optional(db)
    })
    .await
}

/// A text that was replaced or deleted.
pub struct EarlierText {
    pub version: i64,
    pub content: String,
    pub updated_by: String,
    pub updated_at: DateTime<Utc>,
}

/// Lists the earlier texts of an entry, newest first.
pub async fn earlier(db: &Db, kind: Kind, name: &str) -> sqlx::Result<Vec<EarlierText>> {
    sqlx::query_as!(
        EarlierText,
        "SELECT version, content, updated_by, updated_at FROM pitcrew.earlier_knowledge
         WHERE (kind, name) = ($1, $2) ORDER BY version DESC",
        kind as _,
        name,
    )
    .fetch_all(db)
    .await
}

/// Lists the names of the deleted entries whose texts are still kept.
pub async fn deleted(db: &Db, kind: Kind) -> sqlx::Result<Vec<String>> {
    sqlx::query_scalar!(
        r#"SELECT name AS "name!" FROM pitcrew.earlier_knowledge WHERE kind = $1
           EXCEPT SELECT name FROM pitcrew.knowledge WHERE kind = $1 ORDER BY 1"#,
        kind as _
    )
    .fetch_all(db)
    .await
}

#[derive(Clone, Copy, PartialEq)]
pub enum Saving {
    Always,
    /// Save only over the text with this version, where 0 stands for none.
    Over(i64),
    /// Save a draft, which replaces another draft and nothing that a person has saved.
    AsDraft,
    /// Save only if the text differs from what was last saved this way.
    IfFileChanged,
}

/// Returns the text's version, or `None` if it was not saved.
pub async fn save(db: &Db, text: &Text, saving: Saving, by: &str) -> sqlx::Result<Option<i64>> {
    sqlx::query_scalar!(
        "WITH changed AS (
             INSERT INTO pitcrew.knowledge_imports AS i SELECT $1, $2, sha256(convert_to($4, 'UTF8')) WHERE $7
             ON CONFLICT (kind, name) DO UPDATE SET hash = excluded.hash WHERE i.hash <> excluded.hash RETURNING true)
         INSERT INTO pitcrew.knowledge AS k (kind, name, description, content, is_draft, updated_by, alerts)
         SELECT $1, $2, $3, $4, $5, $6, $8
         WHERE (NOT $7 OR EXISTS (SELECT FROM changed))
           AND (coalesce($9::bigint, 0) = 0 OR EXISTS (SELECT FROM pitcrew.knowledge WHERE (kind, name) = ($1, $2)))
         ON CONFLICT (kind, name) DO UPDATE
         SET description = $3, content = $4, is_draft = $5, updated_by = $6, alerts = $8, updated_at = now()
         WHERE (k.is_draft OR NOT $5) AND k.version = coalesce($9, k.version)
         RETURNING version",
        text.kind as _,
        text.name,
        text.description,
        text.content,
        saving == Saving::AsDraft,
        by,
        saving == Saving::IfFileChanged,
        &text.alerts,
        if let Saving::Over(version) = saving { Some(version) } else { None },
    )
    .fetch_optional(db)
    .await
}

/// Says whether it was there.
pub async fn delete(db: &Db, kind: Kind, name: &str, by: &str) -> sqlx::Result<bool> {
    let deleted = sqlx::query!(
        "DELETE FROM pitcrew.knowledge WHERE (kind, name) = ($1, $2) AND set_config('pitcrew.actor', $3, true) = $3",
        kind as _,
        name,
        by
    );
    Ok(deleted.execute(db).await?.rows_affected() > 0)
}

#[derive(Debug)]
pub struct Suggestion {
    pub id: i64,
    pub run_id: RunId,
    pub session_key: String,
    pub line: String,
}

/// The newest 500 that await a decision, of one run or of all.
pub async fn suggestions(db: &Db, run: Option<RunId>) -> sqlx::Result<Vec<Suggestion>> {
    sqlx::query_as!(
        Suggestion,
        "SELECT s.id, run_id, session_key, line FROM pitcrew.memory_suggestions s JOIN pitcrew.runs r ON r.id = run_id
         WHERE state = 'open' AND ($1::bigint IS NULL OR run_id = $1) ORDER BY s.id DESC LIMIT 500",
        run as _
    )
    .fetch_all(db)
    .await
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub enum Decided {
    Accepted,
    Dismissed,
    Unknown,
    /// The suggestion had been decided before.
    Decided,
    /// The memory has no room for it.
    Full,
}

pub async fn decide(db: &Db, id: i64, accept: bool, by: &str) -> sqlx::Result<Decided> {
    sqlx::query_scalar!(r#"SELECT pitcrew.decide_memory($1, $2, $3) AS "decided!: Decided""#, id, accept, by)
        .fetch_one(db)
        .await
}
