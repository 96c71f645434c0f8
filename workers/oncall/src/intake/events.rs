//! hookprobe's event receiver: an alert, its recovery, or a follow-up from chat.

use pitcrew_queue::JobId;
use pitcrew_store::{DeliveryState, RunId};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{AlertIntake, ChatMessage, RedactedBody, TITLE_CHARS, alerts};
use crate::queries::runs::{
    Origin,
    intake::{self, AlertOutcome, Episode, Opening},
};

/// Senders differ in what they quote, so an id may be a number and a flag a string.
#[derive(Deserialize)]
pub struct Event {
    source: Option<String>,
    event_id: Option<Scalar>,
    level: Option<String>,
    title: Option<String>,
    body: Option<String>,
    fields: Option<Map<String, Value>>,
    is_recovery: Option<Scalar>,
    reference: Option<Scalar>,
}

#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub struct Scalar(pub String);

impl Scalar {
    pub fn is_true(&self) -> bool {
        ["true", "1", "yes", "on"].contains(&&*self.0.to_lowercase())
    }

    fn is_false(&self) -> bool {
        ["false", "0", "no", "off", ""].contains(&&*self.0.to_lowercase())
    }
}

impl TryFrom<Value> for Scalar {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value {
            Value::String(text) => Ok(Self(text)),
            Value::Number(_) | Value::Bool(_) => Ok(Self(value.to_string())),
            _ => Err("expected a string or a number"),
        }
    }
}

/// The receiver's answer, in hookprobe's words.
pub struct IntakeResponse {
    pub status: &'static str,
    pub reason: Option<String>,
    pub session_key: Option<String>,
    pub run_id: Option<RunId>,
    pub turn_id: Option<JobId>,
}

impl IntakeResponse {
    pub fn skipped(reason: impl Into<String>) -> Self {
        Self {
            status: "skipped",
            reason: Some(reason.into()),
            session_key: None,
            run_id: None,
            turn_id: None,
        }
    }
}

impl Event {
    fn field(&self, name: &str) -> Option<String> {
        let Scalar(text) = self.fields.as_ref()?.get(name)?.clone().try_into().ok()?;
        Some(text).filter(|text| !text.trim().is_empty())
    }

    fn is_follow_up(&self) -> bool {
        self.field("kind").as_deref() == Some("follow_up")
    }

    fn is_recovery(&self) -> bool {
        self.is_recovery.iter().chain(&self.field("is_recovery").map(Scalar)).any(Scalar::is_true)
    }

    /// Says what the event lacks, if anything.
    pub fn fault(&self) -> Option<&'static str> {
        let is_blank = |text: &Option<String>| text.as_deref().unwrap_or_default().trim().is_empty();
        if self.is_recovery.as_ref().is_some_and(|flag| !flag.is_true() && !flag.is_false()) {
            return Some("is_recovery: it should be true or false");
        }
        match self.is_follow_up() {
            true => is_blank(&self.body).then_some("body: a follow-up needs its message here"),
            false => {
                (is_blank(&self.title) && !self.is_recovery()).then_some("title: it is missing or blank")
            }
        }
    }
}

