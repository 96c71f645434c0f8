//! What the runs before and after a patch prove, for the patch and for each job that failed in CI.

use crate::{Check, Evidence, Reproduction, Role, Verified};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobState {
    Proven,
    Unproven,
    NotAttempted,
}

/// What a patch is known to do for one of CI's failed jobs.
pub struct JobVerdict {
    pub job: String,
    pub state: JobState,
    /// A clause that says why.
    pub reason: String,
}

/// The runs on the untouched commit and on the patched one, side by side.
#[derive(Clone, Copy)]
pub struct Proof<'a> {
    pub before: &'a Reproduction,
    pub after: &'a Verified,
}

impl<'a> Proof<'a> {
    /// Whether a failure that was CI's, and no matter of chance, went away; or one that a new test shows.
    pub fn is_proven(self) -> bool {
        self.after.new_test().is_some() || self.before.checks.0.iter().any(|check| self.proves(check))
    }

    fn proves(self, check: &Check) -> bool {
        check.role == Role::Failure && self.passes(check) && !self.after.is_flaky()
    }

    fn passes(self, check: &Check) -> bool {
        self.after.checks().find(check).is_some_and(Check::passed)
    }

    /// The first check that fails with the patch and that CI may fail too.
    pub fn still_failing(self) -> Option<&'a Check> {
        self.after.checks().0.iter().find(|check| check.failed() && !check.is_excused)
    }

    /// A clause that says why the patch is not proven.
    pub fn why_unproven(self) -> String {
        let checks = &self.before.checks;
        let noted = checks.0.iter().filter(|check| check.role == Role::Guard || check.failed());
        if self.after.is_flaky() {
            "the check is flaky: it both passed and failed with one patch".into()
        } else if let Some(check) = checks.to_cure().find(|check| !check.exited_with_error()) {
            format!(
                "without the patch `{}` was {}, which may only mean that it was slow",
                check.title(),
                check.verdict()
            )
        } else if let Some((check, note)) =
            noted.filter_map(|check| Some((check, check.note.as_ref()?))).next()
        {
            format!("`{}` proves nothing: {note}", check.title())
        } else if let Some(note) = self.before.job_notes.first() {
            format!("`{}` was not run here: {}", note.job, note.reason)
        } else {
            "no check fails here without the patch".into()
        }
    }

    /// Each check, without the patch and with it.
    pub fn rows(self) -> impl Iterator<Item = (Option<&'a Check>, &'a Check)> {
        self.after.checks().0.iter().map(move |after| (self.before.checks.find(after), after))
    }

    pub fn jobs(self, evidence: &Evidence) -> Vec<JobVerdict> {
        let read = evidence.logs.iter().map(|log| self.job(log.label()));
        let unread = evidence.unread_jobs.iter().map(|job| JobVerdict {
            job: job.to_string(),
            state: JobState::NotAttempted,
            reason: "its log was not read".into(),
        });
        read.chain(unread).collect()
    }

    fn job(self, job: String) -> JobVerdict {
        let own: Vec<_> = self.before.checks.0.iter().filter(|check| check.shows.contains(&job)).collect();
        let leg = self.before.legs.iter().find(|leg| leg.ci_jobs.contains(&job));
        let (state, reason) = if let Some(note) = self.before.job_notes.iter().find(|note| note.job == job) {
            (
                if note.is_attempted { JobState::Unproven } else { JobState::NotAttempted },
                note.reason.to_string(),
            )
        } else if let Some(check) = own.iter().find(|check| !self.passes(check)) {
            (JobState::Unproven, format!("`{}` still fails with the patch", check.command))
        } else if let Some(check) = own.iter().find(|check| self.proves(check)) {
            let reason = match leg.filter(|leg| leg.ci_jobs[0] != job) {
                Some(leg) => format!("it fails as `{}` does, which was replayed", leg.name),
                None => format!("`{}` fails as in CI without the patch, and passes with it", check.command),
            };
            (JobState::Proven, reason)
        } else if !own.is_empty() {
            (JobState::Unproven, self.why_unproven())
        } else {
            let is_of_leg = |check: &&Check| leg.is_none_or(|leg| check.job.as_deref() == Some(&leg.name));
            let mut aside = self.before.checks.0.iter().filter(is_of_leg).filter(|it| it.role == Role::Aside);
            let noted = aside.clone().find(|check| check.failed() && !check.is_excused).or(aside.next());
            let reason = match noted.and_then(|check| Some((check, check.note.as_ref()?))) {
                Some((check, note)) => format!("its failure did not show here (`{}`: {note})", check.command),
                None => "its failure did not show here".into(),
            };
            (JobState::Unproven, reason)
        };
        JobVerdict { job, state, reason }
    }
}
