//! What a running repair reads and writes about itself.

use pitcrew_queue::{Db, Lease, persist};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Published,
    /// The model left a comment instead of a fix.
    Commented,
    /// A rerun passed.
    Flaky,
    Unfixed,
    /// Nothing was tried, or nothing was left to fix. It uses up no attempt.
    Skipped,
}

impl Outcome {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Published => "published",
            Self::Commented => "commented",
            Self::Flaky => "flaky",
            Self::Unfixed => "unfixed",
            Self::Skipped => "skipped",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Publication {
    pub url: String,
    pub branch: String,
    pub sha: String,
    pub proven: bool,
}

/// What is known of a repair's commit and branch from other repairs.
pub struct History {
    /// Earlier repairs of this commit that went as far as the model.
    pub attempts: i64,
    /// The branch is one that a repair pushed.
    pub is_fix_branch: bool,
}

pub async fn history(db: &Db, id: i64) -> sqlx::Result<History> {
    persist(|| {
        sqlx::query_as!(
            History,
            r#"SELECT
                (SELECT count(*) FROM pitcrew.repairs o
                 WHERE (o.sha, o.repo, o.branch, o.provider) = (r.sha, r.repo, r.branch, r.provider)
                   AND o.id <> r.id AND o.outcome IN ('published', 'commented', 'unfixed')) AS "attempts!",
                EXISTS (SELECT FROM pitcrew.repairs o
                        WHERE (o.fix_branch, o.repo, o.provider) = (r.branch, r.repo, r.provider)) AS "is_fix_branch!"
               FROM pitcrew.repairs r WHERE r.id = $1"#,
            id
        )
        .fetch_one(db)
    })
    .await
}

/// Notes pipeline attempts that this repair has seen fail, so that their late webhooks start no other.
pub async fn cover(db: &Db, lease: Lease, pipelines: impl Iterator<Item = (i64, i32)>) -> sqlx::Result<()> {
    let (pipelines, attempts): (Vec<_>, Vec<_>) = pipelines.unzip();
    persist(|| {
        sqlx::query!(
            "INSERT INTO pitcrew.repair_pipelines
             SELECT $1, * FROM unnest($3::bigint[], $4::integer[]) WHERE pitcrew.hold_lease($1, $2)
             ON CONFLICT DO NOTHING",
            lease.job,
            lease.token,
            &pipelines,
            &attempts,
        )
        .execute(db)
    })
    .await
    .map(drop)
}

/// Records the outcome. The first one stands.
pub async fn finish(
    db: &Db,
    lease: Lease,
    outcome: Outcome,
    reason: &str,
    publication: Option<&Publication>,
) -> sqlx::Result<()> {
    persist(|| {
        sqlx::query!(
            "UPDATE pitcrew.repairs
             SET outcome = $3::text, reason = $4, finished_at = now(),
                 pull_request_url = $5, fix_branch = $6, fix_sha = $7, proven = $8
             WHERE id = $1 AND outcome IS NULL AND pitcrew.hold_lease($1, $2)",
            lease.job,
            lease.token,
            outcome.as_str(),
            reason,
            publication.map(|it| &it.url),
            publication.map(|it| &it.branch),
            publication.map(|it| &it.sha),
            publication.map(|it| it.proven),
        )
        .execute(db)
    })
    .await
    .map(drop)
}

/// Whether an earlier attempt of the job recorded the outcome and died before the job was marked done.
pub async fn is_finished(db: &Db, id: i64) -> sqlx::Result<bool> {
    persist(|| {
        sqlx::query_scalar!(
            r#"SELECT outcome IS NOT NULL AS "finished!" FROM pitcrew.repairs WHERE id = $1"#,
            id
        )
        .fetch_one(db)
    })
    .await
}
