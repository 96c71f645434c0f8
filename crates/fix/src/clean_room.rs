//! The verdict on a patch. No model is in it: only paths, contents and exit codes.

use pitcrew_ci::shell;
use pitcrew_forge::git::{Change, Fit, Patch};
use pitcrew_weakening::Weakening;
use serde::{Deserialize, Serialize};

use crate::{
    Check, Checks, FixEngine, FixError, NewTest, Reproduction, Role,
    patch_rules::{PatchRules, Refusal},
    reproduce::fails_alike,
    steps::Steps,
    suite::Suite,
    workspace::{FailedOutput, Reach, Workspace},
};

/// A patch that passed every rule and check. Only this module can make one, and publishing needs one.
#[derive(Serialize, Deserialize)]
pub struct Verified {
    patch: Patch,
    files: Vec<ChangedFile>,
    checks: Checks,
    weakenings: Vec<Weakening>,
    /// Whether the failed check has both passed and failed on one patched tree, and so proves nothing.
    #[serde(default)]
    is_flaky: bool,
    /// Whether the model was stopped before it had put the patch forward.
    #[serde(default)]
    pub(crate) is_unfinished: bool,
    #[serde(default)]
    new_test: Option<Box<NewTest>>,
}

#[derive(Serialize, Deserialize)]
pub struct ChangedFile {
    pub path: String,
    pub added: bool,
    pub deleted: bool,
    /// The lines added and removed. `None` for a binary file.
    pub lines: Option<(u64, u64)>,
}

impl Verified {
    pub fn patch(&self) -> &Patch {
        &self.patch
    }

    pub fn files(&self) -> &[ChangedFile] {
        &self.files
    }

    pub fn checks(&self) -> &Checks {
        &self.checks
    }

    pub fn weakenings(&self) -> &[Weakening] {
        &self.weakenings
    }

    pub fn is_unfinished(&self) -> bool {
        self.is_unfinished
    }

    pub fn new_test(&self) -> Option<&NewTest> {
        self.new_test.as_deref()
    }

    pub fn is_flaky(&self) -> bool {
        self.is_flaky
    }
}

pub(crate) enum PatchVerdict {
    Accepted(Verified),
    /// It breaks nothing and cures some of CI's failed jobs, but not all.
    Partial(Verified, Refusal),
    /// It holds the checks that were run, if the patch got that far.
    Refused(Refusal, Checks),
}

impl PatchVerdict {
    pub fn accepted(self) -> Option<Verified> {
        match self {
            Self::Accepted(verified) => Some(verified),
            _ => None,
        }
    }
}

/// What one suite's run on a patched tree has shown.
#[derive(Default)]
struct CleanRun {
    checks: Vec<Check>,
    /// A cured check failed when it was repeated, as it had failed without the patch.
    has_relapsed: bool,
    /// A cured check failed when it was repeated, in some other way.
    cannot_repeat: bool,
    failed_outputs: Vec<FailedOutput>,
}

impl<'a> FixEngine<'a> {
    /// Verifies another commit's patch on this one, if it fits.
    pub async fn reuse(
        &mut self,
        patch: &Patch,
        fit: Fit,
        before: &Reproduction,
    ) -> Result<Option<Verified>, FixError> {
        match self.input.env.repository().await?.transplant(patch, fit).await? {
            Some(patch) => Ok(self.verify(patch, before, Reach::Only(&before.hosts)).await?.accepted()),
            None => Ok(None),
        }
    }

