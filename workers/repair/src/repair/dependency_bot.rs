//! The branches of Dependabot and Renovate, and what their pull requests say has moved.

use std::sync::LazyLock;

use regex::Regex;

const MAX_UPDATES: usize = 50;

/// Dependabot's sentence, and a row of its table or of Renovate's.
static UPDATES: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    [
        r"(?i)\b(?:bumps?|updates?) [\[`]?([\w@][\w@./:+-]*)(?:`|\]\([^)\s]*\))?(?: requirement)? from `?([^\s`]+)`? to `?([^\s`]*[^\s`.,])",
        r"^\| *\[?([\w@][\w@./:+-]*)[^`]*`([^`]+)` *(?:->|→|\|) *`([^`]+)`",
    ]
    .map(|pattern| Regex::new(pattern).expect("a pattern"))
});

#[derive(Clone, Copy)]
pub(super) enum DependencyBot {
    Dependabot,
    Renovate,
}

impl DependencyBot {
    pub fn of(branch: &str) -> Option<Self> {
        match branch.split(['/', '-']).next()? {
            _ if !branch.contains(['/', '-']) => None,
            "dependabot" => Some(Self::Dependabot),
            "renovate" => Some(Self::Renovate),
            _ => None,
        }
    }

    /// Says what a commit that is not the bot's own does to it. No command of the bot's is spelt out, since it
    /// might obey.
    pub fn warning(self) -> &'static str {
        match self {
            Self::Dependabot => {
                "Dependabot stops rebasing a branch that has someone else's commit. Its `recreate` command starts the branch over, without this fix."
            }
            Self::Renovate => {
                "Renovate stops updating a branch that has someone else's commit. Its rebase box starts the branch over, without this fix."
            }
        }
    }
}

/// Lists the packages that a bot's title, description and commit messages name, each with both versions.
pub(super) fn updates(text: &str) -> String {
    // Release notes are folded away, and name the updates of the packages' own dependencies.
    let (mut found, mut depth) = (Vec::<[&str; 3]>::new(), 0_usize);
    for line in text.lines() {
        depth += line.matches("<details").count();
        let update = UPDATES.iter().filter(|_| depth == 0).find_map(|pattern| pattern.captures(line));
        let update = update.map(|update| update.extract::<3>().1);
        found.extend(
            update.filter(|[name, ..]| found.len() < MAX_UPDATES && found.iter().all(|it| it[0] != *name)),
        );
        depth = depth.saturating_sub(line.matches("</details").count());
    }
    found.iter().map(|[name, from, to]| format!("- {name}: from {from} to {to}\n")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_bots_form_gives_the_package_and_both_versions() {
        for (text, update) in [
            ("Bump left-pad from 1.2.0 to 2.0.0 in /web", "left-pad: from 1.2.0 to 2.0.0"),
            ("Bumps [@acme/ui](https://example.com/ui) from 1.2 to 2.0.", "@acme/ui: from 1.2 to 2.0"),
            (
                "Updates `serde` from 1.0.1 to 1.0.2\n<details>\nBump syn from 1 to 2\n</details>",
                "serde: from 1.0.1 to 1.0.2",
            ),
            ("build(deps): update httpx requirement from <0.27 to <0.28", "httpx: from <0.27 to <0.28"),
            ("| [vite](https://example.com) | `5.0.0` | `6.0.0` |", "vite: from 5.0.0 to 6.0.0"),
            (
                "| [vite](https://example.com) ([source](x)) | dev | major | [`^5.0.0` -> `^6.0.0`](x) |",
                "vite: from ^5.0.0 to ^6.0.0",
            ),
            (
                "| org.acme:core | `1.1` → `1.2` |\nBump org.acme:core from 1.1 to 1.2",
                "org.acme:core: from 1.1 to 1.2",
            ),
        ] {
            assert_eq!(updates(text), format!("- {update}\n"));
        }
    }
}
