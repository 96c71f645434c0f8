//! Fits outside text into one line or a length.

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
