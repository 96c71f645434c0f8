//! Reads out of a model's report the parts that code acts on.

mod citations;
pub(crate) mod markdown;

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::procedure::{self, Step};
use crate::text::{among, clip, fold, line};
use citations::{Script, Section};
use markdown::{Block, unlisted};

const MAX_STEPS: usize = 5;
const MAX_GAPS: usize = 20;
const MAX_MEMORY: usize = 5;
const MEMORY: &str = "MEMORY-SUGGESTION";
const VERDICT: &str = "VERDICT";

/// The parts of a model's report that code acts on.
#[derive(Clone, Debug)]
pub struct Report {
    pub summary: String,
    /// The commands given as evidence, each once.
    pub cited: Vec<String>,
    /// The error tells the model what to mend.
    pub procedure: Result<Vec<Step>, String>,
    pub code_fix: Result<Option<CodeFix>, String>,
    pub gaps: Vec<Gap>,
    pub memory: Vec<String>,
    /// The label on the last `VERDICT:` line, in lower case.
    pub verdict: Option<String>,
}

/// A change that a report proposes for a repository.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct CodeFix {
    pub repo: String,
    pub change: String,
}

/// Something that blocked a run, and what having it would have answered.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct Gap {
    pub kind: String,
    pub name: String,
    pub answers: String,
}

/// A command or query, as a report would cite it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ran {
    pub script: String,
    pub passed: bool,
}

impl Report {
    pub fn read(text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}');
        let blocks = markdown::blocks(text);
        let json = json_report(text, &blocks);
        let mut cited = Vec::new();
        if let Some(json) = &json {
            citations::in_json(json, false, &mut cited);
        }
        if json.is_none() || !text.trim_start().starts_with('{') {
            cited.extend(citations::in_markdown(&blocks));
        }
        let mut seen = HashSet::new();
        cited.retain(|command| !command.is_empty() && seen.insert(fold(command)));
        let stated = json.as_ref().and_then(|json| json["summary"].as_str()).map(str::to_owned);
        let gaps = fences(&blocks, "blocked").filter_map(|body| serde_json::from_str(body).ok());
        let verdict = marked(&blocks, VERDICT).last().and_then(|rest| rest.split_whitespace().next());
        let verdict = verdict.map(|label| label.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase());
        Self {
            summary: line(&stated.or_else(|| summary(&blocks)).unwrap_or_else(|| text.to_owned()), 500),
            cited,
            procedure: match fences(&blocks, "remediation").collect::<Vec<_>>()[..] {
                [] => Ok(Vec::new()),
                [body] => steps(body),
                _ => Err("There is more than one remediation block; put the steps into one.".into()),
            },
            code_fix: fences(&blocks, "code-fix").last().map(code_fix).transpose(),
            gaps: gaps.flat_map(items).filter_map(|item| gap(&item)).take(MAX_GAPS).collect(),
            memory: marked(&blocks, MEMORY).take(MAX_MEMORY).map(|fact| line(fact, 400)).collect(),
            verdict: verdict.filter(|label| !label.is_empty()).map(|label| clip(&label, 64)),
        }
    }

    /// The citations that are neither one of the scripts in `ran` nor a run of whole commands in one.
    pub fn never_ran(&self, ran: &[Ran]) -> Vec<String> {
        let ran: Vec<_> = ran.iter().map(|it| (Script::new(&it.script), it.passed)).collect();
        let is_proven = |cited: Script| ran.iter().any(|(script, passed)| script.proves(*passed, &cited));
        self.cited.iter().filter(|cited| !is_proven(Script::new(cited))).cloned().collect()
    }
}

/// Returns what a report found, as Markdown: all but what it proposes, and but its words to Pitcrew.
pub(crate) fn findings(text: &str) -> String {
    let blocks = markdown::blocks(text);
    let kept = citations::sections(&blocks)
        .into_iter()
        .zip(&blocks)
        .filter(|(section, _)| *section != Section::Proposal);
    let lines = kept.filter_map(|(_, block)| match block {
        Block::Line(text) | Block::Heading { title: text, .. } if is_marked(text) => None,
        Block::Fence { label, .. } if among(label, "remediation code-fix blocked") => None,
        Block::Line(text) => Some((*text).to_owned()),
        Block::Heading { level, title } => Some(format!("{} {title}", "#".repeat((*level).clamp(2, 4)))),
        Block::Fence { label, body } => Some(format!("````{label}\n{body}\n````")),
    });
    lines.collect::<Vec<_>>().join("\n").trim().into()
}

/// Says whether a line holds a report's words to Pitcrew.
pub(crate) fn is_marked(text: &str) -> bool {
    [MEMORY, VERDICT].iter().any(|mark| after_mark(text, mark).is_some())
}

