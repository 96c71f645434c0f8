//! The verdict on a patch. No model is in it: only paths, contents and exit codes.

use pitcrew_forge::{
    git::{Change, Patch},
    policy::{PathVerdict, Policy},
};
use pitcrew_logs::{MARKER, Redactor};
use serde::{Deserialize, Serialize};

use super::{Checks, Mender, workshop::Workshop};
use crate::{
    stop::Stop,
    weakening::{self, Weakening},
};

/// A patch that passed every rule and check. Only this module can make one, and publishing needs one.
#[derive(Serialize, Deserialize)]
pub struct Verified {
    patch: Patch,
    files: Vec<ChangedFile>,
    checks: Checks,
    weakenings: Vec<Weakening>,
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

    pub fn weakenings(&self) -> &[Weakening] {
        &self.weakenings
    }
}

pub struct Refusal {
    /// One line, fit for the repair's reason.
    pub cause: String,
    /// What the model should know beyond that.
    pub advice: String,
}

impl Mender<'_> {
    pub(super) async fn verify(&mut self, patch: Patch) -> Result<Result<Verified, Refusal>, Stop> {
        let (policy, redactor) = (self.case.policy, &self.case.kit.redactor);
        let changes = self.case.outside.repository().await?.changes(&patch).await?;
        if let Some(refusal) = inspect(policy, redactor, &changes) {
            return Ok(Err(refusal));
        }
        let weakenings = self.weakenings(&changes).await?;
        if let Some(Weakening { path, what }) = weakenings.first().filter(|_| policy.refuse_weakened_checks) {
            return Ok(Err(Refusal {
                cause: format!("{path} {what}, and the policy has refuseWeakenedChecks"),
                advice: "Undo that with revert_file, and fix the fault itself.".into(),
            }));
        }
        let file = |change: Change| ChangedFile {
            path: redactor.redact(&change.path).into(),
            added: change.before.is_none(),
            deleted: change.after.is_none(),
            lines: change.lines,
        };
        let files = changes.into_iter().map(file).collect();

        let checks = self.run_clean(&patch).await?;
        let Some(failed) = checks.0.iter().find(|check| !check.passed()) else {
            return Ok(Ok(Verified { patch, files, checks, weakenings }));
        };
        Ok(Err(Refusal {
            cause: format!("`{}` failed in the clean room ({})", failed.command, failed.verdict()),
            advice: format!(
                "The clean room has the commit and your patch, without ignored files or anything outside the repository.\n\n{}",
                checks.for_model(self.case.kit.limits.shown_bytes)
            ),
        }))
    }

    /// Verifies another commit's patch on this one, if the files that it touches are the same.
    pub async fn reuse(&mut self, patch: &Patch) -> Result<Option<Verified>, Stop> {
        match self.case.outside.repository().await?.transplant(patch).await? {
            Some(patch) => Ok(self.verify(patch).await?.ok()),
            None => Ok(None),
        }
    }

    async fn run_clean(&mut self, patch: &Patch) -> Result<Checks, Stop> {
        self.clean_rooms += 1;
        let mut warm = None;
        if let Some(snapshot) = &self.snapshot {
            let room = snapshot.copy(&format!("warm-{}", self.clean_rooms)).await?;
            room.repository.reset(&room.checkout, Some(patch)).await?;
            room.show_git(Some(patch)).await?;
            let setup = room.runner().set_up().await?;
            // Not every setup can run twice in one place.
            warm = setup.passed().then_some((room, setup));
        }
        let (room, setup) = match warm {
            Some(warm) => warm,
            None => {
                let room =
                    Workshop::open(self.case, &format!("cold-{}", self.clean_rooms), Some(patch)).await?;
                let setup = room.runner().set_up().await?;
                (room, setup)
            }
        };
        let checks = room.runner().verify(setup).await?;
        room.refusals().await?;
        Ok(checks)
    }

    async fn weakenings(&self, changes: &[Change]) -> Result<Vec<Weakening>, Stop> {
        let (policy, redactor) = (self.case.policy, &self.case.kit.redactor);
        let commands =
            [&policy.setup_commands[..], &policy.service_commands, &policy.verification_commands].concat();
        let paths = weakening::wanted(&commands);
        let files = self.case.outside.repository().await?.read_files(&paths).await?;
        let read = |path: &str| files[paths.iter().position(|it| it == path)?].clone();
        // A large file takes seconds, and this thread also renews the leases.
        let found = tokio::task::block_in_place(|| weakening::find(changes, &commands, &read));
        let redact = |Weakening { path, what }| Weakening {
            path: redactor.redact(path).into(),
            what: redactor.redact(what).into(),
        };
        Ok(found.into_iter().map(redact).collect())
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
        PathVerdict::Allowed if before.starts_with(b"version https://git-lfs.") && change.after.is_some() => {
            Some("is a Git LFS pointer")
        }
        PathVerdict::Allowed if gains_secret() => Some("would gain a secret"),
        PathVerdict::Allowed if markers(after) > markers(before) => Some("would gain a redaction marker"),
        PathVerdict::Allowed => None,
    }
}
