//! Going through a suite's commands in a workspace, one at a time.

use std::{collections::VecDeque, sync::LazyLock};

use pitcrew_ci::{Action, Replay, Script, StepOutcome, shell, system_packages};
use pitcrew_logs::Redacted;
use pitcrew_sandbox::{Exit, MAX_SCRIPT_BYTES, Refusal, ServiceFailure, Services};
use regex::Regex;

use crate::{
    Check, FixError, Role,
    implied_tools::implied_tools,
    step_server,
    suite::{RUNNER_FOLDER, places},
    workspace::{Program, Workspace},
};

/// The most that a step may leave in each of the files from which later steps take variables.
const RESULT_FILE_BYTES: u64 = 1 << 20;
/// The rest of a command is for the variables of toolchains.
const MAX_PROGRAM_BYTES: usize = MAX_SCRIPT_BYTES - 16 * 1024;
/// Keeps build tools from answering a second run out of their caches.
const UNCACHED: &str = r#"export GOFLAGS="${GOFLAGS:-} -count=1" TURBO_FORCE=true NX_SKIP_NX_CACHE=true; "#;

static NOT_FOUND: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"([\w.+-]+)(?:['’"]?:|') (?:(?:[Cc]ommand )?not found|No such file or directory)"#)
        .expect("a valid pattern")
});

/// One check whose turn has come.
pub(crate) struct Step {
    /// It has no exit yet, unless it is a service's start.
    pub check: Check,
    /// `None` if there is nothing to run: it is left out, or is a service, or an earlier failure blocks it.
    pub program: Option<Program>,
    /// Nearly all that it printed.
    pub output: Redacted,
    pub refusals: Vec<Refusal>,
    /// Whether it belongs to a job that only runs first for its outputs or its files.
    pub is_of_needed_job: bool,
    /// Whether it installs a system package for which nothing stands in.
    pub lacks_packages: bool,
}

/// The commands that are still to come.
#[derive(Default)]
pub(crate) struct Steps {
    settled: VecDeque<Step>,
    commands: VecDeque<String>,
    /// Whether a failure of one command keeps the rest from running, as in setup.
    stops_at_failure: bool,
    is_blocked: bool,
    replay: Option<Replay>,
    /// The needed job that the replay's last step belonged to.
    needed_job: Option<String>,
    services: Option<Services>,
}

impl Steps {
    /// The policy's setup commands.
    pub fn setup(workspace: &Workspace<'_>) -> Self {
        let commands = workspace.input.policy.setup_commands.iter().cloned().collect();
        Self { commands, stops_at_failure: true, ..Self::default() }
    }

    /// The services, and then the job's steps or the policy's checks. All of the latter run, whatever the
    /// others do, unless setup or a service failed.
    pub async fn checks(workspace: &mut Workspace<'_>, is_set_up: bool) -> Result<Self, FixError> {
        let mut steps = Self::default();
        match workspace.suite.leg.clone() {
            Some(leg) => {
                let (services, sandbox) = (workspace.input.services, &workspace.sandbox);
                for service in &leg.plan.services {
                    let command = workspace.provision.service_command(services, sandbox, service).await?;
                    workspace.service_commands.extend(command);
                }
                steps.start_services(workspace).await?;
                steps.replay = Some(leg.plan.start(&places()));
                steps.is_blocked = false;
            }
            None => {
                steps.commands = workspace.input.policy.verification_commands.iter().cloned().collect();
                steps.is_blocked = !is_set_up;
                steps.start_services(workspace).await?;
            }
        }
        Ok(steps)
    }

    async fn start_services(&mut self, workspace: &Workspace<'_>) -> Result<(), FixError> {
        let of_policy = workspace.input.policy.service_commands.len();
        let server = workspace.suite.leaves_processes().then(|| step_server::SERVER.to_owned());
        let commands = &workspace.service_commands;
        let name = |(n, command): (usize, &String)| match n.checked_sub(of_policy) {
            None => new_step(workspace, "", command),
            Some(n) => new_step(workspace, "", &format!("Start service {}", n + 1)),
        };
        self.settled = commands.iter().enumerate().map(name).collect();
        if self.is_blocked {
            return Ok(());
        }
        let mut started = commands.len();
        match workspace.sandbox.start_services(&[server.as_slice(), commands].concat()).await? {
            Ok(services) => self.services = Some(services),
            Err(ServiceFailure { command, output }) => {
                let Some(failed) = commands.iter().position(|it| *it == command) else {
                    let said = String::from_utf8_lossy(&output.bytes);
                    return Err(FixError::CannotRun(format!(
                        "the job's steps cannot be started: {}",
                        said.trim()
                    )));
                };
                started = failed;
                // The job goes on without its services, but not without the server for its steps.
                self.services = workspace.sandbox.start_services(server.as_slice()).await?.ok();
                let (step, exit) = (&mut self.settled[started], output.exit);
                step.output = workspace.limiter(workspace.input.services.limits.shown_bytes).fit(output);
                (step.check.exit, step.check.output) =
                    (Some(exit).filter(|it| !it.passed()), step.output.clone());
                workspace.input.env.report(&step.check).await;
                self.is_blocked = true;
            }
        }
        self.settled.iter_mut().take(started).for_each(|step| step.check.exit = Some(Exit::Code(0)));
        Ok(())
    }

