//! Fits outside text into one line or a length.

use pulldown_cmark::{Event, Parser, TagEnd};

/// Turns each run of white space into one space.
pub fn fold(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Cuts text to at most `limit` characters, the last being `…` if any were dropped. It drops NUL, which
/// Postgres cannot store.
pub fn clip(text: &str, limit: usize) -> String {
    let mut chars = text.chars().filter(|&c| c != '\0');
    let mut kept: String = chars.by_ref().take(limit).collect();
    if chars.next().is_some() && kept.pop().is_some() {
        kept.push('…');
    }
    kept
}

/// One line of at most `limit` characters.
pub fn line(text: &str, limit: usize) -> String {
    clip(&fold(text), limit)
}

/// Whether `word` is in a list separated by white space.
pub fn among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

/// Returns the words of some Markdown alone, for a line in a list.
pub fn plain_words(markdown: &str) -> String {
    let words = Parser::new(markdown).map(|event| match event {
        Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => text,
        Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link) | Event::Start(_) => "".into(),
        _ => " ".into(),
    });
    words.fold(String::new(), |line, word| line + &word).trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_keeps_the_words_and_drops_the_marks() {
        assert_eq!(
            plain_words("# Cause\n**Full**: `db_1` has\nno <b>room"),
            "Cause Full: db_1 has no <b>room"
        );
    }
}
