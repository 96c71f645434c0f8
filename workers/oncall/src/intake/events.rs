//! Taking in an event: an alert, its recovery, or a follow-up from chat.

use std::collections::{BTreeMap, BTreeSet};

use pitcrew_store::DeliveryState;
use serde_json::{Map, Value};

use super::{
    AlertIntake, ChatMessage, IntakeResponse, IntakeStatus, RedactedBody,
    alerts::{INVESTIGATE, Sender, TITLE_CHARS},
    receipts::{Skip, delivery_state, reason},
};
use crate::{
    alerts::{self, hash, identity},
    queries::{
        deliveries::{Receipt, SkipCause},
        records::{self, EventKeys},
        runs::{Cause, Origin},
    },
    rules::{
        NewTurn, Opening, Subject,
        alerts::{AlertOutcome, Sighting, Wording},
    },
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

impl Event {
    /// Its fields of text, with its title, level and source under the names that an alert's labels have.
    fn labels(&self) -> BTreeMap<String, String> {
        let own = [
            ("alertname", Some(&self.title)),
            ("severity", self.level.as_ref()),
            ("source", self.source.as_ref()),
        ];
        let own = own.into_iter().filter_map(|(name, value)| Some((name.into(), value?.clone())));
        own.chain(self.fields.iter().filter_map(|(name, value)| Some((name.clone(), value.as_str()?.into()))))
            .collect()
    }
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

/// An event in the words that a run is given.
struct Worded {
    opening: Opening,
    turn: NewTurn,
    details: String,
}

impl Wording for Worded {
    fn opening(&self, _: &[usize]) -> (Opening, NewTurn) {
        (self.opening.clone(), self.turn.clone())
    }

    fn details(&self, _: &[usize]) -> String {
        self.details.clone()
    }
}

impl AlertIntake<'_> {
    /// Takes in one event. `credential` names what vouched for it.
    pub async fn receive_event(
        self,
        event: &Event,
        credential: &str,
        body: &RedactedBody,
    ) -> sqlx::Result<IntakeResponse> {
        let skip = self.skip_event(event);
        let (response, state) = match (&skip, &event.kind) {
            (Some(skip), _) => (IntakeResponse::skipped(&skip.reason), DeliveryState::Ignored),
            (None, EventKind::FollowUp { session_key, message_id }) => {
                let follow_up = ChatMessage {
                    key: session_key,
                    message: &event.body,
                    sender: event.sender.as_deref(),
                    message_id: message_id.as_deref(),
                    thread_root: event.thread_root.as_deref(),
                };
                let response = self.follow_up(follow_up).await?;
                let is_taken = response.status == IntakeStatus::Accepted;
                (response, if is_taken { DeliveryState::Joined } else { DeliveryState::Ignored })
            }
            (None, _) => self.receive_alert_event(event, credential, body).await?,
        };
        let receipt = Receipt {
            about: Some(&event.title),
            state,
            reason: response.reason.as_deref().unwrap_or("its run takes another turn"),
            run: response.run_id,
            skipped: skip
                .filter(|_| !matches!(event.kind, EventKind::FollowUp { .. }))
                .map(|skip| (skip.cause, 1)),
        };
        self.record(Origin::Event, body, receipt).await?;
        Ok(response)
    }

    fn skip_event(self, event: &Event) -> Option<Skip> {
        let is_follow_up = matches!(event.kind, EventKind::FollowUp { .. });
        if event.kind == EventKind::Recovery {
            None
        } else if (is_follow_up || event.sender.is_some()) && !self.is_allowed(event.sender.as_deref()) {
            Some(Skip {
                cause: SkipCause::Sender,
                reason: "its sender is not in PITCREW_FOLLOW_UP_SENDERS".into(),
            })
        } else {
            self.skip(&[&self.line(&event.title, TITLE_CHARS)], Some(&self.level(event)))
                .filter(|_| !is_follow_up)
        }
    }

    fn short(self, text: &Option<String>, chars: usize) -> Option<String> {
        text.as_ref().map(|text| self.line(text, chars)).filter(|text| !text.is_empty())
    }

    fn level(self, event: &Event) -> String {
        self.short(&event.level, 50).unwrap_or_default().to_lowercase()
    }

    /// Takes in an event that is an alert, and returns the response and the state to store on the delivery.
    async fn receive_alert_event(
        self,
        event: &Event,
        credential: &str,
        body: &RedactedBody,
    ) -> sqlx::Result<(IntakeResponse, DeliveryState)> {
        let (name, id) = (self.line(&event.title, TITLE_CHARS), self.short(&event.id, 300));
        let source = self.short(&event.source, 100).unwrap_or("unknown".into());
        let labels = event.labels();
        let in_place = alerts::title(&name, &identity::place(&labels, &BTreeSet::new()));
        let subject = Subject {
            key: format!("event:{source}:{in_place}"),
            topic: format!("event:{source}:{name}"),
            name,
            runbook_url: event
                .fields
                .get("runbook_url")
                .and_then(Value::as_str)
                .map(|url| self.line(url, 2000)),
            repos: self.rules.repos.matching(&labels).collect(),
            is_news: false,
        };
        let is_recovery = event.kind == EventKind::Recovery;
        let fingerprint = match (&id, is_recovery) {
            (_, true) => format!("recovery:{}", hash(&format!("{} {id:?}", subject.key))),
            (Some(id), _) => id.clone(),
            (None, _) => in_place,
        };
        let key = format!("probe:{source}:{fingerprint}");
        let (worded, over_budget) = (self.word(event, &key, &source), self.over_budget().await?);
        let alert =
            Sighting { fingerprint, starts_at: None, is_firing: !is_recovery, is_wanted: true, subject };
        let sender = Sender { origin: Origin::Event, credential };
        let arrival =
            self.arrival(sender, &format!("event:{source}"), vec![alert], over_budget.as_deref(), &worded);
        let keys = EventKeys { run: Some(&key), delivery: Some(&body.id), id: id.as_deref(), is_recovery };
        let ((outcome, run), runs) = records::receive(self.db, &arrival, keys, |known| match is_recovery {
            true => known.receive_recovery(&arrival, id.as_deref()),
            false => known.receive_event(&arrival, &key, id.is_some()),
        })
        .await?;

        let run = run.map(|run| &runs[run]);
        let status = match outcome {
            AlertOutcome::Accepted => IntakeStatus::Accepted,
            AlertOutcome::Duplicate if is_recovery => IntakeStatus::Verified,
            AlertOutcome::Duplicate if run.is_some_and(|run| run.session_key == key) => {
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
        let response = IntakeResponse {
            session_key: run.map(|run| run.session_key.clone()),
            run_id: run.and_then(|run| run.id),
            turn_id: run.and_then(|run| run.last_turn),
            ..IntakeResponse::new(status, reason(outcome, None, None, over_budget.as_deref()))
        };
        Ok((response, delivery_state(outcome)))
    }

    fn word(self, event: &Event, key: &str, source: &str) -> Worded {
        let (title, level, thread_root) =
            (self.line(&event.title, TITLE_CHARS), self.level(event), self.short(&event.thread_root, 300));
        let (fields, body) = (Value::from(event.fields.clone()), &event.body);
        let details =
            self.quote(&title, &format!("Source: {source}\nLevel: {level}\nFields: {fields}\n\n{body}"));
        let message = match event.kind {
            EventKind::Prompt => self.text(body),
            EventKind::Task => {
                format!(
                    "Look into this task, and report a plan for it in place of a cause. Change nothing.\n\n{details}"
                )
            }
            _ => format!("{INVESTIGATE}\n\n{details}"),
        };
        let meta = [
            ("event_id", self.short(&event.id, 300)),
            ("reference", self.short(&event.reference, 2000)),
            ("correlation_id", self.short(&event.correlation_id, 300)),
            ("thread_root", thread_root.clone()),
        ];
        let opening = Opening {
            key: key.into(),
            origin: Origin::Event,
            source: source.into(),
            title,
            level: Some(level),
            work_id: self.short(&event.work_id, 300),
            meta: meta.into_iter().filter_map(|(name, value)| Some((name.into(), value?.into()))).collect(),
            is_alert: event.kind == EventKind::Alert,
            channel: self.rules.channels.matching(&event.labels()).next(),
            thread_ts: None,
        };
        let turn = NewTurn {
            sender: self.short(&event.sender, 300),
            thread_root,
            ..NewTurn::new(Cause::Opening, Some(message))
        };
        Worded { opening, turn, details }
    }
}
