//! Reads a workflow's file, and the inputs that it takes.

use super::expression::{self, Scope, Value};
use crate::{
    Files, Problem,
    yaml::{self, Node},
};

const MAX_JOBS: usize = 256;

#[derive(Clone)]
pub(super) struct Workflow {
    pub root: Node,
    pub on: Node,
    pub jobs: Node,
}

/// GitHub reads only the files that lie directly in this folder.
pub(super) fn is_workflow(path: &str) -> bool {
    let name = path.strip_prefix(".github/workflows/").unwrap_or_default();
    !name.contains('/') && (name.ends_with(".yml") || name.ends_with(".yaml"))
}

impl Workflow {
    pub fn read(path: &str, files: &Files) -> Result<Self, Problem> {
        let unreadable =
            || Problem { path: path.to_owned(), line: None, cause: "the file cannot be read".into() };
        let root = yaml::read(path, files.read(path).ok_or_else(unreadable)?)?;
        let part =
            |key| root.get(key).cloned().ok_or_else(|| root.problem(format!("the workflow has no `{key}`")));
        let (on, jobs) = (part("on")?, part("jobs")?);
        if !jobs.is_map() {
            return Err(jobs.problem("`jobs` is not a map"));
        }
        if jobs.entries().len() > MAX_JOBS {
            return Err(jobs.problem(format!("the workflow has more than {MAX_JOBS} jobs")));
        }
        root.get("env").map(expression::reads).transpose()?;
        Ok(Self { root, on, jobs })
    }

    /// The `inputs` context under an event: what was given, or else each input's default.
    pub fn inputs(&self, event: &str, given: &Value, scope: &Scope) -> Value {
        let declared = self.on.get(event).and_then(|event| event.get("inputs"));
        Value::map(declared.map(Node::entries).unwrap_or_default().iter().map(|input| {
            let default = || scope.value_of(&input.node, "default").unwrap_or_default();
            let value = given.get(&input.key).cloned().unwrap_or_else(default);
            let value = match input.node.text_of("type") {
                Some("boolean") => Value::Bool(value.string() == "true"),
                Some("number") => Value::Number(value.number()),
                _ => Value::Text(value.text()),
            };
            (&*input.key, value)
        }))
    }
}
