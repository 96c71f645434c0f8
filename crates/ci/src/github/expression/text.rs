//! Text that remembers which of its parts came from the event, so that a shell never reads those as code.

use std::ops::Range;

#[derive(Clone, Debug, Default)]
pub(crate) struct Text {
    content: String,
    untrusted: Vec<Range<usize>>,
}

impl Text {
    /// Text that whoever caused the event chose. It is marked unless no shell could misread it.
    pub fn untrusted(content: &str) -> Self {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._/+@-".contains(c);
        let is_safe = content.chars().all(is_plain) && !content.starts_with('-');
        let untrusted = (!is_safe).then_some(0..content.len()).into_iter().collect();
        Self { content: content.to_owned(), untrusted }
    }

    pub fn as_str(&self) -> &str {
        &self.content
    }

    pub fn has_untrusted_part(&self) -> bool {
        !self.untrusted.is_empty()
    }

    pub fn push_str(&mut self, trusted: &str) {
        self.content.push_str(trusted);
    }

    pub fn push(&mut self, other: &Self) {
        let offset = self.content.len();
        self.untrusted.extend(other.untrusted.iter().map(|part| part.start + offset..part.end + offset));
        self.content.push_str(&other.content);
    }

    /// Its parts in order, each with whether it is untrusted.
    pub fn parts(&self) -> Vec<(&str, bool)> {
        let mut parts = Vec::new();
        let mut position = 0;
        for part in &self.untrusted {
            parts.push((&self.content[position..part.start], false));
            parts.push((&self.content[part.clone()], true));
            position = part.end;
        }
        parts.push((&self.content[position..], false));
        parts
    }
}

impl<T: Into<String>> From<T> for Text {
    fn from(trusted: T) -> Self {
        Self { content: trusted.into(), untrusted: Vec::new() }
    }
}
