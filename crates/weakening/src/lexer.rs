//! Splits source into tokens, with strings and comments told apart from code and brackets paired.
//! Python's blocks get braces and its statements semicolons, so that all four languages read alike.

use std::ops::Range;

use super::{
    language::Language::{self, Go, JavaScript, Python, Rust},
    pairing::fingerprint,
};

/// How far anything looks ahead from one token. This keeps a pass over the tokens linear.
pub const SIGHT: usize = 200;
/// What [`Code::at`] gives for any string.
pub const STRING: &str = "\"";

/// A word, a string or a mark of source code.
pub struct Token<'a> {
    /// The token's text, which for a string is what is between the quotes.
    pub text: &'a str,
    pub is_string: bool,
    pub starts_line: bool,
    /// The other bracket of a pair; otherwise the token itself.
    partner: usize,
}

/// A source file as its tokens and its comments.
pub struct Code<'a> {
    pub language: Language,
    pub tokens: Vec<Token<'a>>,
    pub comments: Vec<&'a str>,
}

impl<'a> Code<'a> {
    pub fn new(language: Language, source: &'a str) -> Self {
        let mut code = Self { language, tokens: Vec::new(), comments: Vec::new() };
        let mut rest = source.trim_start_matches('\u{feff}');
        let (mut open, mut blocks) = (Vec::new(), Vec::new());
        let (mut statement, mut indent, mut starts_line) = (0, 0, true);
        loop {
            let (space, text) = rest.split_at(rest.len() - rest.trim_start().len());
            let line = space.rsplit_once('\n').map(|(_, line)| line);
            starts_line |= line.is_some();
            let Some((piece, length)) = code.piece(text, space.is_empty()) else { break };
            rest = &text[length..];
            let (mut text, is_string) = match piece {
                Piece::Comment => {
                    code.comments.push(text[..length].trim_end());
                    continue;
                }
                Piece::Continuation => continue,
                Piece::String(inside) => (inside, true),
                Piece::Plain => (&text[..length], false),
            };
            if language == Python && open.len() == blocks.len() {
                if starts_line {
                    indent = line.map_or(0, str::len);
                    if !matches!(code.before(code.tokens.len(), 1), "" | "{" | ";") {
                        code.push(";", false, false, &mut open);
                    }
                    while blocks.pop_if(|block| *block >= indent).is_some() {
                        code.push("}", false, false, &mut open);
                    }
                    statement = code.tokens.len();
                }
                if text == ":" && !is_string && PYTHON_BLOCKS.contains(&code.at(statement)) {
                    blocks.push(indent);
                    (text, statement) = ("{", usize::MAX);
                }
            }
            code.push(text, is_string, std::mem::take(&mut starts_line), &mut open);
            blocks.truncate(open.len());
        }
        if language == Python {
            code.push(";", false, false, &mut open);
        }
        while !open.is_empty() {
            code.push("}", false, false, &mut open);
        }
        code
    }

    fn push(&mut self, text: &'a str, is_string: bool, starts_line: bool, open: &mut Vec<usize>) {
        let index = self.tokens.len();
        self.tokens.push(Token { text, is_string, starts_line, partner: index });
        match self.at(index) {
            "(" | "[" | "{" => open.push(index),
            ")" | "]" | "}" => {
                if let Some(opener) = open.pop() {
                    self.tokens[opener].partner = index;
                    self.tokens[index].partner = opener;
                }
            }
            _ => {}
        }
    }

    /// What `text` starts with, and its length.
    fn piece(&self, text: &'a str, touches: bool) -> Option<(Piece<'a>, usize)> {
        let (language, first) = (self.language, text.chars().next()?);
        let previous = self.before(self.tokens.len(), 1);
        let line = || text.find('\n').unwrap_or(text.len());
        let word = text.find(|c| !is_word_char(c)).unwrap_or(text.len());
        let (prefix, after) = text.split_at(word);
        let hashes = if word > 0 { after.bytes().take(255).take_while(|b| *b == b'#').count() } else { 0 };
        Some(match (language, first) {
            (Python, '#') => (Piece::Comment, line()),
            (Python, '\\') => (Piece::Continuation, text.len() - text[1..].trim_start().len()),
            (Rust | JavaScript | Go, '/') if text.starts_with("//") => (Piece::Comment, line()),
            (Rust | JavaScript | Go, '/') if text.starts_with("/*") => {
                (Piece::Comment, block_comment(text.as_bytes(), language == Rust))
            }
            (JavaScript, '/') if starts_value(previous) && !text.starts_with("/>") => {
                string(text, 1, "/", language)
            }
            (JavaScript | Go, '`') => string(text, 1, "`", language),
            // An apostrophe in JSX text.
            (JavaScript, '\'') if touches && previous.ends_with(is_word_char) => (Piece::Plain, 1),
            // A lifetime or a label.
            (Rust, '\'') if !text.starts_with("'\\") && text.chars().nth(2) != Some('\'') => {
                (Piece::Plain, 1)
            }
            (Rust, _) if matches!(prefix, "r" | "br" | "cr") && after[hashes..].starts_with('"') => {
                let (start, close) = (word + hashes + 1, format!("\"{}", &after[..hashes]));
                let end = text[start..].find(&close).map_or(text.len(), |end| start + end);
                (Piece::String(&text[start..end]), text.len().min(end + close.len()))
            }
            (Python, _)
                if word <= 2 && after.starts_with(['"', '\'']) && !matches!(prefix, "if" | "in" | "or") =>
            {
                let triple = after.starts_with("\"\"\"") || after.starts_with("'''");
                let quote = &after[..if triple { 3 } else { 1 }];
                string(text, word + quote.len(), quote, language)
            }
            (_, '"' | '\'') => string(text, 1, &text[..1], language),
            _ if word > 0 => (Piece::Plain, word),
            _ => {
                let operator = OPERATORS.iter().find(|operator| text.starts_with(**operator));
                (Piece::Plain, operator.map_or(first.len_utf8(), |operator| operator.len()))
            }
        })
    }

