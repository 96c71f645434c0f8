//! Who may start a remediation's command, and what its result means. No command starts twice.

use chrono::{DateTime, TimeDelta, Utc};
use pitcrew_store::RemediationId;
use serde::Serialize;

use super::{CommandRecord, Notice, RemediationRecord, RunRecord};
use crate::queries::remediations::{Outcome, State};

/// How long after its proposal has expired an approved remediation may still begin a command.
const LAST_START: TimeDelta = TimeDelta::hours(1);

/// How a command ended.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Ran {
    pub exit: i32,
    pub ms: i64,
    /// What the command printed, redacted.
    pub output: String,
}

/// One start of one command.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct CommandId {
    pub remediation: RemediationId,
    /// The command's step, from 1.
    pub number: i32,
    /// The lease that began it.
    pub lease: i64,
}

/// A command's start or end, to be stored.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CommandChange {
    #[serde(flatten)]
    pub id: CommandId,
    /// At its start, the time after which no result is to be expected.
    pub due_at: Option<DateTime<Utc>>,
    pub ran: Option<Ran>,
}

/// The answer to a worker that wants to start a command.
#[derive(Clone, Debug, PartialEq)]
pub enum Begun {
    /// This lease, and no other ever, may start it.
    Go,
    Finished,
    /// An earlier lease began it, and its result may come for so much longer.
    Earlier {
        lease: i64,
        left: TimeDelta,
    },
    /// The remediation has ended.
    Over,
}

impl RunRecord {
    /// Asks for the right to start a command. `patience` is how long its result can take.
    pub fn begin_command(&mut self, id: CommandId, patience: TimeDelta) -> Begun {
        let Some(it) = self.remediation(id.remediation).filter(|it| it.state.is_running()) else {
            return Begun::Over;
        };
        match it.commands.iter().find(|command| command.number == id.number) {
            Some(CommandRecord { exit: Some(_), .. }) => Begun::Finished,
            // The answer to this very write was lost.
            Some(command) if command.lease == id.lease => Begun::Go,
            Some(command) => Begun::Earlier { lease: command.lease, left: command.due_at - self.now },
            None if self.now > it.expires_at + LAST_START => {
                let reason = format!("it expired before a worker began step {}", id.number);
                self.end_remediation(id.remediation, State::Failed, &reason);
                Begun::Over
            }
            None => {
                self.changes.command =
                    Some(CommandChange { id, due_at: Some(self.now + patience), ran: None });
                Begun::Go
            }
        }
    }

    /// Records a command's result, however late it comes.
    pub fn finish_command(&mut self, id: CommandId, ran: &Ran) {
        let Some(place) = self.place_of(id.remediation) else { return };
        let it = &mut self.remediations[place];
        let is_awaited =
            |it: &&mut CommandRecord| (it.number, it.lease, it.exit) == (id.number, id.lease, None);
        let Some(command) = it.commands.iter_mut().find(is_awaited) else { return };
        command.exit = Some(ran.exit);
        self.changes.command = Some(CommandChange { id, due_at: None, ran: Some(ran.clone()) });
        if it.state.is_outcome_unknown() {
            let is_whole = ran.exit == 0 && usize::try_from(id.number) == Ok(it.steps.len());
            let reason = format!(
                "the result of step {} came late: exit {}. No later step was run",
                id.number, ran.exit
            );
            self.conclude_remediation(place, if is_whole { State::Executed } else { State::Failed }, &reason);
        }
    }

    /// Ends a remediation whose command was started, and whose result cannot be found.
    pub fn lose_command(&mut self, id: RemediationId, number: i32) {
        let Some(it) = self.remediation(id) else { return };
        let Some(lost) = it.commands.iter().find(|it| it.number == number && it.exit.is_none()) else {
            return;
        };
        let step = usize::try_from(number - 1).ok().and_then(|place| it.steps.get(place));
        let reason = format!(
            "outcome unknown: worker {} was lost during step {number}, which is not run again. Look at whether `{}` took effect",
            lost.worker,
            step.and_then(|step| step["command"].as_str()).unwrap_or_default()
        );
        self.end_remediation(id, State::OutcomeUnknown, &reason);
    }

    /// Ends a running remediation. The first ending stands.
    pub fn end_remediation(&mut self, id: RemediationId, state: State, reason: &str) {
        if let Some(place) = self.place_of(id).filter(|&place| self.remediations[place].state.is_running()) {
            self.conclude_remediation(place, state, reason);
        }
    }

    pub(super) fn conclude_remediation(&mut self, place: usize, state: State, reason: &str) {
        let it = &mut self.remediations[place];
        it.end(state, reason, self.now);
        if state.is_executed() && !it.subjects.is_empty() && !it.window().is_zero() {
            it.outcome = Some(Outcome::Verifying);
            it.watch_until = Some(self.now + it.window());
            self.changes.notices.extend(it.quiet_since.map(|_| it.recovery_notice()));
        } else {
            let key = format!("remediation:{}:{state}", it.number());
            let text = format!("Remediation {}: {reason}.", it.number());
            let is_alarm = state.is_outcome_unknown();
            self.changes.notices.push(Notice { key, status: state.to_string(), text, is_alarm });
        }
    }
}

impl RemediationRecord {
    pub(super) fn end(&mut self, state: State, reason: &str, now: DateTime<Utc>) {
        (self.state, self.reason, self.finished_at) = (state, Some(reason.into()), Some(now));
    }

    /// Its id in a sentence. Only one that has been saved can have been approved.
    pub(super) fn number(&self) -> i64 {
        self.id.map_or(0, |id| id.0)
    }

    /// For how long its alerts must stay quiet.
    pub(super) fn window(&self) -> TimeDelta {
        TimeDelta::milliseconds((self.watch_seconds.unwrap_or(0.0) * 1000.0) as i64)
    }
}
