//! The keys that say how a repository wants its commits and pull requests, and which variables its jobs get.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    problem::{Problem, quoted},
    section::{Keys, Section},
    value,
    yaml::{Node, Value},
};

/// What stands for a fix's title in `commit.subject`.
pub const TITLE: &str = "{title}";
const MAX_SUBJECT_CHARS: usize = 100;
const MAX_VARIABLES: usize = 100;
const MAX_VALUE_BYTES: usize = 4096;

const COMMIT: Keys = Keys {
    prefix: "commit.",
    required: &[],
    narrowing: &[],
    optional: &["subject", "signOff"],
    place: "indented under `commit`",
};

const PULL_REQUEST: Keys = Keys {
    prefix: "pullRequest.",
    required: &[],
    narrowing: &[],
    optional: &["labels", "reviewers"],
    place: "indented under `pullRequest`",
};

/// How a fix's commit is written. What is `None` follows the repository's recent commits.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CommitRules {
    pub subject: Option<String>,
    pub sign_off: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PullRequestRules {
    pub labels: Vec<String>,
    /// Who is asked to review. `None` is the author of the failing commit.
    pub reviewers: Option<Vec<String>>,
}

pub(super) fn commit(file: &mut Section<'_>, top_level: &Keys) -> CommitRules {
    let entries = file.get("commit", value::map).unwrap_or_default();
    let mut section = Section::open(entries, &COMMIT, top_level, file.report);
    CommitRules { subject: section.get("subject", subject), sign_off: section.get("signOff", value::flag) }
}

pub(super) fn pull_request(file: &mut Section<'_>, top_level: &Keys) -> PullRequestRules {
    let entries = file.get("pullRequest", value::map).unwrap_or_default();
    let mut section = Section::open(entries, &PULL_REQUEST, top_level, file.report);
    let reviewers = section.checked_list("reviewers", |_| None::<(_, String)>);
    let bare = |name: &String| name.trim().trim_start_matches('@').to_owned();
    PullRequestRules {
        labels: section.list("labels"),
        reviewers: reviewers.map(|names| names.iter().map(bare).collect()),
    }
}

fn subject(subject: &str, node: &Node) -> Result<String, Problem> {
    let text = value::text(subject, node)?.trim().to_owned();
    let fault = if text.contains(char::is_control) || text.chars().count() > MAX_SUBJECT_CHARS {
        format!("is not one line of at most {MAX_SUBJECT_CHARS} characters")
    } else if text.replace(TITLE, "").contains(['{', '}']) {
        format!("has braces around something other than `title`: {}", quoted(&text))
    } else {
        return Ok(text);
    };
    Err(Problem::new(node.line, format!("{subject} {fault}"), "Write it as in `subject: \"fix: {title}\"`."))
}

pub fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

pub(super) fn variables(subject: &str, node: &Node) -> Result<BTreeMap<String, String>, Problem> {
    let (entries, mut variables) = (value::map(subject, node)?, BTreeMap::new());
    if entries.len() > MAX_VARIABLES {
        let cause = format!("{subject} has more than {MAX_VARIABLES} entries");
        return Err(Problem::new(node.line, cause, "Set the rest in the CI definition."));
    }
    for entry in entries {
        let subject = format!("the variable {}", quoted(&entry.key));
        let text = match &entry.node.value {
            Value::Number { written, .. } => written.to_string(),
            Value::Bool(flag) => flag.to_string(),
            Value::Text { text, .. } if text.is_empty() => String::new(),
            _ => value::text(&subject, &entry.node)?,
        };
        if !is_variable_name(&entry.key) {
            let cure = "Use letters, digits and `_`, and start with no digit.";
            return Err(Problem::new(entry.line, format!("{subject} has a name that no shell takes"), cure));
        } else if text.len() > MAX_VALUE_BYTES {
            let cause = format!("{subject} is longer than {MAX_VALUE_BYTES} bytes");
            return Err(Problem::new(entry.line, cause, "Keep it in a file."));
        }
        variables.insert(entry.key.to_string(), text);
    }
    Ok(variables)
}