    /// The token as code: [`STRING`] for a string, and empty past the end.
    pub fn at(&self, index: usize) -> &'a str {
        self.tokens.get(index).map_or("", |token| if token.is_string { STRING } else { token.text })
    }

    pub fn before(&self, index: usize, steps: usize) -> &'a str {
        index.checked_sub(steps).map_or("", |index| self.at(index))
    }

    pub fn partner(&self, index: usize) -> usize {
        self.tokens.get(index).map_or(index, |token| token.partner)
    }

    /// The tokens between the bracket at `open` and its partner.
    pub fn inside(&self, open: usize) -> Range<usize> {
        open + 1..self.partner(open).max(open + 1)
    }

    /// The first tokens of the range, leaving out what its brackets hold.
    pub fn level(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let end = range.end.min(self.tokens.len());
        std::iter::successors(Some(range.start), |&index| Some(self.partner(index).max(index) + 1))
            .take_while(move |&index| index < end)
            .take(SIGHT)
    }

    /// The next of `stops` that no bracket after `start` holds.
    pub fn next(&self, start: usize, stops: &[&str]) -> Option<usize> {
        self.level(start..usize::MAX).find(|&index| stops.contains(&self.at(index)))
    }

    pub fn split(&self, range: Range<usize>, separators: &[&str]) -> Vec<Range<usize>> {
        let cuts = self.level(range.clone()).filter(|&index| separators.contains(&self.at(index)));
        let mut start = range.start;
        let parts = cuts.chain([range.end]).map(|cut| std::mem::replace(&mut start, cut + 1)..cut);
        parts.filter(|part| !part.is_empty()).collect()
    }

    pub fn words(&self, range: Range<usize>) -> impl Iterator<Item = &'a str> {
        range.take(SIGHT).map(|index| self.at(index))
    }

    pub fn texts(&self, range: Range<usize>) -> impl Iterator<Item = &'a str> {
        range.take(SIGHT).filter_map(|index| Some(self.tokens.get(index)?.text))
    }

    /// Returns a hash that is the same for code that differs only in what a formatter changes.
    pub fn fingerprint(&self, range: Range<usize>) -> u64 {
        let texts = self.texts(range).filter(|text| !matches!(*text, "," | ";" | "(" | ")"));
        texts.fold(0, |sum, text| fingerprint((sum, &text.as_bytes()[..text.len().min(SIGHT)])))
    }
}

const OPERATORS: [&str; 9] = ["===", "!==", "==", "!=", "=>", "||", "&&", "::", ":="];
const PYTHON_BLOCKS: [&str; 14] = [
    "def", "async", "class", "if", "elif", "else", "for", "while", "try", "except", "finally", "with",
    "match", "case",
];

/// What a stretch of source text is.
enum Piece<'a> {
    Plain,
    String(&'a str),
    Comment,
    Continuation,
}

pub fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Whether a slash after this token opens a regular expression.
fn starts_value(previous: &str) -> bool {
    matches!(previous, "return" | "case")
        || !previous.ends_with(|c| is_word_char(c) || matches!(c, ')' | ']' | '}' | '<' | '"'))
}

fn block_comment(text: &[u8], nests: bool) -> usize {
    let (mut index, mut depth) = (2, 1);
    while depth > 0 && index < text.len() {
        (index, depth) = match &text[index..] {
            [b'*', b'/', ..] => (index + 2, depth - 1),
            [b'/', b'*', ..] if nests => (index + 2, depth + 1),
            _ => (index + 1, depth),
        };
    }
    index
}

/// A string that cannot span lines ends with its line, so that a stray quote hides little.
fn string<'a>(text: &'a str, start: usize, close: &str, language: Language) -> (Piece<'a>, usize) {
    let spans_lines = close.len() == 3 || close == "`" || (language, close) == (Rust, "\"");
    let is_template = (language, close) == (JavaScript, "`");
    let (mut index, mut nested) = (start, Vec::new());
    while let Some(rest @ [byte, ..]) = text.as_bytes().get(index..) {
        match (byte, nested.last()) {
            (b'\\', _) if (language, close) != (Go, "`") => {
                index += 1 + usize::from(rest.starts_with(b"\\\r\n"))
            }
            (b'\n', _) if !spans_lines => return (Piece::String(&text[start..index]), index),
            (_, None) if rest.starts_with(close.as_bytes()) => {
                return (Piece::String(&text[start..index]), index + close.len());
            }
            (b'[', None) if close == "/" => nested.push(b']'),
            (b'{', last) if is_template && (last == Some(&b'}') || text.as_bytes()[index - 1] == b'$') => {
                nested.push(b'}');
            }
            (b'`', Some(b'}')) => nested.push(b'`'),
            (_, Some(last)) if last == byte => drop(nested.pop()),
            _ => {}
        }
        index += 1;
    }
    (Piece::String(&text[start..]), text.len())
}
