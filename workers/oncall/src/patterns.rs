//! An operator's file of regular expressions, one a line, in Python's syntax.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use fancy_regex::{Expr, Regex, RegexBuilder};

use crate::text::line;

const MAX_BYTES: usize = 256 * 1024;

#[derive(Clone, Debug, Default)]
pub struct Patterns {
    sources: Vec<String>,
    whole: Vec<Regex>,
    anywhere: Vec<Regex>,
    skipped: Vec<String>,
}

impl Patterns {
    pub fn read(path: &Path) -> Result<Self, String> {
        // Opening a named pipe would wait for ever.
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            return Err(format!("{} is not a file", path.display()));
        }
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        Self::parse(&bytes).map_err(|error| format!("{}: {error}", path.display()))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        if bytes.len() > MAX_BYTES {
            return Err("the file is over 256 KiB; shorten it".to_owned());
        }
        let text = decode(bytes).ok_or("the file is not text; save it as UTF-8")?;
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let mut patterns = Self::default();
        for (number, source) in (1..).zip(text.split(['\n', '\r']).map(str::trim)) {
            if source.is_empty() || source.starts_with('#') {
                continue;
            }
            match compile(unquoted(source)) {
                Ok((whole, anywhere)) => {
                    patterns.sources.push(unquoted(source).to_owned());
                    patterns.whole.push(whole);
                    patterns.anywhere.push(anywhere);
                }
                Err(error) => patterns.skipped.push(line(&format!("line {number}: {error}"), 200)),
            }
        }
        Ok(patterns)
    }

    /// Whether a pattern matches all of `text`. One that backtracks past its limit does not.
    pub fn matches_whole(&self, text: &str) -> bool {
        self.whole.iter().any(|pattern| pattern.is_match(text).unwrap_or(false))
    }

    /// Whether a pattern matches any part of `text`.
    pub fn finds(&self, text: &str) -> bool {
        self.anywhere.iter().any(|pattern| pattern.is_match(text).unwrap_or(false))
    }

    /// The valid patterns, as written.
    pub fn sources(&self) -> &[String] {
        &self.sources
    }

    /// The lines that are not valid patterns, each with its number and fault.
    pub fn skipped(&self) -> &[String] {
        &self.skipped
    }
}

/// Decodes a file by its byte order mark, or else by where its first character has a zero.
fn decode(bytes: &[u8]) -> Option<String> {
    let unmarked = match bytes {
        [_, 0, ..] => encoding_rs::UTF_16LE,
        [0, _, ..] => encoding_rs::UTF_16BE,
        _ => encoding_rs::UTF_8,
    };
    let (text, _, is_garbled) = unmarked.decode(bytes);
    (!is_garbled).then(|| text.into_owned())
}

/// An empty pair stays, since an empty pattern would decline every title.
fn unquoted(line: &str) -> &str {
    let inside = |quote| {
        line.strip_prefix(quote)?.strip_suffix(quote).filter(|it| !it.is_empty() && !it.contains(quote))
    };
    inside('"').or(inside('\'')).unwrap_or(line)
}

fn compile(python: &str) -> Result<(Regex, Regex), String> {
    // It may be a comment or part of the pattern, and either guess could allow or decline too much.
    if python.replace('\t', " ").contains(" # ") && !python.starts_with("(?x)") {
        return Err(r"put the comment on a line of its own, or write \# for the character".into());
    }
    let source = translate(python);
    let build = |source: &str| {
        let built = RegexBuilder::new(source).backtrack_limit(100_000).delegate_size_limit(4 << 20).build();
        built.map_err(|error| error.to_string())
    };
    // Parsed alone first: `a)|(b` is valid only inside the anchors' group, which it would break out of.
    Expr::parse_tree(&source).map_err(|error| error.to_string())?;
    // The newline ends a comment that `(?x)` allows, and is itself ignored under that flag.
    Ok((build(&format!("\\A(?:{source}(?x)\n)\\z"))?, build(&source)?))
}

/// Rewrites what Python reads differently: `\Z` is the very end, and `\<` and `\>` are plain characters.
fn translate(python: &str) -> String {
    let (mut source, mut chars) = (String::new(), python.chars());
    while let Some(c) = chars.next() {
        match (c, (c == '\\').then(|| chars.next()).flatten()) {
            (_, Some('Z')) => source.push_str(r"\z"),
            (_, Some(plain @ ('<' | '>'))) => source.push(plain),
            (c, escaped) => source.extend([c].into_iter().chain(escaped)),
        }
    }
    source
}
