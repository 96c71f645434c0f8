//! The state of one search for a fix, and what it finds.

use std::time::Duration;

use pitcrew_forge::git::Patch;
use tokio::time::Instant;

use crate::{
    Definitions, FixError, FixInput, Reproduction, Spend,
    steps::Steps,
    suite::Suite,
    workspace::{FailedOutput, Reach, Workspace},
};

/// One search for a fix. All that it holds can be made again from the stored steps after a resume.
pub struct FixEngine<'a> {
    pub(crate) input: FixInput<'a>,
    pub(crate) definitions: Option<Definitions<'a>>,
    pub(crate) suites: Vec<Suite>,
    /// The files that define the CI jobs, which no patch may change.
    pub(crate) definition_files: pitcrew_ci::DefinitionFiles,
    /// For each suite, the workspace in which it has run on the untouched commit.
    pub(crate) workspaces: Vec<Option<Workspace<'a>>>,
    /// A workspace as the policy's setup left it. Nothing ever runs in it: clean rooms are copies.
    pub(crate) snapshot: Option<Workspace<'a>>,
    /// The trees on which the failure was still there in a clean room.
    pub(crate) failed_trees: Vec<String>,
    /// Whether a check has both passed and failed on one patched tree.
    pub(crate) has_seen_flake: bool,
    pub(crate) draft: Option<Patch>,
    pub(crate) spend: Spend,
    /// When the model is stopped, which leaves time to verify its patch.
    pub(crate) model_deadline: Instant,
    /// What the checks that failed in the last clean rooms printed.
    pub(crate) failed_outputs: Vec<FailedOutput>,
    /// The time (RFC 3339) after which no release of a package counts, on the untouched commit.
    pub(crate) packages_as_of: Option<String>,
    /// Whether the fault is one that CI does not see, so that only a new test can prove a patch.
    pub(crate) wants_new_test: bool,
}

impl<'a> FixEngine<'a> {
    pub fn new(input: FixInput<'a>) -> Self {
        Self {
            input,
            definitions: None,
            suites: Vec::new(),
            definition_files: Default::default(),
            workspaces: Vec::new(),
            snapshot: None,
            failed_trees: Vec::new(),
            has_seen_flake: false,
            draft: None,
            spend: Spend::default(),
            model_deadline: Instant::now(),
            failed_outputs: Vec::new(),
            packages_as_of: None,
            wants_new_test: false,
        }
        .within(input.services.limits.time)
    }

    /// Says how much time is left for all of the search. The last quarter is kept for verifying a patch.
    pub fn within(self, time: Duration) -> Self {
        Self { model_deadline: Instant::now() + time * 3 / 4, ..self }
    }

    pub fn wanting_new_test(self, wants_new_test: bool) -> Self {
        Self { wants_new_test, ..self }
    }

    /// What the model has cost so far.
    pub fn spend(&self) -> &Spend {
        &self.spend
    }

    /// The last patch that was tried and not accepted, if there was one.
    pub fn draft(&self) -> Option<&Patch> {
        self.draft.as_ref().filter(|patch| !patch.diff.is_empty())
    }

    /// Reads the plans of the legs to replay, and fetches what they ask of their checkouts.
    /// Returns a sentence for each thing that could not be had.
    pub(crate) async fn load_suites(
        &mut self,
        legs: &[crate::suite::LegChoice],
    ) -> Result<Vec<String>, FixError> {
        if !self.suites.is_empty() {
            return Ok(Vec::new());
        }
        (self.suites, self.definition_files) = Suite::all(self.input, &mut self.definitions, legs).await?;
        self.workspaces = self.suites.iter().map(|_| None).collect();
        let any = |need: fn(pitcrew_ci::CheckoutNeeds) -> bool| {
            self.suites.iter().flat_map(|suite| &suite.leg).any(|leg| need(leg.plan.checkout))
        };
        // A policy's commands cannot say what they need, so they get all that belongs to the commit.
        let has_commands = !self.input.policy.verification_commands.is_empty();
        let extras = pitcrew_forge::git::Extras {
            history: any(|needs| needs.history),
            tags: any(|needs| needs.tags),
            submodules: has_commands || any(|needs| needs.submodules),
            lfs: has_commands || any(|needs| needs.lfs),
        };
        self.input.env.fetch_extras(extras).await
    }

    /// Keeps a workspace whose setup has just passed, from which the policy's clean rooms are copied.
    pub(crate) async fn keep_snapshot(&mut self, workspace: &Workspace<'a>) -> Result<(), FixError> {
        if workspace.suite.leg.is_none() && !self.input.policy.setup_commands.is_empty() {
            workspace.keep_downloads().await;
            let snapshot = workspace.copy().await?;
            if !snapshot.has_lasting_processes() {
                snapshot.sandbox.share_with_copies(snapshot.checkout.untracked_folders().await?).await?;
            }
            self.snapshot = Some(snapshot);
        }
        Ok(())
    }

    /// Takes a suite's workspace out. After a resume it is made again, and then given `patch`.
    pub(crate) async fn take_workspace(
        &mut self,
        suite: usize,
        before: &Reproduction,
        patch: Option<&Patch>,
    ) -> Result<Workspace<'a>, FixError> {
        self.load_suites(&before.legs).await?;
        if let Some(workspace) = self.workspaces[suite].take() {
            return Ok(workspace);
        }
        let mut workspace = Workspace::open(self.input, &self.suites[suite], None, Reach::Open).await?;
        if Steps::setup(&workspace).run_all(&mut workspace).await?.iter().all(crate::Check::passed) {
            self.keep_snapshot(&workspace).await?;
        }
        let is_replay = workspace.suite.leg.is_some();
        let mut steps = Steps::checks(&mut workspace, true).await?;
        // A job installs its tools in its own steps. The policy's checks only have to be known again.
        while let Some(mut step) = steps.next(&mut workspace).await? {
            if is_replay {
                steps.run(&mut workspace, &mut step).await?;
            }
        }
        workspace.prepare(&before.byproducts, patch).await?;
        Ok(workspace)
    }

    /// The first suite with a failure to cure, in whose workspace `fixCommands` and the model work.
    pub(crate) async fn main_suite(&mut self, before: &Reproduction) -> Result<usize, FixError> {
        self.load_suites(&before.legs).await?;
        let first = before.checks.to_cure().next();
        Ok(first.and_then(|check| self.suites.iter().position(|suite| suite.holds(check))).unwrap_or(0))
    }
}
