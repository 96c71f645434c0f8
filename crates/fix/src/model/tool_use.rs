//! Carrying out one tool call, in the model's workspace where it needs one.

use std::time::Duration;

use pitcrew_agent::{Prompt, ToolResult};
use pitcrew_forge::{
    git::Patch,
    markdown::{quoted, shorten},
};
use pitcrew_logs::{Redactor, Search};
use pitcrew_sandbox::{Command, Exit, MAX_SCRIPT_BYTES, ServiceFailure, WORKSPACE};

use super::{
    call_record::{CallRecord, Effect, ModelResult},
    files::FileTools,
    outputs,
    tools::{Bash, Edit, Request, SearchLog, Work, Write},
};
use crate::{
    Check, Checks, Evidence, Fix, FixDescription, FixEngine, FixError, FixStrategy, Reproduction,
    clean_room::{PatchVerdict, with_role_of},
    new_test::NO_NEW_TEST,
    patch_rules::Refusal,
    steps::Steps,
    workspace::{OUTPUT_BYTES, Reach, Workspace},
};

const RESUMED: &str = "[Before this call the sandbox was rebuilt. Your changes to the repository are back and setup \
                       has run again; ignored files, files outside the repository and running processes are gone.]";

/// The time for a command whose call names none.
const USUAL_TIME: Duration = Duration::from_secs(120);
/// Bash that says where the history is cut off now, in the tree's git directory and in that of its stand-in forge.
const SET_SHALLOW: &str = r#"rm -f .git/shallow .git/origin.git/shallow; cuts=$(cat); [ -z "$cuts" ] || echo "$cuts" | tee .git/origin.git/shallow > .git/shallow"#;

/// The state of one conversation with the model.
pub struct FixAgent<'m, 'a> {
    pub engine: &'m mut FixEngine<'a>,
    pub prompt: Prompt,
    pub evidence: &'m Evidence,
    pub before: &'m Reproduction,
    /// The redactor for tool results, which leaves the repository's code as it is.
    pub redactor: Redactor,
    /// Why the workspace's tree, as it is, makes no patch.
    pub unfrozen: Option<String>,
    /// Whether the workspace has been given the recent history.
    pub has_history: bool,
    // The rest is rebuilt from the steps on a resume.
    pub patch: Option<Patch>,
    pub calls: usize,
    pub refusals: Vec<String>,
    /// Whether the patch as it is has been refused.
    pub is_patch_refused: bool,
    pub reran: bool,
}

impl FixAgent<'_, '_> {
    pub(super) async fn carry_out(&mut self, request: Request) -> Result<CallRecord, FixError> {
        let input = self.engine.input;
        match request {
            Request::FailureContext => Ok(CallRecord::saying(ToolResult::answer(
                self.evidence.for_model(input.services.limits.shown_bytes),
            ))),
            Request::OtherJobs => Ok(CallRecord::saying(ToolResult::answer(input.env.other_jobs().await?))),
            Request::SearchLog(search) => self.search_log(search).await.map(CallRecord::saying),
            Request::Comment(comment) => {
                let findings = input.services.redactor.redact(comment.body).into();
                Ok(CallRecord::with(
                    ToolResult::answer("Posted."),
                    Effect::Finished(ModelResult::Comment(findings)),
                ))
            }
            Request::Rerun(_) if self.reran => Ok(CallRecord::saying(ToolResult::error(
                "The pipeline has had its one rerun, and failed again.",
            ))),
            Request::Rerun(_) => Ok(match input.env.rerun(self.evidence).await? {
                Ok(()) => CallRecord::with(
                    ToolResult::answer("The pipeline was rerun, and failed again."),
                    Effect::Reran,
                ),
                Err(cause) => CallRecord::saying(ToolResult::error(format!(
                    "No pipeline can be rerun from here: {cause}."
                ))),
            }),
            Request::Work(work) => {
                let suite = self.engine.main_suite(self.before).await?;
                let resumed = self.engine.workspaces[suite].is_none() && self.calls > 0;
                let mut workspace =
                    self.engine.take_workspace(suite, self.before, self.patch.as_ref()).await?;
                if input.policy.learns_hosts() {
                    workspace.sandbox.limit_hosts(&self.before.hosts);
                }
                // Only a command or a read can want what the checks printed on the untouched commit.
                if matches!(&work, Work::Bash(_))
                    || matches!(&work, Work::Read(read) if read.path.0.starts_with(outputs::FOLDER))
                {
                    outputs::save(&workspace, &self.before.checks, workspace.take_outputs()).await?;
                }
                let mut record = self.use_workspace(&mut workspace, work).await?;
                for refusal in workspace.refusals().await? {
                    record.result.text +=
                        &format!("\n[The policy does not let the sandbox reach {}.]", refusal.host);
                }
                self.engine.workspaces[suite] = Some(workspace);
                if resumed {
                    record.result.text = format!("{RESUMED}\n\n{}", record.result.text);
                }
                Ok(record)
            }
        }
    }

