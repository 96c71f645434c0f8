//! Turning bytes from a terminal or a network into text that can be stored and shown.

use std::sync::LazyLock;

use regex::Regex;

/// Colour and cursor sequences (some logs spell the escape byte `^[`), window titles and links, and
/// any other control character but tab, line feed and carriage return.
static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        r"\x1b\[[0-?]*[ -/]*[@-~]|\^\[\[[0-9;]*[mK]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[()][A-Z0-9]",
        r"|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u{80}-\u{9f}]"
    ))
    .expect("a valid pattern")
});

/// Returns the bytes as valid UTF-8 with no NUL, escape sequence or other control character.
pub fn clean(bytes: &[u8]) -> String {
    NOISE.replace_all(&String::from_utf8_lossy(bytes), "").into_owned()
}

/// Keeps the head and tail of `text` within `max_bytes`, and marks the cut.
/// `already_cut` bytes are missing from its middle, and are counted in the mark.
pub fn cut_middle(text: &str, max_bytes: usize, already_cut: u64) -> String {
    if text.len() <= max_bytes && already_cut == 0 {
        return text.to_owned();
    }
    let mark = |cut: u64| format!("\n[... {cut} bytes cut ...]\n");
    let room = max_bytes.saturating_sub(mark(already_cut + text.len() as u64).len()).min(text.len());
    let head = text.floor_char_boundary(room / 2);
    let tail = text.ceil_char_boundary(text.len() - room / 2);
    format!("{}{}{}", &text[..head], mark(already_cut + (tail - head) as u64), &text[tail..])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn removes_what_a_database_or_terminal_would_choke_on() {
        let dirty = b"\x1b[31merror\x1b[0m:\0 caf\xc3\xa9 \xff\x1b]0;title\x07\tend^[[0m\r\n";
        assert_eq!(clean(dirty), "error: caf\u{e9} \u{fffd}\tend\r\n");
    }

    #[test]
    fn a_cut_keeps_both_ends_and_counts_what_is_gone() {
        let text = format!("first{}last", "x".repeat(991));
        assert_eq!(cut_middle(&text, 46, 0), "firstxxxxx\n[... 980 bytes cut ...]\nxxxxxxlast");
        assert_eq!(cut_middle("short", 46, 0), "short");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_bytes_come_out_free_of_controls(bytes: Vec<u8>) {
            prop_assert!(clean(&bytes).chars().all(|c| !c.is_control() || "\t\r\n".contains(c)));
        }

        #[test]
        fn a_cut_fits(text in "\\PC{0,300}", max in 40usize..400) {
            prop_assert!(cut_middle(&text, max, 0).len() <= max);
        }
    }
}
