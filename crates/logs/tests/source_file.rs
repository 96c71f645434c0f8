//! A file that a model reads and changes keeps the bytes outside the change.

use pitcrew_logs::{Redactor, SourceFile};
use proptest::prelude::*;

fn utf16(text: &str, pair: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(pair).collect()
}

fn token(letter: char) -> String {
    format!("ghp_{}", format!("{letter}1Y2").repeat(9))
}

/// Files as people save them, each with `word` where a change is made.
fn files(word: &str) -> Vec<Vec<u8>> {
    let around = |before: &[u8], after: &[u8]| [before, word.as_bytes(), after].concat();
    let key = format!("-----BEGIN {0}-----\r\n{1}\r\n-----END {0}-----", "PRIVATE KEY", "a1B2".repeat(9));
    vec![
        around(b"# caf\xe9 \x80\nx = ", b"\n"),
        around(b"x = '\xe9t\xe9' + ", b" # \xa9\n"),
        around(b"// \x83\x65\x83\x58\x83\x67\n", b"\n// \x82\xa0\n"),
        around(b"# caf\xc3\xa9 \xff\n", b"\n"),
        around(b"red='\x1b[31m'\n\x0c\n", b"\nnul='\0\x7f' ^[[0m\n"),
        around(b"echo '\x1b[1m", b"\x1b[0m'\n"),
        around(b"\xef\xbb\xbf", b"\r\nb\r\n"),
        around(b"a\r\n\n\r\n", b"\r\n\nb\rc\n\r\nno end"),
        around(format!("a = '{}' + ", token('a')).as_bytes(), format!("\nb = '{}'\n", token('b')).as_bytes()),
        around(format!("{key}\r\n").as_bytes(), b"\r\n"),
        utf16(&format!("\u{feff}é 修\r\n{word}\r\n"), u16::to_le_bytes),
        utf16(&format!("\u{feff}{}\n{word}", token('a')), u16::to_be_bytes),
        utf16(&format!("no mark\n{word}\n"), u16::to_le_bytes),
    ]
}

#[test]
fn a_file_that_is_read_changed_and_written_keeps_its_other_bytes() {
    let redactor = Redactor::new([]);
    for (before, after) in files("wrong").iter().zip(files("right")) {
        let file = SourceFile::new(before, &redactor);
        let shown = file.show(0, usize::MAX);
        assert!(!shown.contains(['\0', '\x1b', '\u{fffd}']) && !shown.contains("ghp_"), "{shown}");
        let changed = shown.replace("wrong", "right");
        assert_eq!(file.edit("wrong", "right", false).unwrap(), after, "{shown}");
        assert_eq!(file.edit(&shown, &changed, false).unwrap(), after, "{shown}");
        assert_eq!(file.rewrite(&changed).unwrap(), after, "{shown}");
        assert_eq!(file.rewrite(&changed.replace("\r\n", "\n")).unwrap(), after, "{shown}");
    }
}

#[test]
fn text_that_is_copied_from_a_commands_output_keeps_them_too_or_is_refused() {
    let redactor = Redactor::new([]);
    let mut kept = Vec::new();
    for (number, (before, after)) in files("wrong").iter().zip(files("right")).enumerate() {
        let changed = redactor.redact(before).replace("wrong", "right");
        match SourceFile::new(before, &redactor).rewrite(&changed) {
            Ok(written) => {
                assert_eq!(written, after, "{changed}");
                kept.push(number);
            }
            Err(cause) => assert!(cause.contains("read_file"), "{cause}"),
        }
    }
    assert!([0, 2, 3, 4, 6, 7, 8, 9].iter().all(|number| kept.contains(number)), "{kept:?}");
}

#[test]
fn new_lines_end_as_their_neighbours_unless_the_ends_are_the_change() {
    let redactor = Redactor::new([]);
    let file = |bytes| SourceFile::new(bytes, &redactor);
    assert_eq!(file(b"a\r\nb\r\n").edit("b", "b\nc", false).unwrap(), b"a\r\nb\r\nc\r\n");
    assert_eq!(file(b"a\r\nb\nc\r\n").edit("a\nb\nc", "d\ne\nc", false).unwrap(), b"d\r\ne\nc\r\n");
    assert_eq!(file(b"a\r\nb").rewrite("x\ny\nb\n").unwrap(), b"x\r\ny\r\nb");
    assert_eq!(file(b"a\nb\n").rewrite("x\nb").unwrap(), b"x\nb\n");
    assert_eq!(file(b"a\r\nb").rewrite("a\nb\n").unwrap(), b"a\nb\n");
    assert_eq!(file(b"a\n").rewrite("x\r\n").unwrap(), b"x\r\n");
    assert_eq!(file(b"a\nb\nc\n").show(1, 1).to_string(), "b\n");
}

