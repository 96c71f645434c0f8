//! Deciding whether a step's failure on the untouched commit is the failure that is to be fixed.

use pitcrew_ci::shell;
use pitcrew_logs::{Difference, FailureSignature, Redactor};
use pitcrew_sandbox::Exit;

use crate::{
    Check, Evidence, JobLog, Role,
    obstacle::{Surroundings, obstacle},
    steps::Step,
    suite::Suite,
    workspace::Program,
};

/// Judges the steps of one suite, in their order.
pub(crate) struct Judge<'a> {
    redactor: &'a Redactor,
    suite: &'a Suite,
    /// CI's failed jobs that this suite may show. `None` where there is no CI to ask, or no log of its.
    logs: Option<Vec<&'a JobLog>>,
    ci_text: String,
    unfetched_paths: Vec<String>,
    /// The first step that was left out, or met an obstacle, on which later ones may depend.
    missing_step: Option<String>,
    has_met_obstacle: bool,
    /// Whether a failure that is not CI's keeps the policy's later commands from running.
    is_blocked: bool,
    /// Whether a step that may have failed in CI was left out, or failed in another way.
    pub is_inconclusive: bool,
    /// The first command that cannot run here, with the cause and the cure.
    pub obstacle: Option<String>,
}

impl<'a> Judge<'a> {
    pub fn new(
        redactor: &'a Redactor,
        suite: &'a Suite,
        evidence: Option<&'a Evidence>,
        unfetched_paths: Vec<String>,
    ) -> Self {
        let evidence = evidence.filter(|evidence| !evidence.has_only_statuses());
        let is_its = |log: &&JobLog| {
            suite.leg.as_ref().is_none_or(|leg| leg.choice.ci_jobs.first() == Some(&log.label()))
        };
        Self {
            redactor,
            suite,
            logs: evidence.map(|evidence| evidence.logs.iter().filter(is_its).collect()),
            ci_text: evidence.map(|evidence| evidence.for_model(usize::MAX)).unwrap_or_default(),
            unfetched_paths,
            missing_step: None,
            has_met_obstacle: false,
            is_blocked: false,
            is_inconclusive: false,
            obstacle: None,
        }
    }

    /// Whether a failure of this step could be the one to fix.
    pub fn is_suspect(&self, step: &Step) -> bool {
        let may_be_cis = |logs: &Vec<&JobLog>| logs.iter().any(|log| self.may_have_failed(log, step));
        step.check.role != Role::Aside && self.logs.as_ref().is_none_or(may_be_cis)
    }

    /// Where CI names a step that the plan has, only that one is CI's failure. Otherwise the output decides.
    fn may_have_failed(&self, log: &JobLog, step: &Step) -> bool {
        let Some(leg) = &self.suite.leg else { return true };
        is_named(log, step)
            || !leg.scripts.iter().any(|script| log.names_as_failed(&script.name, &script.text))
    }

    /// Gives a step that has had its first run its role. A failure to fix is a guard until it has failed twice.
    pub fn judge(&mut self, step: &Step) -> Check {
        let mut check = step.check.clone();
        let passed_in_ci = |log: &&JobLog| log.passed_steps.contains(&check.command) && !is_named(log, step);
        check.is_excused |= self.logs.iter().flatten().any(passed_in_ci);
        if check.exit.is_none() && check.role == Role::Aside {
            self.is_inconclusive |= self.logs.iter().flatten().any(|log| is_named(log, step));
            self.missing_step.get_or_insert_with(|| check.command.to_string());
        } else if check.exit.is_none() && self.is_blocked {
            return self.set_aside(check, "an earlier command failed here");
        }
        let has_failed_for_others = step.is_of_needed_job && check.failed() && !check.is_excused;
        if step.lacks_packages || has_failed_for_others {
            self.is_inconclusive |= self.logs.iter().flatten().any(|log| is_named(log, step));
            self.missing_step.get_or_insert_with(|| check.command.to_string());
            self.has_met_obstacle |= has_failed_for_others;
        }
        if !check.failed() || check.role == Role::Aside {
            return check;
        }
        let is_suspect = self.is_suspect(step);
        // A limit proves nothing, but the fault may be a loop that never ends.
        if is_suspect && !matches!(check.exit, Some(Exit::Code(_) | Exit::OutOfDisk)) {
            return check;
        }
        let difference = match self.logs.as_ref().map(|logs| self.compare(logs, step)) {
            Some(Ok(shows)) => return Check { shows, ..check },
            Some(Err(difference)) => Some(difference),
            None => None,
        };
        let obstacle = self.find_obstacle(step);
        let is_stopped = |program: &Program| obstacle.is_some() || program.text().contains("/etc/apt/");
        if step.program.as_ref().is_some_and(|program| sets_up_the_machine(program) && is_stopped(program)) {
            self.is_inconclusive |= self.logs.iter().flatten().any(|log| is_named(log, step));
            self.missing_step.get_or_insert_with(|| check.command.to_string());
            return self
                .set_aside(Check { exit: None, is_excused: true, ..check }, "left out: it needs root");
        }
        let cause = obstacle.or_else(|| self.find_missing_step(step));
        if let Some(cause) = &cause {
            let told = format!("`{}` cannot run here ({}): {cause}", check.command, check.verdict());
            self.obstacle.get_or_insert(told);
            self.missing_step.get_or_insert_with(|| check.command.to_string());
            self.has_met_obstacle = true;
        }
        match cause.or(difference) {
            Some(note) => {
                self.is_inconclusive |= is_suspect;
                self.is_blocked = true;
                self.set_aside(check, &note)
            }
            None => check,
        }
    }