    async fn search_log(
        &self,
        SearchLog { pattern, job, context }: SearchLog,
    ) -> Result<ToolResult, FixError> {
        let (input, logs) = (self.engine.input, &self.evidence.logs);
        let Some(log) = logs.get(job.unwrap_or(1).wrapping_sub(1)) else {
            return Ok(ToolResult::error(format!("There is no such job: {} have a log.", logs.len())));
        };
        let Some(job) = log.job else {
            return Ok(ToolResult::error("That job reported no more than you have seen."));
        };
        Ok(
            match Search::new(
                &pattern,
                context.unwrap_or(3).min(100),
                input.services.limits.shown_bytes,
                &self.redactor,
            ) {
                Ok(search) => input
                    .env
                    .search_log(job, search)
                    .await?
                    .map_or_else(|| ToolResult::error("That log has expired."), ToolResult::answer),
                Err(problem) => ToolResult::error(problem),
            },
        )
    }

    async fn use_workspace(
        &mut self,
        workspace: &mut Workspace<'_>,
        work: Work,
    ) -> Result<CallRecord, FixError> {
        if let Work::Edit(Edit { path, .. }) | Work::Write(Write { path, .. }) = &work {
            workspace.checkout.include(in_repository(&path.0));
        }
        let mut result = match &work {
            Work::Read(read) => return Ok(CallRecord::saying(self.files(workspace).read(read).await?)),
            Work::Publish(description) => return self.submit(workspace, description.clone()).await,
            Work::RunChecks => return self.run_checks(workspace).await,
            Work::Edit(edit) => self.files(workspace).edit(edit).await?,
            Work::Write(write) => self.files(workspace).write(write).await?,
            Work::Bash(bash) => self.run_bash(workspace, bash).await?,
            Work::RunFailedStep => self.run_failed_step(workspace).await?,
            Work::Revert(revert) => {
                let reverted = workspace
                    .repository
                    .revert(&workspace.checkout, [in_repository(&revert.path.0).as_bytes()])
                    .await;
                workspace.sandbox.hand_over().await?;
                reverted.map_or_else(
                    |_| ToolResult::error("That path is neither in the commit nor in your patch."),
                    |()| ToolResult::answer("Reverted."),
                )
            }
        };
        let mut frozen = workspace.freeze(&workspace.checkout).await?;
        if let (Work::Bash(bash), Ok(patch)) = (&work, &frozen) {
            let notes = self.files(workspace).redo_retyped_files(&bash.command.0, patch).await?;
            if !notes.is_empty() {
                result.text += &format!("\n\n[{}]", notes.join("\n"));
                frozen = workspace.freeze(&workspace.checkout).await?;
            }
        }
        self.unfrozen = frozen.as_ref().err().cloned();
        if let Some(problem) = &self.unfrozen {
            result.text += &format!("\n\n[Your changes cannot be saved or published as they are: {problem}]");
        }
        Ok(CallRecord {
            patch: frozen.ok().filter(|patch| Some(patch) != self.patch.as_ref()),
            ..CallRecord::saying(result)
        })
    }

    fn files<'t, 'w>(&'t mut self, workspace: &'t Workspace<'w>) -> FileTools<'t, 'w> {
        FileTools { workspace, patch: self.patch.as_ref(), redactor: &mut self.redactor }
    }

