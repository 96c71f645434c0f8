//! How a fix's commit is written, so that the repository's own checks of commits accept it.

use std::sync::LazyLock;

use pitcrew_forge::{
    Author,
    markdown::{defuse, one_line, shorten},
};
use pitcrew_policy::{CommitRules, TITLE};
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::attempt::Repair;
use crate::stop::{Stop, optional};

/// The usual limits of commitlint are 100 characters for the subject, and for each line of the body.
const SUBJECT_CHARS: usize = 98;
const BODY_COLUMNS: usize = 90;

static CONVENTIONAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(build|chore|ci|docs|feat|fix|perf|refactor|revert|style|test)(\([^)\n]*\))?!?: ")
        .expect("a pattern")
});
static TICKET: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\[?[A-Z][A-Z0-9]{1,15}-[0-9]{1,9}\]?:? ").expect("a pattern"));

#[derive(Serialize, Deserialize)]
pub struct CommitStyle {
    /// The subject, with [`TITLE`] in it. `None` is Pitcrew's own form.
    subject: Option<String>,
    signs_off: bool,
    pub author: Author,
    /// Who wrote the failing commit, as the forge knows them.
    pub failing_author: Option<String>,
}

impl CommitStyle {
    /// Takes what the policy says, and for the rest what most of the recent messages do. The failing one is first.
    fn new(rules: &CommitRules, messages: &[String], author: Author) -> Self {
        let is_usual =
            |has: &dyn Fn(&str) -> bool| 2 * messages.iter().filter(|it| has(it)).count() > messages.len();
        let ticket =
            messages.first().and_then(|it| TICKET.find(it)).filter(|_| is_usual(&|it| TICKET.is_match(it)));
        let usual = match is_usual(&|it| CONVENTIONAL.is_match(it)) {
            true => Some(format!("fix: {TITLE}")),
            false => ticket.map(|ticket| format!("{}{TITLE}", ticket.as_str())),
        };
        Self {
            subject: rules.subject.clone().or(usual),
            signs_off: rules.sign_off.unwrap_or_else(|| is_usual(&|it| it.contains("\nSigned-off-by: "))),
            author,
            failing_author: None,
        }
    }

    /// Writes the subject. `own_start` is what it starts with in a repository with no rule.
    pub fn subject(&self, own_start: &str, title: &str) -> String {
        let form = self.subject.clone().unwrap_or_else(|| format!("{own_start}: {TITLE}"));
        let room = (SUBJECT_CHARS + TITLE.len()).saturating_sub(form.chars().count()).max(20);
        let mut title = shorten(one_line(title).trim_end_matches('.'), room).to_string();
        // A conventional subject starts in lower case, but a name such as `README` stays as it is.
        if CONVENTIONAL.is_match(&form)
            && title.split(' ').next().is_some_and(|word| !word.chars().skip(1).any(char::is_uppercase))
        {
            title.get_mut(..1).map(str::make_ascii_lowercase);
        }
        form.replace(TITLE, &defuse(&title))
    }

    pub fn sign_off_line(&self) -> String {
        if self.signs_off { format!("Signed-off-by: {}\n", self.author) } else { String::new() }
    }
}

/// Breaks the long lines of a commit's body between words.
pub fn wrapped(body: &str) -> String {
    let mut lines = Vec::new();
    for line in body.lines() {
        let mut current = String::new();
        for word in line.split_inclusive(' ') {
            if !current.trim().is_empty()
                && current.chars().count() + word.trim_end().chars().count() > BODY_COLUMNS
            {
                lines.push(std::mem::take(&mut current).trim_end().to_owned());
            }
            current += word;
        }
        lines.push(current);
    }
    lines.join("\n")
}

impl Repair<'_> {
    /// Returns the style. It is stored, so that every attempt makes the very same commit.
    pub(super) async fn commit_style(&self) -> Result<&CommitStyle, Stop> {
        let find = async {
            let (forge, policy) = (self.client.forge().await?, self.policy());
            let recent = optional(forge.recent_commits(self.sha()).await)?;
            // The forge signs only what it commits as the account itself.
            let author =
                match self.client.context.rules.commit_author.clone().filter(|_| !policy.sign_commits) {
                    Some(author) => author,
                    None => optional(forge.account().await)?,
                };
            Ok::<_, Stop>(CommitStyle {
                failing_author: recent.author,
                ..CommitStyle::new(&policy.commit, &recent.messages, author)
            })
        };
        self.style.get_or_try_init(|| self.client.job.step("house rules", find)).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn style(rules: &CommitRules, messages: &[&str]) -> CommitStyle {
        CommitStyle::new(
            rules,
            &messages.iter().map(ToString::to_string).collect::<Vec<_>>(),
            Author::default(),
        )
    }

    #[test]
    fn a_subject_follows_the_policy_or_else_most_recent_commits() {
        let (none, title) = (CommitRules::default(), "Round the total.");
        for (messages, subject) in [
            (&["Add a cart", "fix: it", "Tidy"][..], "Fix CI: Round the total"),
            (&["wip", "feat(cart)!: add", "chore: tidy"], "fix: round the total"),
            (&["[SHOP-7] Add", "[SHOP-3] Tidy"], "[SHOP-7] Round the total"),
            (&["wip", "SHOP-3: Tidy", "SHOP-2: Add"], "Fix CI: Round the total"),
            (&[], "Fix CI: Round the total"),
        ] {
            assert_eq!(style(&none, messages).subject("Fix CI", title), subject);
        }
        assert_eq!(style(&none, &["fix: a"]).subject("Fix CI", "README is stale"), "fix: README is stale");
        assert!(style(&none, &["fix: a"]).subject("Fix CI", &"é".repeat(300)).chars().count() <= 100);
        let rules = CommitRules { subject: Some("ci: {title} [bot]".into()), sign_off: Some(false) };
        let given = style(&rules, &["a\n\nSigned-off-by: A <a@example.com>"]);
        assert_eq!(
            (given.subject("Fix CI", title), given.sign_off_line()),
            ("ci: round the total [bot]".into(), String::new())
        );
    }

    #[test]
    fn a_long_line_is_broken_between_words_and_loses_none() {
        let body = format!("{}\n\n  short", "word ".repeat(60).trim_end());
        assert!(wrapped(&body).lines().all(|line| line.len() <= BODY_COLUMNS));
        assert_eq!(wrapped(&body).replacen('\n', " ", 3), body);
    }
}
