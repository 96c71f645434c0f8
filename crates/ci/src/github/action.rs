//! Finds what a step's `uses` names: a composite action of the repository, or a stand-in from `actions.yaml`.

use std::{
    collections::{BTreeMap, HashMap},
    sync::LazyLock,
};

use super::expression;
use crate::{
    Files, Problem, shell,
    yaml::{self, Node},
};

static STAND_INS: LazyLock<HashMap<String, Node>> = LazyLock::new(|| {
    let list = yaml::read("actions.yaml", include_bytes!("actions.yaml")).expect("a valid file");
    let names = |action: &Node| {
        action.get("for").into_iter().flat_map(Node::texts).map(str::to_lowercase).collect::<Vec<_>>()
    };
    list.items()
        .iter()
        .flat_map(|action| names(action).into_iter().map(|name| (name, action.clone())))
        .collect()
});

/// The stand-in for a `uses` such as `actions/checkout@v4`.
pub(super) fn stand_in(uses: &str) -> Option<&'static Node> {
    STAND_INS.get(&uses.split('@').next()?.to_lowercase())
}

/// The path in a `uses` that names something in the same repository.
pub(super) fn local_path(uses: &str) -> Option<&str> {
    uses.strip_prefix("./").or(uses.strip_prefix("$/")).or((uses == ".").then_some(""))
}

/// The steps of a job, a stand-in, or a composite action's `runs`.
pub(super) fn steps(owner: &Node) -> &[Node] {
    owner.get("runs").unwrap_or(owner).get("steps").map(Node::items).unwrap_or_default()
}

/// Checks that each step of a job or a composite action is of a kind that GitHub accepts.
pub(super) fn check_steps(owner: &Node) -> Result<(), Problem> {
    let list = owner.get("steps").ok_or_else(|| owner.problem("it has no `steps`"))?;
    if !list.is_list() {
        return Err(list.problem("`steps` is not a list"));
    }
    for step in list.items() {
        if step.text_of("run").is_some() == step.text_of("uses").is_some() {
            return Err(step.problem("a step needs either `run` or `uses`, as text"));
        }
        for key in ["env", "with"] {
            let is_expression = |node: &Node| node.text().is_some_and(|text| text.contains("${{"));
            if let Some(node) = step.get(key).filter(|node| !node.is_map() && !is_expression(node)) {
                return Err(node.problem(format!("`{key}` is not a map")));
            }
        }
    }
    expression::reads(list).map(drop)
}

/// The repository's own actions by their file's path, each read once.
#[derive(Clone, Debug, Default)]
pub(super) struct LocalActions(BTreeMap<String, Result<Node, Problem>>);

impl LocalActions {
    /// The action in a folder of the repository, if there is one.
    pub fn get(&mut self, folder: &str, files: &Files) -> Option<Result<Node, Problem>> {
        let paths = ["action.yml", "action.yaml"].into_iter().filter_map(|name| shell::resolve(folder, name));
        let (content, path) = paths.into_iter().find_map(|path| Some((files.read(&path)?, path)))?;
        Some(self.0.entry(path).or_insert_with_key(|path| read(path, content)).clone())
    }

    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }
}

pub(super) fn is_composite(action: &Node) -> bool {
    action.get("runs").and_then(|runs| runs.text_of("using")) == Some("composite")
}

fn read(path: &str, content: &[u8]) -> Result<Node, Problem> {
    let action = yaml::read(path, content)?;
    let runs = action.get("runs").ok_or_else(|| action.problem("the action has no `runs`"))?;
    if is_composite(&action) {
        check_steps(runs)?;
    }
    Ok(action)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_stand_in_is_well_formed() {
        let kinds = ["run", "uses", "tool", "export", "checkout", "leave-out"];
        for (name, action) in STAND_INS.iter() {
            assert_eq!(expression::reads(action).err(), None, "{name}");
            for step in steps(action) {
                assert_eq!(
                    kinds.iter().filter(|kind| step.get(kind).is_some()).count(),
                    1,
                    "{name}:{}",
                    step.line
                );
                let condition = step.text_of("if").map(|condition| {
                    step.with_value(yaml::Value::Text(format!("${{{{ {condition} }}}}").into()))
                });
                assert_eq!(condition.and_then(|node| expression::reads(&node).err()), None, "{name}");
                assert!(step.text_of("uses").is_none_or(|uses| stand_in(uses).is_some()), "{name}");
            }
        }
    }
}
