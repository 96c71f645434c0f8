//! Merges a definition's file with the local files that it includes.

use super::{
    context::{Context, quoted},
    inheritance::{deep_merge, flattened},
    inputs, rules,
    variables::Variables,
};
use crate::{Problem, shell, yaml::Node};

/// GitLab's own limit for one pipeline.
const MAX_INCLUDES: usize = 150;
const FOREIGN_KINDS: [&str; 5] = ["remote", "template", "project", "component", "artifact"];

pub(super) struct Definition {
    /// The top-level map of all the files together. A child pipeline may have no local file.
    pub root: Option<Node>,
    /// The includes that are not in the repository.
    pub foreign: Vec<String>,
}

/// Reads a top-level pipeline's file. `variables` are those that an include's path and rules can see.
pub(super) fn read_file(context: &Context, path: &str, variables: &Variables) -> Result<Definition, Problem> {
    let mut loader = Loader::new(context, variables);
    let root = loader.file(path, None)?;
    Ok(Definition { root, foreign: loader.foreign })
}

/// Reads the `include` of a job that starts a child pipeline.
pub(super) fn read_list(
    context: &Context,
    list: &Node,
    variables: &Variables,
) -> Result<Definition, Problem> {
    let mut loader = Loader::new(context, variables);
    let root = loader.list(list)?;
    Ok(Definition { root, foreign: loader.foreign })
}

struct Loader<'a> {
    context: &'a Context<'a>,
    variables: &'a Variables,
    /// The files that are being read, outermost first.
    open: Vec<String>,
    count: usize,
    foreign: Vec<String>,
}

impl<'a> Loader<'a> {
    fn new(context: &'a Context<'a>, variables: &'a Variables) -> Self {
        Self { context, variables, open: Vec::new(), count: 0, foreign: Vec::new() }
    }

    fn file(&mut self, path: &str, given: Option<&Node>) -> Result<Option<Node>, Problem> {
        let body = match self.context.read(path)?.as_slice() {
            [] => {
                return Err(Problem { path: path.to_owned(), line: None, cause: "the file is empty".into() });
            }
            [body] => body.clone(),
            [header, body] if header.entry("spec").is_some() => {
                inputs::fill(self.context, header.get("spec").unwrap_or(header), given, body, self.variables)?
            }
            [.., last] => return Err(last.problem("only a `spec` header may stand before `---`")),
        };
        if !body.is_map() {
            return Err(body.problem("the file must be a map of jobs and settings"));
        }
        self.open.push(path.to_owned());
        let included = body.get("include").map_or(Ok(None), |list| self.list(list));
        self.open.pop();
        self.merge(included?, Some(body))
    }

    fn list(&mut self, list: &Node) -> Result<Option<Node>, Problem> {
        let mut wanted = Vec::new();
        for item in flattened(list) {
            for path in self.paths(item)? {
                self.count += 1;
                if self.count > MAX_INCLUDES {
                    return Err(item.problem(format!("more than {MAX_INCLUDES} files are included")));
                }
                // Asking for them all before any can fail lets the caller load them in one round.
                self.context.files.read(&path);
                wanted.push((path, item));
            }
        }
        let mut merged = None;
        for (path, item) in wanted {
            let given = item.get("inputs");
            if given.is_none() && self.open.contains(&path) {
                return Err(item.problem(format!("{} includes itself", quoted(&path))));
            }
            let file = self.file(&path, given)?;
            merged = self.merge(merged, file)?;
        }
        Ok(merged)
    }

    /// The local files that one item of `include` names.
    fn paths(&mut self, item: &Node) -> Result<Vec<String>, Problem> {
        if !rules::select(self.context, item, self.variables)?.is_included() {
            return Ok(Vec::new());
        }
        let address = item.text().filter(|text| text.contains("://"));
        if let Some(source) = address.or_else(|| FOREIGN_KINDS.iter().find_map(|kind| item.text_of(kind))) {
            if self.foreign.len() == MAX_INCLUDES {
                return Err(item.problem(format!("more than {MAX_INCLUDES} files are included")));
            }
            self.foreign.push(quoted(&without_credentials(source)));
            return Ok(Vec::new());
        }
        let written = item.text().or(item.text_of("local"));
        let written = written.ok_or_else(|| item.problem("this kind of `include` is not known"))?;
        let expanded = self.variables.substitute(written, |_| true);
        let pattern = expanded.trim_start_matches("./").trim_start_matches('/');
        if pattern.contains('*') {
            let pattern = self.context.include_pattern(pattern).map_err(|cause| item.problem(cause))?;
            let paths = self.context.files.paths().filter(|path| pattern.is_match(path));
            let is_open = |path: &str| self.open.iter().any(|open| open == path);
            return Ok(paths.filter(|path| !is_open(path)).map(str::to_owned).collect());
        }
        match shell::resolve("", pattern).filter(|path| self.context.files.exists(path)) {
            Some(path) => Ok(vec![path]),
            // Only a variable from the project's settings could complete this path.
            None if pattern.contains('$') && self.foreign.len() < MAX_INCLUDES => {
                self.foreign.push(quoted(written));
                Ok(Vec::new())
            }
            None => Err(item.problem(format!("the included file {} does not exist", quoted(pattern)))),
        }
    }

    fn merge(&self, earlier: Option<Node>, later: Option<Node>) -> Result<Option<Node>, Problem> {
        match (earlier, later) {
            (Some(earlier), Some(later)) => {
                let work = later.bytes().saturating_add(earlier.entries().len() * size_of::<Node>());
                self.context.spend(work).map_err(|cause| later.problem(cause))?;
                Ok(Some(deep_merge(&earlier, later)))
            }
            (earlier, later) => Ok(earlier.or(later)),
        }
    }
}

/// An address without the user and the query, in which a token may stand.
fn without_credentials(source: &str) -> String {
    let source = source.split('?').next().unwrap_or_default();
    let Some((scheme, rest)) = source.split_once("://") else { return source.to_owned() };
    let host_start = rest.split('/').next().and_then(|authority| authority.rfind('@')).map_or(0, |at| at + 1);
    format!("{scheme}://{}", &rest[host_start..])
}
