//! Lists every leg of every job in a repository's workflows, and of the workflows that those call.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    action, deployment,
    event::{self, Events},
    expression::{self, Scope, Value},
    matrix::{self, Leg},
    needs,
    planning::Planner,
    workflow::{self, Workflow},
};
use crate::{Files, Job, Listing, Problem, Trigger, job::PlanSteps, needed, shell, yaml::Node};

/// The most legs that are listed for one repository.
const MAX_LISTED_LEGS: usize = 5000;
/// GitHub's own limit on a chain of workflows that call each other.
const MAX_CALL_DEPTH: usize = 10;

pub(crate) fn list(files: &Files, trigger: &Trigger) -> Listing {
    let paths = files.paths().filter(|path| workflow::is_workflow(path));
    let workflows: BTreeMap<_, _> = paths.map(|path| (path, Workflow::read(path, files))).collect();
    let mut lister =
        Lister { workflows: &workflows, planner: Planner::new(files), jobs: Vec::new(), legs: 0 };
    let mut listing = Listing::default();
    for (path, workflow) in &workflows {
        let outcome = workflow.clone().and_then(|workflow| lister.list_file(path, &workflow, trigger));
        let jobs = std::mem::take(&mut lister.jobs);
        match outcome {
            Ok(()) => listing.jobs.extend(with_needed_jobs(with_called_jobs_awaited(jobs))),
            Err(problem) => listing.problems.push(problem),
        }
    }
    let workflow_paths = workflows.keys().map(|path| (*path).to_owned());
    listing.definition_files.paths = workflow_paths.chain(lister.planner.actions.paths().cloned()).collect();
    listing
}

/// Waiting for a job that calls a workflow means waiting for each job of that workflow.
fn with_called_jobs_awaited(mut jobs: Vec<Job>) -> Vec<Job> {
    let ids: BTreeSet<_> = jobs.iter().map(|job| job.id.clone()).collect();
    for job in &mut jobs {
        let needed: BTreeSet<_> = job.waits_for.iter().map(|id| id.to_ascii_lowercase()).collect();
        let is_awaited = |id: &&String| {
            let id = id.to_ascii_lowercase();
            needed.contains(&id) || id.match_indices('/').any(|(end, _)| needed.contains(&id[..end]))
        };
        job.waits_for =
            if needed.is_empty() { Vec::new() } else { ids.iter().filter(is_awaited).cloned().collect() };
    }
    jobs
}

/// A job whose matrix is computed cannot be replayed without the job that computes it.
fn with_needed_jobs(mut jobs: Vec<Job>) -> Vec<Job> {
    let lacking = needed::link(&mut jobs);
    for (job, lacking) in jobs.iter_mut().zip(lacking) {
        if let (Ok(plan), Some(source)) = (&job.plan, lacking.first())
            && let PlanSteps::Github(plan) = &plan.steps
            && let Some(matrix) = matrix::computed(&plan.job)
        {
            let cause =
                format!("its matrix is computed by another job, and `{source}` cannot be replayed first");
            job.plan = Err(matrix.problem(cause));
        }
    }
    jobs
}

/// What the jobs of a workflow take over from whatever started it: an event, or a job that calls it.
#[derive(Clone)]
struct Caller<'a> {
    /// The paths of the workflows that led here, from the one that the event started.
    chain: Vec<String>,
    id_prefix: String,
    name_prefix: String,
    events: Events,
    scope: Scope<'a>,
    permissions: Option<Node>,
    waits_for: Vec<String>,
    deployment_sign: Option<String>,
}

struct Lister<'a> {
    workflows: &'a BTreeMap<&'a str, Result<Workflow, Problem>>,
    planner: Planner<'a>,
    /// The jobs of the file that is being listed.
    jobs: Vec<Job>,
    legs: usize,
}

impl<'a> Lister<'a> {
    fn list_file(&mut self, path: &str, workflow: &Workflow, trigger: &Trigger) -> Result<(), Problem> {
        if event::names(&workflow.on) == ["workflow_call"] {
            return Ok(());
        }
        let events = Events::new(&workflow.root, &workflow.on, trigger);
        // A local checkout may not know which repository it is.
        let unknown = ["github.repository", "github.repository_owner"].map(str::to_owned);
        let unknown = if trigger.repository.is_empty() { unknown.to_vec() } else { Vec::new() };
        let texts = |values: &BTreeMap<String, String>| {
            Value::map(values.iter().map(|(name, value)| (name.clone(), Value::from(value.as_str()))))
        };
        let (vars, secrets) = (texts(&trigger.variables), texts(&trigger.secrets));
        let contexts =
            Value::map([("github", events.replayed().context.clone()), ("vars", vars), ("secrets", secrets)]);
        let scope = Scope { files: self.planner.files, contexts, unknown };
        let inputs = workflow.inputs(&events.replayed().name, &Value::Null, &scope);
        let caller = Caller {
            chain: vec![path.to_owned()],
            id_prefix: String::new(),
            name_prefix: String::new(),
            events,
            scope: scope.with([("inputs", inputs)]),
            permissions: None,
            waits_for: Vec::new(),
            deployment_sign: None,
        };
        self.list_workflow(workflow, &caller)
    }

