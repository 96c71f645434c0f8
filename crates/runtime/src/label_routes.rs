//! The operator's lists that lead from labels to a channel or a repository.

use std::{collections::BTreeMap, str::FromStr};

use regex::Regex;

/// Entries such as `team=pay env=prod* TARGET`, separated by commas. An entry that is only a target matches everything.
#[derive(Clone, Debug, Default)]
pub struct LabelRoutes(Vec<Route>);

#[derive(Clone, Debug)]
struct Route {
    conditions: Vec<(String, Regex)>,
    target: String,
}

impl FromStr for LabelRoutes {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let condition = |word: &str| {
            let (name, value) = word.split_once('=').filter(|(name, _)| !name.is_empty())?;
            let value = regex::escape(value.trim_matches(['"', '\''])).replace(r"\*", ".*");
            Some((name.into(), Regex::new(&format!("(?is)^{value}$")).ok()?))
        };
        let route = |entry: &str| {
            let mut words = entry.split_whitespace();
            let target = words.next_back().filter(|word| !word.contains('='))?.into();
            Some(Route { conditions: words.map(condition).collect::<Option<_>>()?, target })
        };
        let routes: Option<_> = text.split(',').filter(|entry| !entry.trim().is_empty()).map(route).collect();
        routes.map(Self).ok_or("entries such as `LABEL=VALUE TARGET`, separated by commas")
    }
}

impl LabelRoutes {
    /// Adds a last entry that matches everything.
    pub fn or(mut self, target: Option<&str>) -> Self {
        self.0.extend(target.map(|target| Route { conditions: Vec::new(), target: target.into() }));
        self
    }

    /// Lists the targets of the entries that these labels match, in order.
    pub fn matching<'a>(&'a self, labels: &'a BTreeMap<String, String>) -> impl Iterator<Item = String> {
        let is_met = |(name, value): &(String, Regex)| labels.get(name).is_some_and(|it| value.is_match(it));
        self.0
            .iter()
            .filter(move |route| route.conditions.iter().all(is_met))
            .map(|route| route.target.clone())
    }

    /// Returns the target of the first entry that names this repository, as `repo=PATTERN`.
    pub fn for_repo(&self, repo: &str) -> Option<&str> {
        let names_it = |route: &&Route| matches!(&route.conditions[..], [(name, value)] if name == "repo" && value.is_match(repo));
        self.0.iter().find(names_it).map(|route| &*route.target)
    }

    /// Lists every target once.
    pub fn targets(&self) -> Vec<String> {
        let all: std::collections::BTreeSet<_> = self.0.iter().map(|route| route.target.clone()).collect();
        all.into_iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_matches_if_all_its_labels_do() {
        let routes = " team=pay env=\"prod*\" C1, repo=acme/* C2,team=p.y C3, "
            .parse::<LabelRoutes>()
            .unwrap()
            .or(Some("C4"));
        let matching = |pairs: &[(&str, &str)]| {
            routes
                .matching(&pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect())
                .collect::<Vec<_>>()
        };
        assert_eq!(matching(&[("team", "Pay"), ("env", "production")]), ["C1", "C4"]);
        assert_eq!(matching(&[("team", "pay"), ("env", "preprod")]), ["C4"]);
        assert_eq!((routes.for_repo("acme/shop"), routes.for_repo("other/shop")), (Some("C2"), None));
        for wrong in ["team=pay", "team C1", "=pay C1", "team=pay:C1"] {
            assert!(wrong.parse::<LabelRoutes>().is_err(), "{wrong}");
        }
    }
}
