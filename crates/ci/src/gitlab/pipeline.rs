//! Works out the jobs of one pipeline, and of the child pipelines that it starts.

use std::collections::HashSet;

use super::{
    context::{Context, quoted},
    deployment,
    event::Event,
    include::{self, Definition},
    inheritance::{Inheritance, inherits},
    order::Order,
    parallel::{self, Leg},
    plan,
    rules::{self, Selection},
    variables::Variables,
};
use crate::{Job, Problem, needed, yaml::Node};

/// The most jobs of a pipeline with its children, counting each leg.
const MAX_JOBS: usize = 2000;
/// GitLab's own limit.
const MAX_CHILD_LEVELS: usize = 2;
const SETTINGS: [&str; 11] = [
    "default",
    "include",
    "stages",
    "types",
    "variables",
    "workflow",
    "image",
    "services",
    "cache",
    "before_script",
    "after_script",
];

/// In the jobs that it returns, `is_started_by_commits` says whether this event starts them.
pub(super) fn jobs(context: &Context, event: &Event) -> Result<Vec<Job>, Problem> {
    let definition = include::read_file(context, event.trigger.gitlab_root_file(), &event.variables())?;
    read(context, event, &definition, &Variables::default(), 0)
}

/// `upstream` holds the variables that a parent passes down, which override the pipeline's own.
fn read(
    context: &Context,
    event: &Event,
    definition: &Definition,
    upstream: &Variables,
    level: usize,
) -> Result<Vec<Job>, Problem> {
    let Definition { root: Some(root), foreign } = definition else { return Ok(Vec::new()) };
    let mut inheritance = Inheritance::new(context, root, foreign);
    let predefined = event.variables();
    let globals = Variables::of(&inheritance.setting(root, "variables")?)?;
    let workflow = match inheritance.setting(root, "workflow") {
        Ok(setting) => setting.get("workflow").cloned(),
        // Rules from an include that cannot be read are taken to let the pipeline run.
        Err(_) if !foreign.is_empty() => None,
        Err(problem) => return Err(problem),
    };
    let selection = match &workflow {
        Some(workflow) => rules::select(context, workflow, &predefined.with(&globals).with(upstream))?,
        None => Selection::Included,
    };

    let entries = root.entries().iter();
    let entries = entries.filter(|entry| !entry.key.starts_with('.') && !SETTINGS.contains(&&*entry.key));
    let mut resolved = Vec::new();
    for entry in entries {
        if resolved.len() == MAX_JOBS {
            return Err(too_many_jobs(&entry.node));
        }
        resolved.push(match inheritance.job(entry) {
            Ok(node) => (&*entry.key, node, None),
            Err(problem) => (&*entry.key, entry.node.clone(), Some(problem)),
        });
    }
    let stages = inheritance.setting(root, "stages")?;
    let pipeline = Pipeline {
        context,
        event,
        predefined,
        globals: globals.with(&selection.variables()?),
        upstream,
        runs: selection.is_included(),
        has_workflow_rules: workflow.as_ref().is_some_and(|workflow| workflow.get("rules").is_some()),
        order: Order::new(stages.get("stages"), resolved.iter().map(|(id, node, _)| (*id, node))),
        foreign,
        level,
    };

    let mut jobs = Vec::new();
    for (id, node, problem) in &resolved {
        let (legs, problem) = match parallel::legs(id, node) {
            Ok(legs) => (legs, problem.clone()),
            Err(invalid) => (vec![Leg::only(id)], problem.clone().or(Some(invalid))),
        };
        for leg in legs {
            context.spend_on(node)?;
            jobs.extend(pipeline.leg(id, node, leg, problem.clone()));
            if jobs.len() > MAX_JOBS {
                return Err(too_many_jobs(node));
            }
        }
    }
    let lacking = needed::link(&mut jobs);
    for (job, sources) in jobs.iter_mut().zip(lacking) {
        if let Ok(plan) = &mut job.plan {
            plan.gaps.extend(sources.iter().map(|source| format!("the artifacts of {}", quoted(source))));
        }
    }
    Ok(jobs)
}

fn too_many_jobs(node: &Node) -> Problem {
    node.problem(format!("the pipeline has more than {MAX_JOBS} jobs"))
}

struct Pipeline<'a> {
    context: &'a Context<'a>,
    event: &'a Event<'a>,
    predefined: Variables,
    globals: Variables,
    upstream: &'a Variables,
    /// Whether `workflow:rules` lets it run.
    runs: bool,
    has_workflow_rules: bool,
    order: Order<'a>,
    foreign: &'a [String],
    level: usize,
}

