//! Enters the action that a step uses, and hands its outputs back when its steps are done.

use super::{
    frame::{Frame, FrameEnd, Owner, Variables},
    state::{self, Replay},
    turn::{Omission, Turn},
};
use crate::{
    Files, Problem,
    github::{
        action,
        expression::{Scope, Value},
        secrets,
    },
    shell,
    yaml::{self, Node},
};

/// GitHub's own limit on actions that use actions.
const MAX_ACTION_DEPTH: usize = 10;

impl Replay {
    pub(super) fn enter_action(&mut self, uses: &str, turn: &Turn) -> Result<(), Omission> {
        let (name, reference) = uses.split_once('@').unwrap_or((uses, ""));
        let mut frame = match (action::local_path(uses), action::stand_in(uses)) {
            (Some(_), _) => self.local_frame(uses, turn)?,
            (None, Some(stand_in)) => {
                self.survey.downloads |= stand_in.get("downloads").is_some();
                self.survey.uploads |= stand_in.get("uploads").is_some();
                let owner = Owner::StandIn { is_check: stand_in.get("is-check").is_some() };
                Frame {
                    github: vec![("action_ref", reference.into())],
                    ..Frame::new(owner, stand_in.clone())
                }
            }
            (None, None) if uses.starts_with("docker://") => {
                return Err(Omission("it needs Docker".to_owned()));
            }
            (None, None) => {
                return Err(Omission(format!("it uses {name}, an action that Pitcrew does not know")));
            }
        };
        frame.name = Some(turn.name.clone());
        frame.may_fail = turn.may_fail;
        frame.variables = self.frame.variables.clone().into_iter().chain(turn.variables.clone()).collect();
        // A stand-in with no steps needs no inputs, and a cache's key can be slow to work out.
        frame.inputs = frame.step().is_some().then(|| inputs(turn.node, &frame.definition, &turn.scope));
        self.callers.push(std::mem::replace(&mut self.frame, frame));
        Ok(())
    }

    fn local_frame(&mut self, uses: &str, turn: &Turn) -> Result<Frame, Omission> {
        let folder = match uses.strip_prefix("$/") {
            Some(path) => shell::resolve("", path),
            None => self.layout.in_repository(uses),
        };
        let found = folder.and_then(|folder| Some((self.actions.get(&folder, turn.scope.files)?, folder)));
        let (definition, folder) =
            found.ok_or(Omission(format!("it uses {uses}, which is not in the repository")))?;
        let definition = definition.and_then(|definition| self.check_nesting(definition, turn.node));
        let definition = definition.inspect_err(|problem| {
            self.survey.problem.get_or_insert(problem.clone());
        })?;
        if !action::is_composite(&definition) {
            return Err(Omission(format!("it uses {uses}, which is not a composite action")));
        }
        if let Some(reason) = secrets::reason_to_leave_out(turn.node, None, &turn.scope) {
            return Err(Omission(reason));
        }
        let path = format!("{}/{folder}", self.layout.places.workspace);
        let github = vec![("action_path", path.trim_end_matches('/').into())];
        Ok(Frame { github, ..Frame::new(Owner::LocalAction, definition) })
    }

    fn check_nesting(&self, definition: Node, step: &Node) -> Result<Node, Problem> {
        if self.callers.iter().chain([&self.frame]).any(|frame| frame.definition.path == definition.path) {
            return Err(step.problem(format!("it uses {} in a cycle", definition.path)));
        }
        if self.callers.len() >= MAX_ACTION_DEPTH {
            return Err(
                step.problem(format!("actions use each other more than {MAX_ACTION_DEPTH} levels deep"))
            );
        }
        Ok(definition)
    }

    /// Ends the step that used the current action. It gives `None` if the job's own steps are done.
    pub(super) fn leave_action(&mut self, files: &Files) -> Option<()> {
        let caller = self.callers.pop()?;
        let scope = self.scope(files, &Variables::new());
        let done = std::mem::replace(&mut self.frame, caller);
        let declared = done.definition.get("outputs").map(Node::entries).unwrap_or_default();
        let value = |output: &Node| scope.value(output.get("value").unwrap_or(output)).unwrap_or_default();
        let outputs = declared.iter().map(|output| (&*output.key, Value::Text(value(&output.node).text())));
        let ending =
            if done.has_failed { FrameEnd::Failed { is_allowed: done.may_fail } } else { FrameEnd::Passed };
        let are_known = done.unknown.is_empty() || done.owner != Owner::LocalAction;
        self.end_step(ending, are_known.then(|| Value::map(outputs)));
        Some(())
    }
}

/// The `inputs` context of an action. Every input is text.
fn inputs(step: &Node, action: &Node, scope: &Scope) -> Value {
    let mut given = state::variables(step, "with", scope);
    // An unquoted `1.70` is meant as a version, and not as the number 1.7.
    for entry in step.get("with").map(Node::entries).unwrap_or_default() {
        if let yaml::Value::Number { written, .. } = &entry.node.value {
            given.insert(entry.key.to_string(), written.to_string().into());
        }
    }
    let declared = action.get("inputs").map(Node::entries).unwrap_or_default();
    let default = |input: &Node| {
        let node = if input.is_map() { input.get("default") } else { Some(input) };
        node.and_then(|node| scope.value(node).ok()).unwrap_or_default().text()
    };
    let defaults = declared.iter().map(|input| (input.key.to_string(), default(&input.node)));
    Value::map(given.into_iter().chain(defaults).map(|(name, text)| (name, Value::Text(text))))
}
