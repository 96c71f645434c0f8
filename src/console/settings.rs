//! The pages that explain: this replica's settings, and what each state means.

use askama::Template;
use pitcrew_logs::Redactor;
use pitcrew_store::{
    DeliveryState, JobState, RepairState, board,
    tokens::{self, Token},
};
use strum::VariantNames;
use url::Url;
use utoipa_axum::routes;

use super::{PageResult, Visit, show};
use crate::{
    config::{Config, Env, github_addresses},
    http::{Routes, Shared},
};

const EXAMPLE: &str = include_str!("../../.env.example");
/// A name with one of these between its underscores is a secret's.
const SECRET_WORDS: [&str; 5] = ["TOKEN", "SECRET", "KEY", "PASSWORD", "HEADERS"];
const SECRET_URLS: [&str; 4] =
    ["DATABASE_URL", "PITCREW_ALARM_URL", "PITCREW_SLACK_URL", "PITCREW_RETURN_URL"];

pub(super) const GLOSSARY: [(&str, &[&str]); 7] = [
    ("board", board::State::VARIANTS),
    ("verified_by", &["green_pipeline", "ruling", "remediation", "recovery"]),
    ("repair", RepairState::VARIANTS),
    ("run", &["running", "completed", "failed"]),
    (
        "procedure",
        &[
            "proposed",
            "expired",
            "rejected",
            "superseded",
            "running",
            "executed",
            "failed",
            "outcome_unknown",
            "verifying",
            "held",
            "did_not_hold",
        ],
    ),
    ("job", JobState::VARIANTS),
    ("delivery", DeliveryState::VARIANTS),
];

pub fn routes() -> Routes {
    Routes::new().routes(routes!(settings_page)).routes(routes!(help_page))
}

/// What the console knows of this replica's settings.
pub struct Deployment {
    /// The settings that are set. A secret has `None`, since its value is not kept here.
    values: Vec<(&'static str, Option<String>)>,
    pub(super) github_url: String,
    pub(super) gitlab_url: String,
    pub(super) public_url: Option<String>,
    pub(super) has_forge: bool,
    pub(super) has_model: bool,
}

impl Deployment {
    pub fn read(env: &Env, config: &Config) -> Self {
        let value = |name| Some((name, Some(env.get(name)?).filter(|_| !is_secret(name)).map(String::from)));
        let gitlab_url = env.base_url("GITLAB_BASE_URL").unwrap_or("https://gitlab.com".into());
        Self {
            values: env.asked().into_iter().filter_map(value).collect(),
            github_url: github_addresses(env).1,
            gitlab_url: gitlab_url.trim_end_matches("/api/v4").into(),
            public_url: config.receiver.public_url.clone(),
            has_forge: ["GITHUB_APP_ID", "GITHUB_TOKEN", "GITLAB_TOKEN"]
                .iter()
                .any(|it| env.get(it).is_some()),
            has_model: config.work.model.settings.is_some(),
        }
    }

    /// Returns the settings as `.env.example` lists and explains them.
    fn settings(&self, redactor: &Redactor) -> Vec<Setting> {
        let setting = |line: &'static str| {
            let (name, rest) =
                line.strip_prefix('#').filter(|it| it.starts_with(char::is_uppercase))?.split_once('=')?;
            let (default, note) = rest.split_once(" # ").unwrap_or((rest, ""));
            let found = self.values.iter().find(|(set, _)| *set == name);
            let value = found.and_then(|(_, value)| value.clone()).filter(|it| !holds_secret(it, redactor));
            Some(Setting { name, is_set: found.is_some(), value, default: default.trim(), note })
        };
        EXAMPLE.lines().filter_map(setting).collect()
    }
}

fn is_secret(name: &str) -> bool {
    SECRET_URLS.contains(&name) || name.split('_').any(|word| SECRET_WORDS.contains(&word))
}

fn holds_secret(value: &str, redactor: &Redactor) -> bool {
    *redactor.mask(value.as_bytes()) != *value.as_bytes()
        || Url::parse(value).is_ok_and(|url| url.authority().contains('@') || url.query().is_some())
}

struct Setting {
    name: &'static str,
    is_set: bool,
    /// The setting's value, if it is set and is no secret.
    value: Option<String>,
    default: &'static str,
    note: &'static str,
}

#[derive(Template)]
#[template(path = "settings.html")]
struct SettingsPage {
    v: Visit,
    groups: [(&'static str, Vec<Setting>); 2],
    tokens: Vec<Token>,
}

/// This replica's settings, with secrets as set or unset, and the named tokens.
#[utoipa::path(get, path = "/ui/settings", tag = "console", responses((status = 200, description = "A page")))]
async fn settings_page(server: Shared, v: Visit) -> PageResult {
    let (set, unset) = server.deployment.settings(&server.redactor).into_iter().partition(|it| it.is_set);
    let tokens = server.query(async |db| tokens::list(db).await).await?;
    show(&SettingsPage { v, groups: [("given", set), ("defaults", unset)], tokens })
}

#[derive(Template)]
#[template(path = "help.html")]
struct HelpPage {
    v: Visit,
}

/// What each state means.
#[utoipa::path(get, path = "/ui/help", tag = "console", responses((status = 200, description = "A page")))]
async fn help_page(v: Visit) -> PageResult {
    show(&HelpPage { v })
}
