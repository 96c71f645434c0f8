//! Alerts from Alertmanager and Grafana, and what all alerts share: the filters, and the record of a delivery.

use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use pitcrew_store::{Delivery, DeliveryState, RunId};
use serde_json::Map;

use super::{AlertIntake, RedactedBody};
use crate::{
    alerts::{self, Incident, Notification},
    investigation::quoted,
    queries::runs::{
        Origin,
        intake::{self, Alert, AlertOutcome, Episode, Opening, Received},
    },
};

/// The most characters of an alert's title that are kept.
pub(super) const TITLE_CHARS: usize = 300;
/// The most statements that are in flight for one notification.
const GROUPS_AT_ONCE: usize = 4;

/// What came of one group of alerts.
pub struct GroupResult {
    pub title: String,
    pub received: Received,
    pub reason: String,
}

impl AlertIntake<'_> {
    /// Stores the alerts of one notification, group by group. `origin` is the sender's name. Sending the same
    /// again is harmless, so a failure may leave a part stored.
    pub async fn receive(
        self,
        origin: Origin,
        notification: Notification,
        over_budget: Option<String>,
        redacted_body: &RedactedBody,
    ) -> sqlx::Result<Vec<GroupResult>> {
        let incidents = notification.incidents(self.rules.group_by.as_deref());
        let each: Vec<_> = incidents
            .into_iter()
            .map(|it| self.receive_group(origin, it, over_budget.clone()).boxed())
            .collect();
        let taken: Vec<_> = stream::iter(each).buffered(GROUPS_AT_ONCE).try_collect().await?;
        let first = taken.iter().min_by_key(|it| it.received.outcome as u8);
        let (state, reason) = first.map_or((DeliveryState::Ignored, "it has no alerts"), |it| {
            (delivery_state(it.received.outcome), &it.reason)
        });
        let titles = taken.iter().map(|it| it.title.as_str()).collect::<Vec<_>>().join(", ");
        self.record(origin, redacted_body, &titles, state, reason, first.and_then(|it| it.received.run_id))
            .await?;
        Ok(taken)
    }

    async fn receive_group(
        self,
        origin: Origin,
        incident: Incident,
        over_budget: Option<String>,
    ) -> sqlx::Result<GroupResult> {
        let title = self.line(&incident.title, TITLE_CHARS);
        let objection = |alert: &alerts::Alert| self.objection(&title, alert.level.as_deref());
        let wanted: Vec<_> =
            incident.alerts.iter().filter(|alert| alert.is_firing && objection(alert).is_none()).collect();
        let first = wanted.iter().max_by_key(|alert| alert.starts_at);
        let episodes = incident.alerts.iter().map(|alert| Episode {
            fingerprint: alert.fingerprint.clone(),
            starts_at: Some(alert.starts_at),
            is_firing: alert.is_firing,
            is_wanted: objection(alert).is_none(),
        });
        let id = first
            .map(|alert| format!("{}-{}", alert.fingerprint, alert.starts_at.timestamp_millis()))
            .unwrap_or_default();
        let opening = Opening {
            key: format!("probe:{origin}:{}", self.line(&id, 300)),
            origin,
            source: origin.to_string(),
            level: first.and_then(|alert| Some(self.line(alert.level.as_ref()?, 50))),
            meta: Map::from_iter([("event_id".into(), self.line(&id, 300).into())]),
            title: title.clone(),
            over_budget,
            ..Opening::default()
        };
        let alert = self.alert(opening, INVESTIGATE, &alerts::describe(&wanted), episodes.collect());
        let received = intake::receive(self.db, &alert).await?;
        let filtered = incident.alerts.iter().filter(|alert| alert.is_firing).find_map(objection);
        Ok(GroupResult {
            reason: reason(received.outcome, filtered, alert.opening.over_budget),
            title,
            received,
        })
    }

    /// Builds an alert to store, from Pitcrew's own `request` and the sender's `details`.
    pub(super) fn alert(
        self,
        opening: Opening,
        request: &str,
        details: &str,
        episodes: Vec<Episode>,
    ) -> Alert {
        let details =
            quoted(&self.redactor.redact(format!("{}\n{details}", opening.title)).cut(64 * 1024, 0));
        Alert {
            opening: Opening {
                subject: Some(format!("{}:{}:{}", opening.origin, opening.source, opening.title)),
                message: format!("{request}\n\n{details}"),
                ..opening
            },
            refire_message: format!(
                "The alert has fired again. Find out what has changed since your report, and report anew.\n\n{details}"
            ),
            episodes,
            ends_all: false,
            event_id: None,
            delivery_id: None,
            coalesce_seconds: self.rules.coalesce_seconds,
            cap: self.rules.turn_cap,
        }
    }

    /// Says why a firing alert is not investigated. One with no level was routed here on purpose.
    pub(super) fn objection(self, title: &str, level: Option<&str>) -> Option<String> {
        if let Some(level) =
            level.filter(|level| !self.rules.levels.iter().any(|it| it == "*" || it == level))
        {
            return Some(format!("its level, {:?}, is not in PITCREW_ESCALATE_LEVELS", self.line(level, 50)));
        }
        let is_declined = self.rules.declined_titles.as_ref().is_some_and(|patterns| patterns.finds(title));
        is_declined.then(|| "its title matches PITCREW_DECLINE_PATTERNS".into())
    }

    /// Stores a delivery, with what came of it.
    pub(super) async fn record(
        self,
        origin: Origin,
        redacted_body: &RedactedBody,
        titles: &str,
        state: DeliveryState,
        reason: &str,
        run: Option<RunId>,
    ) -> sqlx::Result<()> {
        let delivery = Delivery {
            provider: origin.into(),
            id: redacted_body.id.clone(),
            event: "alert".into(),
            body: redacted_body.json.to_string().into_bytes(),
        };
        let about = Some(self.line(titles, 500)).filter(|line| !line.is_empty());
        intake::record(self.db, &delivery, about.as_deref(), state, reason, run).await
    }
}

pub(super) const INVESTIGATE: &str = "Investigate this alert, and report.";

/// Returns the state to store on the delivery.
pub(super) fn delivery_state(outcome: AlertOutcome) -> DeliveryState {
    match outcome {
        AlertOutcome::Accepted | AlertOutcome::Refused => DeliveryState::Accepted,
        AlertOutcome::NotInvestigated | AlertOutcome::Filtered => DeliveryState::Ignored,
        _ => DeliveryState::Joined,
    }
}

pub(super) fn reason(outcome: AlertOutcome, filtered: Option<String>, over_budget: Option<String>) -> String {
    match outcome {
        AlertOutcome::Accepted => "a run investigates it",
        AlertOutcome::Refused | AlertOutcome::RefiredOverBudget => return over_budget.unwrap_or_default(),
        AlertOutcome::Refired => "it fired again, and its run takes another turn",
        AlertOutcome::Coalesced => "a run on the same alert answers for it",
        AlertOutcome::Recovered => "its recovery is attached to its run",
        AlertOutcome::Recovering => "it has ended, but other alerts of its run still fire",
        AlertOutcome::Duplicate => "this firing is known already",
        AlertOutcome::NotInvestigated => "it has ended, and no run investigated it",
        AlertOutcome::Filtered => return filtered.unwrap_or_default(),
    }
    .into()
}
