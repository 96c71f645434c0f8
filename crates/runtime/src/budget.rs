//! Budgets, shared by the fleet.

use std::time::Duration;

use pitcrew_queue::{Db, Halt, Job};
use pitcrew_store::{
    alarms,
    spend::{self, Amount, Payer, Scope, Spending},
};

/// The share of a budget by which the requests in flight may overshoot it.
const OVERSHOOT: f64 = 0.1;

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

/// What runs may spend: each one, all in a moving window, and all within the fleet's budget for the day.
#[derive(Clone, Copy, Debug)]
pub struct InvestigationBudget {
    pub cap_usd: Option<f64>,
    pub usd: Option<f64>,
    pub window_hours: f64,
    pub daily: Budget,
}

/// The most dollars for one piece of work.
#[derive(Clone, Copy, Debug)]
pub enum Cap {
    Repair(f64),
    Run(f64),
    /// A turn that a person has retried begins its count anew.
    Retry(f64),
}

impl Cap {
    fn usd(self) -> f64 {
        let (Self::Repair(usd) | Self::Run(usd) | Self::Retry(usd)) = self;
        usd
    }

    pub fn reason(self) -> String {
        let (work, setting) = match self {
            Self::Repair(_) => ("repair", "PITCREW_REPAIR_BUDGET_USD"),
            Self::Run(_) | Self::Retry(_) => ("run", "PITCREW_RUN_BUDGET_USD"),
        };
        format!("the cap of {} dollars for one {work} is spent. Raise {setting}", self.usd())
    }
}

/// All the limits that hold for one job's requests.
#[derive(Clone, Copy, Debug, Default)]
pub struct Allowance {
    pub daily: Budget,
    /// The dollars that runs may spend in so many hours.
    pub window: Option<(f64, f64)>,
    pub cap: Option<Cap>,
}

/// A budget that is used up.
#[derive(Debug)]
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

/// Whether a request may be sent.
#[derive(Debug)]
pub(crate) enum Room {
    Enough,
    /// The requests in flight may use what is left.
    NotYet,
    Spent(SpentBudget),
    Capped(Cap),
}

/// One budget as it stands, in dollars or in tokens.
struct Account {
    left: f64,
    /// What the requests in flight may take of that.
    reserved: f64,
    limit: f64,
    wanted: f64,
    when_spent: SpentBudget,
}

impl InvestigationBudget {
    /// A question at `/hooks/agent` is not held by the window.
    pub fn allowance(&self, is_question: bool) -> Allowance {
        Allowance {
            daily: Budget { repo_usd: None, repo_tokens: None, ..self.daily },
            window: self.usd.filter(|_| !is_question).map(|usd| (usd, self.window_hours)),
            cap: self.cap_usd.map(Cap::Run),
        }
    }

    pub async fn spent(&self, db: &Db, is_question: bool) -> sqlx::Result<Option<SpentBudget>> {
        self.allowance(is_question).spent(db, Payer { provider: spend::RUNS, repo: "" }).await
    }
}

impl Budget {
    /// Says which budget is spent, if any, and raises its alarm.
    pub async fn check(&self, job: &Job, payer: Payer<'_>) -> Result<Option<SpentBudget>, Halt> {
        let spent = Allowance { daily: *self, ..Allowance::default() }.spent(job.db(), payer).await?;
        if let Some(spent) = &spent {
            spent.raise_alarm(job).await?;
        }
        Ok(spent)
    }
}

impl Allowance {
    pub(crate) fn scope(&self) -> Scope {
        Scope {
            is_whole_run: matches!(self.cap, Some(Cap::Run(_))),
            window_hours: self.window.map(|(_, hours)| hours),
        }
    }

    async fn spent(&self, db: &Db, payer: Payer<'_>) -> sqlx::Result<Option<SpentBudget>> {
        let spending = spend::spending(db, payer, None, self.scope()).await?;
        Ok(self
            .accounts(payer, &spending, Amount::default())
            .into_iter()
            .find(|it| it.left <= 0.0)
            .map(|it| it.when_spent))
    }

    /// Says whether a request that uses at most `wanted` may be sent. One that is alone in flight always may, unless a
    /// budget is spent.
    pub(crate) fn room(&self, payer: Payer<'_>, spending: &Spending, wanted: Amount) -> Room {
        if let Some(cap) = self.cap.filter(|cap| spending.work_usd >= cap.usd()) {
            return Room::Capped(cap);
        }
        let accounts = self.accounts(payer, spending, wanted);
        let is_crowded =
            |it: &Account| it.reserved > 0.0 && it.reserved + it.wanted > it.left + it.limit * OVERSHOOT;
        let room = if accounts.iter().any(is_crowded) { Room::NotYet } else { Room::Enough };
        accounts.into_iter().find(|it| it.left <= 0.0).map_or(room, |it| Room::Spent(it.when_spent))
    }