    async fn run_bash(&mut self, workspace: &Workspace<'_>, call: &Bash) -> Result<ToolResult, FixError> {
        let bash = workspace.with_tools(&self.before.checks, &call.command.0);
        if bash.len() > MAX_SCRIPT_BYTES {
            return Ok(ToolResult::error("That command is too long. Put it in a file with write_file."));
        }
        if !self.has_history && call.command.0.contains("git ") {
            self.add_history(workspace).await?;
        }
        let longest = workspace.input.services.sandbox.time_limit();
        let time = call
            .timeout
            .filter(|seconds| *seconds > 0)
            .map_or(USUAL_TIME, |it| Duration::from_secs(it.into()))
            .min(longest);
        let services = workspace.sandbox.start_services(&workspace.service_commands).await?;
        let (exit, output) =
            self.files(workspace).run(Command { time: Some(time), ..Command::new(&bash) }).await?;
        let mut text = format!("{exit}\n{output}");
        if exit == Exit::TimedOut {
            text += &format!(
                "\n[It was stopped after {} s. `timeout` can be up to {}.]",
                time.as_secs(),
                longest.as_secs()
            );
        }
        match services {
            Ok(services) => services.stop().await,
            Err(ServiceFailure { command, output }) => {
                let (exit, said) = (output.exit, workspace.limiter(2048).fit(output));
                text += &format!(
                    "\n\n[A service did not start.]\n$ {}\n{exit}\n{}",
                    shorten(&command, 200),
                    quoted(&said)
                );
            }
        }
        Ok(ToolResult { text, is_error: !exit.passed() })
    }

    /// Deepens the history, which a repair fetches only for a model that asks git.
    async fn add_history(&mut self, workspace: &Workspace<'_>) -> Result<(), FixError> {
        workspace.input.env.fetch_recent_history().await?;
        workspace.sandbox.hand_over().await?;
        let cuts = workspace.repository.shallow_file()?;
        workspace.sandbox.run(Command { input: cuts.as_bytes(), ..Command::new(SET_SHALLOW) }).await?;
        self.has_history = true;
        Ok(())
    }

    /// Runs the checks that are to be cured in the workspace as it is, without the steps before them.
    async fn run_failed_step(&self, workspace: &Workspace<'_>) -> Result<ToolResult, FixError> {
        let (mut ran, services) =
            (Checks::default(), workspace.sandbox.start_services(&workspace.service_commands).await?);
        for check in self.before.checks.to_cure().collect::<Vec<_>>() {
            let Some(bash) = workspace.program_of(check).map(|program| workspace.whole_command(program))
            else {
                continue;
            };
            let (exit, output) =
                workspace.limiter(OUTPUT_BYTES).run(&workspace.sandbox, Command::new(&bash)).await?;
            workspace.keep_output(check, &output);
            ran.0.push(Check { exit: Some(exit), output: workspace.telling_lines(&output), ..check.clone() });
        }
        if let Ok(services) = services {
            services.stop().await;
        }
        if ran.0.is_empty() {
            return Ok(ToolResult::error("No step failed here. Use run_repo_checks."));
        }
        let files = outputs::save(workspace, &self.before.checks, workspace.take_outputs()).await?;
        let text = ran.for_model(workspace.input.services.limits.shown_bytes) + &files;
        Ok(ToolResult { text, is_error: ran.first_unmet().is_some() })
    }

    /// Saves what the checks that have just failed printed, and says where.
    async fn save_outputs(&mut self, workspace: &Workspace<'_>, checks: &Checks) -> Result<String, FixError> {
        let mut failed = workspace.take_outputs();
        failed.retain(|(check, _)| {
            self.engine.failed_outputs.iter().all(|(newer, _)| !newer.is_same_as(check))
        });
        failed.append(&mut self.engine.failed_outputs);
        failed.retain(|(check, _)| checks.find(check).is_some_and(Check::is_to_cure));
        outputs::save(workspace, &self.before.checks, failed).await
    }

    /// The patch of the workspace's tree, which the last call that could change it has frozen.
    async fn patch_so_far(&self, workspace: &Workspace<'_>) -> Result<Result<Patch, String>, FixError> {
        match (&self.unfrozen, &self.patch) {
            (Some(problem), _) => Ok(Err(problem.clone())),
            (None, Some(patch)) => Ok(Ok(patch.clone())),
            (None, None) => workspace.freeze(&workspace.checkout).await,
        }
    }