impl Pipeline<'_> {
    /// One leg, followed by the jobs of the child pipeline that it starts.
    fn leg(&self, id: &str, node: &Node, leg: Leg, problem: Option<Problem>) -> Vec<Job> {
        let stage = Order::stage(node);
        let mut predefined = self.predefined.with(&leg.predefined);
        predefined.set_literal("CI_JOB_STAGE", stage);
        let (selection, defined, problem) = match self.select(node, &leg, &predefined) {
            Ok((selection, defined)) => (selection, defined, problem),
            Err(invalid) => (Selection::Included, Variables::default(), problem.or(Some(invalid))),
        };
        let setting = |key| selection.rule().and_then(|rule| rule.get(key)).or(node.get(key));
        let when = setting("when").and_then(Node::text).unwrap_or("on_success");
        let is_optional_manual = node.text_of("when") == Some("manual") && node.get("rules").is_none();
        let trigger = node.get("trigger");
        let is_whole = problem.is_none() && (node.get("script").is_some() || trigger.is_some());
        let waits_for = self.order.waits_for(node, setting("needs"));
        let spent = self.context.spend(waits_for.iter().map(|id| id.len() + size_of::<String>()).sum());

        let plan = match problem.or(spent.err().map(|cause| node.problem(cause))) {
            Some(problem) => Err(problem),
            None => self.order.check(id, node, self.foreign.is_empty()).and_then(|()| {
                let mut plan = plan::of(self.context, node, &predefined, &defined, self.foreign)?;
                plan.exchange.sources =
                    self.order.artifact_sources(node, &waits_for).map(str::to_owned).collect();
                Ok(plan)
            }),
        };
        let unseen = || (!is_whole).then(|| "its definition cannot be read in full".to_owned());
        let mut job = Job {
            workflow: self.event.trigger.gitlab_root_file().to_owned(),
            id: id.to_owned(),
            name: leg.name,
            is_started_by_commits: self.runs
                && selection.is_included()
                && !["manual", "never", "on_failure"].contains(&when),
            may_fail: setting("allow_failure").map_or(is_optional_manual, |flag| flag.text() == Some("true")),
            deployment_sign: deployment::sign(id, stage, node).or_else(unseen),
            waits_for,
            plan,
        };
        let children = trigger.map_or(Vec::new(), |trigger| self.adopt_children(&mut job, trigger, &defined));
        std::iter::once(job).chain(children).collect()
    }

    /// Whether the pipeline has this leg, and the variables that the definition gives it.
    fn select<'n>(
        &self,
        node: &'n Node,
        leg: &Leg,
        predefined: &Variables,
    ) -> Result<(Selection<'n>, Variables), Problem> {
        let inherited = self.globals.filtered(|name| inherits(node, "variables", name));
        let own = inherited.with(&Variables::of(node)?).with(&leg.matrix);
        let visible = predefined.with(&own).with(self.upstream);
        let selection = rules::select_job(self.context, self.event, node, &visible, self.has_workflow_rules)?;
        let defined = own.with(&selection.variables()?).with(self.upstream);
        Ok((selection, defined))
    }

    /// The jobs of a local child pipeline. They start when `parent` could, and it ends when they have.
    fn adopt_children(&self, parent: &mut Job, trigger: &Node, defined: &Variables) -> Vec<Job> {
        let mut children = self.children(trigger, defined).unwrap_or_else(|problem| {
            self.context.report(problem);
            Vec::new()
        });
        if children.is_empty() {
            parent.deployment_sign = Some("it starts a pipeline whose jobs are not known".to_owned());
        }
        for child in &mut children {
            let own = child.waits_for.iter().map(|id| format!("{}/{id}", parent.id));
            child.waits_for = own.chain(parent.waits_for.iter().cloned()).collect();
            child.id = format!("{}/{}", parent.id, child.id);
            child.is_started_by_commits &= parent.is_started_by_commits;
            child.may_fail |= parent.may_fail;
            child.deployment_sign = child.deployment_sign.take().or(parent.deployment_sign.clone());
        }
        let mut seen = HashSet::new();
        parent
            .waits_for
            .extend(children.iter().filter(|child| seen.insert(&child.id)).map(|child| child.id.clone()));
        children
    }

    fn children(&self, trigger: &Node, defined: &Variables) -> Result<Vec<Job>, Problem> {
        let Some(list) = trigger.get("include") else { return Ok(Vec::new()) };
        if self.level == MAX_CHILD_LEVELS {
            return Err(list.problem(format!("child pipelines are nested more than {MAX_CHILD_LEVELS} deep")));
        }
        let forwards = trigger.get("forward").and_then(|forward| forward.text_of("yaml_variables"));
        let upstream = defined.filtered(|_| forwards != Some("false"));
        let event = Event { source: "parent_pipeline", ..*self.event };
        let definition = include::read_list(self.context, list, &event.variables().with(&upstream))?;
        read(self.context, &event, &definition, &upstream, self.level + 1)
    }
}
