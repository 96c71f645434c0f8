//! What a patch may not do, whatever the checks say of it.

use memchr::memmem;
use pitcrew_forge::git::Change;
use pitcrew_logs::MARKER;
use pitcrew_policy::PathVerdict;

use crate::FixInput;

const MAX_NAMED_FAULTS: usize = 10;

/// Why a patch is not accepted.
pub(crate) struct Refusal {
    /// One line, fit for the repair's reason.
    pub cause: String,
    /// What the model should know beyond that.
    pub advice: String,
}

pub(crate) struct PatchRules<'a> {
    pub input: FixInput<'a>,
    pub definition_files: &'a [String],
}

impl PatchRules<'_> {
    pub fn allows_path(&self, path: &[u8]) -> bool {
        self.path_fault(path).is_none()
    }

    pub fn inspect(&self, changes: &[Change]) -> Option<Refusal> {
        if changes.is_empty() {
            let advice = "Ignored files, files outside /workspace/repo, and files that the checks made are no \
                          part of a patch. To add one of the last kind, write it with write_file.";
            return Some(Refusal {
                cause: "the patch is empty: no file was changed".into(),
                advice: advice.into(),
            });
        }
        let describe = |change: &Change| {
            let fault = self.path_fault(&change.path).or_else(|| self.content_fault(change))?;
            Some(format!("{} {fault}", String::from_utf8_lossy(&change.path)))
        };
        let mut faults: Vec<_> = changes.iter().filter_map(describe).collect();
        if faults.len() > MAX_NAMED_FAULTS {
            let more = faults.drain(MAX_NAMED_FAULTS..).len();
            faults.push(format!("and {more} more"));
        }
        let advice = "Undo that with revert_file. If the fix needs it, explain with post_provider_comment.";
        (!faults.is_empty()).then(|| Refusal { cause: faults.join("; "), advice: advice.into() })
    }

    fn path_fault(&self, path: &[u8]) -> Option<&'static str> {
        match self.input.policy.judge_path(path) {
            PathVerdict::Protected => Some("is a protected path"),
            PathVerdict::Unlisted => Some("is not in allowedFileGlobs"),
            PathVerdict::Allowed => self
                .definition_files
                .iter()
                .any(|file| file.as_bytes() == path)
                .then_some("is part of the CI definition"),
        }
    }

    fn content_fault(&self, change: &Change) -> Option<&'static str> {
        let redactor = &self.input.services.redactor;
        let [before, after] = [&change.before, &change.after].map(|side| side.as_deref().unwrap_or_default());
        let count = |bytes: &[u8], text: &str| memmem::find_iter(bytes, text).count();
        let gains_secret = || {
            let known = redactor.credentials(before);
            redactor.credentials(after).iter().any(|secret| !known.contains(secret))
                || (change.before.is_none() && !redactor.credentials(&change.path).is_empty())
        };
        let gains = |mirror: &String| count(after, mirror) > 0 && count(before, mirror) == 0;
        if change.is_submodule {
            Some("is a submodule")
        } else if before.starts_with(b"version https://git-lfs.") && change.after.is_some() {
            Some("is a Git LFS pointer")
        } else if gains_secret() {
            Some("would gain a secret")
        } else if count(after, MARKER) > count(before, MARKER) {
            Some("would gain a redaction marker")
        } else if self.input.services.sandbox.mirror_addresses().iter().any(gains) {
            Some("would gain the address of the workers' package mirror")
        } else {
            None
        }
    }
}
