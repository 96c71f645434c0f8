//! Budgets, shared by the fleet.

use std::time::Duration;

use pitcrew_queue::{Db, Halt, Job};
use pitcrew_store::{
    alarms,
    spend::{self, Payer},
};

/// What the fleet and each repository may spend in a day. `None` is no limit.
#[derive(Clone, Copy, Debug, Default)]
pub struct Budget {
    pub fleet_usd: Option<f64>,
    pub fleet_tokens: Option<u64>,
    pub repo_usd: Option<f64>,
    pub repo_tokens: Option<u64>,
}

/// A budget that is used up.
pub struct SpentBudget {
    pub reason: String,
    pub renews_in: Duration,
    /// What its alarm is about.
    subject: String,
}

impl SpentBudget {
    pub async fn raise_alarm(&self, job: &Job) -> sqlx::Result<()> {
        alarms::raise_daily(job.db(), job.lease, &self.subject, &self.reason).await
    }
}

/// What runs may spend in a moving window, within the fleet's budget for the day.
#[derive(Clone, Copy, Debug)]
pub struct InvestigationBudget {
    pub usd: Option<f64>,
    pub window_hours: f64,
    pub daily: Budget,
}

impl InvestigationBudget {
    /// A question at `/hooks/agent` is held only by the fleet's budget.
    pub async fn spent(&self, db: &Db, is_question: bool) -> sqlx::Result<Option<SpentBudget>> {
        if let Some(limit) = self.usd.filter(|_| !is_question)
            && spend::of_runs(db, self.window_hours).await?.usd >= limit
        {
            let hours = self.window_hours;
            let reason = format!(
                "the budget of {limit} dollars in {hours} hours for runs is spent. Retry the run, or raise PITCREW_BUDGET_USD"
            );
            return Ok(Some(SpentBudget {
                reason,
                renews_in: Duration::ZERO,
                subject: "budget:runs".into(),
            }));
        }
        let of_fleet = Budget { repo_usd: None, repo_tokens: None, ..self.daily };
        of_fleet.spent(db, Payer { provider: spend::RUNS, repo: "" }).await
    }
}

impl Budget {
    /// Says which budget is spent, if any, and raises its alarm.
    pub async fn check(&self, job: &Job, payer: Payer<'_>) -> Result<Option<SpentBudget>, Halt> {
        let spent = self.spent(job.db(), payer).await?;
        if let Some(spent) = &spent {
            spent.raise_alarm(job).await?;
        }
        Ok(spent)
    }

    async fn spent(&self, db: &Db, payer: Payer<'_>) -> sqlx::Result<Option<SpentBudget>> {
        if self.fleet_usd.or(self.repo_usd).is_none() && self.fleet_tokens.or(self.repo_tokens).is_none() {
            return Ok(None);
        }
        let today = spend::today(db, payer).await?;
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
                let renews_in = Duration::from_secs_f64(today.seconds_left);
                return Ok(Some(SpentBudget {
                    reason,
                    renews_in,
                    subject: format!("budget:{owner}:{unit}"),
                }));
            }
        }
        Ok(None)
    }
}
