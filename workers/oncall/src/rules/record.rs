//! A run with its remediations, as the rules read and change it.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use pitcrew_queue::JobId;
use pitcrew_store::{RemediationId, RunId, board};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{commands::CommandChange, turns::TurnResult};
use crate::queries::{
    remediations::{self, Outcome},
    runs::{Cause, Origin, Ruling, State},
};

/// A row of `pitcrew.runs`, with the facts that the rules need from other tables.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunRecord {
    /// The run's id, or `None` until a new run is saved.
    pub id: Option<RunId>,
    /// The number of times that the run has been saved. A write with an older one is refused.
    pub version: i64,
    pub session_key: String,
    pub origin: Origin,
    /// Whether the run is about something that fires, and not about a question or a task.
    pub is_alert: bool,
    pub status: State,
    pub last_turn: Option<JobId>,
    pub answer_turn: Option<JobId>,
    pub first_answered_at: Option<DateTime<Utc>>,
    pub answered_at: Option<DateTime<Utc>>,
    /// Whether its answer has a question for a person, or cannot be relied on.
    pub asks: bool,
    /// Whether a person has followed it up, retried it or decided on its procedure.
    pub attended: bool,
    pub subjects: Vec<Subject>,
    /// The credentials that have delivered its alerts, and that therefore approve nothing in it.
    pub credentials: Vec<String>,
    /// When one of its alerts last began to fire.
    pub alerted_at: Option<DateTime<Utc>>,
    pub recovered_at: Option<DateTime<Utc>>,
    pub refires: i32,
    /// Whether the last notification left alerts out, which may still fire.
    pub is_truncated: bool,
    /// What its alerts have done that no turn has been told yet.
    pub news: Option<String>,
    pub ruling: Option<Ruling>,
    pub ruled_by: Option<String>,
    pub ruled_at: Option<DateTime<Utc>>,
    #[serde(flatten)]
    pub card: Card,
    /// Its open remediations and its latest ones, oldest first.
    pub remediations: Vec<RemediationRecord>,
    /// The database's time when the record was read.
    #[serde(skip_serializing)]
    pub now: DateTime<Utc>,
    /// The number of alerts that fire, by the key of their subject.
    #[serde(skip_serializing)]
    pub firing: BTreeMap<String, u32>,
    #[serde(skip_serializing)]
    pub turns: Turns,
    #[serde(skip_deserializing)]
    pub changes: Changes,
}

/// What alerts are about. The pods of one fault share a subject.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    pub key: String,
    /// What it shares with the subjects of the same rule from the same place. Runs are looked up by it.
    pub topic: String,
    /// The alert's whole name.
    pub name: String,
    pub runbook_url: Option<String>,
    /// The repositories that the operator has tied to its labels.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub repos: Vec<String>,
    /// Whether it came during a turn, so that the model has yet to hear of it.
    #[serde(default)]
    pub is_news: bool,
}

/// Where a run or a remediation stands on the board.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Card {
    #[serde(rename = "card")]
    pub state: board::State,
    /// Why it stands there. Without one, a run shows its summary.
    #[serde(rename = "card_reason")]
    pub reason: Option<String>,
    pub verified_by: Option<String>,
    /// When an approval that it waits for expires.
    #[serde(rename = "card_until")]
    pub until: Option<DateTime<Utc>>,
}

impl Default for Card {
    fn default() -> Self {
        Self { state: board::State::InFlight, reason: None, verified_by: None, until: None }
    }
}

/// What the rules know of a run's turns.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Turns {
    /// The cause, the start and the end of the newest one.
    pub cause: Cause,
    pub created_at: DateTime<Utc>,
    pub finished_at: Option<DateTime<Utc>>,
    pub answered_follow_ups: u32,
    /// The turns that alerts have added after the first, however those ended.
    pub of_alerts: u32,
    /// Whether the model has said anything in any of them.
    pub has_reply: bool,
    /// The turns that came from chat, by the id of their message.
    pub by_message: BTreeMap<String, JobId>,
}

/// A row of `pitcrew.remediations`, with its commands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RemediationRecord {
    /// Its id, or `None` until a new proposal is saved.
    pub id: Option<RemediationId>,
    pub turn_id: Option<JobId>,
    pub steps: Vec<Value>,
    pub cooldown_keys: Vec<String>,
    /// The keys of the subjects by which it is judged. A question's has none.
    pub subjects: Vec<String>,
    pub expires_at: DateTime<Utc>,
    pub state: remediations::State,
    pub reason: Option<String>,
    /// What the allowlists had against it when it was proposed, which makes it advice.
    pub denial: Option<String>,
    pub decided_by: Option<String>,
    pub decided_at: Option<DateTime<Utc>>,
    pub note: Option<String>,
    /// Why it was approved during a cooldown.
    pub cooldown_override: Option<String>,
    pub cooldown_seconds: Option<f64>,
    pub watch_seconds: Option<f64>,
    pub finished_at: Option<DateTime<Utc>>,
    /// Since when none of its subjects has fired.
    pub quiet_since: Option<DateTime<Utc>>,
    pub watch_until: Option<DateTime<Utc>>,
    pub watch_job: Option<JobId>,
    pub outcome: Option<Outcome>,
    pub outcome_reason: Option<String>,
    #[serde(flatten)]
    pub card: Card,
    /// The remediation whose cooldown holds this proposal back. An approval is saved only if that is still so.
    pub held_back_by: Option<Cooldown>,
    #[serde(skip_serializing)]
    pub commands: Vec<CommandRecord>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cooldown {
    pub id: RemediationId,
    pub until: DateTime<Utc>,
}

