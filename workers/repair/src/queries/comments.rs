//! What Pitcrew's one comment on a pull request or commit should say, and where it is.

use pitcrew_queue::{Db, JobId, Lease, retry_on_outage};

#[derive(Clone)]
pub struct Place {
    pub provider: &'static str,
    pub repo: String,
    pub target: String,
}

pub struct Wanted {
    pub body: String,
    pub marker: String,
    /// The comment's id at the forge, or `None` until it is known to be posted.
    pub comment_id: Option<String>,
    pub url: Option<String>,
    /// Nobody can have posted it yet.
    pub is_new: bool,
}

/// Records what the comment should say, or returns `None` if a newer job has written it. The repairs of one
/// commit count as the first of them.
pub async fn want(
    db: &Db,
    lease: Lease,
    place: &Place,
    author: JobId,
    body: &str,
) -> sqlx::Result<Option<Wanted>> {
    retry_on_outage(|| {
        sqlx::query_as!(
            Wanted,
            r#"INSERT INTO pitcrew.comments AS c (provider, repo, target, speaker, body)
               SELECT $3, $4, $5, coalesce(min(o.id), $6), $7
               FROM pitcrew.repairs r JOIN pitcrew.repairs o USING (sha, repo, branch, provider) WHERE r.id = $6
               HAVING pitcrew.hold_lease($1, $2)
               ON CONFLICT (provider, repo, target) DO UPDATE SET speaker = excluded.speaker, body = $7
               WHERE c.speaker <= excluded.speaker
               RETURNING body, marker, comment_id, url, xmax = 0 AS "is_new!""#,
            lease.job.0,
            lease.token,
            place.provider,
            place.repo,
            place.target,
            author.0,
            body,
        )
        .fetch_optional(db)
    })
    .await
}

pub async fn wanted(db: &Db, place: &Place) -> sqlx::Result<Option<Wanted>> {
    retry_on_outage(|| {
        sqlx::query_as!(
            Wanted,
            r#"SELECT body, marker, comment_id, url, false AS "is_new!" FROM pitcrew.comments
               WHERE (provider, repo, target) = ($1, $2, $3)"#,
            place.provider,
            place.repo,
            place.target,
        )
        .fetch_optional(db)
    })
    .await
}

/// Records which comment it is, unless another than `replaced` has been recorded meanwhile.
pub async fn locate(
    db: &Db,
    lease: Lease,
    place: &Place,
    replaced: Option<&str>,
    id: &str,
    url: &str,
) -> sqlx::Result<()> {
    retry_on_outage(|| {
        sqlx::query!(
            "UPDATE pitcrew.comments SET comment_id = $7, url = $8
             WHERE (provider, repo, target) = ($3, $4, $5) AND comment_id IS NOT DISTINCT FROM $6
               AND pitcrew.hold_lease($1, $2)",
            lease.job.0,
            lease.token,
            place.provider,
            place.repo,
            place.target,
            replaced,
            id,
            url,
        )
        .execute(db)
    })
    .await
    .map(drop)
}
