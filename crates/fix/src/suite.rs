//! Deciding what is run to test a tree: the policy's commands, or the CI jobs that failed.

use pitcrew_ci::{
    Action, DefinitionFiles, Job, Listing, Places, Plan, StepOutcome, ToolRequest, TriggerKind,
};
use pitcrew_logs::Redacted;
use pitcrew_sandbox::{HOME, WORKSPACE};
use serde::{Deserialize, Serialize};

use crate::{
    Check, Definitions, FixError, FixInput, JobLog,
    legs::{choose_legs, newest_leg},
};

/// The most failed jobs that one repair replays. Legs that fail alike count as one.
const MAX_REPLAYS: usize = 4;
pub(crate) const NOT_DEFINED: &str = "no CI definition at this commit has a job of that name";
/// The folder below the home in which a replay keeps its scripts and state.
pub(crate) const RUNNER_FOLDER: &str = ".runner";

pub(crate) fn places() -> Places {
    Places { workspace: WORKSPACE.into(), runner: format!("{HOME}/{RUNNER_FOLDER}") }
}

/// A leg to replay, as it is stored. Its plan is read from the commit again after a resume.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct LegChoice {
    pub workflow: String,
    pub name: String,
    pub trigger: TriggerKind,
    /// The versions that CI resolved.
    pub versions: Vec<ToolRequest>,
    /// The failed jobs of CI that it stands for: its own, and then those that fail alike.
    pub ci_jobs: Vec<String>,
}

/// Why one of CI's failed jobs has no part in the proof.
#[derive(Clone, Serialize, Deserialize)]
pub struct JobNote {
    pub job: String,
    pub is_attempted: bool,
    pub reason: Redacted,
}

/// All that runs in one sandbox: the policy's setup and services, and then a job or else the policy's checks.
#[derive(Clone, Default)]
pub(crate) struct Suite {
    pub leg: Option<Leg>,
}

#[derive(Clone)]
pub(crate) struct Leg {
    pub choice: LegChoice,
    /// The job's key in its file.
    pub id: String,
    pub plan: Plan,
    /// The name and the commands of each step, as far as they are known before any has run.
    pub scripts: Vec<PlannedScript>,
}

#[derive(Clone)]
pub(crate) struct PlannedScript {
    pub name: String,
    pub folder: String,
    pub text: String,
}

/// The legs to replay, and a note for each failed job that none stands for.
#[derive(Default)]
pub(crate) struct Selection {
    pub legs: Vec<LegChoice>,
    pub notes: Vec<JobNote>,
}

impl LegChoice {
    pub fn of(job: &Job, trigger: &TriggerKind) -> Self {
        let (workflow, name) = (job.workflow.clone(), job.name.clone());
        Self { workflow, name, trigger: trigger.clone(), versions: Vec::new(), ci_jobs: Vec::new() }
    }
}

impl Suite {
    /// What the key of each of its checks begins with.
    pub fn key(&self) -> String {
        self.leg
            .as_ref()
            .map(|leg| format!("{}\n{}\n", leg.choice.workflow, leg.choice.name))
            .unwrap_or_default()
    }

    pub fn holds(&self, check: &Check) -> bool {
        check.key.starts_with(&self.key())
    }

    /// Whether a step's background processes live until the job ends.
    pub fn leaves_processes(&self) -> bool {
        self.leg.as_ref().is_some_and(|leg| leg.plan.leaves_processes)
    }

    /// One suite for each leg, or the policy's alone, and the files that define CI's jobs.
    pub async fn all<'a>(
        input: FixInput<'a>,
        definitions: &mut Option<Definitions<'a>>,
        legs: &[LegChoice],
    ) -> Result<(Vec<Self>, DefinitionFiles), FixError> {
        let (mut suites, definitions) = (Vec::new(), Definitions::kept_in(definitions, input.env).await?);
        let mut files = definitions.list(&TriggerKind::Any).await?.definition_files;
        if input.policy.verification_commands.is_empty() {
            for choice in legs {
                let listing = definitions.list(&choice.trigger).await?;
                let job = listing.find(Some(&choice.workflow), &choice.name);
                let Some((job, Ok(plan))) = job.map(|job| (job, job.plan.clone())) else { continue };
                let plan = if job.name == choice.name { plan } else { plan.for_leg(&choice.name) };
                let scripts = definitions.files.with(|files| planned_scripts(&plan, files)).await?;
                suites.push(Self {
                    leg: Some(Leg { choice: choice.clone(), id: job.id.clone(), plan, scripts }),
                });
            }
        }
        files.paths.extend(input.env.origin().await?.trigger.config_path.clone());
        if suites.is_empty() {
            suites.push(Self::default());
        }
        Ok((suites, files))
    }
}

