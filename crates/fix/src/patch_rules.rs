//! What a patch may not do, whatever the checks say of it.

use std::collections::HashSet;

use memchr::memmem;
use pitcrew_ci::DefinitionFiles;
use pitcrew_forge::git::Change;
use pitcrew_logs::MARKER;
use pitcrew_policy::PathVerdict;

use crate::{FixError, FixInput};

/// The most credentials that a patch may bring to its files, as copies of those that the commit holds.
const MAX_SEARCHED_SECRETS: usize = 1000;
const MAX_NAMED_FAULTS: usize = 10;
const LFS_POINTER_START: &[u8] = b"version https://git-lfs.";

/// Why a patch is not accepted.
pub(crate) struct Refusal {
    /// The cause in one line, fit for the repair's reason.
    pub cause: String,
    /// What the model should know beyond that.
    pub advice: String,
}

/// The rules on a patch's paths and contents.
pub(crate) struct PatchRules<'a> {
    pub input: FixInput<'a>,
    pub definition_files: &'a DefinitionFiles,
}

impl PatchRules<'_> {
    pub fn allows_path(&self, path: &[u8]) -> bool {
        self.path_fault(path).is_none()
    }

    /// Returns why a patch with these changes is refused, if it is.
    pub async fn find_refusal(&self, changes: &[Change]) -> Result<Option<Refusal>, FixError> {
        if changes.is_empty() {
            let advice = "Ignored files, files outside /workspace/repo, and files that the checks made are no \
                          part of a patch. To add one of the last kind, write it with write_file.";
            let cause = "the patch is empty: no file was changed".into();
            return Ok(Some(Refusal { cause, advice: advice.into() }));
        }
        let filters = self.input.env.repository().await?.filters(changes).await?;
        let gains = Gains {
            secrets: self.new_secrets(changes).await?,
            has_marker: gain(changes, MARKER) > 0,
            has_replaced_bytes: gain(changes, "\u{fffd}") > 0
                && changes.iter().any(|change| str::from_utf8(sides(change)[0]).is_err()),
        };
        let describe = |(change, filter): (&Change, Option<String>)| {
            let fault = self.path_fault(&change.path).or_else(|| self.content_fault(change, &gains));
            let fault = fault.map(String::from).or_else(|| filter_fault(change, &filter?, changes))?;
            Some(format!("{} {fault}", String::from_utf8_lossy(&change.path)))
        };
        let mut faults: Vec<_> = changes.iter().zip(filters).filter_map(describe).collect();
        if faults.len() > MAX_NAMED_FAULTS {
            let more = faults.drain(MAX_NAMED_FAULTS..).len();
            faults.push(format!("and {more} more"));
        }
        let advice = "Undo that with revert_file. If the fix needs it, explain with post_provider_comment.";
        Ok((!faults.is_empty()).then(|| Refusal { cause: faults.join("; "), advice: advice.into() }))
    }

    fn path_fault(&self, path: &[u8]) -> Option<&'static str> {
        match self.input.policy.judge_path(path) {
            PathVerdict::Protected => Some("is a protected path"),
            PathVerdict::Unlisted => Some("is not in allowedFileGlobs"),
            PathVerdict::Allowed => self
                .definition_files
                .contains(&String::from_utf8_lossy(path))
                .then_some("is part of the CI definition"),
        }
    }

    /// Returns the credentials in the changed files that the commit holds nowhere, so that moving, copying or
    /// indenting one adds nothing.
    async fn new_secrets(&self, changes: &[Change]) -> Result<Vec<String>, FixError> {
        let redactor = &self.input.services.redactor;
        let [known, mut secrets] = [0, 1].map(|side| {
            changes.iter().flat_map(|change| redactor.credentials(sides(change)[side])).collect::<Vec<_>>()
        });
        let mut seen: HashSet<_> = known.iter().cloned().collect();
        secrets.retain(|secret| seen.insert(secret.clone()));
        // One past the limit counts as new without a search, which is enough to refuse the patch.
        let unsearched = secrets.split_off(secrets.len().min(MAX_SEARCHED_SECRETS)).pop();
        // A key's lines may have been joined or wrapped anew.
        let known = known.concat();
        secrets.retain(|secret| !known.contains(secret));
        let copied = self.input.env.repository().await?.find_texts(secrets.clone(), None).await?;
        secrets.retain(|secret| !copied.contains(secret));
        secrets.extend(unsearched);
        Ok(secrets)
    }

    fn content_fault(&self, change: &Change, gains: &Gains) -> Option<&'static str> {
        let [before, after] = sides(change);
        let has_more = |text: &str| count(after, text) > count(before, text);
        let is_named_by_secret =
            || change.before.is_none() && !self.input.services.redactor.credentials(&change.path).is_empty();
        let is_new = |mirror: &String| count(after, mirror) > 0 && count(before, mirror) == 0;
        if change.is_submodule {
            Some("is a submodule")
        } else if before.starts_with(LFS_POINTER_START) && change.after.is_some() {
            Some("is a Git LFS pointer")
        } else if gains.secrets.iter().any(|secret| count(after, secret) > 0) || is_named_by_secret() {
            Some("would gain a secret")
        } else if gains.has_marker && has_more(MARKER) {
            Some("would gain a redaction marker")
        } else if gains.has_replaced_bytes && has_more("\u{fffd}") {
            Some("would have U+FFFD in place of bytes that are not UTF-8")
        } else if self.input.services.sandbox.mirror_addresses().iter().any(is_new) {
            Some("would gain the address of the workers' package mirror")
        } else {
            None
        }
    }
}

/// What a patch adds as a whole, beyond what it moves from one file to another.
struct Gains {
    secrets: Vec<String>,
    has_marker: bool,
    has_replaced_bytes: bool,
}

/// Says why a file cannot be stored as a person's `git add` would store it. Pitcrew runs no filter, so only
/// content that git already holds may stand at a path that has one.
fn filter_fault(change: &Change, filter: &str, changes: &[Change]) -> Option<String> {
    let is_in_lfs = filter == "lfs";
    let after = change.after.as_deref().filter(|after| change.before.as_deref() != Some(after))?;
    let is_moved_pointer =
        after.starts_with(LFS_POINTER_START) && changes.iter().any(|it| sides(it)[0] == after);
    match is_in_lfs {
        true if after.is_empty() || is_moved_pointer => None,
        true => Some("belongs in Git LFS by .gitattributes, and Pitcrew cannot store files there".into()),
        false => Some(format!("has the filter {filter:.40} in .gitattributes, which Pitcrew cannot run")),
    }
}

/// Returns a file's content before and after a change. It is empty where there is no file.
fn sides(change: &Change) -> [&[u8]; 2] {
    [&change.before, &change.after].map(|side| side.as_deref().unwrap_or_default())
}

fn count(bytes: &[u8], text: &str) -> usize {
    memmem::find_iter(bytes, text).count()
}

/// Returns how many more times the changed files hold `text` than they did.
fn gain(changes: &[Change], text: &str) -> usize {
    let [before, after] =
        [0, 1].map(|side| changes.iter().map(|change| count(sides(change)[side], text)).sum::<usize>());
    after.saturating_sub(before)
}