    async fn run_checks(&mut self, workspace: &mut Workspace<'_>) -> Result<CallRecord, FixError> {
        let patch = match self.patch_so_far(workspace).await? {
            Ok(patch) => patch,
            Err(problem) => return Ok(CallRecord::saying(ToolResult::error(format!("Not run: {problem}")))),
        };
        let checks = match workspace.suite.leg {
            // A job expects a fresh checkout.
            Some(_) => {
                self.engine.run_clean(&patch, self.before, Reach::Only(&self.before.hosts), false).await?
            }
            None => self.run_commands(workspace, &patch).await?,
        };
        let text = match checks.0.is_empty() {
            true => "No check can run here.".into(),
            false => {
                checks.for_model(workspace.input.services.limits.shown_bytes)
                    + &self.save_outputs(workspace, &checks).await?
            }
        };
        let result = ToolResult { text, is_error: checks.first_unmet().is_some() };
        Ok(CallRecord { checks: Some(checks), ..CallRecord::saying(result) })
    }

    /// Runs the policy's checks, after its setup, which may be what builds the code. Neither leaves a trace in the
    /// patch.
    async fn run_commands(&self, workspace: &mut Workspace<'_>, patch: &Patch) -> Result<Checks, FixError> {
        workspace.install_git_dir(Some(patch)).await?;
        // A setup that cannot be repeated has still done its work, so its failure stops nothing here.
        let mut checks = Steps::setup(workspace).run_all(workspace).await?;
        checks.extend(Steps::checks(workspace, true).await?.run_all(workspace).await?);
        workspace.prepare_again(Some(patch)).await?;
        let with_role = |check| {
            let first = self.before.checks.find(&check);
            with_role_of(check, first)
        };
        Ok(Checks(checks.into_iter().map(with_role).collect()))
    }

    async fn submit(
        &mut self,
        workspace: &Workspace<'_>,
        description: FixDescription,
    ) -> Result<CallRecord, FixError> {
        let verdict = match self.patch_so_far(workspace).await? {
            Ok(patch) => self.engine.verify(patch, self.before, Reach::Only(&self.before.hosts)).await?,
            Err(cause) => {
                let advice = "Remove what does not belong in the patch.".into();
                PatchVerdict::Refused(Refusal { cause, advice }, Checks::default())
            }
        };
        let files = match &verdict {
            PatchVerdict::Accepted(_) => String::new(),
            PatchVerdict::Partial(verified, _) => self.save_outputs(workspace, verified.checks()).await?,
            PatchVerdict::Refused(_, checks) => self.save_outputs(workspace, checks).await?,
        };
        let redact = |text: String| String::from(self.engine.input.services.redactor.redact(text));
        let refused = |Refusal { cause, advice }, checks| {
            let result = ToolResult::error(format!("Refused: {cause}. {advice}{files}"));
            CallRecord { checks: Some(checks), ..CallRecord::with(result, Effect::Refused(redact(cause))) }
        };
        let asks_for_test = self.engine.wants_new_test
            && !self.refusals.iter().any(|cause| cause == NO_NEW_TEST)
            && self.refusals.len() < super::MAX_REFUSALS;
        Ok(match verdict {
            PatchVerdict::Accepted(verified) if asks_for_test && verified.new_test().is_none() => {
                let advice = "Add one, in a test file of its own kind, that the repository's checks run. If there can be none, \
                              publish again, and the pull request will say that it is unproven.";
                refused(
                    Refusal { cause: NO_NEW_TEST.into(), advice: advice.into() },
                    verified.checks().clone(),
                )
            }
            PatchVerdict::Accepted(verified) => {
                let FixDescription { summary, cause, title } = description;
                let description = FixDescription {
                    summary: redact(summary),
                    cause: cause.map(redact),
                    title: title.map(redact),
                };
                let fix = Fix { verified, description, strategy: FixStrategy::Model };
                CallRecord::with(
                    ToolResult::answer("Verified."),
                    Effect::Finished(ModelResult::Fix(Box::new(fix))),
                )
            }
            PatchVerdict::Partial(verified, refusal) => refused(refusal, verified.checks().clone()),
            PatchVerdict::Refused(refusal, checks) => refused(refusal, checks),
        })
    }
}

fn in_repository(path: &str) -> &str {
    path.strip_prefix(WORKSPACE).map_or(path, |rest| rest.trim_start_matches('/')).trim_start_matches("./")
}
