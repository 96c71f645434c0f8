//! When a run takes a turn, and what the end of one means.

use chrono::TimeDelta;
use pitcrew_queue::JobId;
use serde::Serialize;

use super::{Card, NewTurn, RemediationRecord, RunRecord, utc};
use crate::{
    procedure::{self, Step},
    queries::{
        remediations,
        runs::{Cause, Ruling, State},
    },
};

/// How long a proposal can be approved.
const PROPOSAL_LIFE: TimeDelta = TimeDelta::hours(24);
/// The news that a run keeps for its next turn. What comes after that is only counted among its alerts.
const MAX_NEWS_BYTES: usize = 128 * 1024;

/// Whether a run took a message as a turn, or why not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TurnAdmission {
    Accepted,
    Unknown,
    AlreadyDone,
    Capped,
    OverBudget,
    Busy,
    NotFailed,
    NotResumable,
}

/// A report, or with `error` the lack of one. Its text is redacted.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct TurnResult {
    pub error: Option<String>,
    pub over_budget: bool,
    pub text: String,
    /// Whether a program reads the text, so that no notes may be appended to it.
    #[serde(skip)]
    pub is_json: bool,
    pub summary: String,
    /// The model that answered, or `None` if none was asked.
    pub model: Option<String>,
    pub verdict: Option<String>,
    pub evidence: Vec<String>,
    /// Whether the evidence check passed, or `None` if the report cites nothing to check.
    pub verified: Option<bool>,
    pub notes: Vec<String>,
    #[serde(skip)]
    pub asks: bool,
    pub memory: Vec<String>,
    pub accepts_memory: bool,
    pub code_fix: Option<crate::report::CodeFix>,
    #[serde(skip)]
    pub procedure: Vec<Step>,
    /// What the allowlists have against the procedure.
    #[serde(skip)]
    pub denial: Option<String>,
}

impl RunRecord {
    /// Adds a person's or a program's message as a turn, or says why not. `cap` limits follow-ups from chat.
    pub fn add_turn(&mut self, turn: NewTurn, cap: u32) -> TurnAdmission {
        let is_known = turn.message_id.as_ref().is_some_and(|id| self.turns.by_message.contains_key(id));
        let admission = match turn.cause {
            _ if is_known => TurnAdmission::AlreadyDone,
            Cause::FollowUp if self.turns.answered_follow_ups >= cap => TurnAdmission::Capped,
            _ if turn.refusal.is_some() => TurnAdmission::OverBudget,
            _ if self.status.is_running() => TurnAdmission::Busy,
            Cause::Retry if !self.status.is_failed() => TurnAdmission::NotFailed,
            Cause::Retry => TurnAdmission::Accepted,
            _ if self.answer_turn.is_none() && !self.turns.has_reply => TurnAdmission::NotResumable,
            _ => TurnAdmission::Accepted,
        };
        if admission == TurnAdmission::Accepted {
            self.attended = true;
            self.begin_turn(turn);
        }
        admission
    }

    fn begin_turn(&mut self, turn: NewTurn) {
        self.status = State::Running;
        (self.turns.cause, self.turns.created_at, self.turns.finished_at) = (turn.cause, self.now, None);
        self.changes.new_turn = Some(turn);
    }

    pub(super) fn add_news(&mut self, request: &str, details: &str) {
        let earlier = self.news.take().map(|news| news + "\n\n").unwrap_or_default();
        self.news = Some(match earlier.len() < MAX_NEWS_BYTES {
            true => format!("{earlier}{request}\n\n{details}"),
            false => earlier.trim_end().to_owned(),
        });
    }

    /// Returns the news, which from now on counts as told.
    fn tell_news(&mut self) -> Option<(Cause, String)> {
        let has_new_alert = self.subjects.iter().any(|subject| subject.is_news);
        self.subjects.iter_mut().for_each(|subject| subject.is_news = false);
        Some((if has_new_alert { Cause::NewAlert } else { Cause::Refire }, self.news.take()?))
    }

    /// Gives the news a turn of its own, once no other is under way.
    pub(super) fn take_up_news(&mut self) {
        if !self.status.is_running()
            && let Some((cause, news)) = self.tell_news()
        {
            self.turns.of_alerts += 1;
            self.begin_turn(NewTurn::new(cause, Some(news)));
        }
    }

