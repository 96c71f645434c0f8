//! The App as the fake stores it.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{app_key::APP_SLUG, tokens::Level};
use crate::forge::{Delivery, conventions::Time};

pub struct App {
    pub settings: Settings,
    /// The only address that the fake ever sends to: a manifest's is shown, not used.
    pub hook_url: Option<String>,
    pub manifests: Vec<Value>,
    /// Manifests' settings, by the code that is yet to be exchanged for them.
    pub unclaimed: BTreeMap<String, Settings>,
    pub(super) attempts: Vec<Attempt>,
}

pub struct Settings {
    pub name: String,
    pub permissions: BTreeMap<String, Level>,
    pub events: Vec<String>,
    pub hook_url: Option<String>,
}

pub(super) struct Attempt {
    pub(super) id: u64,
    pub(super) delivery: Delivery,
    /// The status of the answer, or zero if there was none.
    pub(super) status_code: u16,
    pub(super) redelivery: bool,
    pub(super) at: Time,
}

impl Default for App {
    fn default() -> Self {
        let written = ["actions", "checks", "contents", "deployments", "issues", "pull_requests", "statuses"];
        let settings = Settings {
            name: APP_SLUG.to_owned(),
            permissions: written.map(|name| (name.to_owned(), Level::Write)).into(),
            events: [
                "check_suite",
                "issue_comment",
                "pull_request",
                "pull_request_review_comment",
                "status",
                "workflow_run",
            ]
            .map(str::to_owned)
            .into(),
            hook_url: Some("https://pitcrew.example.com/webhooks/github".to_owned()),
        };
        Self {
            settings,
            hook_url: None,
            manifests: Vec::new(),
            unclaimed: BTreeMap::new(),
            attempts: Vec::new(),
        }
    }
}
