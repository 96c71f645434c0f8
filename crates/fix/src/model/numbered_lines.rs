//! A file's lines as the model is shown them, each after its number and a tab.

use pitcrew_logs::cut_middle;

/// The lines that are shown before and after a change, and the most bytes of all that.
const CONTEXT: usize = 3;
const CHANGE_BYTES: usize = 3000;

fn numbered(text: &str, skipped: usize) -> impl Iterator<Item = String> {
    (skipped + 1..).zip(text.split_inclusive('\n')).map(|(number, line)| format!("{number}\t{line}"))
}

/// Shows as many of these lines as fit, and says how to get the rest. `total` is the file's number of lines, if known.
pub fn page(text: &str, skipped: usize, total: Option<usize>, max_bytes: usize) -> String {
    let (mut shown, mut last) = (String::new(), skipped);
    for line in numbered(text, skipped) {
        if !shown.is_empty() && shown.len() + line.len() > max_bytes {
            break;
        }
        (shown, last) = (shown + &cut_middle(&line, max_bytes, 0), last + 1);
    }
    let of = total.map(|total| format!(" of {total}")).unwrap_or_default();
    match total {
        Some(total) if shown.is_empty() => format!("(no lines: the file has {total})"),
        None if shown.is_empty() => "(no lines)".into(),
        Some(total) if last >= total => shown,
        _ => format!(
            "{shown}[Lines {} to {last}{of}. For more, read on with offset {}.]",
            skipped + 1,
            last + 1
        ),
    }
}

/// Returns the text without its numbers, if all of its lines have them, from 1 on.
pub fn without_numbers(text: &str) -> Option<String> {
    let lines = (1..).zip(text.split_inclusive('\n'));
    lines
        .map(|(number, line)| line.strip_prefix(&format!("{number}\t")))
        .collect::<Option<String>>()
        .filter(|_| !text.is_empty())
}

/// Shows the lines that differ in `after`, with a few around them, for the end of a result.
pub fn around_change(before: &str, after: &str) -> String {
    let (old, new): (Vec<_>, Vec<_>) = (before.lines().collect(), after.lines().collect());
    let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let same_end =
        old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    let (first, end) = (start.saturating_sub(CONTEXT), new.len() - same_end + CONTEXT);
    let lines: String = numbered(after, 0).take(end).skip(first).collect();
    format!(" It now reads:\n{}", cut_middle(&lines, CHANGE_BYTES, 0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_ends_at_a_line_and_says_where_to_go_on() {
        assert_eq!(
            page("c\nd\ne\n", 2, Some(9), 8),
            "3\tc\n4\td\n[Lines 3 to 4 of 9. For more, read on with offset 5.]"
        );
        assert_eq!(without_numbers(&page("a\n\nb", 0, Some(3), 99)).unwrap(), "a\n\nb");
        assert_eq!(without_numbers("1\ta\n3\tb\n"), None);
        let lines = |middle| format!("1\n2\n3\n4\n{middle}\n6\n7\n8\n9\n");
        assert_eq!(
            around_change(&lines("5"), &lines("x")),
            " It now reads:\n2\t2\n3\t3\n4\t4\n5\tx\n6\t6\n7\t7\n8\t8\n"
        );
    }
}
