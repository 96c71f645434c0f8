//! The steps that a report proposes, and the allowlists that decide whether one may run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::Patterns;
use crate::text::{fold, line};

const MAX_COMMAND: usize = 2000;
const ALLOWLIST: &str = "PITCREW_REMEDIATION_ALLOWLIST";
const HIGH_RISK_ALLOWLIST: &str = "PITCREW_REMEDIATION_HIGH_RISK_ALLOWLIST";

/// Characters that a reader cannot see, or would take for a plain space.
static UNSEEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u{2800}--[ ]]").expect("the pattern is fixed")
});

/// One command of a proposed procedure.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct Step {
    pub action: String,
    pub command: String,
    pub target: Option<String>,
    #[serde(default)]
    pub risk: Risk,
    pub rollback: Option<String>,
    /// The names of the alerts that it is to cure, where that is not all of its run's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub alerts: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Risk {
    Low,
    #[default]
    Medium,
    High,
}

impl Risk {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
        }
    }
}

impl<'de> Deserialize<'de> for Risk {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        Ok(match value.as_str().map(|word| word.trim().to_lowercase()).as_deref() {
            Some("low") => Self::Low,
            Some("medium" | "") => Self::Medium,
            None if value.is_null() => Self::Medium,
            _ => Self::High,
        })
    }
}

/// The operator's lists of the commands that a remediation may run.
#[derive(Clone, Debug, Default)]
pub struct Allowlists {
    pub commands: Option<PathBuf>,
    pub high_risk: Option<PathBuf>,
}

impl Allowlists {
    /// Returns the patterns of both lists as they are now. One that is unset or unreadable has none.
    pub fn patterns(&self) -> [Vec<String>; 2] {
        let read = |path: &Option<PathBuf>| Some(Patterns::read(path.as_ref()?).ok()?.sources().to_vec());
        [&self.commands, &self.high_risk].map(|path| read(path).unwrap_or_default())
    }

    /// The argument list to run, if the files allow the step as they are now.
    pub fn check(&self, step: &Step) -> Result<Vec<String>, String> {
        let arguments = arguments(&step.command)?;
        let command = step.command.trim();
        allow(self.commands.as_deref(), ALLOWLIST, command)?;
        if step.risk == Risk::High {
            allow(self.high_risk.as_deref(), HIGH_RISK_ALLOWLIST, command)
                .map_err(|cause| format!("the step is high risk, and {cause}"))?;
        }
        Ok(arguments)
    }
}

fn allow(path: Option<&Path>, setting: &str, command: &str) -> Result<(), String> {
    let path = path.ok_or_else(|| {
        format!("{setting} is not set; set it to a file of allowed commands, one regular expression a line")
    })?;
    let patterns = Patterns::read(path).map_err(|cause| format!("{setting} allows nothing: {cause}"))?;
    if patterns.matches_whole(command) {
        return Ok(());
    }
    let skipped = match patterns.skipped() {
        [] => String::new(),
        all @ [first, ..] => format!(" (broken lines skipped: {}, first {first})", all.len()),
    };
    let command = line(command, 200);
    Err(format!("no line of {setting} matches all of `{command}`; add one to allow it{skipped}"))
}

/// Splits by POSIX quoting, and expands nothing.
pub(crate) fn arguments(command: &str) -> Result<Vec<String>, String> {
    if command.chars().count() > MAX_COMMAND {
        return Err(format!("the command is over {MAX_COMMAND} characters; shorten it"));
    }
    if let Some(unseen) = UNSEEN.find(command) {
        let unseen = unseen.as_str().escape_unicode();
        return Err(format!(
            "the command holds a line break or an invisible character ({unseen}); remove it"
        ));
    }
    let needs_shell = |what: char| {
        format!(
            "the command has shell syntax ({what}), but runs without a shell; give one plain command a step"
        )
    };
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut chars = command.chars().peekable();
    while let Some(c) = chars.next() {
        let literal = match (quote, c) {
            (Some(open), _) if open == c => quote.take().and(None),
            (Some('\''), _) => Some(c),
            (_, '`') => return Err(needs_shell(c)),
            (_, '$') if chars.peek() == Some(&'(') => return Err(needs_shell(c)),
            (Some(_), '\\') => chars.next_if(|&next| "$`\"\\".contains(next)).or(Some(c)),
            (Some(_), _) => Some(c),
            (None, '\\') => Some(chars.next().ok_or("the command ends in a backslash; remove it")?),
            (None, '\'' | '"') => quote.replace(c),
            (None, ';' | '&' | '|' | '<' | '>' | '(' | ')') => return Err(needs_shell(c)),
            // A reader would take the rest for a comment, yet it would be passed on.
            (None, '#') if word.is_none() => return Err(needs_shell(c)),
            (None, ' ') => {
                words.extend(word.take());
                continue;
            }
            (None, _) => Some(c),
        };
        word.get_or_insert_default().extend(literal);
    }
    if quote.is_some() {
        return Err("the command has an unclosed quote; close it".to_owned());
    }
    words.extend(word);
    if words.first().is_none_or(String::is_empty) {
        return Err("the command is empty; name a program".to_owned());
    }
    Ok(words)
}

/// Two procedures that share a key hold each other back. Sorted, and each key once.
pub fn cooldown_keys(steps: &[Step]) -> Vec<String> {
    let named = steps.iter().flat_map(|step| {
        [("target", step.target.as_deref().unwrap_or_default()), ("command", step.command.as_str())]
    });
    let keys = named
        .filter(|(_, text)| !text.trim().is_empty())
        .map(|(kind, text)| format!("{kind}:{}", fold(text).to_lowercase()));
    keys.collect::<BTreeSet<_>>().into_iter().collect()
}