    fn list_workflow(&mut self, workflow: &Workflow, caller: &Caller<'a>) -> Result<(), Problem> {
        let events = needs::events_by_job(&workflow.jobs, &caller.events, &caller.scope)?;
        for entry in workflow.jobs.entries() {
            let job = &entry.node;
            let mut own = caller.clone();
            own.events = events.get(&entry.key.to_lowercase()).unwrap_or(&caller.events).clone();
            let github = own.events.replayed().context.with([("job", (*entry.key).into())]);
            own.scope = caller.scope.with([("github", github), ("needs", needs::context(job))]);
            own.scope
                .unknown
                .extend(needs::names(job).map(|name| format!("needs.{}.outputs", name.to_lowercase())));
            own.waits_for.extend(needs::names(job).map(|name| format!("{}{name}", caller.id_prefix)));
            let permissions = job.get("permissions").or(workflow.root.get("permissions"));
            own.permissions = permissions.cloned().or(own.permissions);
            // The jobs of a called workflow may narrow the permissions, so they are judged there.
            let permissions = own.permissions.as_ref().filter(|_| job.get("uses").is_none());
            own.deployment_sign = own
                .deployment_sign
                .or_else(|| deployment::sign_of_settings(job, &workflow.root, permissions))
                .or_else(|| deployment::sign_of_steps(job, &mut self.planner.actions, self.planner.files));
            self.list_job(&entry.key, job, workflow, &own)?;
        }
        Ok(())
    }

    fn list_job(
        &mut self,
        id: &str,
        job: &Node,
        workflow: &Workflow,
        own: &Caller<'a>,
    ) -> Result<(), Problem> {
        let legs = check(job).and_then(|()| match matrix::computed(job) {
            None => matrix::legs(job, &own.scope),
            // One plan stands for all legs, until the replay knows them.
            Some(_) if job.get("uses").is_none() && needs::sources(job).next().is_some() => {
                Ok(vec![Leg::default()])
            }
            Some(matrix) => Err(matrix.problem("its matrix is computed by another job")),
        });
        let (legs, problem) = match legs {
            Ok(legs) => (legs, None),
            Err(problem) => (vec![Leg::default()], Some(problem)),
        };
        for (index, leg) in legs.iter().enumerate() {
            self.legs += 1;
            if self.legs > MAX_LISTED_LEGS {
                return Err(
                    job.problem(format!("the workflows have more than {MAX_LISTED_LEGS} legs in all"))
                );
            }
            let numbers = [("job-index", index), ("job-total", legs.len())];
            let strategy = Value::map(numbers.map(|(key, number)| (key, Value::Number(number as f64))));
            let scope = own.scope.with([("matrix", leg.values.clone()), ("strategy", strategy)]);
            let id_in_listing = format!("{}{id}", own.id_prefix);
            let name = format!("{}{}", own.name_prefix, leg.name(id, job, &scope));
            let mut deployment_sign = own.deployment_sign.clone();
            let plan = match (problem.clone(), job.get("uses")) {
                (Some(problem), _) => Err(problem),
                (None, None) => {
                    let plan = self.planner.plan(job, &workflow.root, &scope, &mut deployment_sign);
                    plan.map(|mut plan| {
                        let sources = needs::sources(job).map(|name| format!("{}{name}", own.id_prefix));
                        plan.exchange.sources = sources.collect();
                        plan
                    })
                }
                (None, Some(uses)) => {
                    let (id_prefix, name_prefix) = (format!("{id_in_listing}/"), format!("{name} / "));
                    let caller = Caller { id_prefix, name_prefix, scope: scope.clone(), ..own.clone() };
                    match self.list_called(job, uses, caller) {
                        Ok(()) => continue,
                        Err(problem) => Err(problem),
                    }
                }
            };
            if job.get("uses").is_some() || (problem.is_some() && check(job).is_err()) {
                deployment_sign.get_or_insert_with(|| "its steps cannot be read".to_owned());
            }
            self.jobs.push(Job {
                workflow: own.chain.first().cloned().unwrap_or_default(),
                id: id_in_listing,
                name,
                is_started_by_commits: !own.events.starting.is_empty(),
                may_fail: scope.is_set(job, "continue-on-error"),
                deployment_sign,
                waits_for: own.waits_for.clone(),
                plan,
            });
        }
        Ok(())
    }

    fn list_called(&mut self, job: &Node, uses: &Node, mut caller: Caller<'a>) -> Result<(), Problem> {
        let target = uses.text().unwrap_or_default();
        let Some(path) = action::local_path(target).and_then(|path| shell::resolve("", path)) else {
            let name = target.split('@').next().unwrap_or(target);
            return Err(uses.problem(format!("it calls {name}, a workflow of another repository")));
        };
        if caller.chain.contains(&path) {
            return Err(uses.problem(format!("it calls {path} in a cycle")));
        }
        if caller.chain.len() == MAX_CALL_DEPTH {
            return Err(
                uses.problem(format!("workflows call each other more than {MAX_CALL_DEPTH} levels deep"))
            );
        }
        let missing = || uses.problem(format!("it calls {path}, which is not a workflow"));
        let workflow = self.workflows.get(path.as_str()).ok_or_else(missing)?.clone()?;
        let inputs = workflow.inputs("workflow_call", &caller.scope.value_of(job, "with")?, &caller.scope);
        caller.scope = caller.scope.with([("inputs", inputs), ("matrix", Value::Null)]);
        caller.chain.push(path);
        self.list_workflow(&workflow, &caller)
    }
}

fn check(job: &Node) -> Result<(), Problem> {
    if !job.is_map() {
        return Err(job.problem("the job is not a map"));
    }
    expression::reads(job)?;
    if job.get("uses").is_some() { Ok(()) } else { action::check_steps(job) }
}
