//! Taking in an event: an alert, its recovery, or a follow-up from chat.

use pitcrew_store::DeliveryState;
use serde_json::{Map, Value};

use super::{
    AlertIntake, ChatMessage, IntakeResponse, IntakeStatus, RedactedBody,
    alerts::{self, TITLE_CHARS},
};
use crate::queries::runs::{
    Origin,
    intake::{self, AlertOutcome, Episode, Opening},
};

/// A message from any other source of alerts, or from a chat bridge.
pub struct Event {
    pub kind: EventKind,
    /// The sender's name for where it comes from. Events with one source and one title are one alert.
    pub source: Option<String>,
    /// The sender's id for it. A repeated one starts nothing.
    pub id: Option<String>,
    pub level: Option<String>,
    pub title: String,
    pub body: String,
    /// Any details, which the model is shown.
    pub fields: Map<String, Value>,
    /// The person behind it.
    pub sender: Option<String>,
    /// The chat thread to which its reports belong.
    pub thread_root: Option<String>,
    /// The sender's name for the piece of work.
    pub work_id: Option<String>,
    /// Two values that the sender wants back with each report.
    pub correlation_id: Option<String>,
    pub reference: Option<String>,
}

/// What an event asks for.
#[derive(PartialEq)]
pub enum EventKind {
    Alert,
    /// A plan is wanted in place of a cause.
    Task,
    /// The event's body is the run's whole prompt.
    Prompt,
    /// The alert has ended.
    Recovery,
    /// The event's body is a further message for a run.
    FollowUp {
        session_key: String,
        message_id: Option<String>,
    },
}

impl AlertIntake<'_> {
    /// Takes in one event.
    pub async fn receive_event(
        self,
        event: &Event,
        redacted_body: &RedactedBody,
    ) -> sqlx::Result<IntakeResponse> {
        let sender = event.sender.as_deref();
        let needs_sender = match event.kind {
            EventKind::FollowUp { .. } => true,
            EventKind::Recovery => false,
            _ => sender.is_some(),
        };
        let (response, state) = if needs_sender && !self.is_allowed(sender) {
            (
                IntakeResponse::skipped("its sender is not in PITCREW_FOLLOW_UP_SENDERS"),
                DeliveryState::Ignored,
            )
        } else if let EventKind::FollowUp { session_key, message_id } = &event.kind {
            let follow_up = ChatMessage {
                key: session_key,
                message: &event.body,
                sender,
                message_id: message_id.as_deref(),
                thread_root: event.thread_root.as_deref(),
            };
            let response = self.follow_up(follow_up).await?;
            let state = if response.status == IntakeStatus::Accepted {
                DeliveryState::Joined
            } else {
                DeliveryState::Ignored
            };
            (response, state)
        } else {
            self.receive_alert_event(event, redacted_body).await?
        };
        self.record(
            Origin::Event,
            redacted_body,
            &event.title,
            state,
            response.reason.as_deref().unwrap_or("its run takes another turn"),
            response.run_id,
        )
        .await?;
        Ok(response)
    }

    /// Takes in an event that is an alert, and returns the response and the state to store on the delivery.
    async fn receive_alert_event(
        self,
        event: &Event,
        redacted_body: &RedactedBody,
    ) -> sqlx::Result<(IntakeResponse, DeliveryState)> {
        let short = |text: Option<&str>, chars| {
            text.map(|text| self.line(text, chars)).filter(|text| !text.is_empty())
        };
        let title = self.line(&event.title, TITLE_CHARS);
        let source = short(event.source.as_deref(), 100).unwrap_or("unknown".into());
        let level = short(event.level.as_deref(), 50).unwrap_or_default().to_lowercase();
        let id = short(event.id.as_deref(), 300);
        let is_recovery = event.kind == EventKind::Recovery;
        if let Some(objection) = self.objection(&title, Some(&level)).filter(|_| !is_recovery) {
            return Ok((IntakeResponse::skipped(objection), DeliveryState::Ignored));
        }

        let meta = [
            ("event_id", id.clone()),
            ("reference", short(event.reference.as_deref(), 2000)),
            ("correlation_id", short(event.correlation_id.as_deref(), 300)),
            ("thread_root", short(event.thread_root.as_deref(), 300)),
        ];
        let fingerprint = id.clone().unwrap_or(title.clone());
        let opening = Opening {
            key: format!("probe:{source}:{fingerprint}"),
            origin: Origin::Event,
            level: Some(level.clone()),
            work_id: short(event.work_id.as_deref(), 300),
            meta: meta.into_iter().filter_map(|(name, value)| Some((name.into(), value?.into()))).collect(),
            sender: short(event.sender.as_deref(), 300),
            over_budget: self.over_budget().await?,
            source: source.clone(),
            title,
            ..Opening::default()
        };
        let request = match event.kind {
            EventKind::Task => {
                "Look into this task, and report a plan for it in place of a cause. Change nothing."
            }
            _ => alerts::INVESTIGATE,
        };
        let (fields, body) = (Value::from(event.fields.clone()), &event.body);
        let details = format!("Source: {source}\nLevel: {level}\nFields: {fields}\n\n{body}");
        let episode = Episode { fingerprint, starts_at: None, is_firing: true, is_wanted: true };
        let mut alert =
            self.alert(opening, request, &details, Vec::from_iter((!is_recovery).then_some(episode)));
        (alert.ends_all, alert.event_id, alert.delivery_id) =
            (is_recovery, id, Some(redacted_body.id.clone()));
        if event.kind == EventKind::Prompt {
            alert.opening.message = self.text(body);
        }

        let received = intake::receive(self.db, &alert).await?;
        let status = match received.outcome {
            AlertOutcome::Accepted => IntakeStatus::Accepted,
            AlertOutcome::Duplicate if is_recovery => IntakeStatus::Verified,
            AlertOutcome::Duplicate if received.session_key.as_ref() == Some(&alert.opening.key) => {
                IntakeStatus::Accepted
            }
            AlertOutcome::Duplicate | AlertOutcome::Coalesced | AlertOutcome::Refired => {
                IntakeStatus::Coalesced
            }
            AlertOutcome::Refused => IntakeStatus::Refused,
            AlertOutcome::Recovered | AlertOutcome::Recovering => IntakeStatus::Verified,
            AlertOutcome::RefiredOverBudget | AlertOutcome::NotInvestigated | AlertOutcome::Filtered => {
                IntakeStatus::Skipped
            }
        };
        let intake::Received { outcome, session_key, run_id, turn_id } = received;
        let reason = Some(alerts::reason(outcome, None, alert.opening.over_budget));
        Ok((IntakeResponse { status, reason, session_key, run_id, turn_id }, alerts::delivery_state(outcome)))
    }
}
