//! A checkout in a sandbox. Each replayed job has one, the model works in one, and each verification gets another.

use std::{
    fs,
    path::PathBuf,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
};

use pitcrew_forge::git::{Checkout, GitError, Patch, Repository, ScratchGitDir};
use pitcrew_logs::{Redacted, Reducer};
use pitcrew_sandbox::{Command, Exit, Needs, OBJECTS, Refusal, SandboxInstance, WORKSPACE};
use pitcrew_toolchains::STORE_INSIDE;

use crate::{
    Check, Checks, FixError, FixInput, Origin, OutputLimiter, Provenance, definitions::TreeFiles,
    provision::Provision, step_server, suite::Suite,
};

/// How much of a check's output is read to compare it with CI's and to pick its telling lines.
pub(crate) const OUTPUT_BYTES: usize = 2 << 20;
const MAX_KEPT_OUTPUTS: usize = 8;

/// Which hosts a sandbox reaches, where the policy leaves that to be learned.
#[derive(Clone, Copy)]
pub(crate) enum Reach<'a> {
    /// All that the operator allows, as in CI.
    Open,
    Only(&'a [String]),
}

/// A command that can be run again, or replaced by another with the same folder and variables.
#[derive(Clone)]
pub(crate) enum Program {
    Policy(String),
    Step(pitcrew_ci::Script),
}

impl Program {
    pub fn text(&self) -> &str {
        match self {
            Self::Policy(text) => text,
            Self::Step(script) => &script.text,
        }
    }
}

/// A check that failed, with nearly all that it printed.
pub(crate) type FailedOutput = (Check, Redacted);

pub(crate) struct Workspace<'a> {
    pub input: FixInput<'a>,
    pub repository: &'a Repository,
    pub checkout: Checkout,
    pub sandbox: SandboxInstance,
    pub suite: Suite,
    pub files: TreeFiles<'a>,
    pub provision: Provision,
    /// The commands that start the policy's services and the job's.
    pub service_commands: Vec<String>,
    /// The program of each check that has come up here, by the check's key and command.
    pub programs: Vec<(Check, Program)>,
    failed_outputs: Mutex<Vec<FailedOutput>>,
    origin: &'a Origin,
}

impl<'a> Workspace<'a> {
    /// A new sandbox that holds the failing commit, the patch if there is one, and the branch's downloads.
    pub async fn open(
        input: FixInput<'a>,
        suite: &Suite,
        patch: Option<&Patch>,
        reach: Reach<'_>,
    ) -> Result<Self, FixError> {
        let (policy, sandbox) = (input.policy, &input.services.sandbox);
        let (origin, repository) = (input.env.origin().await?, input.env.repository().await?);
        let files = TreeFiles::open(repository, patch).await?;
        let services = suite.leg.iter().flat_map(|leg| &leg.plan.services);
        let toolchains = input.services.toolchains.as_ref().filter(|_| suite.leg.is_some());
        let (is_fork, mut credentials) =
            (input.provenance == Provenance::Fork, input.credentials(&origin.trigger.repository));
        let branches = match is_fork {
            false => vec![&origin.trigger.branch, &origin.trigger.default_branch],
            // The cache may hold private packages.
            true if !std::mem::take(&mut credentials).is_empty() => Vec::new(),
            true => vec![&origin.trigger.default_branch],
        };
        let needs = Needs {
            hosts: match reach {
                Reach::Only(hosts) if policy.learns_hosts() => hosts.into(),
                _ => policy.sandbox_network_allow.clone().unwrap_or_default(),
            },
            is_open: policy.learns_hosts() && matches!(reach, Reach::Open),
            image: policy.sandbox_image.clone(),
            objects: Some(repository.objects()),
            toolchains: toolchains.map(|toolchains| (toolchains.folder(), STORE_INSIDE.into())),
            service_names: services.flat_map(|service| service.host_names.clone()).collect(),
            has_uv_lock: files.paths().any(|path| path.rsplit('/').next() == Some("uv.lock")),
            access: None,
            variables: policy.variables.clone().into_iter().collect(),
            credentials,
        };
        if let Some(objection) = sandbox.objection(&needs) {
            return Err(FixError::CannotRun(objection));
        }
        let (name, folder) = new_folder(input)?;
        let instance = sandbox.instance(folder, &needs).await?;
        let keys: Vec<_> = branches.into_iter().map(|branch| cache_key(input, branch)).collect();
        let keys: Vec<_> = keys.iter().map(String::as_str).collect();
        let lend = sandbox.cache().lend(&keys, &instance);
        let (checkout, ()) = tokio::join!(repository.check_out(&name, instance.tree(), patch), lend);
        let workspace = Self {
            input,
            repository,
            checkout: checkout?,
            sandbox: instance,
            suite: suite.clone(),
            files,
            provision: Provision::for_job(suite.leg.as_ref().map(|leg| &leg.plan)),
            service_commands: policy.service_commands.clone(),
            programs: Vec::new(),
            failed_outputs: Mutex::default(),
            origin,
        };
        workspace.install_git_dir(patch).await?;
        Ok(workspace)
    }

