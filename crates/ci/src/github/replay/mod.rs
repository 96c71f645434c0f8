//! Walks through a job's steps, into the actions that they use and out again.

mod frame;
mod handover;
mod layout;
mod quoting;
mod results;
mod run;
mod script;
mod stand_in;
mod state;
mod turn;
mod uses;
mod version_file;

use std::sync::Arc;

pub(crate) use handover::{Handover, Outputs};
pub(super) use state::variables;
pub(crate) use state::{Plan, Replay};

use self::{
    frame::{FrameEnd, Owner, Variables},
    state::{Awaited, Survey},
    turn::{Omission, Turn},
};
use super::{action::LocalActions, expression::Value};
use crate::{Action, Files, Places, Step, StepOutcome, yaml::Node};

/// The most steps of one job, with those of its actions.
const MAX_STEPS: usize = 1000;

impl Replay {
    pub(crate) fn next(&mut self, files: &Files) -> Option<Step> {
        let mut attempt = self.clone();
        let step = attempt.advance(files);
        if files.has_missed() {
            return None;
        }
        *self = attempt;
        step
    }

    pub(crate) fn finish(&mut self, outcome: StepOutcome) {
        match (self.awaited.take(), outcome) {
            (Some(Awaited::Script { may_fail }), StepOutcome::Ran { passed, results }) => {
                let result = |index: usize| results.get(index).map_or("", String::as_str);
                let event_texts = results::event_texts(&self.plan.contexts);
                self.variables.extend(results::assignments(result(0), &event_texts));
                self.path.extend(results::lines(result(1)).map(|folder| folder.replace('\0', "")));
                let outputs = results::assignments(result(2), &event_texts).into_iter().rev();
                let outputs = Value::map(outputs.map(|(name, text)| (name, Value::Text(text))));
                let ending =
                    if passed { FrameEnd::Passed } else { FrameEnd::Failed { is_allowed: may_fail } };
                self.end_step(ending, Some(outputs));
            }
            (Some(Awaited::Script { .. }), _) => self.end_step(FrameEnd::Passed, None),
            (Some(Awaited::Tool), StepOutcome::Provided { version, path, variables }) => {
                let folder = path.first().cloned().unwrap_or_default();
                self.provided = Value::map([("version", version.into()), ("path", folder.into())]);
                self.path.extend(path.into_iter().rev());
                self.variables.extend(variables.into_iter().map(|(name, value)| (name, value.into())));
            }
            (Some(Awaited::Tool) | None, _) => {}
        }
    }

    /// Walks through a plan without running anything. A step that might run counts as running.
    pub(super) fn survey(plan: Plan, actions: &mut LocalActions, files: &Files) -> Survey {
        let places = Places { workspace: "/workspace".to_owned(), runner: "/runner".to_owned() };
        let mut replay = Arc::new(plan).start(&places);
        std::mem::swap(&mut replay.actions, actions);
        while replay.advance(files).is_some() {}
        *actions = replay.actions;
        Survey { checkout_path: replay.layout.checkout_path, ..replay.survey }
    }

    fn advance(&mut self, files: &Files) -> Option<Step> {
        self.finish(StepOutcome::NotRun);
        if let Some(request) = self.plan.image_tools.get(self.image_tools_asked).cloned() {
            self.image_tools_asked += 1;
            let key = format!("0.tool{}", self.image_tools_asked);
            let action = self.provide(request);
            return Some(Step {
                key,
                name: "Initialize containers".to_owned(),
                may_fail: false,
                needed_job: None,
                action,
            });
        }
        loop {
            let Some(node) = self.frame.step().cloned() else {
                self.leave_action(files)?;
                continue;
            };
            self.survey.steps += 1;
            if self.survey.steps > MAX_STEPS {
                self.survey
                    .problem
                    .get_or_insert(node.problem(format!("it has more than {MAX_STEPS} steps")));
                return None;
            }
            if let Some(step) = self.take_turn(&node, files) {
                return Some(step);
            }
        }
    }

    /// Works out the current step. It gives nothing if the caller has no part in it.
    fn take_turn(&mut self, node: &Node, files: &Files) -> Option<Step> {
        let variables = state::variables(node, "env", &self.scope(files, &Variables::new()));
        let scope = self.scope(files, &variables);
        let name = self.frame.name.clone().unwrap_or_else(|| turn::displayed_name(node, &scope));
        let may_fail = self.frame.may_fail || scope.is_set(node, "continue-on-error");
        let turn = Turn { node, scope, variables, name, may_fail };
        let key = self.key();
        let action = match self.act(&turn) {
            Ok(action) => action?,
            Err(Omission(reason)) => {
                self.end_step(FrameEnd::Passed, None);
                let place = self.callers.first().and_then(|job| job.step()).unwrap_or(node);
                self.survey.first_omission.get_or_insert_with(|| place.problem(&reason));
                Action::LeaveOut(reason)
            }
        };
        let key = match action {
            Action::Provide(_) => format!("{key}.tool{}", self.frame.tools_asked),
            _ => key,
        };
        Some(Step { key, name: turn.name, may_fail, needed_job: None, action })
    }

    fn act(&mut self, turn: &Turn) -> Result<Option<Action>, Omission> {
        if !turn.scope.allows(turn.node)? {
            self.end_step(FrameEnd::Skipped, Some(Value::Null));
            return Ok(None);
        }
        match (turn.node.text_of("uses"), self.frame.owner) {
            (Some(uses), _) => self.enter_action(uses.trim(), turn).map(|()| None),
            (None, Owner::StandIn { .. }) if turn.node.get("run").is_none() => self.stand_in(turn),
            (None, _) => self.run(turn).map(Some),
        }
    }
}
