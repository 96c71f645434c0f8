//! The progress through one list of steps: the job's own, or those of an action that a step uses.

use std::collections::BTreeMap;

use crate::{
    github::expression::{Text, Value},
    yaml::Node,
};

pub(in crate::github) type Variables = BTreeMap<String, Text>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Owner {
    Job,
    LocalAction,
    /// A stand-in, with whether its commands check the repository or only prepare for that.
    StandIn {
        is_check: bool,
    },
}

#[derive(Clone, Debug)]
pub(super) struct Frame {
    pub owner: Owner,
    /// The job or the action.
    pub definition: Node,
    /// The index of the step whose turn it is.
    pub position: usize,
    /// How many toolchains that step has asked for so far.
    pub tools_asked: usize,
    /// The displayed name of the job's step that led here.
    pub name: Option<String>,
    /// Whether the job passes although a step in here fails.
    pub may_fail: bool,
    /// The `inputs` context of an action.
    pub inputs: Option<Value>,
    /// What an action adds to the `github` context.
    pub github: Vec<(&'static str, Value)>,
    /// The `env` of the steps that led here.
    pub variables: Variables,
    /// The `steps` context.
    pub steps: Value,
    /// The paths of the outputs that CI had and this replay lacks.
    pub unknown: Vec<String>,
    pub has_failed: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum FrameEnd {
    Passed,
    Failed { is_allowed: bool },
    Skipped,
}

impl Frame {
    pub fn new(owner: Owner, definition: Node) -> Self {
        Self {
            owner,
            definition,
            position: 0,
            tools_asked: 0,
            name: None,
            may_fail: false,
            inputs: None,
            github: Vec::new(),
            variables: Variables::new(),
            steps: Value::map::<&str>([]),
            unknown: Vec::new(),
            has_failed: false,
        }
    }

    pub fn step(&self) -> Option<&Node> {
        crate::github::action::steps(&self.definition).get(self.position)
    }

    /// Records how the current step ended, and moves on. `outputs` is `None` if they are not known.
    pub fn end_step(&mut self, ending: FrameEnd, outputs: Option<Value>) {
        let (outcome, conclusion) = match ending {
            FrameEnd::Passed => ("success", "success"),
            FrameEnd::Failed { is_allowed: true } => ("failure", "success"),
            FrameEnd::Failed { is_allowed: false } => ("failure", "failure"),
            FrameEnd::Skipped => ("skipped", "skipped"),
        };
        self.has_failed |= conclusion == "failure";
        if let Some(id) = self.step().and_then(|step| step.text_of("id")).map(str::to_lowercase) {
            self.unknown.extend(outputs.is_none().then(|| format!("steps.{id}.outputs")));
            let outputs = outputs.unwrap_or_default();
            let result =
                [("outputs", outputs), ("outcome", outcome.into()), ("conclusion", conclusion.into())];
            self.steps = self.steps.with([(id.as_str(), Value::map(result))]);
        }
        self.position += 1;
        self.tools_asked = 0;
    }
}
