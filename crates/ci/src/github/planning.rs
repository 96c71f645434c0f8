//! Makes the plan of one leg, by walking through its steps as if each had passed.

use std::sync::Arc;

use super::{
    action::LocalActions,
    expression::{Scope, Value},
    machine, matrix,
    replay::{Plan, Replay, variables},
};
use crate::{
    Files, Problem,
    job::{Exchange, PlanSteps},
    yaml::Node,
};

/// The most steps that are walked for one repository, over all legs.
const MAX_PLANNED_STEPS: usize = 200_000;

pub(super) struct Planner<'a> {
    pub files: &'a Files,
    pub actions: LocalActions,
    planned_steps: usize,
}

impl<'a> Planner<'a> {
    pub fn new(files: &'a Files) -> Self {
        Self { files, actions: LocalActions::default(), planned_steps: 0 }
    }

    /// Also fills in `deployment_sign`, if a command shows one only once its expressions are evaluated.
    pub fn plan(
        &mut self,
        job: &Node,
        workflow: &Node,
        scope: &Scope,
        deployment_sign: &mut Option<String>,
    ) -> Result<crate::Plan, Problem> {
        if let Some(environment) = job.get("environment") {
            return Err(environment.problem("it has an environment"));
        }
        if self.planned_steps > MAX_PLANNED_STEPS {
            deployment_sign.get_or_insert_with(|| "its steps cannot be read".to_owned());
            return Err(job.problem(format!("the workflows have more than {MAX_PLANNED_STEPS} steps in all")));
        }
        // A service's own variables may read those of the workflow and the job.
        let mut env = variables(workflow, "env", scope);
        env.extend(variables(job, "env", scope));
        let env = Value::map(env.into_iter().map(|(name, text)| (name, Value::Text(text))));
        let machine = machine::read(job, &scope.with([("env", env)]))?;
        let mut plan = Plan {
            job: job.clone(),
            workflow: workflow.clone(),
            contexts: scope.contexts.with([("job", machine.context)]),
            unknown: scope.unknown.clone(),
            image_tools: machine.tools,
            checkout_path: None,
        };
        plan.unknown.extend(matrix::computed(job).map(|_| "matrix".to_owned()));
        let survey = Replay::survey(plan.clone(), &mut self.actions, self.files);
        self.planned_steps += survey.steps;
        *deployment_sign = deployment_sign.take().or(survey.deployment_sign);
        if let Some(problem) = survey.problem {
            return Err(problem);
        }
        if !survey.runs_a_check {
            return Err(match survey.first_omission {
                Some(step) => {
                    Problem { cause: format!("none of its commands can run here: {}", step.cause), ..step }
                }
                None => job.problem("it runs no command"),
            });
        }
        plan.checkout_path = survey.checkout_path;
        let values = scope.contexts.get("matrix").into_iter().flat_map(|matrix| matrix.entries());
        let matrix = values.map(|(key, value)| (key.clone(), value.leaves().join(" "))).collect();
        Ok(crate::Plan {
            checkout: survey.checkout,
            services: machine.services,
            tools: survey.tools,
            gaps: machine.gaps,
            has_unknown_image: machine.has_unknown_image,
            leaves_processes: survey.leaves_processes,
            steps: PlanSteps::Github(Arc::new(plan)),
            exchange: Exchange {
                downloads: survey.downloads,
                uploads: survey.uploads,
                matrix,
                ..Exchange::default()
            },
            needed: Vec::new(),
            leg_name: None,
        })
    }
}
