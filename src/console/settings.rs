//! The pages that explain: this replica's settings, and what each state means.

use askama::Template;
use pitcrew_store::{
    DeliveryState, JobState, RepairState, board,
    tokens::{self, Token},
};
use strum::VariantNames;
use utoipa_axum::routes;

use super::{
    page::{HtmlPage, PageResult, show},
    visit::Visit,
};
use crate::http::{Routes, Shared, deployment::Deployment};

const EXAMPLE: &str = include_str!("../../.env.example");

pub(super) const GLOSSARY: [(&str, &[&str]); 7] = [
    ("board", board::State::VARIANTS),
    ("verified_by", &["green_pipeline", "ruling", "remediation", "recovery"]),
    ("repair", RepairState::VARIANTS),
    ("run", &["running", "completed", "failed"]),
    (
        "procedure",
        &[
            "proposed",
            "advice",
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

/// Returns the settings as `.env.example` lists and explains them.
fn settings(deployment: &Deployment) -> Vec<Setting> {
    let setting = |line: &'static str| {
        let (name, rest) =
            line.strip_prefix('#').filter(|it| it.starts_with(char::is_uppercase))?.split_once('=')?;
        let (default, note) = rest.split_once(" # ").unwrap_or((rest, ""));
        let found = deployment.values.iter().find(|(set, _)| *set == name);
        let value = found.and_then(|(_, value)| value.clone());
        Some(Setting { name, is_set: found.is_some(), value, default: default.trim(), note })
    };
    EXAMPLE.lines().filter_map(setting).collect()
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
#[utoipa::path(get, path = "/ui/settings", tag = "console", responses(HtmlPage))]
async fn settings_page(server: Shared, v: Visit) -> PageResult {
    let (set, unset) = settings(&server.deployment).into_iter().partition(|it| it.is_set);
    let tokens = server.query(async |db| tokens::list(db).await).await?;
    show(&SettingsPage { v, groups: [("given", set), ("defaults", unset)], tokens })
}

#[derive(Template)]
#[template(path = "help.html")]
struct HelpPage {
    v: Visit,
}

/// What each state means.
#[utoipa::path(get, path = "/ui/help", tag = "console", responses(HtmlPage))]
async fn help_page(v: Visit) -> PageResult {
    show(&HelpPage { v })
}
