//! Decides by `rules`, `only` and `except` whether a pipeline has a job, an include, or runs at all.
//!
//! Which files changed is not known, so `changes` always answers in favour of running.

use super::{condition, context::Context, event::Event, inheritance::flattened, variables::Variables};
use crate::{Problem, yaml::Node};

pub(super) enum Selection<'n> {
    Excluded,
    /// It has no rules, and nothing else excludes it.
    Included,
    IncludedBy(&'n Node),
}

impl<'n> Selection<'n> {
    pub fn is_included(&self) -> bool {
        !matches!(self, Self::Excluded)
    }

    pub fn rule(&self) -> Option<&'n Node> {
        if let Self::IncludedBy(rule) = self { Some(rule) } else { None }
    }

    pub fn variables(&self) -> Result<Variables, Problem> {
        self.rule().map_or(Ok(Variables::default()), Variables::of)
    }
}

/// Applies the `rules` key of a job, an include or a workflow.
pub(super) fn select<'n>(
    context: &Context,
    owner: &'n Node,
    variables: &Variables,
) -> Result<Selection<'n>, Problem> {
    let Some(rules) = owner.get("rules") else { return Ok(Selection::Included) };
    for rule in flattened(rules) {
        if !rule.is_map() {
            return Err(rule.problem("a rule must be a map, with keys such as `if` and `when`"));
        }
        let excludes = rule.text_of("when") == Some("never");
        let matches = rule.get("if").map_or(Ok(true), |condition| holds(context, condition, variables))?
            && rule.get("exists").map_or(Ok(true), |paths| any_exists(context, paths, variables))?
            && !(excludes && rule.get("changes").is_some());
        if matches {
            return Ok(if excludes { Selection::Excluded } else { Selection::IncludedBy(rule) });
        }
    }
    Ok(Selection::Excluded)
}

/// Applies a job's `rules`, or else its `only` and `except`.
pub(super) fn select_job<'n>(
    context: &Context,
    event: &Event,
    job: &'n Node,
    variables: &Variables,
    has_workflow_rules: bool,
) -> Result<Selection<'n>, Problem> {
    if job.get("rules").is_some() {
        return select(context, job, variables);
    }
    let refs_of = |policy: &'n Node| if policy.is_map() { policy.get("refs") } else { Some(policy) };
    let any_ref = |refs: &Node| any(refs, |pattern| names_ref(context, event, pattern));
    let any_condition = |conditions: &Node| any(conditions, |condition| holds(context, condition, variables));
    let (only, except) = (job.get("only"), job.get("except"));
    // Unless something says otherwise, a job is only for branches and tags.
    let is_usual_ref = !event.is_merge_request || (has_workflow_rules && only.is_none());
    let is_included = only.and_then(refs_of).map_or(Ok(is_usual_ref), any_ref)?
        && only.and_then(|only| only.get("variables")).map_or(Ok(true), any_condition)?
        && !except.and_then(refs_of).map_or(Ok(false), any_ref)?
        && !except.and_then(|except| except.get("variables")).map_or(Ok(false), any_condition)?;
    Ok(if is_included { Selection::Included } else { Selection::Excluded })
}

fn any(list: &Node, test: impl Fn(&Node) -> Result<bool, Problem>) -> Result<bool, Problem> {
    flattened(list).into_iter().try_fold(false, |found, item| Ok(found || test(item)?))
}

fn holds(context: &Context, condition: &Node, variables: &Variables) -> Result<bool, Problem> {
    let expression = condition.text().ok_or_else(|| condition.problem("a condition must be a text"))?;
    condition::holds(context, expression, variables).map_err(|cause| condition.problem(cause))
}

fn any_exists(context: &Context, exists: &Node, variables: &Variables) -> Result<bool, Problem> {
    // Another project's files cannot be seen from here.
    if exists.get("project").is_some() {
        return Ok(true);
    }
    any(exists.get("paths").unwrap_or(exists), |path| {
        let pattern = variables.substitute(path.text().unwrap_or_default(), |_| true);
        context.exists(pattern.trim_start_matches("./")).map_err(|cause| path.problem(cause))
    })
}

fn names_ref(context: &Context, event: &Event, node: &Node) -> Result<bool, Problem> {
    let written = node.text().ok_or_else(|| node.problem("a branch's name or pattern must be a text"))?;
    let (pattern, project) = written.split_once('@').unwrap_or((written, &event.trigger.repository));
    let source = match pattern {
        "pushes" => "push",
        "schedules" => "schedule",
        "triggers" => "trigger",
        "pipelines" => "pipeline",
        "external_pull_requests" => "external_pull_request_event",
        "api" | "chat" | "external" | "web" => pattern,
        _ => "",
    };
    let matches = match pattern {
        "merge_requests" => event.is_merge_request,
        "branches" => !event.is_merge_request,
        "tags" => false,
        _ if source == event.source => true,
        _ if event.is_merge_request => false,
        _ => context
            .matches(pattern, event.branch())
            .map_err(|cause| node.problem(cause))?
            .unwrap_or(pattern == event.branch()),
    };
    Ok(matches && project == event.trigger.repository)
}
