//! A job's variables: which definition wins, and how `$NAME` is expanded in them.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
    sync::{Arc, LazyLock},
};

use regex::{Captures, Regex};

use super::context::quoted;
use crate::{
    Problem, shell,
    yaml::{Node, Value},
};

const MAX_VARIABLES: usize = 1000;
/// The most that all of a job's variables may hold, once expanded.
const MAX_EXPANDED_BYTES: usize = 512 * 1024;
const MAX_NESTING: usize = 32;
/// What a variable or a piece of one counts for beside its text.
const OVERHEAD_BYTES: usize = 32;

static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$\$|\$([A-Za-z_][A-Za-z0-9_]*)|\$\{([A-Za-z_][A-Za-z0-9_]*)\}").expect("a valid pattern")
});

#[derive(Clone, Debug)]
struct Definition {
    name: Arc<str>,
    value: Arc<str>,
    /// Whether a `$` in the value is only text.
    is_literal: bool,
}

/// Definitions in rising order of precedence.
#[derive(Clone, Debug, Default)]
pub(super) struct Variables(Vec<Definition>);

impl Variables {
    pub fn set(&mut self, name: &str, value: &str) {
        self.0.push(Definition { name: name.into(), value: value.into(), is_literal: false });
    }

    pub fn set_literal(&mut self, name: &str, value: &str) {
        self.0.push(Definition { name: name.into(), value: value.into(), is_literal: true });
    }

    /// Reads the `variables` key of a job, a rule, a service or a whole file.
    pub fn of(owner: &Node) -> Result<Self, Problem> {
        let mut variables = Self::default();
        let Some(map) = owner.get("variables") else { return Ok(variables) };
        if !map.is_map() || map.entries().len() > MAX_VARIABLES {
            return Err(map.problem(format!("`variables` must be a map of at most {MAX_VARIABLES} names")));
        }
        for entry in map.entries() {
            let value = if entry.node.is_map() { entry.node.get("value") } else { Some(&entry.node) };
            let text = value.filter(|value| !value.is_null()).map_or(Some("".into()), text_as_gitlab_reads);
            let cause = || format!("the variable {} must be a text", quoted(&entry.key));
            let text = text.ok_or_else(|| entry.node.problem(cause()))?;
            match entry.node.text_of("expand") {
                Some("false") => variables.set_literal(&entry.key, &text),
                _ => variables.set(&entry.key, &text),
            }
        }
        Ok(variables)
    }

    /// These variables, overridden by `stronger`.
    pub fn with(&self, stronger: &Self) -> Self {
        Self(self.0.iter().chain(&stronger.0).cloned().collect())
    }

    pub fn filtered(&self, keeps: impl Fn(&str) -> bool) -> Self {
        Self(self.0.iter().filter(|definition| keeps(&definition.name)).cloned().collect())
    }

    /// A value as it was written, which is how rules see it.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().rfind(|definition| &*definition.name == name).map(|definition| &*definition.value)
    }

    /// Replaces each `$NAME` in `text` whose value is `accepted`, and leaves the others standing.
    pub fn substitute(&self, text: &str, accepted: impl Fn(&str) -> bool) -> String {
        let mut bytes = 0;
        let replace = |found: &Captures| {
            let value =
                referenced_name(found).and_then(|name| self.get(name)).filter(|value| accepted(value));
            bytes += value.map_or(0, str::len);
            value.filter(|_| bytes <= MAX_EXPANDED_BYTES).unwrap_or(&found[0]).to_owned()
        };
        REFERENCE.replace_all(text, replace).into_owned()
    }

    /// The error is a [`Problem`]'s cause.
    pub fn expand(&self) -> Result<Environment, String> {
        let mut expansion =
            Expansion { all: &self.0, places: BTreeMap::new(), done: HashMap::new(), bytes: 0 };
        for (place, definition) in self.0.iter().enumerate() {
            expansion.places.entry(&definition.name).or_default().push(place);
        }
        let winners: Vec<usize> = expansion.places.values().filter_map(|all| all.last().copied()).collect();
        let mut values = BTreeMap::new();
        for place in winners {
            values.insert(self.0[place].name.clone(), expansion.pieces(place, 0)?);
        }
        Ok(Environment { values, bytes: expansion.bytes })
    }
}

