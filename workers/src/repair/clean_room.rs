//! The verdict on a patch. No model is in it: only paths, contents and exit codes.

use pitcrew_forge::{
    git::{Change, Patch},
    policy::{PathVerdict, Policy},
};
use pitcrew_logs::{MARKER, Redactor};
use serde::{Deserialize, Serialize};

use super::{Repair, Stop, checks::Checks};

/// A patch that passed every rule and check. Only this module can make one, and publishing needs one.
#[derive(Serialize, Deserialize)]
pub struct Verified {
    patch: Patch,
    files: Vec<ChangedFile>,
    checks: Checks,
}

#[derive(Serialize, Deserialize)]
pub struct ChangedFile {
    pub path: String,
    pub added: bool,
    pub deleted: bool,
    /// Added and removed. `None` for a binary file.
    pub lines: Option<(u64, u64)>,
}

impl Verified {
    pub fn patch(&self) -> &Patch {
        &self.patch
    }

    pub fn files(&self) -> &[ChangedFile] {
        &self.files
    }

    pub fn checks(&self) -> &Checks {
        &self.checks
    }
}

pub struct Refusal {
    /// One line, fit for the repair's reason.
    pub cause: String,
    /// What the model should know beyond that.
    pub advice: String,
}

impl Repair {
    /// `name` must differ for each verification in an attempt.
    pub(super) async fn verify(
        &self,
        policy: &Policy,
        name: &str,
        patch: Patch,
    ) -> Result<Result<Verified, Refusal>, Stop> {
        let changes = self.repository(policy).await?.changes(&patch).await?;
        if let Some(refusal) = inspect(policy, self.redactor(), &changes) {
            return Ok(Err(refusal));
        }
        let file = |change: Change| ChangedFile {
            path: self.redactor().redact(&change.path).into(),
            added: change.before.is_none(),
            deleted: change.after.is_none(),
            lines: change.lines,
        };
        let files = changes.into_iter().map(file).collect();

        let clean_room = self.workshop(policy, name, Some(&patch)).await?;
        let runner = clean_room.runner();
        let checks = runner.verify(policy, runner.set_up(policy).await?).await?;
        let Some(failed) = checks.0.iter().find(|check| !check.passed()) else {
            return Ok(Ok(Verified { patch, files, checks }));
        };
        Ok(Err(Refusal {
            cause: format!("`{}` failed in the clean room ({})", failed.command, failed.verdict()),
            advice: format!(
                "The clean room has the commit and your patch, without ignored files or anything outside the repository.\n\n{}",
                checks.for_model(runner.shown_bytes)
            ),
        }))
    }
}

fn inspect(policy: &Policy, redactor: &Redactor, changes: &[Change]) -> Option<Refusal> {
    if changes.is_empty() {
        let advice = "Ignored files, files outside /workspace/repo, and files that the checks made are no part of a patch. To add one of the last kind, write it with write_file.".into();
        return Some(Refusal { cause: "the patch is empty: no file was changed".into(), advice });
    }
    let faults: Vec<_> = changes
        .iter()
        .filter_map(|change| {
            Some(format!("{} {}", String::from_utf8_lossy(&change.path), fault(policy, redactor, change)?))
        })
        .collect();
    let more = faults.len().checked_sub(10).filter(|more| *more > 0).map(|more| format!("and {more} more"));
    let cause = faults.iter().take(10).cloned().chain(more).collect::<Vec<_>>().join("; ");
    let advice =
        "Undo that with revert_file. If the fix needs it, explain with post_provider_comment.".into();
    (!faults.is_empty()).then_some(Refusal { cause, advice })
}

fn fault(policy: &Policy, redactor: &Redactor, change: &Change) -> Option<&'static str> {
    let (before, after) =
        (change.before.as_deref().unwrap_or_default(), change.after.as_deref().unwrap_or_default());
    let markers =
        |bytes: &[u8]| bytes.windows(MARKER.len()).filter(|window| *window == MARKER.as_bytes()).count();
    let gains_secret = || {
        let known = redactor.credentials(before);
        redactor.credentials(after).iter().any(|secret| !known.contains(secret))
            || (change.before.is_none() && !redactor.credentials(&change.path).is_empty())
    };
    match policy.judge_path(&change.path) {
        PathVerdict::Protected => Some("is a protected path"),
        PathVerdict::Unlisted => Some("is not in allowedFileGlobs"),
        PathVerdict::Allowed if change.is_submodule => Some("is a submodule"),
        PathVerdict::Allowed if gains_secret() => Some("would gain a secret"),
        PathVerdict::Allowed if markers(after) > markers(before) => Some("would gain a redaction marker"),
        PathVerdict::Allowed => None,
    }
}
