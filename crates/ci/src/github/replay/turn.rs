//! One step of a definition, at the moment when its turn has come.

use super::{
    frame::Variables,
    state::{Awaited, Replay},
};
use crate::{Action, Problem, ToolRequest, github::expression::Scope, yaml::Node};

pub(super) struct Turn<'a> {
    pub node: &'a Node,
    pub scope: Scope<'a>,
    /// The step's own `env`.
    pub variables: Variables,
    pub name: String,
    pub may_fail: bool,
}

/// The reason to leave a step out, as a clause.
pub(super) struct Omission(pub String);

impl From<Problem> for Omission {
    fn from(problem: Problem) -> Self {
        Self(problem.cause)
    }
}

impl Turn<'_> {
    /// The value of one of the step's keys, which is empty if it has none.
    pub fn string(&self, key: &str) -> Result<String, Problem> {
        Ok(self.scope.value_of(self.node, key)?.string())
    }
}

/// The step's `name`, or else "Run" and its action or its first line.
pub(super) fn displayed_name(step: &Node, scope: &Scope) -> String {
    let text = |key| {
        let node = step.get(key)?;
        scope.value(node).map_or_else(|_| node.text().map(str::to_owned), |value| Some(value.string()))
    };
    text("name").map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()).unwrap_or_else(|| {
        let subject = text("uses").or_else(|| text("run")).unwrap_or_default();
        format!("Run {}", subject.trim_start().lines().next().unwrap_or_default().trim_end())
    })
}

impl Replay {
    /// Asks for a toolchain.
    pub(super) fn provide(&mut self, request: ToolRequest) -> Action {
        if !self.survey.tools.contains(&request) {
            self.survey.tools.push(request.clone());
        }
        self.awaited = Some(Awaited::Tool);
        Action::Provide(request)
    }
}
