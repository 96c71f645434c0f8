//! What all intake shares: the operator's rules, and the way text is made fit to store.

use pitcrew_logs::Redactor;
use pitcrew_queue::Db;
use pitcrew_runtime::{InvestigationBudget, LabelRoutes};

use crate::{Patterns, RemediationRules};

/// The operator's settings for alerts, chat and approvals.
#[derive(Clone)]
pub struct IntakeRules {
    /// The levels that are investigated, in lower case, or `*`. `None` means all but those known to be low.
    pub levels: Option<Vec<String>>,
    pub declined_titles: Option<Patterns>,
    /// The labels by which alerts are grouped. `None` keeps the sender's own grouping.
    pub group_by: Option<Vec<String>>,
    pub coalesce_seconds: u32,
    /// Who may follow up from chat, or `*`.
    pub senders: Vec<String>,
    /// Who may approve from chat, or `*`.
    pub approvers: Vec<String>,
    /// The most turns that follow-ups from chat may add to one run. Re-fires may add as many again.
    pub turn_cap: u32,
    pub budget: InvestigationBudget,
    pub remediations: RemediationRules,
    /// The Slack channel for an alert. The list is empty where there is no Slack app.
    pub channels: LabelRoutes,
    /// The repositories that an alert may be about.
    pub repos: LabelRoutes,
    /// Whether PagerDuty sends incidents, which may have alerts behind them.
    pub expects_incidents: bool,
}

/// Takes in alerts, questions and decisions, and stores the work that they call for.
#[derive(Clone, Copy)]
pub struct AlertIntake<'a> {
    pub db: &'a Db,
    pub rules: &'a IntakeRules,
    pub redactor: &'a Redactor,
}

impl AlertIntake<'_> {
    /// Says whether a sender may follow up from chat.
    pub fn is_allowed(self, sender: Option<&str>) -> bool {
        is_listed(&self.rules.senders, sender)
    }

    /// Says whether a person may approve from chat.
    pub fn is_approver(self, person: Option<&str>) -> bool {
        is_listed(&self.rules.approvers, person)
    }

    /// Says which budget holds alerts and follow-ups back, if one does.
    pub async fn over_budget(self) -> sqlx::Result<Option<String>> {
        Ok(self.rules.budget.spent(self.db, false).await?.map(|spent| spent.reason))
    }

    pub(super) fn text(self, text: &str) -> String {
        self.redactor.redact(text).into()
    }

    /// Redacts text and fits it on one line of at most `chars` characters.
    pub(super) fn line(self, text: &str, chars: usize) -> String {
        self.text(text).split_whitespace().collect::<Vec<_>>().join(" ").chars().take(chars).collect()
    }
}

/// Says whether a person is in one of the operator's lists.
fn is_listed(list: &[String], person: Option<&str>) -> bool {
    list.iter().any(|listed| listed == "*" || Some(listed.as_str()) == person)
}