fn planned_scripts(plan: &Plan, files: &pitcrew_ci::Files) -> Vec<PlannedScript> {
    let (mut replay, mut scripts) = (plan.start(&places()), Vec::new());
    while let Some(step) = replay.next(files) {
        if let Action::Run(script) = step.action {
            scripts.push(PlannedScript { name: step.name, folder: script.folder, text: script.text });
        }
        replay.finish(StepOutcome::NotRun);
    }
    scripts
}

impl Selection {
    /// The legs that CI says failed. With no failed job, the first jobs that a push starts guard the patch.
    pub async fn for_ci(
        input: FixInput<'_>,
        definitions: &mut Definitions<'_>,
        logs: &[JobLog],
    ) -> Result<Self, FixError> {
        let mut selection = Self::default();
        let (toolchains, redactor) = (input.services.toolchains.as_ref(), &input.services.redactor);
        if logs.is_empty() {
            let listing = definitions.list(&TriggerKind::Any).await?;
            let jobs = choose_legs(&listing, None, toolchains).await;
            let checks = jobs.iter().filter(|job| job.plan.is_ok() && job.deployment_sign.is_none());
            selection.legs.extend(checks.take(MAX_REPLAYS).map(|job| LegChoice::of(job, &TriggerKind::Any)));
        }
        let (mut replayed, mut other_leg) = (Vec::<(Job, &JobLog)>::new(), None);
        for log in logs {
            let listing = definitions.list(&log.trigger).await?;
            let mut note = |is_attempted, reason: String| {
                selection.notes.push(JobNote {
                    job: log.label(),
                    is_attempted,
                    reason: redactor.redact(reason),
                });
            };
            let Some(job) = listing.find(log.workflow.as_deref(), &log.name) else {
                note(true, why_not_found(&listing, log));
                continue;
            };
            let is_sibling = |other: &Job| (&other.workflow, &other.id) == (&job.workflow, &job.id);
            if let Err(problem) = &job.plan {
                note(true, format!("it cannot be replayed: {problem}"));
                let siblings: Vec<_> =
                    listing.jobs.iter().filter(|it| is_sibling(it) && it.plan.is_ok()).collect();
                if other_leg.is_none() && !siblings.is_empty() {
                    other_leg = Some(LegChoice::of(newest_leg(&siblings, toolchains).await, &log.trigger));
                }
            } else if let Some(at) =
                replayed.iter().position(|(it, own)| is_sibling(it) && own.fails_like(log))
            {
                selection.legs[at].ci_jobs.push(log.label());
            } else if replayed.len() == MAX_REPLAYS {
                note(false, format!("one repair replays at most {MAX_REPLAYS} jobs"));
            } else {
                let (versions, ci_jobs) = (log.versions.clone(), vec![log.label()]);
                let is_computed = job.plan.as_ref().is_ok_and(Plan::has_computed_matrix);
                let name = if is_computed { log.name.to_string() } else { job.name.clone() };
                selection.legs.push(LegChoice {
                    name,
                    versions,
                    ci_jobs,
                    ..LegChoice::of(job, &log.trigger)
                });
                replayed.push((job.clone(), log));
            }
        }
        // A Linux leg of a job that failed on Windows proves nothing, but gives the model its tools.
        if selection.legs.is_empty() {
            selection.legs.extend(other_leg);
        }
        Ok(selection)
    }
}

fn why_not_found(listing: &Listing, log: &JobLog) -> String {
    let is_its = |path: &str| log.workflow.as_deref().is_none_or(|workflow| workflow == path);
    let problem = listing.problems.iter().find(|problem| is_its(&problem.path));
    match problem {
        Some(problem) => format!("its definition cannot be read: {problem}"),
        None => NOT_DEFINED.into(),
    }
}
