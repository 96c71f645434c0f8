//! What all the pipelines of one listing share: the files, the limit on work, and what was worked out.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeSet, HashMap},
    rc::Rc,
};

use regex::{Regex, RegexBuilder};

use crate::{
    Files, Problem,
    glob::Glob,
    yaml::{self, Node},
};

/// The most that may be read, merged and expanded, over all files, jobs and pipelines.
const MAX_WORK_BYTES: usize = 128 * 1024 * 1024;
const MAX_REGEX_BYTES: usize = 1024 * 1024;
/// What compiling one regular expression counts for.
const REGEX_WORK_BYTES: usize = 128 * 1024;
const MAX_GLOB_BYTES: usize = 500;
const MAX_GLOB_STARS: usize = 8;
const MAX_GLOB_ALTERNATIVES: usize = 64;

pub(super) struct Context<'a> {
    pub files: &'a Files,
    work_bytes: Cell<usize>,
    regexes: RefCell<HashMap<String, Rc<Regex>>>,
    existing: RefCell<HashMap<String, bool>>,
    definition_files: RefCell<BTreeSet<String>>,
    problems: RefCell<Vec<Problem>>,
}

impl<'a> Context<'a> {
    pub fn new(files: &'a Files) -> Self {
        Self {
            files,
            work_bytes: Cell::default(),
            regexes: RefCell::default(),
            existing: RefCell::default(),
            definition_files: RefCell::default(),
            problems: RefCell::default(),
        }
    }

    /// The definition files that were read, and the problems that were reported.
    pub fn into_findings(self) -> (Vec<String>, Vec<Problem>) {
        (self.definition_files.into_inner().into_iter().collect(), self.problems.into_inner())
    }

    /// Notes a definition that cannot be read at all.
    pub fn report(&self, problem: Problem) {
        let mut problems = self.problems.borrow_mut();
        if !problems.contains(&problem) {
            problems.push(problem);
        }
    }

    /// Counts work against the limit. The error is a [`Problem`]'s cause.
    pub fn spend(&self, bytes: usize) -> Result<(), String> {
        self.work_bytes.set(self.work_bytes.get().saturating_add(bytes));
        if self.work_bytes.get() > MAX_WORK_BYTES {
            return Err(format!("the definition expands to more than {MAX_WORK_BYTES} bytes"));
        }
        Ok(())
    }

    pub fn spend_on(&self, node: &Node) -> Result<(), Problem> {
        self.spend(node.bytes()).map_err(|cause| node.problem(cause))
    }

    /// The YAML documents of a definition file.
    pub fn read(&self, path: &str) -> Result<Vec<Node>, Problem> {
        let problem = |cause: String| Problem { path: path.to_owned(), line: None, cause };
        self.definition_files.borrow_mut().insert(path.to_owned());
        let content = self.files.read(path).ok_or_else(|| problem("the file cannot be read".into()))?;
        self.spend(content.len().min(yaml::MAX_FILE_BYTES) * 4).map_err(problem)?;
        let documents = yaml::read_documents(path, content)?;
        documents.iter().try_for_each(|document| self.spend_on(document))?;
        Ok(documents)
    }

    /// Whether `text` matches `literal`, or `None` if that is not of the form `/pattern/flags`.
    pub fn matches(&self, literal: &str, text: &str) -> Result<Option<bool>, String> {
        let parts = literal.strip_prefix('/').and_then(|rest| rest.rsplit_once('/'));
        let Some((pattern, flags)) = parts.filter(|(_, flags)| flags.chars().all(|c| "ismU".contains(c)))
        else {
            return Ok(None);
        };
        self.spend(text.len())?;
        if let Some(regex) = self.regexes.borrow().get(literal) {
            return Ok(Some(regex.is_match(text)));
        }
        self.spend(REGEX_WORK_BYTES)?;
        let compile = |pattern: &str| {
            let flagged = if flags.is_empty() { pattern.to_owned() } else { format!("(?{flags}){pattern}") };
            RegexBuilder::new(&flagged).size_limit(MAX_REGEX_BYTES).build()
        };
        // GitLab's engine, RE2, takes a brace that starts no repetition as itself.
        let regex = compile(pattern).or_else(|_| compile(&pattern.replace('{', r"\{")));
        let regex = regex.map_err(|_| format!("{} is not a valid regular expression", quoted(literal)))?;
        let is_match = regex.is_match(text);
        self.regexes.borrow_mut().insert(literal.to_owned(), Rc::new(regex));
        Ok(Some(is_match))
    }

    /// Whether a file matches a pattern of `rules:exists`.
    pub fn exists(&self, pattern: &str) -> Result<bool, String> {
        if let Some(&exists) = self.existing.borrow().get(pattern) {
            return Ok(exists);
        }
        check_glob(pattern)?;
        let mut exists = false;
        for alternative in alternatives(pattern)? {
            let whole = if alternative.ends_with('/') { format!("{alternative}**/*") } else { alternative };
            // In Ruby, two stars that are not a whole folder's name mean what one does.
            let glob = Glob::new(&whole).or_else(|| Glob::new(&whole.replace("**", "*")));
            let Some(glob) = glob else { continue };
            self.spend(self.files.paths().count() * 4)?;
            exists = exists || self.files.paths().any(|path| glob.matches(path));
        }
        self.existing.borrow_mut().insert(pattern.to_owned(), exists);
        Ok(exists)
    }

    /// Reads a pattern of `include:local`, in which `**` crosses folders wherever it stands. The work of trying it
    /// on every path is counted.
    pub fn include_pattern(&self, pattern: &str) -> Result<Regex, String> {
        check_glob(pattern)?;
        self.spend(REGEX_WORK_BYTES + self.files.paths().count() * 4)?;
        let source = regex::escape(pattern).replace(r"\*\*", ".*").replace(r"\*", "[^/]*");
        Regex::new(&format!("^{source}$")).map_err(|_| "the pattern is not valid".to_owned())
    }
}

fn check_glob(pattern: &str) -> Result<(), String> {
    if pattern.len() > MAX_GLOB_BYTES || pattern.matches('*').count() > MAX_GLOB_STARS {
        return Err(format!("a path has more than {MAX_GLOB_BYTES} bytes or {MAX_GLOB_STARS} stars"));
    }
    Ok(())
}

/// Expands `{a,b}`, which a [`Glob`] does not know.
fn alternatives(pattern: &str) -> Result<Vec<String>, String> {
    let mut pending = vec![pattern.to_owned()];
    let mut expanded = Vec::new();
    while let Some(pattern) = pending.pop() {
        let group = pattern.split_once('}').and_then(|(head, tail)| Some((head.rsplit_once('{')?, tail)));
        match group {
            Some(((head, choices), tail)) => {
                pending.extend(choices.split(',').map(|choice| format!("{head}{choice}{tail}")));
            }
            None => expanded.push(pattern),
        }
        if pending.len() + expanded.len() > MAX_GLOB_ALTERNATIVES {
            return Err(format!("a path has more than {MAX_GLOB_ALTERNATIVES} alternatives"));
        }
    }
    Ok(expanded)
}

/// A definition's text as a message shows it: short, on one line, and in backticks.
pub(super) fn quoted(text: &str) -> String {
    const MAX_CHARS: usize = 120;
    let shown: String = text.chars().take(MAX_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect();
    format!("`{shown}{}`", if text.chars().nth(MAX_CHARS).is_some() { "…" } else { "" })
}
