//! The App as it sees itself: its settings, installations and webhook deliveries.

use std::sync::Arc;

use axum::response::Response;
use serde_json::{Value, json};

use super::{
    app_key::{APP_ID, CLIENT_ID},
    app_record::Attempt,
    auth::{self, installed_permissions},
    payloads,
    replies::{Handled, Refusal, USUAL_PAGE, linked, page, parse_id},
};
use crate::{
    forge::{
        Delivery, Kind,
        call::Call,
        conventions::now,
        state::{Hub, RepoState},
    },
    server::json_response,
};

/// The first id of an attempt. It is beyond what a float holds exactly, as the real ones are.
const FIRST_ATTEMPT_ID: u64 = 3_800_000_000_000_000_001;

pub fn answer(hub: &Arc<Hub>, call: &Call) -> Handled {
    auth::require_app(call)?;
    match (call.method.as_str(), call.path().as_slice()) {
        ("GET", ["app"]) => Ok(json_response(200, &describe(hub))),
        ("GET", ["app", "installations"]) => {
            let mut one_each = hub.repos();
            one_each.sort_by_key(|repo| repo.owner_id);
            one_each.dedup_by_key(|repo| repo.owner_id);
            Ok(page(call, None, one_each, |repo| installation(hub, &repo)))
        }
        ("POST", ["app", "installations", id, "access_tokens"]) => {
            auth::issue_token(hub, parse_id(id)?, call)
        }
        ("GET", ["repos", owner, name, "installation"]) => {
            let repo = hub.repo(&format!("{owner}/{name}")).ok_or_else(Refusal::not_found)?;
            Ok(json_response(200, &installation(hub, &repo)))
        }
        ("GET", ["app", "hook", "config"]) => {
            let app = hub.app.lock();
            let url =
                app.hook_url.as_ref().or(app.settings.hook_url.as_ref()).ok_or_else(Refusal::not_found)?;
            let config =
                json!({"url": url, "content_type": "json", "secret": "********", "insecure_ssl": "0"});
            Ok(json_response(200, &config))
        }
        ("GET", ["app", "hook", "deliveries"]) => Ok(list_attempts(hub, call)),
        ("POST", ["app", "hook", "deliveries", id, "attempts"]) => redeliver(hub, parse_id(id)?),
        _ => Err(Refusal::not_found()),
    }
}

pub fn describe(hub: &Hub) -> Value {
    let (permissions, app) = (installed_permissions(hub), hub.app.lock());
    let slug = app.settings.name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    json!({
        "id": APP_ID,
        "client_id": CLIENT_ID,
        "slug": slug,
        "name": app.settings.name,
        "html_url": format!("{}/apps/{slug}", hub.server_url),
        "permissions": permissions,
        "events": app.settings.events,
    })
}

fn installation(hub: &Hub, repo: &RepoState) -> Value {
    let (app, id) = (describe(hub), repo.owner_id);
    json!({
        "id": id,
        "app_id": APP_ID,
        "app_slug": app["slug"],
        "account": payloads::owner(repo),
        "target_type": "Organization",
        "repository_selection": "all",
        "access_tokens_url": format!("{}/app/installations/{id}/access_tokens", hub.api_url()),
        "html_url": format!("{}/organizations/{}/settings/installations/{id}", hub.server_url, repo.owner),
        "permissions": app["permissions"],
        "events": app["events"],
        "suspended_at": null,
    })
}

pub fn record_attempt(hub: &Hub, delivery: Delivery, status_code: u16, redelivery: bool) {
    if hub.kind == Kind::GitHub {
        let attempts = &mut hub.app.lock().attempts;
        let id = FIRST_ATTEMPT_ID + attempts.len() as u64;
        attempts.push(Attempt { id, delivery, status_code, redelivery, at: now() });
    }
}

fn list_attempts(hub: &Hub, call: &Call) -> Response {
    let cursor = call.query("cursor").and_then(|cursor| cursor.strip_prefix("v1_")?.parse().ok());
    let app = hub.app.lock();
    let mut older = app.attempts.iter().rev().filter(|attempt| attempt.id <= cursor.unwrap_or(u64::MAX));
    let shown = older.by_ref().take(call.page_size(USUAL_PAGE)).map(|attempt| {
        let body: Value = serde_json::from_slice(&attempt.delivery.body).unwrap_or_default();
        json!({
            "id": attempt.id,
            "guid": attempt.delivery.id,
            "event": attempt.delivery.event,
            "action": body["action"],
            "delivered_at": payloads::time(attempt.at),
            "redelivery": attempt.redelivery,
            "status_code": attempt.status_code,
            "status": match attempt.status_code {
                0 => "failed to connect to host".to_owned(),
                200..300 => "OK".to_owned(),
                code => format!("Invalid HTTP Response: {code}"),
            },
            "installation_id": body["installation"]["id"],
            "repository_id": body["repository"]["id"],
        })
    });
    let shown = shown.collect();
    linked(&shown, older.next().map(|next| call.link("cursor", &format!("v1_{}", next.id), "next")))
}

/// Answers at once; the new attempt is listed when it has ended.
fn redeliver(hub: &Arc<Hub>, id: u64) -> Handled {
    let app = hub.app.lock();
    let attempt = app.attempts.iter().find(|attempt| attempt.id == id).ok_or_else(Refusal::not_found)?;
    let (hub, delivery, url) = (hub.clone(), attempt.delivery.clone(), app.hook_url.clone());
    tokio::spawn(async move {
        let status_code = match url {
            Some(url) => delivery.send(url).await.map_or(0, |(status, _)| status),
            None => 0,
        };
        record_attempt(&hub, delivery, status_code, true);
    });
    Ok(json_response(202, &json!({})))
}
