//! What every template knows as `v`: who is looking, at which address, and how to say things to them.

use std::{fmt::Display, sync::Arc};

use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, Uri, request::Parts},
};
use chrono::{DateTime, Utc};
use pitcrew_oncall::queries::runs::console;
use pitcrew_runtime::StepKey;
use pitcrew_store::{ops, tokens::Role};
use url::form_urlencoded;

use super::words::Language;
use crate::http::{Server, auth::cookie, caller::Caller, problem::Problem};

/// The navigation: each section's name, its first page, and how the addresses of its other pages begin.
const SECTIONS: [(&str, &str, &[&str]); 7] = [
    ("board", "/ui", &["/ui/repairs", "/ui/runs"]),
    ("approvals", "/ui/approvals", &[]),
    ("repositories", "/ui/repositories", &["/ui/repository", "/ui/insights"]),
    ("fleet", "/ui/fleet", &["/ui/jobs", "/ui/deliveries", "/ui/spend", "/ui/audit"]),
    ("knowledge", "/ui/knowledge/runbook", &["/ui/knowledge"]),
    ("settings", "/ui/settings", &[]),
    ("help", "/ui/help", &[]),
];

/// The sections that are left to someone who is limited to some repositories.
const LIMITED_SECTIONS: [&str; 3] = ["board", "repositories", "help"];

/// One link of the navigation.
pub struct Section {
    pub name: &'static str,
    pub address: &'static str,
    pub is_current: bool,
}

/// One look at a page: who looks, at which address, and in which language.
pub struct Visit {
    pub language: Language,
    /// The chosen theme: `light`, `dark` or `auto`.
    pub theme: &'static str,
    /// The caller, or `None` on the pages that need no token.
    pub holder: Option<Caller>,
    /// Whether the page links to the console's sections.
    pub has_navigation: bool,
    /// The number of approvals that wait.
    pub waiting: i64,
    /// Job kinds that no worker starts.
    pub paused: Vec<String>,
    uri: Uri,
    now: DateTime<Utc>,
}

impl FromRequestParts<Arc<Server>> for Visit {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, Problem> {
        let read =
            server.query(async |db| Ok((console::count_waiting(db).await?, ops::paused_kinds(db).await?)));
        let holder: Option<Caller> = parts.extensions.get().cloned();
        let (waiting, paused) =
            if holder.as_ref().is_some_and(Caller::is_limited) { Default::default() } else { read.await? };
        Ok(Self {
            holder,
            has_navigation: true,
            waiting,
            paused,
            ..Self::anonymous(&parts.headers, &parts.uri)
        })
    }
}

impl Visit {
    pub fn anonymous(headers: &HeaderMap, uri: &Uri) -> Self {
        let theme =
            ["light", "dark"].into_iter().find(|theme| cookie(headers, "pitcrew_theme") == Some(theme));
        let (language, theme) = (Language::wanted(headers), theme.unwrap_or("auto"));
        Self {
            language,
            theme,
            holder: None,
            has_navigation: false,
            waiting: 0,
            paused: Vec::new(),
            uri: uri.clone(),
            now: Utc::now(),
        }
    }

    pub fn may_act(&self) -> bool {
        self.holder.as_ref().is_some_and(Caller::may_act)
    }

    pub fn is_limited(&self) -> bool {
        self.holder.as_ref().is_some_and(Caller::is_limited)
    }

    /// Whether the reader may act on the repairs of a repository.
    pub fn maintains(&self, provider: &str, repo: &str) -> bool {
        self.holder.as_ref().is_some_and(|holder| holder.has_role_in(Role::Maintainer, provider, repo))
    }

    pub fn sections(&self) -> impl Iterator<Item = Section> {
        SECTIONS.into_iter().filter(|(name, ..)| !self.is_limited() || LIMITED_SECTIONS.contains(name)).map(
            |(name, address, others)| {
                let is_current =
                    self.is_at(address) || others.iter().any(|start| self.path().starts_with(start));
                Section { name, address, is_current }
            },
        )
    }

    pub fn address(&self) -> String {
        self.uri.path_and_query().map_or("/ui", |it| it.as_str()).into()
    }

    pub fn path(&self) -> &str {
        self.uri.path()
    }

