//! What a replay knows between two steps, and the contexts that it gives to the next.

use std::sync::Arc;

use super::{
    frame::{Frame, FrameEnd, Owner, Variables},
    layout::Layout,
};
use crate::{
    CheckoutNeeds, Files, Places, Problem, ToolRequest,
    github::{
        action::LocalActions,
        expression::{Scope, Value},
    },
    yaml::Node,
};

/// One leg of a job, ready to be replayed.
#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub(in crate::github) job: Node,
    /// The root of the file that holds the job.
    pub(in crate::github) workflow: Node,
    /// The contexts that are settled before the first step.
    pub(in crate::github) contexts: Value,
    /// The paths in those contexts whose values are not known.
    pub(in crate::github) unknown: Vec<String>,
    /// The toolchains that stand in for the container's image.
    pub(in crate::github) image_tools: Vec<ToolRequest>,
    /// The `path` of its checkout.
    pub(in crate::github) checkout_path: Option<String>,
}

/// What a walk through a job's steps has shown.
#[derive(Clone, Debug, Default)]
pub(crate) struct Survey {
    pub steps: usize,
    pub tools: Vec<ToolRequest>,
    pub checkout: CheckoutNeeds,
    pub checkout_path: Option<String>,
    /// Whether it ran a command of the repository, or of an action that checks the repository.
    pub runs_a_check: bool,
    pub first_omission: Option<Problem>,
    /// The first fault in a definition.
    pub problem: Option<Problem>,
    pub deployment_sign: Option<String>,
    pub leaves_processes: bool,
    /// Whether it downloads artifacts, and whether it uploads any.
    pub downloads: bool,
    pub uploads: bool,
}

/// The step that the caller has been given and has not reported on.
#[derive(Clone, Debug)]
pub(super) enum Awaited {
    Script { may_fail: bool },
    Tool,
}

#[derive(Clone, Debug)]
pub(crate) struct Replay {
    pub(super) plan: Arc<Plan>,
    pub(super) layout: Layout,
    /// The list of steps whose turn it is.
    pub(super) frame: Frame,
    /// The lists that wait for it, from the job's own on.
    pub(super) callers: Vec<Frame>,
    pub(super) image_tools_asked: usize,
    /// The folders that go before `PATH`, the latest last.
    pub(super) path: Vec<String>,
    /// The variables of the job, and those that earlier steps have set.
    pub(super) variables: Variables,
    /// The `version` and `path` of the toolchain that was last provided.
    pub(super) provided: Value,
    pub(super) awaited: Option<Awaited>,
    pub(super) actions: LocalActions,
    pub(super) survey: Survey,
}

impl Plan {
    pub(super) fn start(self: &Arc<Self>, places: &Places) -> Replay {
        let mut replay = Replay {
            plan: self.clone(),
            layout: Layout { places: places.clone(), checkout_path: self.checkout_path.clone() },
            frame: Frame::new(Owner::Job, self.job.clone()),
            callers: Vec::new(),
            image_tools_asked: 0,
            path: Vec::new(),
            variables: Variables::new(),
            provided: Value::Null,
            awaited: None,
            actions: LocalActions::default(),
            survey: Survey::default(),
        };
        // GitHub offers no `hashFiles` at these levels.
        let no_files = Files::default();
        for owner in [Some(&self.workflow), self.job.get("container"), Some(&self.job)].into_iter().flatten()
        {
            let variables = variables(owner, "env", &replay.scope(&no_files, &Variables::new()));
            replay.variables.extend(variables);
        }
        replay
    }
}

/// The variables under a key such as `env`. One that cannot be worked out is empty.
pub(in crate::github) fn variables(owner: &Node, key: &str, scope: &Scope) -> Variables {
    let Some(node) = owner.get(key) else { return Variables::new() };
    let value = |node| scope.value(node).unwrap_or_default();
    if node.is_map() {
        return node
            .entries()
            .iter()
            .map(|entry| (entry.key.to_string(), value(&entry.node).text()))
            .collect();
    }
    value(node).entries().iter().map(|(name, value)| (name.clone(), value.text())).collect()
}

impl Replay {
    /// The variables of the current step, given its own `env`.
    pub(super) fn environment(&self, own: &Variables) -> Variables {
        let levels = [&self.variables, &self.frame.variables, own];
        levels.into_iter().flatten().map(|(name, value)| (name.clone(), value.clone())).collect()
    }

    pub(super) fn scope<'a>(&self, files: &'a Files, own: &Variables) -> Scope<'a> {
        let place = |name| Value::from(self.layout.in_runner(name));
        let github = self.plan.contexts.get("github").unwrap_or(&Value::Null);
        let places = [("workspace", self.layout.workspace().into()), ("event_path", place("event.json"))];
        let runner = self.plan.contexts.get("runner").unwrap_or(&Value::Null).with([
            ("os", "Linux".into()),
            ("arch", if std::env::consts::ARCH == "aarch64" { "ARM64" } else { "X64" }.into()),
            ("name", "pitcrew".into()),
            ("environment", "github-hosted".into()),
            ("temp", place("temp")),
            ("tool_cache", place("tools")),
            ("workspace", place("work")),
        ]);
        let contexts = [
            ("github", github.with(places.into_iter().chain(self.frame.github.clone()))),
            ("runner", runner),
            (
                "env",
                Value::map(self.environment(own).into_iter().map(|(name, text)| (name, Value::Text(text)))),
            ),
            ("steps", self.frame.steps.clone()),
        ];
        let inputs = self.frame.inputs.clone().map(|inputs| ("inputs", inputs));
        Scope {
            files,
            contexts: self.plan.contexts.with(contexts.into_iter().chain(inputs)),
            unknown: [self.plan.unknown.as_slice(), &self.frame.unknown].concat(),
        }
    }

    /// The position of the current step in each list that led to it, such as `3.1`.
    pub(super) fn key(&self) -> String {
        let frames = self.callers.iter().chain([&self.frame]);
        frames.map(|frame| (frame.position + 1).to_string()).collect::<Vec<_>>().join(".")
    }

    pub(super) fn end_step(&mut self, ending: FrameEnd, outputs: Option<Value>) {
        self.frame.end_step(ending, outputs);
        self.provided = Value::Null;
    }
}
