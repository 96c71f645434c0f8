//! Writing a patch as review suggestions, where it changes only lines that the pull request has added.

use std::ops::Range;

use super::{GitError, Patch, Repository};
use crate::Suggestion;

const MAX_SUGGESTIONS: usize = 10;
const MAX_TEXT_BYTES: usize = 16 * 1024;

/// The lines that one change replaces, and those that take their place, counted from 0.
type Hunk = (Range<usize>, Range<usize>);

impl Repository {
    /// Returns the whole patch as suggestions, or `None` if any of it cannot be one. `since` is the merge base.
    pub async fn suggestions(&self, patch: &Patch, since: &str) -> Result<Option<Vec<Suggestion>>, GitError> {
        let mut all = Vec::new();
        for change in self.changes(patch).await? {
            let after = change.after.as_deref().and_then(|bytes| str::from_utf8(bytes).ok());
            let (Ok(path), Some(before), Some(after)) = (str::from_utf8(&change.path), &change.before, after)
            else {
                return Ok(None);
            };
            let is_plain = |bytes: &[u8]| bytes.ends_with(b"\n") && !bytes.contains(&b'\r');
            if change.mode != change.mode_before
                || change.lines.is_none()
                || !is_plain(before)
                || !is_plain(after.as_bytes())
            {
                return Ok(None);
            }
            let added = self.hunks(since, &self.base, path).await?;
            let lines: Vec<_> = after.split_inclusive('\n').collect();
            for hunk in self.hunks(&self.base, &patch.tree, path).await? {
                match suggestion(path, hunk, &added, &lines).filter(|_| all.len() < MAX_SUGGESTIONS) {
                    Some(suggestion) => all.push(suggestion),
                    None => return Ok(None),
                }
            }
        }
        Ok(Some(all))
    }

    async fn hunks(&self, from: &str, to: &str, path: &str) -> Result<Vec<Hunk>, GitError> {
        let diff = self.git("diff-tree").args(["-r", "--patch", "--unified=0", from, to, "--", path]);
        Ok(diff.line().await?.lines().filter_map(hunk).collect())
    }
}

/// Reads a header such as `@@ -3,2 +3 @@`. An empty range is named by the line before it.
fn hunk(header: &str) -> Option<Hunk> {
    let range = |text: &str| {
        let (start, count) = text.get(1..)?.split_once(',').unwrap_or((text.get(1..)?, "1"));
        let (start, count): (usize, usize) = (start.parse().ok()?, count.parse().ok()?);
        let start = start.saturating_sub(count.min(1));
        Some(start..start + count)
    };
    let mut words = header.strip_prefix("@@ ")?.split(' ');
    Some((range(words.next()?)?, range(words.next()?)?))
}

fn suggestion(path: &str, (mut old, mut new): Hunk, added: &[Hunk], lines: &[&str]) -> Option<Suggestion> {
    // A suggestion replaces at least one line, so an insertion takes in the line before it.
    if old.is_empty() {
        (old.start, new.start) = (old.start.checked_sub(1)?, new.start.checked_sub(1)?);
    }
    let text = lines.get(new)?.concat();
    let is_in_diff = added.iter().any(|(_, added)| added.start <= old.start && old.end <= added.end);
    (is_in_diff && text.len() <= MAX_TEXT_BYTES).then(|| Suggestion {
        path: path.into(),
        lines: (old.start + 1, old.end),
        text,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_change_within_the_added_lines_is_suggested() {
        let (added, lines) = ([hunk("@@ -1,0 +2,2 @@").unwrap()], ["a\n", "b\n", "c\n", "d\n"]);
        let of =
            |header| suggestion("f", hunk(header).unwrap(), &added, &lines).map(|it| (it.lines, it.text));
        assert_eq!(of("@@ -2 +2 @@"), Some(((2, 2), "b\n".into())));
        assert_eq!(of("@@ -2,2 +1,0 @@"), Some(((2, 3), String::new())));
        assert_eq!(of("@@ -3,0 +4 @@"), Some(((3, 3), "c\nd\n".into())));
        for outside in ["@@ -1 +1 @@", "@@ -3,2 +3,2 @@", "@@ -0,0 +1 @@"] {
            assert_eq!(of(outside), None, "{outside}");
        }
    }
}
