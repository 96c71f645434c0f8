//! What the console says, in each language. `words/` has a line `key = text` for each; `{}` takes a value.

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

    pub fn find(self, key: &str) -> Option<&'static str> {
        match self {
            Self::English => ENGLISH.get(key).copied(),
            Self::Chinese => CHINESE.get(key).copied(),
        }
    }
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
