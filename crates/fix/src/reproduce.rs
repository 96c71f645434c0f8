//! Running the checks on the untouched commit: the "before" of the proof.

use pitcrew_ci::{Job, TriggerKind};
use pitcrew_forge::git::{Checkout, Patch};
use pitcrew_logs::{FailureSignature, Redacted};

use crate::{
    Check, Checks, Definitions, Evidence, Fix, FixEngine, FixError, FixStrategy, Role,
    env::{FixStep, step},
    fixers::looks_at_the_tree,
    judge::Judge,
    reproduction::Reproduction,
    steps::{Step, Steps},
    suite::{LegChoice, Selection},
    workspace::{Reach, Workspace},
};

const FLAKY: &str = "it is flaky: it both failed and passed on the untouched commit";
const MAX_UNFETCHED_GAPS: usize = 20;

/// How a failure is treated when it first shows.
#[derive(Clone, Copy, PartialEq)]
enum Runs {
    Once,
    Twice,
}

impl<'a> FixEngine<'a> {
    /// Looks for the failure that CI reported.
    pub async fn reproduce(&mut self, evidence: &Evidence) -> Result<Reproduction, FixError> {
        let input = self.input;
        let work = async {
            let has_commands = !input.policy.verification_commands.is_empty();
            let selection = match has_commands {
                true => Selection::default(),
                false => {
                    let definitions = Definitions::kept_in(&mut self.definitions, input.env).await?;
                    Selection::for_ci(input, definitions, &evidence.logs).await?
                }
            };
            let before = self.run_untouched(selection, Some(evidence), Runs::Twice).await?;
            match before.obstacle {
                // The policy's author can mend its commands, and nobody can mend a job for the sandbox.
                Some(obstacle) if has_commands && !before.checks.have_any_to_cure() => {
                    Err(FixError::CannotRun(obstacle))
                }
                _ => Ok(before),
            }
        };
        step(input.env, FixStep::Reproduce, work).await
    }

    /// Looks for a failure of these jobs, or of the policy's commands, where there is no CI to compare with.
    pub async fn reproduce_locally(&mut self, jobs: &[Job]) -> Result<Reproduction, FixError> {
        step(self.input.env, FixStep::Reproduce, self.run_untouched(local_selection(jobs), None, Runs::Twice))
            .await
    }

    /// Replays one job once.
    pub async fn replay(mut self, job: &Job) -> Result<Reproduction, FixError> {
        self.run_untouched(local_selection(std::slice::from_ref(job)), None, Runs::Once).await
    }

    /// Replays one job once, with pip, uv and npm held to what had been published by `time` (RFC 3339).
    pub async fn replay_as_of(mut self, job: &Job, time: &str) -> Result<Reproduction, FixError> {
        self.packages_as_of = Some(time.to_owned());
        self.replay(job).await
    }

