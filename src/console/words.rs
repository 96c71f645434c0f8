//! What the console says, in each language. `words/` has a line `key = text` for each; `{}` takes a value.
//! The key of a stored sentence is `reason.` and that sentence, with `{}` for each part that varies.

use std::{collections::BTreeMap, sync::LazyLock};

use axum::http::HeaderMap;

use crate::http::auth::{cookie, header};

type Words = BTreeMap<&'static str, &'static str>;

static ENGLISH: LazyLock<Words> = LazyLock::new(|| read(include_str!("words/en.txt")));
static CHINESE: LazyLock<Words> = LazyLock::new(|| read(include_str!("words/zh.txt")));

fn read(file: &'static str) -> Words {
    file.lines().filter_map(|line| line.split_once(" = ")).collect()
}

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    English,
    Chinese,
}

impl Language {
    /// The one that was chosen in the console, or else the first of ours that the browser lists.
    pub fn wanted(headers: &HeaderMap) -> Self {
        let listed = header(headers, "accept-language").unwrap_or_default().split(',');
        let ours = |tag: &str| match tag.trim().split(['-', ';']).next()? {
            "en" => Some(Self::English),
            "zh" => Some(Self::Chinese),
            _ => None,
        };
        cookie(headers, "pitcrew_language").into_iter().chain(listed).find_map(ours).unwrap_or(Self::English)
    }

    pub fn tag(self) -> &'static str {
        match self {
            Self::English => "en",
            Self::Chinese => "zh-Hans",
        }
    }

    fn words(self) -> &'static Words {
        match self {
            Self::English => &ENGLISH,
            Self::Chinese => &CHINESE,
        }
    }

    pub fn find(self, key: &str) -> Option<&'static str> {
        self.words().get(key).copied()
    }

    /// Translates one of Pitcrew's own stored sentences, and those within it.
    pub fn translate(self, sentence: &str) -> Option<String> {
        if let Some(text) = self.find(&format!("reason.{sentence}")) {
            return Some(text.into());
        }
        let patterns =
            self.words().iter().filter_map(|(key, text)| Some((key.strip_prefix("reason.")?, *text)));
        let fitting =
            patterns.filter_map(|(pattern, text)| Some((pattern.len(), text, places(pattern, sentence)?)));
        let (_, text, values) = fitting.max_by_key(|(length, ..)| *length)?;
        let inner = |value| {
            self.translate(value).filter(|_| self != Self::English).unwrap_or_else(|| String::from(value))
        };
        let mut values = values.into_iter().map(|value| inner(value).trim_end_matches('。').to_owned());
        Some(text.split("{}").map(|part| part.to_owned() + &values.next().unwrap_or_default()).collect())
    }
}

/// Returns what a sentence has in the places of a pattern, if it fits the pattern and is of one line.
fn places<'a>(pattern: &str, sentence: &'a str) -> Option<Vec<&'a str>> {
    let ((start, rest), mut values) = (pattern.split_once("{}")?, Vec::new());
    let (middle, end) = rest.rsplit_once("{}").map_or((None, rest), |(middle, end)| (Some(middle), end));
    let mut left =
        sentence.strip_prefix(start)?.strip_suffix(end).filter(|it| it.len() < 4000 && !it.contains('\n'))?;
    for between in middle.into_iter().flat_map(|middle| middle.split("{}")) {
        let (value, after) = left.split_once(between)?;
        values.push(value);
        left = after;
    }
    values.push(left);
    Some(values)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use pitcrew_store::{DeliveryState, JobState, RepairState, board};
    use strum::VariantNames;

    use super::*;
    use crate::console::settings::GLOSSARY;

    #[test]
    fn both_languages_have_the_same_keys_once_with_the_same_places() {
        let shape = |file: &'static str| -> Vec<_> {
            let lines = file.lines().filter(|line| !line.is_empty());
            lines
                .map(|line| {
                    line.split_once(" = ").map(|(key, text)| (key, text.matches("{}").count())).expect(line)
                })
                .collect()
        };
        let (english, chinese) = (shape(include_str!("words/en.txt")), shape(include_str!("words/zh.txt")));
        english.iter().zip(&chinese).for_each(|(english, chinese)| assert_eq!(english, chinese));
        assert_eq!([english.len(), chinese.len()], [ENGLISH.len(); 2]);
    }

    #[test]
    fn a_stored_sentence_is_translated_with_its_values_and_the_sentences_in_it() {
        let chinese = |sentence| Language::Chinese.translate(sentence);
        assert_eq!(chinese("rejected by on-call").unwrap(), "已被 on-call 拒绝。");
        assert_eq!(
            chinese("The investigation was cut short: it timed out after 5 s.").unwrap(),
            "调查被提前结束：5 秒后超时。"
        );
        assert_eq!(chinese("The disk is full."), None);
    }

    #[test]
    fn every_key_of_a_template_and_every_state_has_its_words() {
        let mut keys = Vec::new();
        let call = regex::Regex::new(r#"v\.(?:t|with)\("([^"]+)""#).unwrap();
        for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/console/templates")).unwrap() {
            let template = fs::read_to_string(file.unwrap().path()).unwrap();
            keys.extend(call.captures_iter(&template).map(|found| found[1].to_owned()));
        }
        assert!(keys.len() > 100);
        let states: [(_, &[&str]); 5] = [
            ("board", board::State::VARIANTS),
            ("repair", RepairState::VARIANTS),
            ("job", JobState::VARIANTS),
            ("delivery", DeliveryState::VARIANTS),
            ("kind", &crate::registry::KINDS),
        ];
        keys.extend(
            states.iter().flat_map(|(family, states)| states.iter().map(move |it| format!("{family}.{it}"))),
        );
        for (family, states) in GLOSSARY {
            keys.push(format!("help.{family}"));
            keys.extend(
                states.iter().flat_map(|it| [format!("{family}.{it}"), format!("meaning.{family}.{it}")]),
            );
        }
        keys.retain(|key| !ENGLISH.contains_key(key.as_str()));
        assert_eq!(keys, [""; 0]);
    }
}
