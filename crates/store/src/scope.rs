//! The board and the lists of repairs, as far as someone may see them.

use pitcrew_queue::Db;
use sqlx::types::Json;

use crate::{
    RepairState,
    board::{self, Figures, Filter, Kind, State},
    cards::{self, Column, ColumnIds},
    lists::{self, Cursor, Page},
    ops::Repair,
};

/// What someone may see.
#[derive(Clone)]
pub enum Scope {
    Everything,
    /// The repairs of these repositories, each written `forge:owner/name`, and no runs.
    Repositories(Vec<String>),
}

/// Lists every name of a repository that has a repair or is known otherwise.
pub async fn known_repos(db: &Db) -> sqlx::Result<Vec<String>> {
    sqlx::query_scalar!(
        r#"SELECT repo COLLATE "C" AS "repo!" FROM pitcrew.repaired_repos() repo
           UNION SELECT repo FROM pitcrew.repositories"#
    )
    .fetch_all(db)
    .await
}

/// The repository that something is about.
pub struct Owner {
    pub provider: String,
    pub repo: String,
}

/// Finds the repository of a repair or a check. The repair of a code fix belongs to its incident.
pub async fn owner_of_job(db: &Db, id: i64) -> sqlx::Result<Option<Owner>> {
    sqlx::query_as!(
        Owner,
        r#"SELECT provider AS "provider!", repo AS "repo!" FROM pitcrew.repairs
           WHERE id = $1 AND NOT EXISTS (SELECT FROM pitcrew.code_fixes WHERE repair_id = $1)
           UNION ALL SELECT provider, repo FROM pitcrew.repositories WHERE check_job_id = $1"#,
        id
    )
    .fetch_optional(db)
    .await
}

pub async fn owner_of_delivery(db: &Db, id: i64) -> sqlx::Result<Option<Owner>> {
    sqlx::query_as!(
        Owner,
        r#"SELECT provider, repo AS "repo!" FROM pitcrew.deliveries WHERE id = $1 AND repo IS NOT NULL"#,
        id
    )
    .fetch_optional(db)
    .await
}

impl Scope {
    /// Returns the repositories, or `None` for all.
    pub fn repos(&self) -> Option<&[String]> {
        match self {
            Self::Everything => None,
            Self::Repositories(repos) => Some(repos),
        }
    }

    pub async fn figures(&self, db: &Db) -> sqlx::Result<Figures> {
        let Some(repos) = self.repos() else { return board::figures(db).await };
        let row: Json<Figures> =
            sqlx::query_file_scalar!("sql/scoped_figures.sql", repos).fetch_one(db).await?;
        Ok(row.0)
    }

    /// As [`board::cards`].
    pub async fn cards(&self, db: &Db, filter: &Filter<'_>, limit: i64) -> sqlx::Result<Vec<board::Card>> {
        match self.repos() {
            None => board::cards(db, filter, limit).await,
            Some(repos) => board::cards_numbered(db, &card_ids(db, repos, filter, limit).await?).await,
        }
    }

    /// As [`cards::matching`].
    pub async fn matching(
        &self,
        db: &Db,
        cursor: Cursor,
        state: Option<State>,
        kind: Option<Kind>,
        search: Option<&str>,
    ) -> sqlx::Result<Page<cards::Card>> {
        let Some(repos) = self.repos() else { return cards::matching(db, cursor, state, kind, search).await };
        let ids = card_ids(
            db,
            repos,
            &Filter { state, kind, search, before: Some(cursor.before) },
            cursor.fetched(),
        )
        .await?;
        Ok(cursor.page(cards::cards(db, &ids).await?, |card| card.id, None))
    }

    /// As [`cards::columns`].
    pub async fn columns(&self, db: &Db, kind: Option<Kind>, depth: i32) -> sqlx::Result<Vec<Column>> {
        let Some(repos) = self.repos() else { return cards::columns(db, kind, depth).await };
        let found = sqlx::query_as!(
            ColumnIds,
            r#"SELECT state AS "state!: State", count(*) AS "count!", (array_agg(id ORDER BY id DESC))[:$3::int] AS "ids!"
               FROM pitcrew.repair_cards
               WHERE coalesce($2::text, 'repair') = 'repair' AND (NOT settled OR updated_at > now() - interval '168 hours')
                 AND (updated_at > now() - interval '168 hours' OR state NOT IN ('done', 'abandoned'))
                 AND EXISTS (SELECT FROM pitcrew.repairs_in($1) r WHERE r.id = repair_cards.id)
               GROUP BY state"#,
            repos,
            kind as _,
            depth,
        );
        cards::fill(db, &found.fetch_all(db).await?).await
    }

    /// As [`lists::repairs`].
    pub async fn repairs(
        &self,
        db: &Db,
        cursor: Cursor,
        state: Option<RepairState>,
        repo: Option<&str>,
    ) -> sqlx::Result<Page<Repair>> {
        let Some(repos) = self.repos() else { return lists::repairs(db, cursor, state, repo).await };
        let ids = sqlx::query_scalar!(
            r#"SELECT id AS "id!" FROM pitcrew.repairs_in($1) r
               WHERE id < $2 AND ($4::text IS NULL OR repo = $4)
                 AND ($3::text IS NULL OR coalesce(outcome, (SELECT state FROM ops.repairs WHERE id = r.id)) = $3)
               ORDER BY id DESC LIMIT $5"#,
            repos,
            cursor.before,
            state as _,
            repo,
            cursor.fetched(),
        );
        lists::page_of_repairs(db, cursor, ids.fetch_all(db).await?).await
    }
}

async fn card_ids(db: &Db, repos: &[String], filter: &Filter<'_>, limit: i64) -> sqlx::Result<Vec<i64>> {
    let Filter { state, kind, search, before } = *filter;
    sqlx::query_file_scalar!(
        "sql/scoped_cards.sql",
        repos,
        state as _,
        kind as _,
        search,
        before.unwrap_or(i64::MAX),
        limit
    )
    .fetch_all(db)
    .await
}