    /// The labels of the failed jobs whose failure this step shows, or else how it differs.
    fn compare(&self, logs: &[&JobLog], step: &Step) -> Result<Vec<String>, String> {
        let (mut shows, mut difference) = (Vec::new(), None);
        for log in logs.iter().filter(|log| self.may_have_failed(log, step)) {
            let compare = |signature: &FailureSignature| match signature.is_silent() && !is_named(log, step) {
                true => Err(Difference::OtherMessage),
                false => signature.compare(&step.output),
            };
            let mut results: Vec<_> = log.signatures().iter().map(compare).collect();
            results.sort_by_key(Result::is_err);
            match results.into_iter().next() {
                Some(Ok(())) => shows.push(log.label()),
                other => difference = difference.or(other.and_then(Result::err)),
            }
        }
        match (&self.suite.leg, difference) {
            _ if step.check.exit == Some(Exit::OutOfDisk) => Err(step.check.verdict()),
            (Some(leg), _) if !shows.is_empty() => Ok(leg.choice.ci_jobs.clone()),
            (None, _) if !shows.is_empty() => Ok(shows),
            (_, Some(difference)) => Err(difference.to_string()),
            (_, None) => Err("it fails here, and is not what failed in CI".into()),
        }
    }

    fn find_obstacle(&self, step: &Step) -> Option<String> {
        let installs_dependencies = self.suite.leg.is_some() && self.missing_step.is_none();
        let surroundings =
            Surroundings { ci: &self.ci_text, unfetched_paths: &self.unfetched_paths, installs_dependencies };
        obstacle(step, &surroundings)
    }

    /// Names the step that cannot run here, if this one may have failed for lack of it.
    fn find_missing_step(&self, step: &Step) -> Option<String> {
        let missing = self.missing_step.as_ref().filter(|_| self.suite.leg.is_some() && self.logs.is_none());
        // With no CI to compare with, only a failure that names its cause is taken for the commit's own.
        let may_follow =
            |_: &&String| self.has_met_obstacle || !FailureSignature::of(&step.output).names_a_fault();
        missing.filter(may_follow).map(|name| format!("it may need `{name}`, which cannot run here"))
    }

    pub fn set_aside(&self, check: Check, note: &str) -> Check {
        Check { role: Role::Aside, note: Some(self.redactor.redact(note)), shows: Vec::new(), ..check }
    }
}

/// Whether a job's step installs system packages or changes the system's settings, as well as whatever else it does.
fn sets_up_the_machine(program: &Program) -> bool {
    let is_installer =
        |word: &String| ["apt", "apt-get", "apk", "dnf", "yum", "dpkg"].contains(&word.as_str());
    let commands = shell::commands(program.text());
    let is_check =
        |words: &Vec<String>| words.iter().take(3).any(|word| word.contains("test") && words[0] != "test");
    matches!(program, Program::Step(_))
        && (program.text().contains("/etc/")
            || commands.iter().any(|words| words.iter().take(2).any(is_installer)))
        && !commands.iter().any(is_check)
}

fn is_named(log: &JobLog, step: &Step) -> bool {
    let commands = step.program.as_ref().map_or(&*step.check.command, Program::text);
    log.names_as_failed(&step.check.command, commands)
}
