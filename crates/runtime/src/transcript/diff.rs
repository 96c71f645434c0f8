//! Git's patch as files and numbered lines.

use pitcrew_logs::Redactor;
use serde::Serialize;

const MAX_FILES: usize = 300;
const MAX_LINES: usize = 3000;
const MAX_LINE_CHARS: usize = 1000;

/// A patch, parsed for display.
#[derive(Default, Serialize)]
pub struct Diff {
    pub files: Vec<DiffFile>,
    /// Files or lines are left out.
    pub is_cut: bool,
}

#[derive(Default, Serialize)]
pub struct DiffFile {
    pub path: String,
    pub added: usize,
    pub removed: usize,
    pub lines: Vec<DiffLine>,
}

#[derive(Serialize)]
pub struct DiffLine {
    /// The kind of line: `added`, `removed`, `same`, or `note` for what git says itself.
    pub kind: &'static str,
    pub old: Option<u64>,
    pub new: Option<u64>,
    pub text: String,
}

impl Diff {
    pub(super) fn of(patch: &[u8], redactor: &Redactor) -> Self {
        let (mut diff, mut shown) = (Self::default(), 0);
        // The next line's numbers, once a file's first hunk has begun.
        let mut numbers: Option<(u64, u64)> = None;
        for line in String::from_utf8_lossy(&redactor.mask(patch)).lines() {
            if let Some(paths) = line.strip_prefix("diff --git ") {
                if diff.files.len() == MAX_FILES {
                    diff.is_cut = true;
                    break;
                }
                diff.files.push(DiffFile { path: new_path(paths), ..DiffFile::default() });
                numbers = None;
                continue;
            }
            let (Some(file), Some(line)) = (diff.files.last_mut(), read(line, &mut numbers)) else {
                continue;
            };
            file.added += usize::from(line.kind == "added");
            file.removed += usize::from(line.kind == "removed");
            if shown < MAX_LINES {
                file.lines.push(line);
                shown += 1;
            } else {
                diff.is_cut = true;
            }
        }
        diff
    }
}

fn new_path(paths: &str) -> String {
    // Unless the file is renamed both halves are alike, whatever the name holds.
    let alike = paths.get(paths.len() / 2..).filter(|half| half.starts_with(" b/")).map(|half| &half[3..]);
    let path = alike.or_else(|| Some(paths.rsplit_once(" b/").or(paths.rsplit_once(" \"b/"))?.1));
    path.unwrap_or(paths).trim_end_matches('"').into()
}

fn read(line: &str, numbers: &mut Option<(u64, u64)>) -> Option<DiffLine> {
    let make = |kind, old, new, text: &str| {
        let mut text = text.chars();
        let start: String = text.by_ref().take(MAX_LINE_CHARS).collect();
        Some(DiffLine { kind, old, new, text: start + if text.next().is_some() { "…" } else { "" } })
    };
    if let Some(ranges) = line.strip_prefix("@@ -") {
        let start = |range: &str| range.split([',', ' ']).next()?.parse::<u32>().ok().map(u64::from);
        *numbers = start(ranges).zip(ranges.split_once('+').and_then(|(_, new)| start(new)));
        return make("note", None, None, line);
    }
    let Some((old, new)) = numbers else {
        let told = ["new file ", "deleted file ", "new mode ", "rename from ", "GIT binary patch"];
        return told.iter().any(|it| line.starts_with(it)).then(|| make("note", None, None, line))?;
    };
    let next = |number: &mut u64| Some(std::mem::replace(number, *number + 1));
    match line.split_at_checked(1) {
        Some(("+", text)) => make("added", None, next(new), text),
        Some(("-", text)) => make("removed", next(old), None, text),
        Some((" ", text)) => make("same", next(old), next(new), text),
        _ => make("note", None, None, line),
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn lines_are_numbered_and_redacted_and_none_is_taken_for_a_header() {
        let patch = "diff --git a/x b/y.sql b/x b/y.sql\nindex 1..2\n--- a/x\n+++ b/x\n@@ -7,2 +9,2 @@ f\n keep\n\
                     --- a comment\n+hunter22\ndiff --git a/logo b/icon\nrename from logo\nGIT binary patch\nliteral 3\n+Kc\n";
        let diff = Diff::of(patch.as_bytes(), &Redactor::new(["hunter22"]));
        let files: Vec<_> =
            diff.files.iter().map(|it| (&*it.path, it.added, it.removed, it.lines.len())).collect();
        assert_eq!(files, [("x b/y.sql", 1, 1, 4), ("icon", 0, 0, 2)]);
        let lines: Vec<_> = diff.files[0].lines[1..].iter().map(|it| (it.old, it.new, &*it.text)).collect();
        assert_eq!(
            lines,
            [(Some(7), Some(9), "keep"), (Some(8), None, "-- a comment"), (None, Some(10), "[REDACTED]")]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), cases: 64, ..Default::default() })]

        #[test]
        fn any_lines_are_counted_in_full_and_shown_within_the_limit(
            paths in "[ab/ é\"]{0,12}",
            lines in prop::collection::vec("[-+ é\\\\][-+@ é0-9]{0,6}", 1..8),
            times in 1..600_usize,
        ) {
            let patch = format!("diff --git {paths}\n@@ -1 +1 @@\n{}", (lines.join("\n") + "\n").repeat(times));
            let diff = Diff::of(patch.as_bytes(), &Redactor::new([]));
            prop_assert_eq!(diff.files[0].added, lines.iter().filter(|it| it.starts_with('+')).count() * times);
            prop_assert_eq!(diff.files[0].lines.len(), MAX_LINES.min(lines.len() * times + 1));
            prop_assert_eq!(diff.is_cut, lines.len() * times >= MAX_LINES);
        }
    }
}