    /// Prepares a turn on which no model has worked yet. If alerts started it, it gets the news that came while it
    /// waited; and if they have all ended, so does the turn.
    pub fn prepare_turn(&mut self, job: JobId) {
        if self.last_turn != Some(job) || !self.status.is_running() || !self.turns.cause.is_of_alert() {
            return;
        }
        self.changes.added_to_message = self.tell_news().map(|(_, news)| news);
        if self.is_alert && !self.is_firing() {
            let text = "The alert ended before a worker was free, so no model looked into it. Follow up to have it investigated.";
            self.end_turn(
                job,
                TurnResult { text: text.into(), summary: text.into(), ..TurnResult::default() },
            );
        }
    }

    /// Ends a turn. The first ending stands.
    pub fn end_turn(&mut self, job: JobId, mut result: TurnResult) {
        if self.last_turn != Some(job) || !self.status.is_running() {
            return;
        }
        self.turns.finished_at = Some(self.now);
        self.status = if result.error.is_some() { State::Failed } else { State::Completed };
        if result.model.is_some() {
            if let Some(at) = self.recovered_at.filter(|at| *at >= self.turns.created_at) {
                result.notes.push(format!("The alert has ended meanwhile: it recovered at {}.", utc(at)));
            }
            if let Some(denial) = &result.denial {
                result.notes.push(format!("Its procedure is advice, which Pitcrew may not run: {denial}."));
            }
            (self.answer_turn, self.answered_at) = (Some(job), Some(self.now));
            self.first_answered_at.get_or_insert(self.now);
            self.asks = result.asks || result.verified == Some(false);
            self.propose(job, &result);
        } else if result.error.is_none() {
            self.answer_turn.get_or_insert(job);
        }
        if !result.notes.is_empty() && !result.is_json {
            result.text += &appended_notes(&result.notes);
        }
        self.changes.ended_turn = Some(result);
    }

    /// Adds a report's procedure as a proposal, in place of the one that waits.
    fn propose(&mut self, job: JobId, result: &TurnResult) {
        let steps: Vec<_> = result.procedure.iter().map(|step| serde_json::json!(step)).collect();
        let is_standing = |it: &RemediationRecord| {
            it.state.is_proposed()
                && it.expires_at > self.now
                && it.steps == steps
                && it.denial == result.denial
        };
        if steps.is_empty() || self.remediations.iter().any(is_standing) {
            return;
        }
        for waiting in self.remediations.iter_mut().filter(|it| it.state.is_proposed()) {
            waiting.end(remediations::State::Superseded, "a newer procedure replaces it", self.now);
        }
        let subjects = self.subjects_cured_by(&result.procedure);
        // A person who asks for a procedure after the recovery knows of it.
        let was_asked_for =
            !self.turns.cause.is_of_alert() && self.recovered_at.is_some_and(|at| at < self.turns.created_at);
        self.remediations.push(RemediationRecord {
            id: None,
            turn_id: Some(job),
            steps,
            cooldown_keys: procedure::cooldown_keys(&result.procedure),
            subjects,
            expires_at: self.now + PROPOSAL_LIFE,
            state: remediations::State::Proposed,
            reason: None,
            denial: result.denial.clone(),
            decided_by: None,
            decided_at: None,
            note: None,
            cooldown_override: None,
            cooldown_seconds: None,
            watch_seconds: None,
            finished_at: None,
            quiet_since: self.recovered_at.filter(|_| was_asked_for),
            watch_until: None,
            watch_job: None,
            outcome: None,
            outcome_reason: None,
            card: Card::default(),
            held_back_by: None,
            commands: Vec::new(),
        });
    }

    /// Picks the subjects by which a procedure is judged: those that the model knew, that its steps name if they
    /// name any, and that still fire if any does.
    fn subjects_cured_by(&self, steps: &[Step]) -> Vec<String> {
        let mut subjects: Vec<_> = self.subjects.iter().filter(|subject| !subject.is_news).collect();
        let mut narrow = |fits: &dyn Fn(&super::Subject) -> bool| {
            if subjects.iter().any(|subject| fits(subject)) {
                subjects.retain(|subject| fits(subject));
            }
        };
        narrow(&|subject| steps.iter().any(|step| step.alerts.contains(&subject.name)));
        narrow(&|subject| self.firing.contains_key(&subject.key));
        subjects.into_iter().map(|subject| subject.key.clone()).collect()
    }

    /// Records a person's ruling. `None` takes the last one back.
    pub fn rule(&mut self, ruling: Option<Ruling>, by: &str) {
        (self.ruling, self.ruled_by, self.ruled_at) =
            (ruling, ruling.map(|_| by.into()), ruling.map(|_| self.now));
        self.changes.actor = Some(by.into());
    }
}

/// Writes Pitcrew's notes as they stand at the end of a report's text.
pub fn appended_notes(notes: &[String]) -> String {
    format!("\n\n> {}", notes.join("\n>\n> "))
}
