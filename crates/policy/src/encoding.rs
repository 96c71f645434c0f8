//! Turns the bytes of a policy file, as any editor saves them, into text with `\n` line ends.

use super::Problem;

const SAVE_AS_UTF8: &str = "Save it as plain UTF-8 text.";

pub(super) fn decode(bytes: &[u8], max_bytes: usize) -> Result<String, Problem> {
    if bytes.len() > max_bytes {
        let cause = format!("the file is larger than the limit of {max_bytes} bytes");
        return Err(Problem::new(None, cause, "Shorten it: long commands can move into a script."));
    }
    // A byte order mark overrules the encoding that is named here.
    let (text, encoding, is_garbled) = encoding_rs::UTF_8.decode(bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let line_with =
        |wanted: char| (1..).zip(text.lines()).find(|(_, line)| line.contains(wanted)).map(|it| it.0);
    if is_garbled {
        let cause = format!("the file is not valid {}", encoding.name());
        return Err(Problem::new(line_with(char::REPLACEMENT_CHARACTER), cause, SAVE_AS_UTF8));
    }
    match line_with('\0') {
        Some(line) => Err(Problem::new(line, "the file holds a NUL byte", SAVE_AS_UTF8)),
        None => Ok(text),
    }
}