    async fn run_untouched(
        &mut self,
        Selection { legs, notes }: Selection,
        evidence: Option<&Evidence>,
        runs: Runs,
    ) -> Result<Reproduction, FixError> {
        let gaps = self.load_suites(&legs).await?;
        let mut before = Reproduction { legs, job_notes: notes, gaps, ..Reproduction::default() };
        for (index, suite) in self.suites.clone().iter().enumerate() {
            let mut workspace = Workspace::open(self.input, suite, None, Reach::Open).await?;
            if let Some(time) = &self.packages_as_of {
                workspace.provision.hold_packages_to(time);
            }
            let unfetched = workspace.repository.unfetched_paths(&workspace.checkout).await?;
            let missing = unfetched.iter().take(MAX_UNFETCHED_GAPS);
            before.gaps.extend(
                missing.map(|path| format!("{path} is a submodule or a Git LFS file, and was not fetched")),
            );
            let mut judge = Judge::new(&self.input.services.redactor, suite, evidence, unfetched);

            let (setup, first) = (Steps::setup(&workspace), before.checks.0.len());
            run_and_judge(setup, &mut workspace, &mut judge, runs, &mut before).await?;
            let is_set_up = before.checks.0[first..].iter().all(Check::passed);
            if is_set_up {
                self.keep_snapshot(&workspace).await?;
            }
            let steps = Steps::checks(&mut workspace, is_set_up).await?;
            run_and_judge(steps, &mut workspace, &mut judge, runs, &mut before).await?;

            if let Some(leg) = &suite.leg {
                workspace.keep_downloads().await;
                before.gaps.extend_from_slice(&leg.plan.gaps);
            }
            before.is_inconclusive |= judge.is_inconclusive;
            before.obstacle = before.obstacle.or(judge.obstacle);
            before.substitutions.extend(workspace.provision.substitutions());
            before.tools.extend(workspace.provision.versions());
            before.hosts.extend(workspace.sandbox.used_hosts());
            let byproducts = workspace.checkout.byproducts().await?;
            if runs == Runs::Twice
                && (self.suites.len() == 1 || before.checks.to_cure().any(|it| suite.holds(it)))
            {
                workspace.prepare(&byproducts, None).await?;
                self.workspaces[index] = Some(workspace);
            }
            before.byproducts.extend(byproducts);
        }
        for list in [
            &mut before.hosts,
            &mut before.gaps,
            &mut before.substitutions,
            &mut before.byproducts,
            &mut before.tools,
        ] {
            list.sort();
            list.dedup();
        }
        Ok(before)
    }

    /// With a fix in hand, has the untouched commit fail twice more, in a new sandbox. A failure that came from an
    /// outage or from chance would otherwise seem to be cured by any patch. A tool's own fixer needs no such
    /// control, since it runs only on that tool's own complaint.
    pub async fn confirm(
        &mut self,
        before: &mut Reproduction,
        fix: &Fix,
        evidence: Option<&Evidence>,
    ) -> Result<(), FixError> {
        let is_in_doubt =
            |check: &Check| fix.strategy != FixStrategy::ToolFixer || check.role != Role::Failure;
        if !before.checks.to_cure().any(|check| check.exited_with_error() && is_in_doubt(check)) {
            return Ok(());
        }
        let control: Checks =
            step(self.input.env, FixStep::ReproduceAgain, self.run_control(before, evidence)).await?;
        before.checks.update(&control);
        Ok(())
    }

    /// Returns the new run of each check that is to be cured.
    async fn run_control(
        &mut self,
        before: &Reproduction,
        evidence: Option<&Evidence>,
    ) -> Result<Checks, FixError> {
        self.load_suites(&before.legs).await?;
        let mut control = Checks::default();
        for suite in &self.suites {
            let mut left: Vec<_> =
                before.checks.to_cure().filter(|it| suite.holds(it) && it.exited_with_error()).collect();
            if left.is_empty() {
                continue;
            }
            let mut workspace = Workspace::open(self.input, suite, None, Reach::Open).await?;
            let mut judge = Judge::new(&self.input.services.redactor, suite, evidence, Vec::new());
            let (mut steps, mut is_setup, mut is_set_up) = (Steps::setup(&workspace), true, true);
            while !left.is_empty() {
                let Some(mut step) = steps.next(&mut workspace).await? else {
                    if !std::mem::take(&mut is_setup) {
                        break;
                    }
                    steps = Steps::checks(&mut workspace, is_set_up).await?;
                    continue;
                };
                let is_left = left.iter().any(|first| first.is_same_as(&step.check));
                let earlier = if is_left { TreeState::of(&workspace).await? } else { None };
                steps.run(&mut workspace, &mut step).await?;
                is_set_up &= step.check.passed();
                let again = judge.judge(&step);
                let Some(at) = left.iter().position(|first| first.is_same_as(&again)) else { continue };
                let is_alike = evidence.is_some_and(|it| !it.has_only_statuses())
                    || fails_alike(&left[at].output, &step.output);
                left.remove(at);
                if let Some(earlier) = &earlier {
                    earlier.restore(&workspace).await?;
                }
                let then_passes = step.repeat(&workspace).await?.is_some_and(|(check, _)| check.passed());
                control.0.push(
                    match again.is_to_cure() && again.exited_with_error() && is_alike && !then_passes {
                        true => Check { role: Role::Failure, ..again },
                        false => self.unconfirmed(again),
                    },
                );
            }
            steps.stop().await;
            control.0.extend(left.into_iter().map(|first| self.unconfirmed(first.clone())));
        }
        Ok(control)
    }