#[test]
fn a_change_that_cannot_be_stored_is_refused_with_the_cause() {
    let redactor = Redactor::new([]);
    let file = |bytes| SourceFile::new(bytes, &redactor);
    assert_eq!(file(b"caf\xe9 x").edit("x", "€", false).unwrap(), b"caf\xe9 \x80");
    assert_eq!(file(b"x x").edit("x", "y", true).unwrap(), b"y y");
    for (result, cause) in [
        (file(b"caf\xe9 x").edit("x", "修", false), "Windows-1252, which lacks"),
        (file(b"\x83\x65 x").edit("x", "é", false), "must be ASCII"),
        (file(b"a\x1b[1mb").edit("ab", "c", false), "does not show"),
        (file(b"x x").edit("x", "y", false), "2 times"),
        (file(b"x x").edit("z", "y", false), "not in the file"),
        (file(b"a\nb\n").rewrite("a\n[... 9 bytes cut ...]\n"), "lose its middle"),
    ] {
        assert!(result.as_ref().is_err_and(|said| said.contains(cause)), "{result:?}");
    }
}

#[test]
fn a_marker_stands_for_its_secret_where_it_is_clear_which() {
    let (redactor, a, b) = (Redactor::new([]), token('a'), token('b'));
    let rewrite = |stored: String, content| {
        SourceFile::new(stored.as_bytes(), &redactor)
            .rewrite(content)
            .map(|it| String::from_utf8(it).unwrap())
    };
    let named = || format!("a={a}\nb={b}\n");
    assert_eq!(rewrite(named(), "  b=[REDACTED]\n  a=[REDACTED]\n"), Ok(format!("  b={b}\n  a={a}\n")));
    assert_eq!(rewrite(named(), "b = [REDACTED]\na = [REDACTED]\n"), Ok(format!("b = {b}\na = {a}\n")));
    assert_eq!(rewrite(named(), "c=[REDACTED]\nb=[REDACTED]\n"), Ok(format!("c={a}\nb={b}\n")));
    for unclear in [
        rewrite(named(), "c=[REDACTED]\n"),
        rewrite(format!("{a}\n{b}\n"), "[REDACTED]\n"),
        rewrite(format!("[x]\nk={a}\n[y]\nk={b}\n"), "[y]\nk=[REDACTED]\n[x]\nk=[REDACTED]\n"),
    ] {
        assert!(unclear.as_ref().is_err_and(|said| said.contains("stands for a secret")), "{unclear:?}");
    }
    let file = SourceFile::new(named().as_bytes(), &redactor);
    assert!(file.edit("a=[RED", "x", false).unwrap_err().contains("inside [REDACTED]"));
    assert_eq!(file.edit(&format!("a={a}"), "a=", false).unwrap(), format!("a=\nb={b}\n").as_bytes());
}

#[test]
fn no_part_of_a_file_shows_a_secret() {
    let redactor = Redactor::new(["open sesame"]);
    let key = format!("-----BEGIN {0}-----\n{1}\n{1}\n-----END {0}-----", "PRIVATE KEY", "a1B2".repeat(9));
    assert_eq!(&*SourceFile::new(key.as_bytes(), &redactor).show(2, 1), "[REDACTED]");
    assert_eq!(&*SourceFile::new(b"open \x1b[1msesame", &redactor).show(0, 1), "[REDACTED]");
}

proptest! {
    #![proptest_config(crate::seeded(300))]

    #[test]
    fn any_bytes_around_a_changed_line_stay(
        parts in prop::collection::vec(prop::sample::select(
            vec![&b"\r\n"[..], b"\n", b"\r", b"a", b" ", b"\xe9", b"\xc3\xa9", b"\x81", b"\x1b[0m", b"\x7f", b"TOKEN=a1b2c3d4e5 "]
        ), 0..30),
        at: prop::sample::Index,
    ) {
        let (before, after) = parts.split_at(at.index(parts.len() + 1));
        let with = |word: &[u8]| [&before.concat(), word, &after.concat()].concat();
        let redactor = Redactor::new([]);
        let file = SourceFile::new(&with(b" wrong "), &redactor);
        prop_assert_eq!(file.edit("wrong", "right", false), Ok(with(b" right ")));
        let changed = file.show(0, usize::MAX).replace("wrong", "right");
        prop_assert_eq!(file.rewrite(&changed), Ok(with(b" right ")));
    }
}