fn code_fix(body: &str) -> Result<CodeFix, String> {
    let read = serde_json::from_str(body)
        .ok()
        .and_then(|json| serde_json::from_value::<CodeFix>(items(json).pop()?).ok());
    let fix = read.map(|it| CodeFix { repo: line(&it.repo, 300), change: line(&it.change, 2000) });
    fix.filter(|it| !it.change.is_empty())
        .ok_or_else(|| r#"its code-fix block should be JSON with "repo" and "change""#.into())
}

fn fences<'a>(blocks: &'a [Block], wanted: &'a str) -> impl Iterator<Item = &'a str> {
    blocks.iter().filter_map(move |block| match block {
        Block::Fence { label, body } if label == wanted => Some(body.as_str()),
        _ => None,
    })
}

/// The report as a JSON object. In a report with an Evidence heading, a JSON fence is some tool's output.
fn json_report(text: &str, blocks: &[Block]) -> Option<Value> {
    let is_prose = blocks.iter().any(|block| is_heading(block, "evidence"));
    let fenced = fences(blocks, "json").chain(fences(blocks, "")).filter(|_| !is_prose);
    [text].into_iter().chain(fenced).find_map(|candidate| {
        let value: Value = serde_json::Deserializer::from_str(candidate).into_iter().next()?.ok()?;
        (value.get("summary").is_some() || value.get("evidence").is_some()).then_some(value)
    })
}

fn is_heading(block: &Block, word: &str) -> bool {
    matches!(block, Block::Heading { title, .. } if among(word, &title.to_lowercase()))
}

fn summary(blocks: &[Block]) -> Option<String> {
    let section = blocks
        .iter()
        .position(|block| ["summary", "摘要", "总结", "概要"].iter().any(|it| is_heading(block, it)));
    section.and_then(|at| first_prose(&blocks[at..])).or_else(|| first_prose(blocks))
}

fn first_prose(blocks: &[Block]) -> Option<String> {
    let prose = |block: &Block| match block {
        Block::Line(text) if [MEMORY, VERDICT].iter().any(|mark| after_mark(text, mark).is_some()) => None,
        Block::Line(text) if text.contains(char::is_alphanumeric) => Some(unlisted(text).replace("**", "")),
        Block::Heading { level: 8, title } if title.split_whitespace().count() > 3 => {
            Some((*title).to_owned())
        }
        _ => None,
    };
    let lines: Vec<_> = blocks.iter().map(prose).skip_while(Option::is_none).map_while(|line| line).collect();
    (!lines.is_empty()).then(|| lines.join(" "))
}

/// What follows `MARK:` on each line outside a fence, where it could be a quoted log.
fn marked<'a>(blocks: &'a [Block], mark: &'a str) -> impl Iterator<Item = &'a str> {
    blocks.iter().filter_map(move |block| match block {
        Block::Line(text) | Block::Heading { title: text, .. } => after_mark(text, mark),
        Block::Fence { .. } => None,
    })
}

fn after_mark<'a>(text: &'a str, mark: &str) -> Option<&'a str> {
    let (name, rest) = unlisted(text).split_once(':')?;
    let rest = rest.trim_start_matches('*').trim();
    (name.trim_matches(['*', '`']).eq_ignore_ascii_case(mark) && !rest.is_empty()).then_some(rest)
}

fn items(value: Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items,
        one => vec![one],
    }
}

fn gap(item: &Value) -> Option<Gap> {
    let field = |name: &str| item[name].as_str().map(|text| line(text, 300)).filter(|text| !text.is_empty());
    let kind = field("kind")?.to_lowercase();
    Some(Gap {
        kind: if among(&kind, "credential egress question") { kind } else { "probe".to_owned() },
        name: field("name").or_else(|| field("command"))?,
        answers: field("answers").unwrap_or_default(),
    })
}

fn steps(body: &str) -> Result<Vec<Step>, String> {
    let shape = r#"write a JSON array of {"action", "command", "target", "risk", "rollback"}"#;
    let value = serde_json::from_str(body)
        .map_err(|error| format!("The remediation block is not JSON ({error}); {shape}."))?;
    let step = |(number, item): (usize, Value)| {
        let fault = |cause: String| format!("Step {number} of the remediation block: {cause}.");
        let step: Step = serde_path_to_error::deserialize(item)
            .map_err(|error| fault(format!("{}; {shape}", line(&error.to_string(), 200))))?;
        let command = step.command.trim().to_owned();
        procedure::arguments(&command).map_err(fault)?;
        let optional =
            |text: Option<String>, limit| text.map(|text| line(&text, limit)).filter(|text| !text.is_empty());
        Ok(Step {
            action: line(&step.action, 500),
            command,
            target: optional(step.target, 200),
            risk: step.risk,
            rollback: optional(step.rollback, 2000),
            alerts: step.alerts.iter().take(50).map(|name| line(name, 300)).collect(),
        })
    };
    match items(value) {
        items if items.len() > MAX_STEPS => Err(format!(
            "The remediation block has {} steps; a procedure has {MAX_STEPS} at most.",
            items.len()
        )),
        items => (1..).zip(items).map(step).collect(),
    }
}
