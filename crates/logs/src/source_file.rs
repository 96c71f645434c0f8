//! A file as a model reads and changes it. The bytes outside a change stay, or the change is refused.

use std::{collections::HashSet, ops::Range};

use crate::{
    clean::clean,
    encoding::{BOM, Encoding},
    masked_text::MaskedText,
    redact::{MARKER, Redacted, Redactor},
};

/// The end of the mark that stands for the middle of a long text.
const CUT_MARK: &str = " bytes cut ...]\n";

/// A file's content, decoded. The errors of its methods are written for the model.
pub struct SourceFile<'a> {
    redactor: &'a Redactor,
    encoding: Encoding,
    has_bom: bool,
    /// The text, without its byte order mark.
    text: String,
    /// The places of the secrets in the text, in order and without overlap.
    secrets: Vec<Range<usize>>,
}

impl<'a> SourceFile<'a> {
    pub fn new(bytes: &[u8], redactor: &'a Redactor) -> Self {
        let (encoding, mut text) = Encoding::decode(bytes);
        let has_bom = text.starts_with(BOM);
        if has_bom {
            text.remove(0);
        }
        let mut secrets = redactor.secrets_in(text.as_bytes()).into_places();
        // A shape is matched byte by byte, so it may end inside a character.
        let mut done = 0;
        for secret in &mut secrets {
            *secret = text.floor_char_boundary(secret.start).max(done)..text.ceil_char_boundary(secret.end);
            done = secret.end;
        }
        Self { redactor, encoding, has_bom, text, secrets }
    }

    pub fn line_count(&self) -> usize {
        self.text.split_inclusive('\n').count()
    }

    /// Shows `count` lines after the first `skip`, with secrets masked and a symbol such as `␛` for a control byte.
    pub fn show(&self, skip: usize, count: usize) -> Redacted {
        let start_of = |line| self.text.split_inclusive('\n').take(line).map(str::len).sum();
        let part = start_of(skip)..start_of(skip.saturating_add(count));
        let masked = self.redactor.secrets_in(self.text.as_bytes()).show(part);
        let redacted = self.redactor.redact(&masked);
        match *redacted == clean(masked.as_bytes()) {
            true => Redacted::already(masked.chars().map(|c| symbol_of(c).unwrap_or(c)).collect()),
            // A colour code was inside a secret.
            false => redacted,
        }
    }

    /// Returns the file's bytes with `old` replaced by `new`. Unless `all` is set, `old` must occur once.
    pub fn edit(&self, old: &str, new: &str, all: bool) -> Result<Vec<u8>, String> {
        let (old, new) = (self.as_masked(old).replace("\r\n", "\n"), self.as_masked(new));
        if old.is_empty() {
            return Err("old_string is empty. To make a file, use write_file.".into());
        }
        let mut file = MaskedText::new(&self.text, &self.secrets);
        if !file.masked.contains(&old) {
            file = MaskedText::new(&self.text, &[]);
        }
        let places: Vec<_> = file.masked.match_indices(&old).map(|(at, _)| at..at + old.len()).collect();
        match places.len() {
            0 => return Err(self.why_not_found(&old)),
            times @ 2.. if !all => {
                return Err(format!(
                    "old_string occurs {times} times. Add the lines around it, or set replace_all."
                ));
            }
            _ => {}
        }
        let (mut edited, mut done) = (String::new(), 0);
        for place in places {
            let stored = file.stored_place(place.clone()).ok_or(
                "old_string begins or ends inside [REDACTED], which stands for a secret. Include all of the \
                 marker or none of it.",
            )?;
            edited += &self.text[done..stored.start];
            edited += &file.replace(place.start, &file.lines(place), &new)?.text;
            done = stored.end;
        }
        self.encode(&(edited + &self.text[done..]))
    }