/// A scalar's text. GitLab reads an unquoted `3.10` as a number, and so as `3.1`.
pub(super) fn text_as_gitlab_reads(node: &Node) -> Option<Cow<'_, str>> {
    match &node.value {
        Value::Number { value, written } if written.contains('.') && !written.contains(['e', 'E']) => {
            Some(format!("{value:?}").into())
        }
        _ => node.text().map(Cow::from),
    }
}

fn referenced_name<'t>(found: &Captures<'t>) -> Option<&'t str> {
    found.get(1).or(found.get(2)).map(|name| name.as_str())
}

#[derive(Clone, Debug)]
enum Piece {
    Text(Arc<str>),
    /// A variable that only the sandbox can have, such as `HOME` or `CI_PROJECT_DIR`.
    Inherited(Arc<str>),
}

struct Expansion<'a> {
    all: &'a [Definition],
    places: BTreeMap<&'a str, Vec<usize>>,
    done: HashMap<usize, Vec<Piece>>,
    bytes: usize,
}

impl Expansion<'_> {
    fn pieces(&mut self, place: usize, depth: usize) -> Result<Vec<Piece>, String> {
        let pieces = match self.done.get(&place) {
            Some(pieces) => pieces.clone(),
            None => self.work_out(place, depth)?,
        };
        let bytes = |(Piece::Text(text) | Piece::Inherited(text)): &Piece| text.len() + OVERHEAD_BYTES;
        self.bytes += pieces.iter().map(bytes).sum::<usize>();
        if self.bytes > MAX_EXPANDED_BYTES {
            return Err(format!("its variables expand to more than {MAX_EXPANDED_BYTES} bytes"));
        }
        self.done.entry(place).or_insert_with(|| pieces.clone());
        Ok(pieces)
    }

    fn work_out(&mut self, place: usize, depth: usize) -> Result<Vec<Piece>, String> {
        let Definition { name: own_name, value, is_literal } = &self.all[place];
        if *is_literal || !value.contains('$') {
            return Ok(vec![Piece::Text(value.clone())]);
        }
        if depth > MAX_NESTING {
            let name = quoted(own_name);
            return Err(format!("the variable {name} is in a cycle, or nested more than {MAX_NESTING} deep"));
        }
        let mut pieces = Vec::new();
        let mut end = 0;
        for found in REFERENCE.captures_iter(value) {
            let whole = found.get_match();
            pieces.push(Piece::Text(value[end..whole.start()].into()));
            end = whole.end();
            let Some(name) = referenced_name(&found) else {
                pieces.push(Piece::Text("$".into()));
                continue;
            };
            // A variable that names itself means the definition that it overrides.
            let mut places = self.places.get(name).into_iter().flatten().copied();
            match places.rfind(|&other| name != &**own_name || other < place) {
                Some(other) => pieces.extend(self.pieces(other, depth + 1)?),
                None => pieces.push(Piece::Inherited(name.into())),
            }
        }
        pieces.push(Piece::Text(value[end..].into()));
        pieces.retain(|piece| !matches!(piece, Piece::Text(text) if text.is_empty()));
        Ok(pieces)
    }
}

/// Expanded variables.
#[derive(Clone, Debug)]
pub(super) struct Environment {
    values: BTreeMap<Arc<str>, Vec<Piece>>,
    pub bytes: usize,
}

impl Environment {
    /// A value, without the parts that only the sandbox can know.
    pub fn get(&self, name: &str) -> Option<String> {
        let texts = self.values.get(name)?.iter().map(|piece| match piece {
            Piece::Text(text) => &**text,
            Piece::Inherited(_) => "",
        });
        Some(texts.collect())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.values.keys().map(|name| &**name)
    }

    /// Replaces each `$NAME` in an image's name or a tag. An unknown one is left standing.
    pub fn substitute(&self, text: &str) -> String {
        const MAX_REFERENCES: usize = 16;
        let replace = |found: &Captures| {
            referenced_name(found).and_then(|name| self.get(name)).unwrap_or_else(|| found[0].to_owned())
        };
        REFERENCE.replacen(text, MAX_REFERENCES, replace).into_owned()
    }

    /// One bash command that exports them all, so that each sees only what the sandbox had before it.
    pub fn export_command(&self) -> String {
        let mut command = String::from("export");
        for (name, pieces) in self.values.iter().filter(|(name, _)| is_shell_name(name)) {
            command += &format!(" {name}=");
            command.extend(pieces.iter().map(|piece| match piece {
                Piece::Text(text) => shell::quote(text),
                Piece::Inherited(name) => format!("\"${{{name}-}}\""),
            }));
        }
        command
    }
}

pub(super) fn is_shell_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
