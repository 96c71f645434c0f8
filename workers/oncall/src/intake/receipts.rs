//! What all alerts share on their way in: the operator's filters, and the record of what came of a delivery.

use pitcrew_store::{Delivery, DeliveryState};

use super::{AlertIntake, RedactedBody};
use crate::{
    queries::{
        deliveries::{self, Receipt, SkipCause},
        runs::Origin,
    },
    rules::{RunRecord, alerts::AlertOutcome, severity},
};

/// Why a firing alert is not investigated.
#[derive(Clone)]
pub(super) struct Skip {
    pub cause: SkipCause,
    pub reason: String,
}

impl AlertIntake<'_> {
    /// Says why a firing alert with one of these titles is not investigated. One with no level was routed here on
    /// purpose.
    pub(super) fn skip(self, titles: &[&str], level: Option<&str>) -> Option<Skip> {
        if let Some(level) =
            level.filter(|level| !severity::is_investigated(level, self.rules.levels.as_deref()))
        {
            let level = self.line(level, 50);
            let reason = match self.rules.levels {
                Some(_) => format!("its level, {level:?}, is not in PITCREW_ESCALATE_LEVELS"),
                None => format!(
                    "its level, {level:?}, is low. Set PITCREW_ESCALATE_LEVELS to * to investigate every level"
                ),
            };
            return Some(Skip { cause: SkipCause::Level, reason });
        }
        let patterns = self.rules.declined_titles.as_ref()?;
        let reason = "its title matches PITCREW_DECLINE_PATTERNS".into();
        titles.iter().any(|title| patterns.finds(title)).then_some(Skip { cause: SkipCause::Title, reason })
    }

    /// Stores a delivery, with what came of it.
    pub(super) async fn record(
        self,
        origin: Origin,
        body: &RedactedBody,
        receipt: Receipt<'_>,
    ) -> sqlx::Result<()> {
        let about = receipt.about.map(|titles| self.line(titles, 500)).filter(|line| !line.is_empty());
        let delivery = Delivery {
            provider: origin.into(),
            id: body.id.clone(),
            event: "alert".into(),
            body: body.json.to_string().into_bytes(),
        };
        let receipt = Receipt { about: about.as_deref(), ..receipt };
        if deliveries::record(self.db, &delivery, &receipt).await? && receipt.skipped.is_some() {
            tracing::info!(alert = receipt.about, reason = receipt.reason, "alert skipped");
        }
        Ok(())
    }
}

/// Returns the state to store on the delivery.
pub(super) fn delivery_state(outcome: AlertOutcome) -> DeliveryState {
    match outcome {
        AlertOutcome::Accepted | AlertOutcome::Refused => DeliveryState::Accepted,
        AlertOutcome::NotInvestigated | AlertOutcome::Filtered => DeliveryState::Ignored,
        _ => DeliveryState::Joined,
    }
}

pub(super) fn reason(
    outcome: AlertOutcome,
    run: Option<&RunRecord>,
    skip: Option<&Skip>,
    over_budget: Option<&str>,
) -> String {
    match outcome {
        AlertOutcome::Accepted => "a run investigates it",
        AlertOutcome::Refused | AlertOutcome::RefiredOverBudget => over_budget.unwrap_or_default(),
        AlertOutcome::Refired => "it fired again, and its run takes another turn",
        AlertOutcome::Coalesced => "a run on the same alert answers for it",
        AlertOutcome::Recovered => "its recovery is attached to its run",
        AlertOutcome::Recovering if run.is_some_and(|run| run.firing.is_empty()) => {
            "it has ended, but the sender has left out other alerts, which may still fire"
        }
        AlertOutcome::Recovering => "it has ended, but other alerts of its run still fire",
        AlertOutcome::Duplicate => "this firing is known already",
        AlertOutcome::NotInvestigated => "it has ended, and no run investigated it",
        AlertOutcome::Filtered => skip.map_or("", |skip| &skip.reason),
    }
    .into()
}