    pub(crate) fn rules(&self) -> PatchRules<'_> {
        PatchRules { input: self.input, definition_files: &self.definition_files }
    }

    pub(crate) async fn verify(
        &mut self,
        patch: Patch,
        before: &Reproduction,
        reach: Reach<'_>,
    ) -> Result<PatchVerdict, FixError> {
        self.load_suites(&before.legs).await?;
        let (policy, redactor) = (self.input.policy, &self.input.services.redactor);
        let changes = self.input.env.repository().await?.changes(&patch).await?;
        if let Some(refusal) = self.rules().find_refusal(&changes).await? {
            return Ok(PatchVerdict::Refused(refusal, Checks::default()));
        }
        let file = |change: &Change| ChangedFile {
            path: redactor.redact(&change.path).into(),
            added: change.before.is_none(),
            deleted: change.after.is_none(),
            lines: change.lines,
        };
        let files = changes.iter().map(file).collect();
        let weakenings = self.weakenings(changes).await?;
        if let Some(Weakening { path, what }) = weakenings.first().filter(|_| policy.refuse_weakened_checks) {
            let cause = format!("{path} {what}, and the policy has refuseWeakenedChecks");
            let advice = "Undo that with revert_file, and fix the fault itself.".into();
            return Ok(PatchVerdict::Refused(Refusal { cause, advice }, Checks::default()));
        }

        let checks = Box::pin(self.run_clean(&patch, before, reach, true)).await?;
        let is_uncured = |check: &Check| checks.find(check).is_none_or(|after| !after.passed());
        if before.checks.to_cure().any(is_uncured) {
            self.failed_trees.push(patch.tree.clone());
        } else if self.failed_trees.contains(&patch.tree) {
            self.has_seen_flake = true;
        }
        let refusal = checks.first_unmet().map(|failed| Refusal {
            cause: format!("`{}` failed in the clean room ({})", failed.title(), failed.verdict()),
            advice: format!(
                "The clean room has the commit and your patch, without ignored files or anything outside the repository.\n\n{}",
                checks.for_model(self.input.services.limits.shown_bytes)
            ),
        });
        let is_partial = cures_a_job_and_breaks_nothing(&before.checks, &checks);
        let new_test = match self.wants_new_test && refusal.is_none() {
            true => self.find_new_test(&patch, before, &checks).await?.map(Box::new),
            false => None,
        };
        let verified = Verified {
            new_test,
            patch,
            files,
            checks,
            weakenings,
            is_flaky: self.has_seen_flake,
            is_unfinished: false,
        };
        Ok(match refusal {
            None => PatchVerdict::Accepted(verified),
            Some(refusal) if is_partial => PatchVerdict::Partial(verified, refusal),
            Some(refusal) => PatchVerdict::Refused(refusal, verified.checks),
        })
    }

    /// Runs every suite on a new copy of the commit with the patch. With `twice`, each cured check is repeated.
    pub(crate) async fn run_clean(
        &mut self,
        patch: &Patch,
        before: &Reproduction,
        reach: Reach<'_>,
        twice: bool,
    ) -> Result<Checks, FixError> {
        let mut checks = Checks::default();
        self.failed_outputs.clear();
        for suite in &self.suites.clone() {
            let mut run = Box::pin(self.run_suite(suite, patch, before, reach, twice)).await?;
            if run.cannot_repeat && !run.has_relapsed {
                // A step that cannot run twice in one place gets its second run in another.
                run = Box::pin(self.run_suite(suite, patch, before, reach, false)).await?;
                run.has_relapsed = run.checks.iter().any(|after| is_cure(before, after) && !after.passed());
            }
            self.has_seen_flake |= run.has_relapsed;
            checks.0.append(&mut run.checks);
            self.failed_outputs.append(&mut run.failed_outputs);
        }
        // A patch may keep a step from coming up at all, which is no pass.
        let missing =
            before.checks.0.iter().filter(|check| check.role != Role::Aside && checks.find(check).is_none());
        let missing: Vec<_> =
            missing.map(|check| Check { exit: None, output: Default::default(), ..check.clone() }).collect();
        checks.0.extend(missing);
        Ok(checks)
    }

    async fn run_suite(
        &self,
        suite: &Suite,
        patch: &Patch,
        before: &Reproduction,
        reach: Reach<'_>,
        twice: bool,
    ) -> Result<CleanRun, FixError> {
        if let Some(snapshot) = &self.snapshot {
            let mut workspace = snapshot.copy().await?;
            workspace.repository.reset(&workspace.checkout, Some(patch)).await?;
            workspace.install_git_dir(Some(patch)).await?;
            let mut run = CleanRun::default();
            run.go_through(Steps::setup(&workspace), &mut workspace, before, false).await?;
            // Not every setup can run twice in one place.
            if run.checks.iter().all(Check::passed) {
                run.go_through_checks(&mut workspace, before, twice).await?;
                if !(workspace.sandbox.is_layered() && run.has_met_refused_rename()) {
                    return Ok(run);
                }
            }
        }
        let mut workspace = Workspace::open(self.input, suite, Some(patch), reach).await?;
        let mut run = CleanRun::default();
        run.go_through(Steps::setup(&workspace), &mut workspace, before, twice).await?;
        run.go_through_checks(&mut workspace, before, twice).await?;
        Ok(run)
    }

    async fn weakenings(&self, changes: Vec<Change>) -> Result<Vec<Weakening>, FixError> {
        let (policy, redactor) = (self.input.policy, &self.input.services.redactor);
        let mut commands =
            [&policy.setup_commands[..], &policy.service_commands, &policy.verification_commands].concat();
        let scripts = self.suites.iter().flat_map(|suite| &suite.leg).flat_map(|leg| &leg.scripts);
        commands.extend(scripts.map(|script| match script.folder.as_str() {
            "" | "." => script.text.clone(),
            folder => format!("cd {}; {}", shell::quote(folder), script.text),
        }));
        let paths = pitcrew_weakening::wanted(&commands);
        let files = self.input.env.repository().await?.read_files(&paths).await?;
        // A large file takes seconds, and other jobs share this thread. `block_in_place` would move those jobs from
        // thread to thread, each of which would then keep a deep stack, an arena and caches of its own.
        let search = tokio::task::spawn_blocking(move || {
            let read = |path: &str| files[paths.iter().position(|it| it == path)?].clone();
            pitcrew_weakening::find(&changes, &commands, &read)
        });
        let found = search.await.expect("the search for weakenings panicked");
        let redact = |Weakening { path, what }| Weakening {
            path: redactor.redact(path).into(),
            what: redactor.redact(what).into(),
        };
        Ok(found.into_iter().map(redact).collect())
    }
}

