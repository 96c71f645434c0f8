//! Reading a `.env` file as people save it.
//!
//! The rules are those of Node's dotenv. The Rust crates expand `$`, which would silently change a secret, and
//! quote a faulty line, which may hold one.

/// The line, and what is wrong there. It never quotes a value.
#[derive(Debug, PartialEq, Eq)]
pub struct Fault(pub usize, pub String);

pub fn parse(bytes: &[u8]) -> Result<Vec<(String, String)>, Fault> {
    let text = decode(bytes)?.replace("\r\n", "\n").replace('\r', "\n");
    let mut lines = (1..).zip(text.split('\n'));
    let mut pairs = Vec::new();
    while let Some((number, line)) = lines.next() {
        let fault = |cause: String| Fault(number, cause);
        let line = line.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let line = line.strip_prefix("export").filter(|rest| rest.starts_with([' ', '\t'])).unwrap_or(line);
        let is_name = |name: &str| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
        };
        let (name, raw) = line.split_once('=').filter(|(name, _)| is_name(name.trim())).ok_or_else(|| {
            fault("this is not NAME=value. Start a comment with #, and put quotes round a value of several lines".into())
        })?;
        let (name, rest) = (name.trim(), raw.trim_start());
        let value = match rest.chars().next() {
            Some(quote @ ('"' | '\'' | '`')) => {
                let mut value = rest[1..].to_owned();
                let end = loop {
                    if let Some(end) = closing(&value, quote) {
                        break end;
                    }
                    let (_, next) = lines
                        .next()
                        .ok_or_else(|| fault(format!("the quote that opens {name} is never closed")))?;
                    value.extend(["\n", next]);
                };
                if !matches!(value[end + 1..].trim_start().chars().next(), None | Some('#')) {
                    return Err(fault(format!(
                        "text follows the closing quote of {name}. Put all of the value inside the quotes"
                    )));
                }
                value.truncate(end);
                if quote == '"' { value.replace("\\n", "\n").replace("\\\"", "\"") } else { value }
            }
            Some('“' | '”' | '‘' | '’') => {
                return Err(fault(format!("{name} is in curly quotes. Use straight ones, or none")));
            }
            // A # inside a word is part of it: secrets have them.
            _ => {
                let comment =
                    raw.match_indices('#').find(|(at, _)| raw[..*at].ends_with(char::is_whitespace));
                raw[..comment.map_or(raw.len(), |(at, _)| at)].trim().to_owned()
            }
        };
        pairs.push((name.to_owned(), value));
    }
    Ok(pairs)
}

fn closing(value: &str, quote: char) -> Option<usize> {
    value.match_indices(quote).map(|(at, _)| at).find(|at| quote != '"' || !value[..*at].ends_with('\\'))
}

/// UTF-8, or the UTF-16 that PowerShell writes.
fn decode(bytes: &[u8]) -> Result<String, Fault> {
    // A byte order mark overrules the encoding that is named here.
    let text = encoding_rs::UTF_8.decode(bytes).0.into_owned();
    // Another encoding in a comment does no harm.
    let is_garbled = |line: &str| {
        line.contains('\0') || (line.contains('\u{fffd}') && !line.trim_start().starts_with('#'))
    };
    match text.lines().position(is_garbled) {
        Some(index) => Err(Fault(index + 1, "this is not UTF-8 text. Save the file as UTF-8".into())),
        None => Ok(text),
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn values(text: impl AsRef<[u8]>) -> Vec<String> {
        parse(text.as_ref()).unwrap().into_iter().map(|(name, value)| format!("{name}={value}")).collect()
    }

    #[test]
    fn a_file_as_people_save_it_reads_as_a_clean_one() {
        let utf16: Vec<u8> =
            "\u{feff}A=1\r\nB=two words\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for text in [
            &b"A=1\nB=two words"[..],
            b"\xef\xbb\xbfA=1\r\n\r\n# caf\xe9\r\nB=two words  \r\n",
            b"export A = '1' # one\n\tB=\"two words\"\n",
            b"A=1 # one\rB=`two words`",
            &utf16,
        ] {
            assert_eq!(values(text), ["A=1", "B=two words"]);
        }
    }

    #[test]
    fn a_secret_is_kept_as_it_is() {
        assert_eq!(values("A=pa$$w#rd=${X}\nB= # none\nC='a\\nb'"), ["A=pa$$w#rd=${X}", "B=", "C=a\\nb"]);
        assert_eq!(values("A=\"one\\ntwo\r\nthree\"\nB=1"), ["A=one\ntwo\nthree", "B=1"]);
    }

    #[test]
    fn a_fault_names_its_line_and_not_its_value() {
        for (text, line, cause) in [
            ("A=1\nhunter2", 2, "not NAME=value"),
            ("\nA=\"hunter2\nB=2", 2, "never closed"),
            ("A='x'hunter2", 1, "follows the closing quote"),
            ("A=“hunter2”", 1, "curly quotes"),
        ] {
            let Fault(at, said) = parse(text.as_bytes()).unwrap_err();
            assert!(at == line && said.contains(cause) && !said.contains("hunter2"), "{text}: {at} {said}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn nothing_panics(text in "[A=\"'`#\\\\ \n\ré“]{0,30}", bytes: Vec<u8>) {
            let _ = (parse(text.as_bytes()), parse(&bytes));
        }

        #[test]
        fn single_quotes_keep_anything_else(value in "[ -&(-~\né]{0,40}") {
            prop_assert_eq!(values(format!("A='{value}'\nB=1")), [format!("A={value}"), "B=1".into()]);
        }
    }
}