    /// A copy of a workspace in which only the policy's setup has run.
    pub async fn copy(&self) -> Result<Self, FixError> {
        let (name, folder) = new_folder(self.input)?;
        let sandbox = self.sandbox.copy(folder).await?;
        Ok(Self {
            checkout: self.repository.adopt(&name, sandbox.tree(), &self.checkout).await?,
            sandbox,
            suite: self.suite.clone(),
            files: TreeFiles::open(self.repository, None).await?,
            provision: Provision::default(),
            service_commands: self.service_commands.clone(),
            programs: Vec::new(),
            failed_outputs: Mutex::default(),
            ..*self
        })
    }

    /// A second index over the same tree, with which it can be looked at without changing what a patch holds.
    pub async fn side_checkout(&self) -> Result<Checkout, FixError> {
        Ok(self.repository.adopt(&new_folder(self.input)?.0, self.sandbox.tree(), &self.checkout).await?)
    }

    /// Keeps the downloads for the next repair of this branch. No other branch's repair writes there.
    pub async fn keep_downloads(&self) {
        if self.input.provenance == Provenance::Own {
            let key = cache_key(self.input, &self.origin.trigger.branch);
            self.input.services.sandbox.cache().keep(&key, &self.sandbox).await;
        }
    }

    /// Gives the tree a new `.git` whose head holds `patch`, and hands the sandbox all that the host has written.
    pub async fn install_git_dir(&self, patch: Option<&Patch>) -> Result<(), FixError> {
        let branch = &self.origin.trigger.branch;
        let dir = ScratchGitDir { tree_inside: WORKSPACE, objects_inside: OBJECTS, branch };
        self.repository.install_git_dir(dir, &self.checkout, patch).await?;
        Ok(self.sandbox.hand_over().await?)
    }

    /// Makes the tree ready for work: what the builds left is no part of a patch, and what they changed is
    /// put back. `patch` is the work so far.
    pub async fn prepare(&mut self, byproducts: &[String], patch: Option<&Patch>) -> Result<(), FixError> {
        self.checkout.exclude(byproducts);
        self.repository.reset(&self.checkout, patch).await?;
        self.install_git_dir(None).await
    }

    /// [`Self::prepare`] with the untracked files that are in the tree now as the byproducts.
    pub async fn prepare_again(&mut self, patch: Option<&Patch>) -> Result<(), FixError> {
        let byproducts = self.checkout.byproducts().await?;
        self.prepare(&byproducts, patch).await
    }

    /// The tree as a patch. The inner error is the tree's fault, and so for whoever changed it to cure.
    pub async fn freeze(&self, checkout: &Checkout) -> Result<Result<Patch, String>, FixError> {
        match self.repository.freeze(checkout, self.input.services.limits.patch_bytes).await {
            Err(error @ (GitError::TooLarge { .. } | GitError::Failed(..))) => Ok(Err(error.to_string())),
            frozen => Ok(Ok(frozen?)),
        }
    }

    /// Undoes the changes to the paths that `is_wanted` refuses, and returns the rest.
    pub async fn freeze_only(&self, is_wanted: impl Fn(&[u8]) -> bool) -> Result<Option<Patch>, FixError> {
        let Ok(patch) = self.freeze(&self.checkout).await? else { return Ok(None) };
        let mut strays = self.repository.changes(&patch).await?;
        strays.retain(|change| !is_wanted(&change.path));
        if strays.is_empty() {
            return Ok(Some(patch));
        }
        self.repository.revert(&self.checkout, strays.iter().map(|change| &change.path[..])).await?;
        self.sandbox.hand_over().await?;
        Ok(self.freeze(&self.checkout).await?.ok())
    }

    /// The hosts that were refused since the last call, which are also put on record.
    pub async fn refusals(&self) -> Result<Vec<Refusal>, FixError> {
        let refusals = self.sandbox.take_refusals();
        if !refusals.is_empty() {
            self.input.env.note_refusals(&refusals).await?;
        }
        Ok(refusals)
    }

    /// Puts the work off if a toolchain's download has just failed for a reason that may pass. With a stand-in for
    /// it, two runs of one proof could differ in more than the patch.
    pub async fn wait_out_outage(&mut self) -> Result<(), FixError> {
        match self.provision.outage.take() {
            Some(fault) => self.input.env.wait_out(fault).await,
            None => Ok(()),
        }
    }

