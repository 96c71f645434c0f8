//! The kinds of step that only a stand-in has: `tool`, `export`, `checkout` and `leave-out`.

use super::{
    frame::FrameEnd,
    state::{self, Replay},
    turn::{Omission, Turn},
    version_file,
};
use crate::{Action, ToolRequest, github::expression::Value, shell};

/// The most toolchains that one step may ask for.
const MAX_TOOLS: usize = 20;

impl Replay {
    pub(super) fn stand_in(&mut self, turn: &Turn) -> Result<Option<Action>, Omission> {
        if turn.node.get("leave-out").is_some() {
            return Err(Omission(turn.string("leave-out")?));
        }
        if turn.node.get("checkout").is_some() {
            self.check_out(&turn.scope.value_of(turn.node, "checkout")?)?;
        }
        self.variables.extend(state::variables(turn.node, "export", &turn.scope));
        if let Some(request) = self.requests(turn)?.into_iter().nth(self.frame.tools_asked) {
            self.frame.tools_asked += 1;
            return Ok(Some(self.provide(request)));
        }
        self.end_step(FrameEnd::Passed, Some(self.provided.clone()));
        Ok(None)
    }

    /// The tree is already there. What remains is to note what else the job wants of git.
    fn check_out(&mut self, wanted: &Value) -> Result<(), Omission> {
        let path = wanted.string_of("path");
        let path = path
            .strip_prefix(&self.layout.workspace())
            .map_or(path.as_str(), |rest| rest.trim_start_matches('/'));
        let path = shell::resolve("", path).unwrap_or_default();
        if *self.layout.checkout_path.get_or_insert(path.clone()) != path {
            return Err(Omission("it checks the repository out a second time".to_owned()));
        }
        let is_wanted = |key| wanted.get(key).is_some_and(Value::is_truthy);
        let needs = &mut self.survey.checkout;
        needs.history |= is_wanted("history");
        needs.tags |= is_wanted("tags");
        needs.submodules |= is_wanted("submodules");
        needs.lfs |= is_wanted("lfs");
        Ok(())
    }

    /// One request for each version of each tool that the step names.
    fn requests(&self, turn: &Turn) -> Result<Vec<ToolRequest>, Omission> {
        let names = turn.string("tool")?;
        let mut requests = Vec::new();
        for name in names.split([',', ' ', '\n']).filter(|name| !name.is_empty()).take(MAX_TOOLS + 1) {
            let (name, own_version) =
                name.split_once('@').map_or((name, None), |(name, version)| (name, Some(version)));
            let tool = turn.node.get("aliases").and_then(|aliases| aliases.text_of(name)).unwrap_or(name);
            let written =
                own_version.map_or_else(|| turn.string("version"), |version| Ok(version.to_owned()))?;
            let written = Some(written).filter(|version| !version.trim().is_empty());
            let versions = match self.version_in(turn, "pinned-by", tool)?.or(written) {
                None => self.version_in(turn, "version-file", tool)?.unwrap_or_default(),
                Some(versions) => versions,
            };
            let request = |version: Option<&str>| ToolRequest {
                tool: tool.to_owned(),
                version: version.map(str::to_owned),
            };
            let lines = versions.lines().map(str::trim).filter(|line| !line.is_empty());
            requests.extend(lines.map(|version| request(Some(version))));
            if versions.is_empty() && !turn.scope.is_set(turn.node, "only-with-version") {
                requests.push(request(None));
            }
        }
        if requests.len() > MAX_TOOLS {
            return Err(Omission(format!("it asks for more than {MAX_TOOLS} toolchains")));
        }
        Ok(requests)
    }

    /// The version in the first of the files under this key that names one.
    fn version_in(&self, turn: &Turn, key: &str, tool: &str) -> Result<Option<String>, Omission> {
        let paths = turn.scope.value_of(turn.node, key)?.leaves();
        let mut paths = paths.iter().filter_map(|path| self.layout.in_repository(path.trim()));
        Ok(paths.find_map(|path| version_file::read(tool, &path, turn.scope.files)))
    }
}