impl CleanRun {
    /// Runs all that comes after the setup.
    async fn go_through_checks(
        &mut self,
        workspace: &mut Workspace<'_>,
        before: &Reproduction,
        twice: bool,
    ) -> Result<(), FixError> {
        let steps = Steps::checks(workspace, self.checks.iter().all(Check::passed)).await?;
        self.go_through(steps, workspace, before, twice).await?;
        self.failed_outputs = workspace.take_outputs();
        Ok(())
    }

    /// Whether a check may have failed only because an overlay would not rename a folder.
    fn has_met_refused_rename(&self) -> bool {
        let signs = ["EXDEV", "ross-device link"];
        self.failed_outputs.iter().any(|(_, output)| signs.iter().any(|sign| output.contains(sign)))
    }

    async fn go_through(
        &mut self,
        mut steps: Steps,
        workspace: &mut Workspace<'_>,
        before: &Reproduction,
        twice: bool,
    ) -> Result<(), FixError> {
        while let Some(mut step) = steps.next(workspace).await? {
            steps.run(workspace, &mut step).await?;
            let first = before.checks.find(&step.check);
            if let Some(first) = first.filter(|first| twice && first.is_to_cure() && step.check.passed())
                && let Some((again, output)) =
                    step.repeat(workspace).await?.filter(|(again, _)| !again.passed())
            {
                match fails_alike(&first.output, &output) {
                    true => (self.has_relapsed, step.check) = (true, again),
                    false => self.cannot_repeat = true,
                }
            }
            self.checks.push(with_role_of(step.check, first));
        }
        Ok(())
    }
}

/// A check on a patched tree counts for what it did on the untouched one.
pub(crate) fn with_role_of(after: Check, before: Option<&Check>) -> Check {
    match before {
        Some(before) if before.role == Role::Aside => {
            Check { role: Role::Aside, note: before.note.clone(), is_excused: before.is_excused, ..after }
        }
        _ => after,
    }
}

fn is_cure(before: &Reproduction, after: &Check) -> bool {
    before.checks.find(after).is_some_and(Check::is_to_cure)
}

fn cures_a_job_and_breaks_nothing(before: &Checks, after: &Checks) -> bool {
    let passes = |check: &Check| after.find(check).is_some_and(Check::passed);
    let is_cured = |job: &String| before.to_cure().filter(|check| check.shows.contains(job)).all(passes);
    let guards = before.0.iter().filter(|check| check.role != Role::Aside && !check.is_to_cure());
    before.to_cure().flat_map(|check| &check.shows).any(is_cured) && guards.into_iter().all(passes)
}