    /// Keeps the output of a check that failed, in place of that of its last run.
    pub fn keep_output(&self, check: &Check, output: &Redacted) {
        let mut kept = self.failed_outputs.lock().unwrap_or_else(PoisonError::into_inner);
        kept.retain(|(known, _)| !known.is_same_as(check));
        if kept.len() < MAX_KEPT_OUTPUTS {
            kept.push((check.clone(), output.clone()));
        }
    }

    /// The outputs that were kept since the last call.
    pub fn take_outputs(&self) -> Vec<FailedOutput> {
        std::mem::take(&mut self.failed_outputs.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Bash that runs a program as it ran in its turn.
    pub fn whole_command(&self, program: &Program) -> String {
        match program {
            Program::Policy(text) => format!("set -eo pipefail; {text}"),
            Program::Step(script) => format!("{}{}", self.provision.prelude, script.program()),
        }
    }

    pub fn program_of(&self, check: &Check) -> Option<&Program> {
        self.programs.iter().find(|(known, _)| known.is_same_as(check)).map(|(_, program)| program)
    }

    /// Runs a program after `prefix`, which is bash on one line, and returns nearly all that it printed.
    pub async fn run(&self, program: &Program, prefix: &str) -> Result<(Exit, Redacted), FixError> {
        let (bash, strict) = match program {
            Program::Policy(text) => (format!("{prefix}{text}"), true),
            Program::Step(script) => {
                (format!("{prefix}{}{}", self.provision.prelude, script.program()), false)
            }
        };
        let command = match program {
            Program::Step(_) if self.suite.leaves_processes() => step_server::command_for(&bash),
            _ => Command { strict, ..Command::new(&bash) },
        };
        Ok(self.limiter(OUTPUT_BYTES).run(&self.sandbox, command).await?)
    }

    /// Runs `bash` with the folder and the variables that a program has.
    pub async fn run_in_place_of(&self, program: &Program, bash: &str) -> Result<(Exit, Redacted), FixError> {
        let bash = self.in_place_of(program, bash);
        Ok(self.limiter(OUTPUT_BYTES).run(&self.sandbox, Command::new(&bash)).await?)
    }

    /// Runs `bash` in the repository's root, with the tools and the variables of the job's failed step.
    pub async fn run_with_tools(&self, before: &Checks, bash: &str) -> Result<(Exit, Redacted), FixError> {
        Ok(self
            .limiter(OUTPUT_BYTES)
            .run(&self.sandbox, Command::new(&self.with_tools(before, bash)))
            .await?)
    }

    /// Where nothing failed, the last step has the most tools.
    pub fn with_tools(&self, before: &Checks, bash: &str) -> String {
        let failed = before.to_cure().find_map(|check| self.program_of(check));
        match failed.or(self.programs.last().map(|(_, program)| program)) {
            Some(program @ Program::Step(_)) => self.in_place_of(program, &format!("cd {WORKSPACE}; {bash}")),
            _ => bash.to_owned(),
        }
    }

    /// Puts a command that was run to change the tree on record.
    pub async fn report_cure(&self, command: &str, exit: Exit, output: &Redacted) -> Result<Check, FixError> {
        let command = self.input.services.redactor.redact(command);
        let check =
            Check { command, exit: Some(exit), output: self.telling_lines(output), ..Check::default() };
        self.input.env.report_cure(&check).await;
        self.refusals().await?;
        Ok(check)
    }

    fn in_place_of(&self, program: &Program, bash: &str) -> String {
        match program {
            Program::Policy(_) => bash.to_owned(),
            Program::Step(script) => format!("{}{}", self.provision.prelude, script.program_for(bash)),
        }
    }

    pub fn limiter(&self, bytes: usize) -> OutputLimiter<'a> {
        OutputLimiter { redactor: &self.input.services.redactor, bytes }
    }

    /// Whether the repository's code may go on running between the steps, as a service or in the background.
    pub fn has_lasting_processes(&self) -> bool {
        self.suite.leaves_processes() || !self.service_commands.is_empty()
    }

    /// The lines of an output that tell why it failed, within what the model may be shown.
    pub fn telling_lines(&self, output: &Redacted) -> Redacted {
        let (budget, redactor) = (self.input.services.limits.shown_bytes, &self.input.services.redactor);
        if output.len() <= budget {
            return output.clone();
        }
        Reducer::reduce(output.as_bytes(), budget, redactor)
    }
}

fn cache_key(input: FixInput<'_>, branch: &str) -> String {
    format!("{} {branch}", input.cache_owner)
}

/// A name and a folder that no other workspace has had. The last one's may still be being removed.
fn new_folder(input: FixInput<'_>) -> Result<(String, PathBuf), FixError> {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let name = format!("sandbox-{}", COUNT.fetch_add(1, Ordering::Relaxed));
    fs::create_dir_all(input.folder)?;
    let folder = input.folder.join(&name);
    Ok((name, folder))
}
