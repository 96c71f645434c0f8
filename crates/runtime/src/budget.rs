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
    /// The part of the fleet's budget that runs leave to repairs, and repairs to runs.
    pub kept_share: f64,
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
        let is_run = payer.provider == spend::RUNS;
        let renews_in = Duration::from_secs_f64(today.seconds_left);
        let spent = |owner: &str, unit: &str, what: String, setting: &str| {
            let reason = format!("{what} is spent. It renews at midnight UTC; or raise {setting}");
            Ok(Some(SpentBudget { reason, renews_in, subject: format!("budget:{owner}:{unit}") }))
        };
        let of_fleet = [
            (today.fleet_usd, today.runs_usd, self.fleet_usd, "dollars", "PITCREW_DAILY_BUDGET_USD"),
            (
                today.fleet_tokens as f64,
                today.runs_tokens as f64,
                tokens(self.fleet_tokens),
                "tokens",
                "PITCREW_DAILY_BUDGET_TOKENS",
            ),
        ];
        for (all, of_runs, limit, unit, setting) in of_fleet {
            let Some(limit) = limit else { continue };
            let (own, other) = if is_run { (of_runs, all - of_runs) } else { (all - of_runs, of_runs) };
            if !self.has_room(limit, own, other) {
                let product = if is_run { "runs" } else { "repairs" };
                let share = if all < limit { format!("the share for {product} of ") } else { String::new() };
                let what = format!("{share}today's budget of {limit} {unit} for the fleet");
                return spent(product, unit, what, setting);
            }
        }
        let of_repo = [
            (today.repo_usd, self.repo_usd, "dollars", "PITCREW_REPO_DAILY_BUDGET_USD"),
            (
                today.repo_tokens as f64,
                tokens(self.repo_tokens),
                "tokens",
                "PITCREW_REPO_DAILY_BUDGET_TOKENS",
            ),
        ];
        for (used, limit, unit, setting) in of_repo {
            if let Some(limit) = limit.filter(|limit| used >= *limit) {
                return spent(repo, unit, format!("today's budget of {limit} {unit} for {repo}"), setting);
            }
        }
        Ok(None)
    }

    /// Says whether a product that has spent `own` may spend more, when the other has spent `other`. What the other
    /// has overshot by does not cost it its share.
    fn has_room(&self, limit: f64, own: f64, other: f64) -> bool {
        let kept = limit * self.kept_share;
        own < limit - other.clamp(kept, limit - kept)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_product_can_spend_the_others_share() {
        for (kept_share, own, other, has_room) in [
            (0.2, 39.0, 0.0, true),
            (0.2, 40.0, 0.0, false),
            (0.2, 30.0, 20.0, false),
            (0.2, 9.0, 45.0, true),
            (0.2, 10.0, 45.0, false),
            (0.0, 49.0, 0.0, true),
            (0.0, 0.0, 50.0, false),
        ] {
            let budget = Budget { kept_share, ..Budget::default() };
            assert_eq!(budget.has_room(50.0, own, other), has_room, "{kept_share} {own} {other}");
        }
    }
}
