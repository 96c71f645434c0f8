//! What other jobs on the same repository or alert are doing, in words for a model.

use pitcrew_queue::{Db, JobId, retry_on_outage};

const MOST: i64 = 20;

/// Describes the related jobs, a line for each and the newest first, from text that was stored redacted.
/// `job` is a repair, a run or one of its turns.
pub async fn describe(db: &Db, job: JobId) -> sqlx::Result<String> {
    let mut lines =
        retry_on_outage(|| sqlx::query_file_scalar!("sql/other_repairs.sql", job.0, MOST).fetch_all(db))
            .await?;
    lines.extend(
        retry_on_outage(|| sqlx::query_file_scalar!("sql/other_runs.sql", job.0, MOST).fetch_all(db)).await?,
    );
    if lines.is_empty() {
        return Ok("No other job has worked on this lately.".into());
    }
    let item = |line: &String| format!("- {}", line.split_whitespace().collect::<Vec<_>>().join(" "));
    Ok(lines.iter().map(item).collect::<Vec<_>>().join("\n"))
}