    /// The next check, which the caller hands to [`Self::run`]. Toolchains are provided on the way.
    pub async fn next(&mut self, workspace: &mut Workspace<'_>) -> Result<Option<Step>, FixError> {
        let step = match (self.settled.pop_front(), &mut self.replay) {
            (Some(step), _) => Some(step),
            (None, Some(replay)) => next_of_job(replay, &mut self.needed_job, workspace).await?,
            (None, None) => self.commands.pop_front().map(|command| {
                let step = new_step(workspace, "", &command);
                Step { program: (!self.is_blocked).then_some(Program::Policy(command)), ..step }
            }),
        };
        workspace.wait_out_outage().await?;
        match &step {
            Some(step) => workspace.programs.extend(step.program.clone().map(|it| (step.check.clone(), it))),
            None => self.stop().await,
        }
        Ok(step)
    }

    /// Runs the step if it has a program, and fills in its exit and its output.
    pub async fn run(&mut self, workspace: &mut Workspace<'_>, step: &mut Step) -> Result<(), FixError> {
        let Some(program) = step.program.clone() else { return Ok(()) };
        let (mut exit, mut output) = workspace.run(&program, "").await?;
        if let (Program::Step(script), Some(replay)) = (&program, &mut self.replay) {
            // A Makefile or a script may install or need a tool that the step's own words do not name.
            loop {
                let calls =
                    workspace.sandbox.read_home_file(system_packages::CALLS_FILE, RESULT_FILE_BYTES).await;
                let has_added =
                    add_system_packages(workspace, step, &String::from_utf8_lossy(&calls)).await?;
                if exit.passed() || !(has_added || add_what_was_not_found(workspace, script, &output).await?)
                {
                    break;
                }
                (exit, output) = workspace.run(&program, "").await?;
            }
            workspace.wait_out_outage().await?;
            let mut results = Vec::new();
            for name in &script.result_files {
                let path = format!("{RUNNER_FOLDER}/{name}");
                let content = workspace.sandbox.read_home_file(&path, RESULT_FILE_BYTES).await;
                results.push(String::from_utf8_lossy(&content).into_owned());
            }
            replay.finish(StepOutcome::Ran { passed: exit.passed(), results });
        }
        self.is_blocked |= self.stops_at_failure && !exit.passed();
        step.check = report(workspace, &step.check, exit, &output).await;
        (step.output, step.refusals) = (output, workspace.refusals().await?);
        Ok(())
    }

    /// Runs all that are left, and returns them.
    pub async fn run_all(mut self, workspace: &mut Workspace<'_>) -> Result<Vec<Check>, FixError> {
        let mut checks = Vec::new();
        while let Some(mut step) = self.next(workspace).await? {
            self.run(workspace, &mut step).await?;
            checks.push(step.check);
        }
        Ok(checks)
    }

    pub async fn stop(&mut self) {
        if let Some(services) = self.services.take() {
            services.stop().await;
        }
    }
}

impl Step {
    /// Runs it once more in the same place, and returns that run with nearly all of its output.
    pub async fn repeat(&self, workspace: &Workspace<'_>) -> Result<Option<(Check, Redacted)>, FixError> {
        let Some(program) = &self.program else { return Ok(None) };
        let (exit, output) = workspace.run(program, UNCACHED).await?;
        workspace.refusals().await?;
        Ok(Some((report(workspace, &self.check, exit, &output).await, output)))
    }
}

async fn report(workspace: &Workspace<'_>, check: &Check, exit: Exit, output: &Redacted) -> Check {
    let mut check = Check { exit: Some(exit), output: workspace.telling_lines(output), ..check.clone() };
    workspace.input.env.report(&check).await;
    if exit.passed() {
        check.output = Redacted::default();
    } else {
        workspace.keep_output(&check, output);
    }
    check
}

