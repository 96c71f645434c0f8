//! A repair's transcript as the API gives it.

use pitcrew_runtime::transcript::{
    Call, CheckOutcome, Diff, DiffFile, DiffLine, FixDescription, Proof, Transcript, Turn,
};
use serde::Serialize;
use utoipa::ToSchema;

/// What a repair did. Every text in it is redacted.
#[derive(Serialize, ToSchema)]
pub struct RepairTranscript {
    pipelines: Vec<FailedPipeline>,
    logs: Vec<LogExcerpt>,
    /// What the model was first told.
    opening: Option<String>,
    turns: Vec<ModelReply>,
    proof: Vec<ProofRow>,
    /// The description of the fix, once a patch has passed the clean room.
    account: Option<FixSummary>,
    /// The verified patch, or else the model's work so far.
    diff: Option<Patch>,
    /// What the model found, where it has no fix.
    findings: Option<String>,
    /// The number of steps that were too large to read.
    left_out: usize,
}

impl From<Transcript> for RepairTranscript {
    fn from(transcript: Transcript) -> Self {
        let Transcript { pipelines, logs, opening, turns, proof, account, diff, findings, left_out } =
            transcript;
        Self {
            pipelines: pipelines
                .into_iter()
                .map(|it| FailedPipeline { name: it.name.into(), url: it.url })
                .collect(),
            logs: logs
                .into_iter()
                .map(|it| LogExcerpt { title: it.title.into(), excerpt: it.excerpt.into() })
                .collect(),
            opening: opening.map(Into::into),
            turns: convert(turns),
            proof: convert(proof),
            account: account.map(Into::into),
            diff: diff.map(|Diff { files, is_cut }| Patch { files: convert(files), is_cut }),
            findings: findings.map(Into::into),
            left_out,
        }
    }
}

fn convert<T: Into<U>, U>(items: Vec<T>) -> Vec<U> {
    items.into_iter().map(Into::into).collect()
}

#[derive(Serialize, ToSchema)]
struct FailedPipeline {
    name: String,
    url: String,
}

#[derive(Serialize, ToSchema)]
struct LogExcerpt {
    title: String,
    excerpt: String,
}

/// One reply of the model, with its tool calls.
#[derive(Serialize, ToSchema)]
struct ModelReply {
    number: u32,
    text: String,
    calls: Vec<ToolCall>,
    cost_usd: Option<f64>,
}

impl From<Turn> for ModelReply {
    fn from(Turn { number, text, calls, cost_usd }: Turn) -> Self {
        Self { number, text: text.into(), calls: convert(calls), cost_usd }
    }
}

#[derive(Serialize, ToSchema)]
struct ToolCall {
    tool: String,
    /// The start of its most telling argument.
    gist: String,
    /// Each argument as a name and a value.
    arguments: Vec<[String; 2]>,
    /// What the tool answered. It is null until the tool has run.
    output: Option<String>,
    is_error: bool,
}

impl From<Call> for ToolCall {
    fn from(Call { tool, gist, arguments, output, is_error }: Call) -> Self {
        let arguments = arguments.into_iter().map(|(name, value)| [name.into(), value.into()]).collect();
        Self { tool: tool.into(), gist, arguments, output: output.map(Into::into), is_error }
    }
}

/// One command, without the patch and with it. A side on which it did not run is null.
#[derive(Serialize, ToSchema)]
struct ProofRow {
    command: String,
    before: Option<CheckResult>,
    after: Option<CheckResult>,
}

impl From<Proof> for ProofRow {
    fn from(Proof { command, before, after }: Proof) -> Self {
        let result =
            |CheckOutcome { passed, exit, output }| CheckResult { passed, exit, output: output.into() };
        Self { command: command.into(), before: before.map(result), after: after.map(result) }
    }
}

#[derive(Serialize, ToSchema)]
struct CheckResult {
    passed: bool,
    /// How it ended, such as `exit 1`.
    exit: String,
    output: String,
}

#[derive(Serialize, ToSchema)]
struct FixSummary {
    title: Option<String>,
    cause: Option<String>,
    summary: String,
    /// The ways in which the patch weakens a check.
    weakenings: Vec<String>,
}

impl From<FixDescription> for FixSummary {
    fn from(FixDescription { title, cause, summary, weakenings }: FixDescription) -> Self {
        let (title, cause) = (title.map(Into::into), cause.map(Into::into));
        Self { title, cause, summary: summary.into(), weakenings: convert(weakenings) }
    }
}

#[derive(Serialize, ToSchema)]
struct Patch {
    files: Vec<PatchFile>,
    /// Whether files or lines are left out.
    is_cut: bool,
}

#[derive(Serialize, ToSchema)]
struct PatchFile {
    path: String,
    added: usize,
    removed: usize,
    lines: Vec<PatchLine>,
}

impl From<DiffFile> for PatchFile {
    fn from(DiffFile { path, added, removed, lines }: DiffFile) -> Self {
        let line = |DiffLine { kind, old, new, text }| PatchLine { kind, old, new, text };
        Self { path, added, removed, lines: lines.into_iter().map(line).collect() }
    }
}

#[derive(Serialize, ToSchema)]
struct PatchLine {
    /// `added`, `removed`, `same`, or `note` for what git says itself.
    kind: &'static str,
    /// The line's number before the patch.
    old: Option<u64>,
    /// The line's number after the patch.
    new: Option<u64>,
    text: String,
}