impl AlertIntake<'_> {
    /// Takes in one event. `correlation_id` comes from the request's header.
    pub async fn receive_event(
        self,
        event: &Event,
        correlation_id: Option<&str>,
        redacted_body: &RedactedBody,
    ) -> sqlx::Result<IntakeResponse> {
        let sender = event.field("sender");
        let needs_sender = event.is_follow_up() || (sender.is_some() && !event.is_recovery());
        let (response, state) = if needs_sender && !self.is_allowed(sender.as_deref()) {
            (
                IntakeResponse::skipped("its sender is not in PITCREW_FOLLOW_UP_SENDERS"),
                DeliveryState::Ignored,
            )
        } else if event.is_follow_up() {
            let [key, message_id, thread_root] =
                ["session", "message_id", "thread_root"].map(|name| event.field(name));
            let follow_up = ChatMessage {
                key: key.as_deref().unwrap_or_default(),
                message: event.body.as_deref().unwrap_or_default(),
                sender: sender.as_deref(),
                message_id: message_id.as_deref(),
                thread_root: thread_root.as_deref(),
            };
            let response = self.follow_up(follow_up).await?;
            let state =
                if response.status == "accepted" { DeliveryState::Joined } else { DeliveryState::Ignored };
            (response, state)
        } else {
            self.receive_alert_event(event, correlation_id, redacted_body).await?
        };
        self.record(
            Origin::Event,
            redacted_body,
            event.title.as_deref().unwrap_or_default(),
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
        correlation_id: Option<&str>,
        redacted_body: &RedactedBody,
    ) -> sqlx::Result<(IntakeResponse, DeliveryState)> {
        let short = |text: Option<&str>, chars| {
            text.map(|text| self.line(text, chars)).filter(|text| !text.is_empty())
        };
        let title = short(event.title.as_deref(), TITLE_CHARS).unwrap_or_default();
        let source = short(event.source.as_deref(), 100).unwrap_or("unknown".into());
        let level = short(event.level.as_deref(), 50).unwrap_or_default().to_lowercase();
        let id = short(event.event_id.as_ref().map(|it| &*it.0), 300);
        let is_recovery = event.is_recovery();
        if let Some(objection) = self.objection(&title, Some(&level)).filter(|_| !is_recovery) {
            return Ok((IntakeResponse::skipped(objection), DeliveryState::Ignored));
        }

        let meta = [
            ("event_id", id.clone()),
            ("reference", short(event.reference.as_ref().map(|it| &*it.0), 2000)),
            ("correlation_id", short(correlation_id, 300)),
            ("thread_root", short(event.field("thread_root").as_deref(), 300)),
        ];
        let fingerprint = id.clone().unwrap_or(title.clone());
        let opening = Opening {
            key: format!("probe:{source}:{fingerprint}"),
            origin: Origin::Event,
            level: Some(level.clone()),
            work_id: short(event.field("work_id").as_deref().or(correlation_id), 300),
            meta: meta.into_iter().filter_map(|(name, value)| Some((name.into(), value?.into()))).collect(),
            sender: short(event.field("sender").as_deref(), 300),
            over_budget: self.over_budget().await?,
            source: source.clone(),
            title,
            ..Opening::default()
        };
        let (kind, body) = (event.field("kind"), event.body.as_deref().unwrap_or_default());
        let request = match kind.as_deref() {
            Some("task") => {
                "Look into this task, and report a plan for it in place of a cause. Change nothing."
            }
            _ => alerts::INVESTIGATE,
        };
        let fields = Value::from(event.fields.clone().unwrap_or_default());
        let details = format!("Source: {source}\nLevel: {level}\nFields: {fields}\n\n{body}");
        let episode = Episode { fingerprint, starts_at: None, is_firing: true, is_wanted: true };
        let mut alert =
            self.alert(opening, request, &details, Vec::from_iter((!is_recovery).then_some(episode)));
        (alert.ends_all, alert.event_id, alert.delivery_id) =
            (is_recovery, id, Some(redacted_body.id.clone()));
        if kind.as_deref() == Some("brief") && !body.trim().is_empty() {
            alert.opening.message = self.text(body);
        }

        let received = intake::receive(self.db, &alert).await?;
        let status = match received.outcome {
            AlertOutcome::Accepted => "accepted",
            AlertOutcome::Duplicate if is_recovery => "verified",
            AlertOutcome::Duplicate if received.session_key.as_ref() == Some(&alert.opening.key) => {
                "accepted"
            }
            AlertOutcome::Duplicate | AlertOutcome::Coalesced | AlertOutcome::Refired => "coalesced",
            AlertOutcome::Refused => "refused",
            AlertOutcome::Recovered | AlertOutcome::Recovering => "verified",
            AlertOutcome::RefiredOverBudget | AlertOutcome::NotInvestigated | AlertOutcome::Filtered => {
                "skipped"
            }
        };
        let intake::Received { outcome, session_key, run_id, turn_id } = received;
        let reason = Some(alerts::reason(outcome, None, alert.opening.over_budget));
        Ok((IntakeResponse { status, reason, session_key, run_id, turn_id }, alerts::delivery_state(outcome)))
    }
}