    fn accounts(&self, payer: Payer<'_>, spending: &Spending, wanted: Amount) -> Vec<Account> {
        let (Spending { spent, reserved, .. }, mut accounts) = (spending, Vec::new());
        if let Some((limit, hours)) = self.window {
            let reason = format!(
                "the budget of {limit} dollars in {hours} hours for runs is spent. Retry the run, or raise PITCREW_BUDGET_USD"
            );
            let when_spent = SpentBudget { reason, renews_in: Duration::ZERO, subject: "budget:runs".into() };
            let (left, reserved) = (limit - spending.window_usd, reserved.runs.usd);
            accounts.push(Account { left, reserved, limit, wanted: wanted.usd, when_spent });
        }
        let Budget { fleet_usd, fleet_tokens, repo_usd, repo_tokens, kept_share } = self.daily;
        let (tokens, is_run) =
            (|limit: Option<u64>| limit.map(|it| it as f64), payer.provider == spend::RUNS);
        let units = [
            ("dollars", "USD", fleet_usd, repo_usd, (|it| it.usd) as fn(Amount) -> f64),
            ("tokens", "TOKENS", tokens(fleet_tokens), tokens(repo_tokens), |it| it.tokens),
        ];
        for (unit, suffix, of_fleet, of_repo, part) in units {
            let when_spent = |owner: &str, what: String, setting: &str| SpentBudget {
                reason: format!("{what} is spent. It renews at midnight UTC; or raise {setting}_{suffix}"),
                renews_in: Duration::from_secs_f64(spending.seconds_left),
                subject: format!("budget:{owner}:{unit}"),
            };
            if let Some(whole) = of_fleet {
                let (product, own, other) = if is_run {
                    ("runs", spent.runs, spent.repairs)
                } else {
                    ("repairs", spent.repairs, spent.runs)
                };
                let (own_reserved, other_reserved) = if is_run {
                    (reserved.runs, reserved.repairs)
                } else {
                    (reserved.repairs, reserved.runs)
                };
                // What the other product has overshot by does not cost this one its share.
                let beside = |other: f64| whole - other.clamp(whole * kept_share, whole * (1.0 - kept_share));
                let limit = beside(part(other));
                let reserved = part(own_reserved) + limit - beside(part(other) + part(other_reserved));
                let share = if part(own) + part(other) < whole {
                    format!("the share for {product} of ")
                } else {
                    String::new()
                };
                let what = format!("{share}today's budget of {whole} {unit} for the fleet");
                let when_spent = when_spent(product, what, "PITCREW_DAILY_BUDGET");
                accounts.push(Account {
                    left: limit - part(own),
                    reserved,
                    limit,
                    wanted: part(wanted),
                    when_spent,
                });
            }
            if let Some(limit) = of_repo {
                let repo = format!("{}:{}", payer.provider, payer.repo);
                let when_spent = when_spent(
                    &repo,
                    format!("today's budget of {limit} {unit} for {repo}"),
                    "PITCREW_REPO_DAILY_BUDGET",
                );
                let (left, reserved) = (limit - part(spent.repo), part(reserved.repo));
                accounts.push(Account { left, reserved, limit, wanted: part(wanted), when_spent });
            }
        }
        accounts
    }
}

#[cfg(test)]
mod tests {
    use pitcrew_store::spend::Tally;

    use super::*;

    #[test]
    fn a_request_has_room_within_its_products_share_and_beside_those_in_flight() {
        let tally = |[runs, repairs]: [f64; 2]| Tally {
            runs: Amount { usd: runs, tokens: 0.0 },
            repairs: Amount { usd: repairs, tokens: 0.0 },
            ..Tally::default()
        };
        for (kept_share, spent, reserved, expected) in [
            (0.2, [39.9, 0.0], [0.0, 0.0], "Enough"),
            (0.2, [40.0, 0.0], [0.0, 0.0], "Spent"),
            (0.2, [30.0, 20.0], [0.0, 0.0], "Spent"),
            (0.2, [9.0, 45.0], [0.0, 0.0], "Enough"),
            (0.2, [10.0, 45.0], [0.0, 0.0], "Spent"),
            (0.0, [49.0, 0.0], [0.0, 0.0], "Enough"),
            (0.2, [30.0, 0.0], [12.0, 0.0], "Enough"),
            (0.2, [30.0, 0.0], [13.5, 0.0], "NotYet"),
            (0.2, [30.0, 10.0], [0.0, 14.0], "NotYet"),
        ] {
            let allowance = Allowance {
                daily: Budget { fleet_usd: Some(50.0), kept_share, ..Budget::default() },
                ..Allowance::default()
            };
            let spending = Spending { spent: tally(spent), reserved: tally(reserved), ..Spending::default() };
            let room = allowance.room(
                Payer { provider: spend::RUNS, repo: "" },
                &spending,
                Amount { usd: 1.0, tokens: 0.0 },
            );
            assert!(format!("{room:?}").starts_with(expected), "{spent:?} {reserved:?}: {room:?}");
        }
    }
}
