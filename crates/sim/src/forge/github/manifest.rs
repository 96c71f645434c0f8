//! Registering an App from a manifest. There is one App: the manifest's settings become its own.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde::Deserialize;
use serde_json::{Value, json};
use url::{Host, Url, form_urlencoded};

use super::{
    app,
    app_key::{self, APP_SLUG},
    app_record::Settings,
    replies::{Handled, Refusal},
    tokens::Level,
};
use crate::{
    forge::{call::Call, conventions::random_hex, state::Hub},
    server::json_response,
};

const LONGEST_NAME: usize = 34;
const PERMISSION_FOR_EVENT: [(&str, &str); 10] = [
    ("check_run", "checks"),
    ("check_suite", "checks"),
    ("issue_comment", "issues"),
    ("issues", "issues"),
    ("pull_request", "pull_requests"),
    ("pull_request_review_comment", "pull_requests"),
    ("push", "contents"),
    ("status", "statuses"),
    ("workflow_job", "actions"),
    ("workflow_run", "actions"),
];

#[derive(Deserialize)]
struct Manifest {
    name: Option<String>,
    url: String,
    redirect_url: String,
    hook_attributes: Option<Hook>,
    #[serde(default)]
    default_permissions: BTreeMap<String, Level>,
    #[serde(default)]
    default_events: Vec<String>,
}

#[derive(Deserialize)]
struct Hook {
    url: String,
}

/// The form that a browser posts, and the person's consent.
pub fn submit(hub: &Hub, call: &Call) -> Response {
    let path = call.path();
    let is_form =
        matches!(path[..], ["settings", "apps", "new"] | ["organizations", _, "settings", "apps", "new"]);
    if call.method != "POST" || !is_form {
        return StatusCode::NOT_FOUND.into_response();
    }
    match register(hub, call) {
        Ok(back) => (StatusCode::FOUND, [("location", back.as_str())]).into_response(),
        Err(error) => {
            (StatusCode::UNPROCESSABLE_ENTITY, format!("Invalid GitHub App configuration: {error:#}"))
                .into_response()
        }
    }
}

fn register(hub: &Hub, call: &Call) -> Result<Url> {
    let (_, text) =
        form_urlencoded::parse(&call.body).find(|(name, _)| name == "manifest").context("no manifest")?;
    let sent: Value = serde_json::from_str(&text)?;
    let manifest = Manifest::deserialize(&sent)?;
    let settings = Settings {
        name: manifest.name.unwrap_or(APP_SLUG.to_owned()),
        permissions: manifest.default_permissions,
        events: manifest.default_events,
        hook_url: manifest.hook_attributes.map(|hook| hook.url),
    };
    Url::parse(&manifest.url).context("url must be a valid URL")?;
    let mut back = Url::parse(&manifest.redirect_url).context("redirect_url must be a valid URL")?;
    check(&settings)?;

    let (code, mut app) = (random_hex::<20>(), hub.app.lock());
    back.query_pairs_mut()
        .append_pair("code", &code)
        .extend_pairs(call.query("state").map(|it| ("state", it)));
    app.manifests.push(sent);
    app.unclaimed.insert(code, settings);
    Ok(back)
}

fn check(settings: &Settings) -> Result<()> {
    ensure!(
        settings.name.chars().count() <= LONGEST_NAME,
        "Name cannot be longer than {LONGEST_NAME} characters"
    );
    for event in &settings.events {
        let backed =
            |(known, needed): &(&str, &str)| known == event && settings.permissions.contains_key(*needed);
        ensure!(
            PERMISSION_FOR_EVENT.iter().any(backed),
            "Default events are not supported by permissions: {event}"
        );
    }
    let Some(url) = &settings.hook_url else {
        ensure!(settings.events.is_empty(), "Hook url cannot be blank");
        return Ok(());
    };
    // A test's receiver is on a loopback address, which the real one refuses as it does this name.
    let is_local =
        Url::parse(url).context("Hook url must be a valid URL")?.host() == Some(Host::Domain("localhost"));
    ensure!(!is_local, "Hook url is not supported because it isn't reachable over the public Internet");
    Ok(())
}

/// A code works once.
pub fn convert(hub: &Hub, code: &str) -> Handled {
    let settings = hub.app.lock().unclaimed.remove(code).ok_or_else(Refusal::not_found)?;
    let webhook_secret = settings.hook_url.as_ref().map(|_| hub.webhook_secret());
    hub.app.lock().settings = settings;
    let mut app = app::describe(hub);
    app["pem"] = json!(app_key::private_pem());
    app["webhook_secret"] = json!(webhook_secret);
    app["client_secret"] = json!(random_hex::<20>());
    Ok(json_response(201, &app))
}
