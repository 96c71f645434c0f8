//! Flattens a configuration file into keys and values, whatever its layout. One loose reader serves
//! JSON with comments, JavaScript, TOML, INI and YAML: a strict parser would need one of each.

use std::sync::LazyLock;

use regex::Regex;

use super::finding::one_line;

/// One key and value of a settings file. Nested keys are joined by dots, and a list gives one setting for each
/// value.
#[derive(PartialEq, Eq, Hash)]
pub struct Setting {
    pub key: String,
    pub value: String,
}

const MAX_DEPTH: usize = 12;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""(?:\\.|[^"\\\n])*"?|'[^'\n]*'?|(?:#|//).*|/\*\s(?s:.*?)(?:\*/|\z)|[^\s"'\[\]{}(),:=;]+|[\n\[\]{}:=]"#)
        .expect("a valid pattern")
});

/// A key under which later lines may be nested.
struct Key {
    name: String,
    brackets: usize,
    column: usize,
}

pub fn flatten(text: &str) -> Vec<Setting> {
    let is_comment =
        |token: &str| ["#", "//", "/* ", "/*\n", "/*\r"].iter().any(|start| token.starts_with(start));
    let mut tokens = TOKEN.find_iter(text).filter(|token| !is_comment(token.as_str())).peekable();
    let (mut settings, mut section, mut keys) = (Vec::new(), String::new(), Vec::<Key>::new());
    let (mut brackets, mut line, mut line_has_key) = (0_usize, 0, false);
    while let Some(token) = tokens.next() {
        let column = token.start().saturating_sub(line);
        match token.as_str() {
            "\n" => (line, line_has_key) = (token.end(), false),
            "[" if brackets == 0 && column == 0 => {
                let parts = std::iter::from_fn(|| tokens.next_if(|part| part.as_str() != "\n"));
                let parts =
                    parts.map(|part| bare(part.as_str())).filter(|part| !["[", "]", ":"].contains(part));
                section = one_line(&parts.collect::<Vec<_>>().join("."), 100);
                keys.clear();
            }
            "[" | "{" => brackets += 1,
            "]" | "}" => {
                brackets = brackets.saturating_sub(1);
                while keys.pop_if(|key| key.brackets > brackets).is_some() {}
            }
            ":" | "=" | "-" => {}
            word => {
                let is_key = tokens.peek().is_some_and(|next| matches!(next.as_str(), ":" | "="));
                if is_key && (brackets > 0 || !line_has_key) {
                    let is_sibling =
                        |key: &mut Key| key.brackets == brackets && (brackets > 0 || key.column >= column);
                    while keys.pop_if(is_sibling).is_some() {}
                    keys.truncate(MAX_DEPTH);
                    keys.push(Key { name: one_line(bare(word), 60), brackets, column });
                    line_has_key = true;
                } else {
                    let names = std::iter::once(&section).chain(keys.iter().map(|key| &key.name));
                    let names: Vec<_> = names.map(String::as_str).filter(|name| !name.is_empty()).collect();
                    settings.push(Setting { key: names.join("."), value: bare(word).to_owned() });
                }
            }
        }
    }
    settings
}

fn bare(word: &str) -> &str {
    word.trim_matches(['"', '\''])
}
