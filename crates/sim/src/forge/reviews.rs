//! Comments on a pull request's diff, as both forges take them.

use super::{
    pull_record::{PullRecord, Suggestion},
    state::RepoState,
};

impl RepoState {
    /// Whether one hunk of the pull request's diff shows all of these lines of its head.
    pub async fn shows_lines(&self, record: &PullRecord, path: &str, (first, last): (usize, usize)) -> bool {
        let range = format!("{}...{}", record.pull.base, record.head_sha(self));
        let diff = self.bare.line(&["diff", &range, "--", path]).await.unwrap_or_default();
        let shown = |header: &str| {
            let new = header.strip_prefix("@@ ")?.split(' ').nth(1)?.strip_prefix('+')?;
            let (start, count) = new.split_once(',').unwrap_or((new, "1"));
            let start: usize = start.parse().ok()?;
            Some(start..start + count.parse::<usize>().ok()?)
        };
        first <= last
            && diff.lines().filter_map(shown).any(|lines| lines.contains(&first) && lines.contains(&last))
    }
}

/// Reads the suggestion that a comment starts with: what follows the word on its fence, and its lines.
pub fn suggestion_in(body: &str) -> Option<(&str, &str)> {
    let (opening, rest) = body.split_once('\n')?;
    let (fence, options) = opening.split_once("suggestion")?;
    Some((options, rest.split_once(fence).filter(|_| fence.starts_with("```"))?.0))
}

impl Suggestion {
    /// Returns a file's text as it would be after a click on "Commit suggestion".
    pub fn applied_to(&self, text: &str) -> String {
        let mut lines: Vec<_> = text.split_inclusive('\n').collect();
        lines.splice(self.lines.0 - 1..self.lines.1, [self.text.as_str()]);
        lines.concat()
    }
}
