//! Matches paths against the patterns of `hashFiles` and `rules:exists`.
//!
//! A repository chooses both the pattern and the path, so the work must not grow faster than the product of their
//! lengths. A matcher that tries every place for every star takes years over one long name.

use std::ops::RangeInclusive;

/// A pattern with `?`, `*`, `[a-z]` and `[!a-z]` within a name, and `**` for any number of folders.
pub(crate) struct Glob(Vec<Part<Name>>);

type Name = Vec<Part<Letter>>;

enum Part<T> {
    One(T),
    /// Any number of letters or of folders.
    Any,
}

enum Letter {
    Exactly(char),
    Among { ranges: Vec<RangeInclusive<char>>, is_negated: bool },
}

impl Glob {
    /// Returns `None` for a `[` that is not closed, and for a `**` that is not a whole name.
    pub fn new(pattern: &str) -> Option<Self> {
        let part = |text| if text == "**" { Some(Part::Any) } else { name(text).map(Part::One) };
        let mut parts = pattern.split('/').map(part).collect::<Option<Vec<_>>>()?;
        // A final `**` means what is in the folder, and not a file of the folder's name.
        if matches!(parts.last(), Some(Part::Any)) {
            parts.push(Part::One(vec![Part::Any]));
        }
        Some(Self(parts))
    }

    pub fn matches(&self, path: &str) -> bool {
        fits(&self.0, path.split('/'), |name, text| fits(name, text.chars(), Letter::allows))
    }
}

impl Letter {
    fn allows(&self, letter: char) -> bool {
        match self {
            Self::Exactly(own) => *own == letter,
            Self::Among { ranges, is_negated } => ranges.iter().any(|it| it.contains(&letter)) != *is_negated,
        }
    }
}

fn name(text: &str) -> Option<Name> {
    let (mut parts, mut letters) = (Vec::new(), text.chars());
    while let Some(letter) = letters.next() {
        parts.push(match letter {
            '*' if matches!(parts.last(), Some(Part::Any)) => return None,
            '*' => Part::Any,
            '?' => Part::One(Letter::Among { ranges: Vec::new(), is_negated: true }),
            '[' => {
                let is_negated = letters.as_str().starts_with('!');
                let rest = &letters.as_str()[usize::from(is_negated)..];
                // A bracket that comes first stands for itself.
                let (end, _) = rest.char_indices().skip(1).find(|(_, letter)| *letter == ']')?;
                letters = rest[end + 1..].chars();
                Part::One(Letter::Among { ranges: ranges(&rest[..end]), is_negated })
            }
            _ => Part::One(Letter::Exactly(letter)),
        });
    }
    Some(parts)
}

fn ranges(class: &str) -> Vec<RangeInclusive<char>> {
    let letters: Vec<_> = class.chars().collect();
    let (mut ranges, mut rest) = (Vec::new(), &letters[..]);
    loop {
        let (range, after) = match rest {
            [first, '-', last, after @ ..] => (*first..=*last, after),
            [only, after @ ..] => (*only..=*only, after),
            [] => return ranges,
        };
        ranges.push(range);
        rest = after;
    }
}

/// After a mismatch only the latest [`Part::Any`] takes one more item, since it can take whatever an earlier one could.
fn fits<T, I: Iterator + Clone>(
    mut parts: &[Part<T>],
    mut items: I,
    allows: impl Fn(&T, I::Item) -> bool,
) -> bool {
    let mut retry = None;
    loop {
        if let [Part::Any, rest @ ..] = parts {
            (parts, retry) = (rest, Some((rest, items.clone())));
            continue;
        }
        let Some(item) = items.next() else { return parts.is_empty() };
        if let [Part::One(one), rest @ ..] = parts
            && allows(one, item)
        {
            parts = rest;
            continue;
        }
        let Some((rest, skipped)) = &mut retry else { return false };
        skipped.next();
        (parts, items) = (*rest, skipped.clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_its_paths_and_no_others() {
        for (pattern, path, expected) in [
            ("*.lock", "Cargo.lock", true),
            ("*.lock", "a/Cargo.lock", false),
            ("*", ".env", true),
            ("a?c", "aéc", true),
            ("a?c", "a/c", false),
            ("*ab*b", "aabab", true),
            ("**/a", "a", true),
            ("**/a/b", "a/a/a/b", true),
            ("**/a", "ba", false),
            ("a/**", "a/b/c", true),
            ("a/**", "a", false),
            ("[a-c_]", "b", true),
            ("[!a-c]", "b", false),
            ("[]-]", "]", true),
            ("[*]", "a", false),
        ] {
            assert_eq!(Glob::new(pattern).unwrap().matches(path), expected, "{pattern} and {path}");
        }
        for pattern in ["a**", "***", "[a", "[]", "[!]"] {
            assert!(Glob::new(pattern).is_none(), "{pattern}");
        }
    }

    #[test]
    fn many_stars_are_quick_on_a_long_path() {
        assert!(!Glob::new(&("*a".repeat(20) + "b")).unwrap().matches(&("a".repeat(200) + "/c")));
        assert!(!Glob::new(&("**/a/".repeat(20) + "b")).unwrap().matches(&("a/".repeat(200) + "c")));
    }
}
