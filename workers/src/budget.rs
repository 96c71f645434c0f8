//! Daily budgets, shared by the fleet.

use std::time::Duration;

use pitcrew_queue::{Halt, Job};
use pitcrew_store::{
    alarms,
    spend::{self, Payer},
};

/// `None` is no limit.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub fleet_usd: Option<f64>,
    pub fleet_tokens: Option<u64>,
    pub repo_usd: Option<f64>,
    pub repo_tokens: Option<u64>,
}

pub(crate) struct Spent {
    pub reason: String,
    pub renews_in: Duration,
}

impl Budget {
    /// Says which budget is spent, if any, and raises its alarm.
    pub(crate) async fn check(&self, job: &Job, payer: Payer<'_>) -> Result<Option<Spent>, Halt> {
        let today = spend::today(job.db(), payer).await?;
        let repo = &*format!("{}:{}", payer.provider, payer.repo);
        let tokens = |limit: Option<u64>| limit.map(|tokens| tokens as f64);
        let budgets = [
            ("the fleet", today.fleet_usd, self.fleet_usd, "dollars", "PITCREW_DAILY_BUDGET_USD"),
            (
                "the fleet",
                today.fleet_tokens as f64,
                tokens(self.fleet_tokens),
                "tokens",
                "PITCREW_DAILY_BUDGET_TOKENS",
            ),
            (repo, today.repo_usd, self.repo_usd, "dollars", "PITCREW_REPO_DAILY_BUDGET_USD"),
            (
                repo,
                today.repo_tokens as f64,
                tokens(self.repo_tokens),
                "tokens",
                "PITCREW_REPO_DAILY_BUDGET_TOKENS",
            ),
        ];
        for (owner, used, limit, unit, setting) in budgets {
            if let Some(limit) = limit.filter(|limit| used >= *limit) {
                let reason = format!(
                    "today's budget of {limit} {unit} for {owner} is spent. It renews at midnight UTC; or raise {setting}"
                );
                alarms::raise_daily(job.db(), job.lease, &format!("budget:{owner}:{unit}"), &reason).await?;
                return Ok(Some(Spent { reason, renews_in: Duration::from_secs_f64(today.seconds_left) }));
            }
        }
        Ok(None)
    }
}
