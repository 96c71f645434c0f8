//! What a remediation's own alerts say of it: whether it is still wanted, and whether it held.

use super::{Notice, RemediationRecord, RunRecord, utc};
use crate::queries::remediations::{Outcome, State};

const FIRED_AGAIN: &str = "its alert fired again";

impl RunRecord {
    /// Whether a remediation runs or is watched, so that what its alerts do must come to this run.
    pub(super) fn has_fix_at_stake(&self) -> bool {
        self.remediations.iter().any(|it| it.state.is_running() || it.is_watched())
    }

    /// Acts on each open remediation whose subjects have gone quiet, or are no longer so.
    pub(super) fn follow_subjects(&mut self) {
        for place in 0..self.remediations.len() {
            let (now, it) = (self.now, &mut self.remediations[place]);
            let is_open = it.state.is_proposed() || it.state.is_running() || it.is_watched();
            let is_quiet = !self.is_truncated && !it.subjects.iter().any(|key| self.firing.contains_key(key));
            if !is_open || it.subjects.is_empty() || is_quiet == it.quiet_since.is_some() {
                continue;
            }
            it.quiet_since = is_quiet.then_some(now);
            match (it.state, is_quiet) {
                (State::Proposed, true) => it.end(State::Superseded, "its alert recovered", now),
                (State::Proposed, false) => it.end(State::Superseded, FIRED_AGAIN, now),
                (State::Running, true) if it.commands.is_empty() && self.changes.command.is_none() => {
                    self.conclude_remediation(
                        place,
                        State::Superseded,
                        "its alert recovered before a worker began it",
                    );
                }
                (State::Running, _) => {}
                (_, true) => {
                    it.watch_until = Some(now + it.window());
                    self.changes.notices.push(it.recovery_notice());
                }
                (_, false) => self.changes.notices.push(it.judge(Outcome::DidNotHold, FIRED_AGAIN)),
            }
        }
    }

    /// Records that the watched fixes for these subjects did not hold.
    pub(super) fn note_refire(&mut self, keys: &[&str]) {
        for it in self.remediations.iter_mut().filter(|it| it.is_watched() && it.is_about(keys)) {
            self.changes.notices.push(it.judge(Outcome::DidNotHold, FIRED_AGAIN));
        }
    }

    /// Withdraws the proposals for these subjects.
    pub(super) fn withdraw_proposals(&mut self, keys: &[&str], reason: &str) {
        for it in self.remediations.iter_mut().filter(|it| it.state.is_proposed() && it.is_about(keys)) {
            it.end(State::Superseded, reason, self.now);
        }
    }

    pub(super) fn end_subjects(&mut self, keys: &[String]) {
        let firing = keys.iter().filter(|key| self.firing.remove(*key).is_some());
        self.changes.ended_subjects.extend(firing.cloned());
    }

    /// Judges the fixes whose watch is over.
    pub fn close_watches(&mut self) {
        for place in 0..self.remediations.len() {
            let it = &mut self.remediations[place];
            if !it.is_watched() || it.watch_until.is_some_and(|end| self.now < end) {
                continue;
            } else if it.quiet_since.is_some() {
                self.changes
                    .notices
                    .push(it.judge(Outcome::Held, "its alert stayed quiet for the whole watch window"));
            } else if self.origin.is_event() {
                // A sender of events need not say when an alert ends, so its silence is all that can be known.
                it.quiet_since = Some(self.now);
                self.changes
                    .notices
                    .push(it.judge(Outcome::Held, "its alert did not fire again within the watch window"));
                let keys = it.subjects.clone();
                self.end_subjects(&keys);
            } else {
                self.changes
                    .notices
                    .push(it.judge(Outcome::DidNotHold, "its alert did not recover within the watch window"));
            }
        }
    }
}

impl RemediationRecord {
    pub fn is_watched(&self) -> bool {
        self.outcome == Some(Outcome::Verifying)
    }

    fn is_about(&self, keys: &[&str]) -> bool {
        self.subjects.iter().any(|key| keys.contains(&key.as_str()))
    }

    fn judge(&mut self, outcome: Outcome, reason: &str) -> Notice {
        (self.outcome, self.outcome_reason) = (Some(outcome), Some(reason.into()));
        let (id, status) = (self.number(), outcome.to_string());
        let text = format!("Remediation {id} {}: {reason}.", status.replace('_', " "));
        Notice { key: format!("outcome:{id}"), status, text, is_alarm: false }
    }

    pub(super) fn recovery_notice(&mut self) -> Notice {
        let (id, until) = (self.number(), self.watch_until.map(utc).unwrap_or_default());
        let reason = self.outcome_reason.insert(format!("its alert recovered, watched until {until}"));
        let text = format!("Remediation {id}: {reason}.");
        Notice { key: format!("recovered:{id}"), status: "recovered".into(), text, is_alarm: false }
    }
}