    fn unconfirmed(&self, check: Check) -> Check {
        let note =
            self.input.services.redactor.redact("it did not fail in the same way when it was run again");
        Check { role: Role::Guard, note: Some(note), ..check }
    }
}

fn local_selection(jobs: &[Job]) -> Selection {
    Selection {
        legs: jobs.iter().map(|job| LegChoice::of(job, &TriggerKind::Any)).collect(),
        notes: Vec::new(),
    }
}

pub(crate) fn fails_alike(first: &Redacted, second: &Redacted) -> bool {
    FailureSignature::of(first).compare(second).is_ok()
}

async fn run_and_judge(
    mut steps: Steps,
    workspace: &mut Workspace<'_>,
    judge: &mut Judge<'_>,
    runs: Runs,
    before: &mut Reproduction,
) -> Result<(), FixError> {
    while let Some(mut step) = steps.next(workspace).await? {
        let may_repeat = runs == Runs::Twice && step.program.is_some() && judge.is_suspect(&step);
        let earlier = if may_repeat { TreeState::of(workspace).await? } else { None };
        steps.run(workspace, &mut step).await?;
        before.gaps.extend(step.refusals.iter().map(|refusal| format!("{} was refused", refusal.host)));
        let mut check = judge.judge(&step);
        if may_repeat && check.is_to_cure() && check.exited_with_error() {
            before
                .leftovers
                .extend(leftover(workspace, &step, earlier.as_ref()).await?.map(|it| (check.clone(), it)));
            if let Some(earlier) = &earlier {
                earlier.restore(workspace).await?;
            }
            check = match step.repeat(workspace).await? {
                Some((again, _)) if again.passed() => {
                    judge.set_aside(Check { is_flaky: true, ..check }, FLAKY)
                }
                Some((again, output)) if again.exited_with_error() && fails_alike(&step.output, &output) => {
                    Check { role: Role::Failure, ..check }
                }
                // Not every step can run twice in one place. The control run decides.
                _ => check,
            };
        }
        before.checks.0.push(check);
    }
    Ok(())
}

/// The tree before a step, to which it is put back for the step's second run: a step may mend what it checks.
struct TreeState {
    checkout: Checkout,
    patch: Patch,
}

impl TreeState {
    async fn of(workspace: &Workspace<'_>) -> Result<Option<Self>, FixError> {
        // The host must not work on a tree that a service or a step's process may be changing.
        if workspace.has_lasting_processes() {
            return Ok(None);
        }
        let mut checkout = workspace.side_checkout().await?;
        checkout.exclude(&checkout.byproducts().await?);
        Ok(workspace.freeze(&checkout).await?.ok().map(|patch| Self { checkout, patch }))
    }

    async fn restore(&self, workspace: &Workspace<'_>) -> Result<(), FixError> {
        if workspace.freeze(&self.checkout).await?.is_ok_and(|now| now != self.patch) {
            workspace.repository.reset(&self.checkout, Some(&self.patch)).await?;
            workspace.sandbox.hand_over().await?;
        }
        Ok(())
    }
}

/// All that differs from the commit after a step that fails for just that. If it is too much for a patch,
/// the files that earlier steps made stay out.
async fn leftover(
    workspace: &Workspace<'_>,
    step: &Step,
    earlier: Option<&TreeState>,
) -> Result<Option<Patch>, FixError> {
    let is_about_tree = step.program.as_ref().is_some_and(|it| looks_at_the_tree(it.text(), &step.output));
    if !is_about_tree || workspace.has_lasting_processes() {
        return Ok(None);
    }
    let patch = match (workspace.freeze(&workspace.side_checkout().await?).await?, earlier) {
        (Err(_), Some(earlier)) => workspace.freeze(&earlier.checkout).await?,
        (patch, _) => patch,
    };
    Ok(patch.ok().filter(|patch| !patch.diff.is_empty()))
}