    /// Returns the file's bytes with `content` as its text. Lines that look as they did keep their bytes.
    pub fn rewrite(&self, content: &str) -> Result<Vec<u8>, String> {
        if content.contains(CUT_MARK) && !self.text.contains(CUT_MARK) {
            return Err(
                "That text has the mark of a cut, so the file would lose its middle. Use edit_file.".into()
            );
        }
        let mut new = self.as_masked(content);
        let lines_of = |text: &str| text.replace("\r\n", "\n").trim_end_matches('\n').to_owned();
        if lines_of(&new) == lines_of(&self.text) {
            // Changing the line ends is all that such a write can be for.
            return self.encode(&self.with_control_bytes(content));
        }
        let file = MaskedText::new(&self.text, &self.secrets);
        let mut old = file.lines(0..file.masked.len());
        for line in &mut old {
            line.printed = Some(self.printed(line.masked)).filter(|printed| printed != line.masked);
        }
        if old.last().is_some_and(|last| new.lines().last() == Some(last.masked)) {
            new.truncate(new.strip_suffix('\n').unwrap_or(&new).len());
            new += if file.masked.ends_with('\n') { "\n" } else { "" };
        }
        let replacement = file.replace(0, &old, &new)?;
        let has_hidden_bytes = |line: &str| clean(line.as_bytes()) != line;
        if replacement.removed.iter().any(|line| has_hidden_bytes(line.stored))
            && !replacement.added.is_empty()
            && !replacement.added.iter().any(|line| has_hidden_bytes(line))
        {
            return Err(
                "A line that this changes holds control bytes, which your text lacks. Use edit_file, \
                        with text from read_file, which shows them as symbols such as ␛."
                    .into(),
            );
        }
        self.encode(&replacement.text)
    }

    /// Returns a model's text in the form in which it is compared with the file's.
    fn as_masked(&self, text: &str) -> String {
        let text = self.with_control_bytes(text);
        // In a file without them, a carriage return that the model writes is meant.
        if self.text.contains("\r\n") { text.replace("\r\n", "\n") } else { text }
    }

    /// Turns the symbols for this file's control bytes back into them, and drops a repeated byte order mark.
    fn with_control_bytes(&self, text: &str) -> String {
        let mut text = text.strip_prefix(BOM).filter(|_| self.has_bom).unwrap_or(text).to_owned();
        for (control, symbol) in ('\0'..='\x7f').filter_map(|c| Some((c, symbol_of(c)?))) {
            if text.contains(symbol) && self.text.contains(control) && !self.text.contains(symbol) {
                text = text.replace(symbol, control.encode_utf8(&mut [0]));
            }
        }
        text
    }

    /// Returns what a command's output shows of a part of the file.
    fn printed(&self, text: &str) -> String {
        clean(&self.encoding.encode(text).unwrap_or_default())
    }

    fn why_not_found(&self, old: &str) -> String {
        let cause = if self.printed(&MaskedText::new(&self.text, &self.secrets).masked).contains(old) {
            "The file has bytes there that a command's output does not show. Copy the text from read_file."
        } else if old.contains(MARKER) {
            "[REDACTED] may stand for text that read_file shows. Read the file, and copy the text from there."
        } else {
            "Read the file again, and copy the text exactly."
        };
        format!("old_string is not in the file. {cause}")
    }

    fn encode(&self, text: &str) -> Result<Vec<u8>, String> {
        let (name, cure) = (self.encoding.name(), "Write it as an escape, or convert the file with bash.");
        let count = |text: &str| text.matches(char::REPLACEMENT_CHARACTER).count();
        if self.encoding != Encoding::Utf8 && count(text) > count(&self.text) {
            return Err(format!(
                "The file is in {name}, and your text has U+FFFD in place of some of its bytes. Copy the text \
                 from read_file."
            ));
        }
        if self.encoding == Encoding::Unknown {
            let known: HashSet<_> = self.text.split(|c: char| c.is_ascii()).collect();
            if text.split(|c: char| c.is_ascii()).any(|run| !run.is_empty() && !known.contains(run)) {
                return Err(format!("The file is in {name}, so new text in it must be ASCII. {cure}"));
            }
        }
        let bom = self.has_bom.then_some(BOM);
        self.encoding
            .encode(&bom.into_iter().chain(text.chars()).collect::<String>())
            .ok_or_else(|| format!("The file is in {name}, which lacks a character of your text. {cure}"))
    }
}

/// Returns Unicode's visible symbol for a control character other than a tab or a line's end.
fn symbol_of(c: char) -> Option<char> {
    match c {
        '\t' | '\n' | '\r' => None,
        '\0'..='\x1f' => char::from_u32(0x2400 + u32::from(c)),
        '\x7f' => Some('\u{2421}'),
        _ => None,
    }
}