fn new_step(workspace: &Workspace<'_>, key: &str, command: &str) -> Step {
    let (redactor, leg) = (&workspace.input.services.redactor, workspace.suite.leg.as_ref());
    let check = Check {
        command: redactor.redact(command),
        job: leg.map(|leg| redactor.redact(&leg.choice.name)),
        key: workspace.suite.key() + key,
        ..Check::default()
    };
    Step {
        check,
        program: None,
        output: Redacted::default(),
        refusals: Vec::new(),
        is_of_needed_job: false,
        lacks_packages: false,
    }
}

async fn next_of_job(
    replay: &mut Replay,
    needed_job: &mut Option<String>,
    workspace: &mut Workspace<'_>,
) -> Result<Option<Step>, FixError> {
    let services = workspace.input.services;
    let resolved = workspace.suite.leg.as_ref().map(|leg| leg.choice.versions.clone()).unwrap_or_default();
    loop {
        let Some(planned) = workspace.files.with(|files| replay.next(files)).await? else { return Ok(None) };
        let mut step = new_step(workspace, &planned.key, &planned.name);
        step.is_of_needed_job = planned.needed_job.is_some();
        if planned.needed_job != *needed_job {
            workspace.provision.begin_job();
            *needed_job = planned.needed_job;
        }
        let reason = match planned.action {
            Action::Provide(request) => {
                replay.finish(
                    workspace.provision.provide(services, &workspace.sandbox, &request, &resolved).await?,
                );
                continue;
            }
            Action::LeaveOut(reason) => reason,
            Action::Run(script) if script.program().len() > MAX_PROGRAM_BYTES => {
                format!("its commands and variables take more than {MAX_PROGRAM_BYTES} bytes")
            }
            Action::Run(script) => {
                for request in
                    workspace.files.with(|files| implied_tools(&script, files)).await?.into_iter().rev()
                {
                    if services.toolchains.is_some() && !workspace.provision.has(&request.tool) {
                        workspace.provision.add_unasked(services, &workspace.sandbox, &request).await?;
                    }
                }
                add_system_packages(workspace, &mut step, &script.text).await?;
                let programs: Vec<_> =
                    shell::commands(&script.text).into_iter().flat_map(|it| it.into_iter().next()).collect();
                add_missing(workspace, &script, &programs).await?;
                workspace.provision.add_compilers(services, &workspace.sandbox, &script).await?;
                if planned.may_fail {
                    let note = services.redactor.redact("the job lets it fail");
                    step.check =
                        Check { role: Role::Aside, note: Some(note), is_excused: true, ..step.check };
                } else if step.is_of_needed_job {
                    let note = services.redactor.redact("it belongs to a job that this one needs");
                    step.check = Check { role: Role::Aside, note: Some(note), ..step.check };
                }
                return Ok(Some(Step { program: Some(Program::Step(script)), ..step }));
            }
        };
        replay.finish(StepOutcome::NotRun);
        step.check.role = Role::Aside;
        step.check.note = Some(services.redactor.redact(format!("left out: {reason}")));
        return Ok(Some(step));
    }
}

async fn add_missing(
    workspace: &mut Workspace<'_>,
    script: &Script,
    programs: &[String],
) -> Result<bool, FixError> {
    workspace.provision.add_missing(workspace.input.services, &workspace.sandbox, script, programs).await
}

/// Stands in for the system packages that `script` installs, and returns whether that has added anything.
async fn add_system_packages(
    workspace: &mut Workspace<'_>,
    step: &mut Step,
    script: &str,
) -> Result<bool, FixError> {
    let (services, packages) = (workspace.input.services, system_packages::installed_by(script));
    let stand_ins = workspace.provision.add_system_packages(services, &workspace.sandbox, packages).await?;
    step.lacks_packages |= stand_ins.lacks_any;
    Ok(stand_ins.has_added)
}

/// Returns whether it has added anything, so that the step is worth another run.
async fn add_what_was_not_found(
    workspace: &mut Workspace<'_>,
    script: &Script,
    output: &str,
) -> Result<bool, FixError> {
    let programs: Vec<_> =
        NOT_FOUND.captures_iter(output).take(20).map(|found| found[1].to_owned()).collect();
    let has_added = add_missing(workspace, script, &programs).await?;
    let (services, sandbox) = (workspace.input.services, &workspace.sandbox);
    Ok(has_added
        || workspace.provision.add_missing_python(services, sandbox, output).await?
        || workspace.provision.add_what_a_build_lacks(services, sandbox, output).await?)
}