    fn pairs(&self) -> form_urlencoded::Parse<'_> {
        form_urlencoded::parse(self.uri.query().unwrap_or_default().as_bytes())
    }

    /// Returns a query parameter, which is empty if the address has none.
    pub fn param(&self, name: &str) -> String {
        self.pairs().find(|(key, _)| key == name).map(|(_, value)| value.into()).unwrap_or_default()
    }

    pub fn chose(&self, name: &str, value: &str) -> bool {
        self.param(name) == value
    }

    pub fn is_at(&self, path: &str) -> bool {
        self.path() == path
    }

    /// Returns this address from its first page, with one parameter changed. An empty value removes it.
    pub fn link(&self, name: &str, value: impl Display) -> String {
        let kept = self.pairs().filter(|(key, _)| key != name && key != "before");
        let pairs =
            kept.chain([(name.into(), value.to_string().into())]).filter(|(_, value)| !value.is_empty());
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        format!("{}{}{query}", self.path(), if query.is_empty() { "" } else { "?" })
    }

    /// Returns the text of a key in the reader's language.
    pub fn t(&self, key: &'static str) -> &'static str {
        self.language.find(key).unwrap_or(key)
    }

    /// Returns the text of a key, with a value in its place.
    pub fn with(&self, key: &'static str, value: impl Display) -> String {
        self.t(key).replacen("{}", &value.to_string(), 1)
    }

    /// A word from the database, such as a state. One that has no translation is shown as it is.
    pub fn of(&self, family: &str, word: impl Display) -> String {
        self.language.find(&format!("{family}.{word}")).map_or_else(|| word.to_string(), Into::into)
    }

    /// A tool's name for its call, and otherwise the step in the reader's language. In a key, `N` is its number.
    pub fn step(&self, name: &str) -> String {
        match StepKey::from(name) {
            StepKey::Turn(turn) => return self.with("work.turn", turn),
            StepKey::ToolCall { tool, .. } => return tool,
            _ => {}
        }
        let Some(number) = name.split(' ').find(|word| word.parse::<u64>().is_ok()) else {
            return self.of("step", name);
        };
        let words = self.language.find(&format!("step.{}", name.replacen(number, "N", 1)));
        words.map_or_else(|| name.into(), |words| words.replacen("{}", number, 1))
    }

    /// A stored text, which is translated if it is one of Pitcrew's own sentences.
    pub fn sentence(&self, text: &str) -> String {
        self.language.translate(text).unwrap_or_else(|| text.into())
    }

    /// A stored reason: translated if it is one of Pitcrew's own, and with a pull request's address cut to its number.
    pub fn reason(&self, reason: &str) -> String {
        let short = |word: &str| {
            let (_, number) = self.web(word)?.split_once("/pull/").or(word.split_once("/merge_requests/"))?;
            Some(format!("#{number}"))
        };
        let reason = self.sentence(reason);
        reason.split(' ').map(|word| short(word).unwrap_or(word.into())).collect::<Vec<_>>().join(" ")
    }

    pub fn meaning(&self, family: &str, word: impl Display) -> &'static str {
        self.language.find(&format!("meaning.{family}.{word}")).unwrap_or_default()
    }

    /// Says how long ago a time is. It is coarse, so that a page which has not changed stays the same text for a while.
    pub fn when(&self, at: &DateTime<Utc>) -> String {
        let seconds = (self.now - at).num_seconds();
        let span = match seconds.abs() {
            ..60 => return self.t(if seconds < -1 { "time.soon" } else { "time.now" }).into(),
            all @ ..3600 => self.with("time.minutes", all / 60),
            all @ ..172_800 => self.with("time.hours", all / 3600),
            all => self.with("time.days", all / 86_400),
        };
        self.with(if seconds < 0 { "time.in" } else { "time.ago" }, span)
    }

    pub fn seconds(&self, seconds: &f64) -> String {
        match *seconds {
            ..=0.0 => self.with("time.seconds", 0),
            ..0.9995 => self.with("time.milliseconds", format_args!("{:.0}", seconds * 1000.0)),
            ..10.0 => self.with("time.seconds", format_args!("{seconds:.1}")),
            ..120.0 => self.with("time.seconds", format_args!("{seconds:.0}")),
            ..7200.0 => self.with("time.minutes", format_args!("{:.0}", seconds / 60.0)),
            _ => self.with("time.hours", format_args!("{:.1}", seconds / 3600.0)),
        }
    }

    pub fn milliseconds(&self, milliseconds: &i64) -> String {
        self.seconds(&(*milliseconds as f64 / 1000.0))
    }

    pub fn cost(&self, usd: &Option<f64>) -> String {
        usd.map_or(self.t("cost.unknown").into(), |usd| self.dollars(&usd))
    }

    pub fn dollars(&self, usd: &f64) -> String {
        if *usd > 0.0 && *usd < 0.1 { format!("${usd:.4}") } else { format!("${:.2}", usd.abs()) }
    }

    /// Says how much of a whole a part is, or that there is no whole.
    pub fn share(&self, part: &i64, whole: &i64) -> String {
        if *whole == 0 { "–".into() } else { format!("{:.0}%", 100.0 * *part as f64 / *whole as f64) }
    }

    pub fn count(&self, number: &i64) -> String {
        let digits = number.to_string();
        let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
        groups.join(",")
    }

    /// An address that came from outside, if it is safe to link to.
    pub fn web<'a>(&self, url: &'a str) -> Option<&'a str> {
        (url.starts_with("https://") || url.starts_with("http://")).then_some(url)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_is_named_with_its_number_wherever_that_stands() {
        let v = Visit::anonymous(&HeaderMap::new(), &Uri::default());
        for (name, shown) in [
            ("turn 2.0 bash", "bash"),
            ("check", "Check access"),
            ("check 3", "Check the evidence of turn 3"),
            ("run 81 failed", "Note that pipeline 81 failed"),
            ("of a later release 4", "of a later release 4"),
        ] {
            assert_eq!(v.step(name), shown);
        }
    }
}