/// A command that was begun.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct CommandRecord {
    pub number: i32,
    /// The lease that began it.
    pub lease: i64,
    pub worker: String,
    /// The time after which no result is to be expected.
    pub due_at: DateTime<Utc>,
    pub exit: Option<i32>,
}

/// One firing of one alert.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Episode {
    pub source: String,
    /// The credential that delivered it. Earlier releases did not keep that.
    pub credential: Option<String>,
    /// The alert's fingerprint, or an event's id.
    pub fingerprint: String,
    /// An event has no start.
    pub starts_at: Option<DateTime<Utc>>,
    pub subject: String,
    /// Its run, or `None` if it was first heard of as ended.
    #[serde(skip_serializing)]
    pub run_id: Option<RunId>,
    pub ended_at: Option<DateTime<Utc>>,
}

/// What the rules want written to other tables, with the run.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Changes {
    pub opening: Option<Opening>,
    pub ended_turn: Option<TurnResult>,
    pub new_turn: Option<NewTurn>,
    /// Text to add to the message of the newest turn.
    pub added_to_message: Option<String>,
    /// The subjects whose episodes all end. They do so before `episodes` are written.
    pub ended_subjects: Vec<String>,
    pub episodes: Vec<Episode>,
    pub notices: Vec<Notice>,
    pub command: Option<CommandChange>,
    pub refused_decision: Option<RefusedDecision>,
    /// Who is named in the audit chain, where the row itself does not say.
    pub actor: Option<String>,
}

/// What a new run starts with.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Opening {
    pub key: String,
    pub origin: Origin,
    pub source: String,
    pub title: String,
    pub level: Option<String>,
    pub work_id: Option<String>,
    pub meta: Map<String, Value>,
    pub is_alert: bool,
    /// The Slack channel for its thread, and the message under which that goes if it is not a new one.
    pub channel: Option<String>,
    pub thread_ts: Option<String>,
}

/// A message that becomes a turn.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct NewTurn {
    pub cause: Cause,
    /// The message's text. `None` repeats the last one.
    pub message: Option<String>,
    pub sender: Option<String>,
    pub message_id: Option<String>,
    pub thread_root: Option<String>,
    pub timeout_seconds: Option<u32>,
    /// Which budget is spent. The turn then fails without asking the model.
    pub refusal: Option<String>,
}

impl NewTurn {
    pub fn new(cause: Cause, message: Option<String>) -> Self {
        let (sender, message_id, thread_root, timeout_seconds, refusal) = Default::default();
        Self { cause, message, sender, message_id, thread_root, timeout_seconds, refusal }
    }
}

/// What a run's thread is told of a remediation.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Notice {
    /// What "once" means for it.
    pub key: String,
    pub status: String,
    pub text: String,
    /// Whether the operator is told too.
    pub is_alarm: bool,
}

/// An approval or a rejection that was refused, for the audit chain.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RefusedDecision {
    pub id: RemediationId,
    pub by: String,
    pub action: &'static str,
    pub refusal: super::decisions::Refusal,
    pub reason: String,
}

impl RunRecord {
    /// Makes the record of a run that is yet to be saved.
    pub fn open(opening: Opening, turn: NewTurn, now: DateTime<Utc>) -> Self {
        Self {
            id: None,
            version: 0,
            session_key: opening.key.clone(),
            origin: opening.origin,
            is_alert: opening.is_alert,
            status: State::Running,
            last_turn: None,
            answer_turn: None,
            first_answered_at: None,
            answered_at: None,
            asks: false,
            attended: false,
            subjects: Vec::new(),
            credentials: Vec::new(),
            alerted_at: None,
            recovered_at: None,
            refires: 0,
            is_truncated: false,
            news: None,
            ruling: None,
            ruled_by: None,
            ruled_at: None,
            card: Card::default(),
            remediations: Vec::new(),
            now,
            firing: BTreeMap::new(),
            turns: Turns {
                cause: turn.cause,
                created_at: now,
                finished_at: None,
                answered_follow_ups: 0,
                of_alerts: 0,
                has_reply: false,
                by_message: BTreeMap::new(),
            },
            changes: Changes { opening: Some(opening), new_turn: Some(turn), ..Changes::default() },
        }
    }

    /// Draws what follows from the changes that a rule has made. It is the last thing before each write.
    pub fn settle(&mut self) {
        if !self.subjects.is_empty() {
            let has_ended = !self.is_truncated && self.firing.is_empty();
            self.recovered_at = self.recovered_at.or(Some(self.now)).filter(|_| has_ended);
        }
        self.follow_subjects();
        self.take_up_news();
        self.place_cards();
    }

    pub fn is_firing(&self) -> bool {
        self.is_alert && self.recovered_at.is_none()
    }

    pub fn remediation(&self, id: RemediationId) -> Option<&RemediationRecord> {
        self.remediations.iter().find(|it| it.id == Some(id))
    }

    pub(super) fn place_of(&self, id: RemediationId) -> Option<usize> {
        self.remediations.iter().position(|it| it.id == Some(id))
    }
}
