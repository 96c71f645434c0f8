//! A job's stored steps, made fit to show: the conversation, the diff and the proof. All of it is redacted
//! here, and a reply's own blocks, which hold the model's reasoning, are never read.

mod conversation;
mod diff;
mod reading;

use pitcrew_fix::{Check, Checks, Evidence, Fix, FixStep, PatchDelta};
use pitcrew_forge::git::Patch;
use pitcrew_logs::{Redacted, Redactor};
use pitcrew_store::steps::Step;
use serde::Serialize;
use serde_json::Value;

use self::reading::{at, shown};
pub use self::{
    conversation::{Call, Turn},
    diff::{Diff, DiffFile, DiffLine},
};
use crate::{RepairStep, StepKey};

/// What a job did, read from its steps and redacted.
#[derive(Default, Serialize)]
pub struct Transcript {
    pub pipelines: Vec<Pipeline>,
    pub logs: Vec<Log>,
    /// What the model was first told.
    pub opening: Option<Redacted>,
    pub turns: Vec<Turn>,
    pub proof: Vec<Proof>,
    /// The description of the fix, once a patch has passed the clean room.
    pub account: Option<FixDescription>,
    /// The verified patch, or else the model's work so far.
    pub diff: Option<Diff>,
    /// What the model found, where it has no fix.
    pub findings: Option<Redacted>,
    /// Steps that were too large to read.
    pub left_out: usize,
}

#[derive(Serialize)]
pub struct Pipeline {
    pub name: Redacted,
    pub url: String,
}

#[derive(Serialize)]
pub struct Log {
    pub title: Redacted,
    pub excerpt: Redacted,
}

/// One command, without the patch and with it.
#[derive(Serialize)]
pub struct Proof {
    pub command: Redacted,
    /// The result without the patch, or `None` if the check did not run there.
    pub before: Option<CheckOutcome>,
    pub after: Option<CheckOutcome>,
}

impl Proof {
    pub fn sides(&self) -> [Option<&CheckOutcome>; 2] {
        [self.before.as_ref(), self.after.as_ref()]
    }
}

/// The result of one run of a check.
#[derive(Serialize)]
pub struct CheckOutcome {
    pub passed: bool,
    pub exit: String,
    pub output: Redacted,
}

/// A fix's title, cause and summary.
#[derive(Serialize)]
pub struct FixDescription {
    pub title: Option<Redacted>,
    pub cause: Option<Redacted>,
    pub summary: Redacted,
    pub weakenings: Vec<Redacted>,
}

impl Transcript {
    /// A step of a shape that it does not know adds nothing.
    pub fn of(steps: &[Step], redactor: &Redactor) -> Self {
        let mut transcript = Self::default();
        let (mut before, mut fix, mut draft) = (Checks::default(), None::<Fix>, None::<Patch>);
        let mut on_draft = Checks::default();
        for step in steps {
            let Some(result) = &step.result else {
                transcript.left_out += 1;
                continue;
            };
            let result = serde_json::from_str(result).unwrap_or(Value::Null);
            match StepKey::from(step.name.as_str()) {
                StepKey::Repair(RepairStep::Collect | RepairStep::CollectAgain) => {
                    transcript.take_evidence(at(&result, ""), redactor)
                }
                StepKey::Fix(FixStep::Reproduce) => before = at(&result, "/checks").unwrap_or(before),
                StepKey::Fix(FixStep::ReproduceAgain) => before.update(&at(&result, "").unwrap_or_default()),
                StepKey::Repair(RepairStep::KnownPatches | RepairStep::Lead) => {
                    fix = at(&result, "/fix").or(fix)
                }
                StepKey::Fix(FixStep::ToolFixers) => {
                    fix = at(&result, "/fix").or(at(&result, "/partial_fix")).or(fix);
                    take_draft(&result, &mut draft, &mut on_draft);
                }
                StepKey::Fix(FixStep::LastCheck) => fix = at(&result, "/fix").or(fix),
                StepKey::Fix(FixStep::FixCommands) => fix = at(&result, "").or(fix),
                StepKey::Fix(FixStep::Brief) => {
                    let opening = result[1].as_str().or(result["opening"].as_str());
                    transcript.opening = opening.map(|text| shown(redactor, text));
                }
                key => {
                    conversation::add(&mut transcript.turns, &key, &result, redactor);
                    fix = at(&result, "/effect/Finished/Fix").or(fix);
                    take_draft(&result, &mut draft, &mut on_draft);
                    if let Some(findings) = at::<String>(&result, "/effect/Finished/Comment") {
                        transcript.findings = Some(shown(redactor, &findings));
                    }
                }
            }
        }
        let patch = fix.as_ref().map(|fix| fix.verified.patch()).or(draft.as_ref());
        transcript.diff = patch.filter(|it| !it.diff.is_empty()).map(|it| Diff::of(&it.diff, redactor));
        let after = fix.as_ref().map_or(&on_draft.0, |fix| &fix.verified.checks().0);
        transcript.proof = proof(&before, after, redactor);
        transcript.account = fix.map(|fix| fix_description(&fix, redactor));
        transcript
    }

    fn take_evidence(&mut self, evidence: Option<Evidence>, redactor: &Redactor) {
        let Evidence { pipelines, logs, .. } = evidence.unwrap_or_default();
        self.pipelines = pipelines.into_iter().map(|it| Pipeline { name: it.name, url: it.url }).collect();
        self.logs = logs
            .into_iter()
            .map(|it| Log { title: it.title, excerpt: shown(redactor, &it.excerpt) })
            .collect();
    }
}

/// Takes a step's patch and the checks that ran on it. Those of an earlier patch say nothing of a new one.
fn take_draft(result: &Value, draft: &mut Option<Patch>, checks: &mut Checks) {
    if let Some(patch) = at(result, "/patch") {
        (*draft, *checks) = (Some(patch), Checks::default());
    } else if let Some(delta) = at::<PatchDelta>(result, "/delta") {
        (*draft, *checks) = (delta.after(draft.as_ref()).ok(), Checks::default());
    }
    if let Some(ran) = at::<Checks>(result, "/checks").filter(|ran| !ran.0.is_empty()) {
        *checks = ran;
    }
}

fn proof(before: &Checks, after: &[Check], redactor: &Redactor) -> Vec<Proof> {
    let verdict = |check: Option<&Check>| {
        let check = check.filter(|check| check.exit.is_some())?;
        Some(CheckOutcome {
            passed: check.passed(),
            exit: check.verdict(),
            output: shown(redactor, &check.output),
        })
    };
    let is_patched = !after.is_empty();
    let row = |check: &Check| Proof {
        command: redactor.redact(check.title()),
        before: verdict(before.find(check)),
        after: verdict(Some(check).filter(|_| is_patched)),
    };
    if is_patched { after } else { &before.0 }.iter().map(row).collect()
}

fn fix_description(Fix { description: account, verified, .. }: &Fix, redactor: &Redactor) -> FixDescription {
    let show = |text: &str| shown(redactor, text);
    FixDescription {
        title: account.title.as_deref().map(show),
        cause: account.cause.as_deref().map(show),
        summary: show(&account.summary),
        weakenings: verified
            .weakenings()
            .iter()
            .map(|it| show(&format!("{} {}", it.path, it.what)))
            .collect(),
    }
}
