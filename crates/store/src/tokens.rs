//! Named tokens, and the sign-ins that stand for a token in a browser. Only their hashes are stored.

use chrono::{DateTime, Utc};
use pitcrew_queue::Db;
use serde::Serialize;

use crate::word_enum;

word_enum! {
    /// What a named token may do.
    pub enum Role {
        /// It may send alerts, and nothing else.
        Sender,
        /// It may only read.
        Viewer,
        /// It may also act on repairs, and approves nothing.
        Maintainer,
        Operator,
    }
}

#[derive(Serialize)]
pub struct Token {
    pub name: String,
    pub role: String,
    /// The globs of the repositories that it is limited to.
    pub repos: Option<String>,
    pub created_at: DateTime<Utc>,
}

/// Nothing is set for the deployment's own token.
pub struct Holder {
    pub name: Option<String>,
    pub role: Option<Role>,
    pub repos: Option<String>,
}

/// Stores a named token. Returns false if the name is taken.
pub async fn create(db: &Db, name: &str, role: &str, repos: Option<&str>, hash: &[u8]) -> sqlx::Result<bool> {
    let insert = sqlx::query!(
        "INSERT INTO pitcrew.tokens (name, role, repos, hash) VALUES ($1, $2, $3, $4) ON CONFLICT (name) DO NOTHING",
        name,
        role,
        repos,
        hash
    );
    Ok(insert.execute(db).await?.rows_affected() > 0)
}

pub async fn list(db: &Db) -> sqlx::Result<Vec<Token>> {
    sqlx::query_as!(Token, "SELECT name, role, repos, created_at FROM pitcrew.tokens ORDER BY name")
        .fetch_all(db)
        .await
}

/// Revokes a token and ends its sign-ins. Returns false if there is none of that name.
pub async fn revoke(db: &Db, name: &str) -> sqlx::Result<bool> {
    Ok(sqlx::query!("DELETE FROM pitcrew.tokens WHERE name = $1", name).execute(db).await?.rows_affected()
        > 0)
}

pub async fn holder(db: &Db, hash: &[u8]) -> sqlx::Result<Option<Holder>> {
    sqlx::query_as!(
        Holder,
        r#"SELECT name AS "name?", role AS "role?: Role", repos FROM pitcrew.tokens WHERE hash = $1"#,
        hash
    )
    .fetch_optional(db)
    .await
}

/// A cookie as it is stored: for a named token, and for the deployment's own.
pub struct CookieHashes {
    pub named: Vec<u8>,
    pub own: Vec<u8>,
}

pub async fn sign_in(db: &Db, cookie: &CookieHashes, token: Option<&str>, seconds: u32) -> sqlx::Result<()> {
    sqlx::query!(
        "WITH expired AS (DELETE FROM pitcrew.sign_ins WHERE expires_at < now())
         INSERT INTO pitcrew.sign_ins VALUES ($1, $2, now() + make_interval(secs => $3))",
        if token.is_some() { &cookie.named } else { &cookie.own },
        token,
        f64::from(seconds),
    )
    .execute(db)
    .await
    .map(drop)
}

pub async fn signed_in(db: &Db, cookie: &CookieHashes) -> sqlx::Result<Option<Holder>> {
    sqlx::query_as!(
        Holder,
        r#"SELECT t.name AS "name?", t.role AS "role?: Role", t.repos AS "repos?"
           FROM pitcrew.sign_ins s LEFT JOIN pitcrew.tokens t ON t.name = s.token_name
           WHERE s.hash IN ($1, $2) AND (s.hash = $2) = (s.token_name IS NULL) AND s.expires_at > now()"#,
        cookie.named,
        cookie.own,
    )
    .fetch_optional(db)
    .await
}

pub async fn sign_out(db: &Db, cookie: &CookieHashes) -> sqlx::Result<()> {
    sqlx::query!(
        "WITH person AS (DELETE FROM pitcrew.person_sign_ins WHERE hash = $2) DELETE FROM pitcrew.sign_ins WHERE hash IN ($1, $2)",
        cookie.named,
        cookie.own
    )
        .execute(db)
        .await
        .map(drop)
}

/// Someone whom the identity provider has vouched for.
#[derive(Clone)]
pub struct Person {
    pub name: String,
    pub groups: Vec<String>,
}

pub async fn sign_person_in(
    db: &Db,
    cookie: &CookieHashes,
    person: &Person,
    seconds: u32,
) -> sqlx::Result<()> {
    sqlx::query!(
        "WITH expired AS (DELETE FROM pitcrew.person_sign_ins WHERE expires_at < now())
         INSERT INTO pitcrew.person_sign_ins VALUES ($1, $2, $3, now() + make_interval(secs => $4))",
        cookie.own,
        person.name,
        &person.groups,
        f64::from(seconds),
    )
    .execute(db)
    .await
    .map(drop)
}

pub async fn signed_in_person(db: &Db, cookie: &CookieHashes) -> sqlx::Result<Option<Person>> {
    sqlx::query_as!(
        Person,
        "SELECT name, groups FROM pitcrew.person_sign_ins WHERE hash = $1 AND expires_at > now()",
        cookie.own
    )
    .fetch_optional(db)
    .await
}
