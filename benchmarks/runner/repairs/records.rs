//! What Pitcrew's database says of one sample's repository.

use anyhow::{Result, anyhow};
use pitcrew_runtime::StepKey;
use sqlx::PgPool;

use super::row::{Row, Status};

/// The steps and tools that run a project's commands.
const CHECKS: [&str; 9] = [
    "reproduce",
    "reproduce again",
    "tool fixers",
    "fix commands",
    "bash",
    "run_failed_step",
    "run_repo_checks",
    "publish_fix",
    "last check",
];

pub struct Records<'a> {
    pub db: &'a PgPool,
    pub repo: String,
}

pub struct OpenJob {
    id: i64,
    pub kind: String,
    pub state: String,
    pub waits_for: String,
}

impl Records<'_> {
    pub async fn open_jobs(&self) -> Result<Vec<OpenJob>> {
        let jobs =
            sqlx::query_as(include_str!("sql/open_jobs.sql")).bind(&self.repo).fetch_all(self.db).await?;
        Ok(jobs
            .into_iter()
            .map(|(id, kind, state, waits_for)| OpenJob { id, kind, state, waits_for })
            .collect())
    }

    pub async fn known_cost(&self) -> Result<f64> {
        let cost = sqlx::query_scalar(
            "SELECT coalesce(sum(cost_usd), 0)::float8 FROM ops.model_turns WHERE repo = $1",
        );
        Ok(cost.bind(&self.repo).fetch_one(self.db).await?)
    }

    /// Returns the first message of the first repair that asked the model.
    pub async fn first_message(&self) -> Result<Option<String>> {
        Ok(sqlx::query_scalar(include_str!("sql/first_message.sql"))
            .bind(&self.repo)
            .fetch_optional(self.db)
            .await?)
    }

    pub async fn cancel(&self) -> Result<()> {
        for job in self.open_jobs().await? {
            sqlx::query("SELECT ops.cancel($1)").bind(job.id).execute(self.db).await?;
        }
        Ok(())
    }

    /// Returns the status that the sample has if nothing was pushed. The inner error is why it did not really run.
    pub async fn fill(&self, row: &mut Row) -> Result<Result<Status>> {
        let repairs: Vec<(i64, String, String, Option<String>, i64)> =
            sqlx::query_as(include_str!("sql/repairs.sql")).bind(&self.repo).fetch_all(self.db).await?;
        let Some((_, state, reason, ..)) = repairs.last() else {
            return Ok(Err(anyhow!("it has no repair")));
        };
        row.repair_ids = repairs.iter().map(|(id, ..)| *id).collect();
        row.attempt_count = repairs.iter().filter(|(_, state, ..)| state != "skipped").count().max(1);
        row.rung = repairs.iter().rev().find_map(|(_, _, _, rung, _)| rung.clone());
        row.reason.clone_from(reason);
        (row.model_turns, row.input_tokens, row.output_tokens, row.cost_usd, row.answered_by) =
            sqlx::query_as(include_str!("sql/usage.sql")).bind(&row.repair_ids).fetch_one(self.db).await?;
        self.fill_steps(row).await?;
        row.pitcrew_ms =
            (repairs.iter().map(|(.., ms)| ms).sum::<i64>() - row.model_ms - row.checks_ms).max(0);

        let (status, action) = match state.as_str() {
            "commented" => (Status::CommentPosted, Some("comment_posted")),
            "flaky" => (Status::RerunGreen, Some("rerun_requested")),
            "skipped" if reason.contains("CI's infrastructure") => (Status::Skipped, Some("rerun_requested")),
            "skipped" if repairs.len() > 1 && reason.contains("attempts") => (Status::AgentFailed, None),
            "skipped" | "failed" | "cancelled" => {
                return Ok(Err(anyhow!("the repair ended as {state}: {reason}")));
            }
            _ => (Status::AgentFailed, None),
        };
        row.terminal_action = action.map(Into::into);
        Ok(Ok(status))
    }

    async fn fill_steps(&self, row: &mut Row) -> Result<()> {
        let steps: Vec<(String, i64, bool)> =
            sqlx::query_as(include_str!("sql/steps.sql")).bind(&row.repair_ids).fetch_all(self.db).await?;
        let is_turn = |name: &str| matches!(StepKey::from(name), StepKey::Turn(_));
        (row.model_ms, row.checks_ms, row.tool_sequence, row.failed_tools) = Default::default();
        row.continuations_used =
            steps.windows(2).filter(|pair| is_turn(&pair[0].0) && is_turn(&pair[1].0)).count();
        for (name, took_ms, failed) in &steps {
            let key = StepKey::from(name.as_str());
            let tool = key.tool();
            if is_turn(name) {
                row.model_ms += took_ms;
            } else if CHECKS.contains(&tool.unwrap_or(name)) {
                row.checks_ms += took_ms;
            }
            if let Some(tool) = tool {
                row.tool_sequence.push(tool.to_owned());
                if *failed {
                    row.failed_tools.push(tool.to_owned());
                }
            }
        }
        Ok(())
    }
}
