//! `/openapi.json`: what the handlers say of themselves, and what they share: credentials and errors.

use std::sync::Arc;

use axum::Json;
use serde_json::{Value, json};
use utoipa_axum::routes;

use super::{Routes, Server, Shared};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(openapi))
}

/// Describes every route.
#[utoipa::path(get, path = "/openapi.json", tag = "health", responses((status = 200, description = "This document")))]
async fn openapi(server: Shared) -> Json<Value> {
    Json(document(&server))
}

/// Made anew for each request, so that a server holds none of it in between.
fn document(server: &Arc<Server>) -> Value {
    let mut document = json!(server.routes().into_openapi());
    document["info"] = json!({
        "title": "Pitcrew",
        "version": env!("CARGO_PKG_VERSION"),
        "description": "Webhook receivers, the API and the console. A viewer's token may only GET.",
    });
    document["components"]["securitySchemes"] = schemes();
    document["components"]["schemas"]["Problem"] = problem();
    for (path, item) in fields(&mut document["paths"]) {
        let mut ways = ways_in(path);
        if path == "/metrics" && server.metrics.is_open {
            ways.clear();
        }
        fields(item).for_each(|(_, operation)| complete(operation, &ways));
    }
    document
}

fn fields(object: &mut Value) -> impl Iterator<Item = (&String, &mut Value)> {
    object.as_object_mut().into_iter().flatten()
}

/// The schemes of which a route wants one.
fn ways_in(path: &str) -> Vec<&'static str> {
    match path {
        "/healthz" | "/readyz" | "/eve/v1/health" => vec![],
        "/ui/sign-in" | "/ui/sign-out" | "/ui/assets/{name}" => vec![],
        "/webhooks/github" | "/eve/v1/ci/github" => vec!["github_signature"],
        "/webhooks/gitlab" | "/eve/v1/ci/gitlab" => vec!["gitlab_signature", "gitlab_token"],
        "/hooks/event" | "/hooks/action" => vec!["token", "basic", "hook_signature"],
        "/webhooks/grafana" => vec!["token", "basic", "grafana_signature"],
        _ => vec!["token", "basic", "cookie"],
    }
}

fn complete(operation: &mut Value, ways: &[&str]) {
    operation["security"] = ways.iter().map(|&scheme| json!({scheme: []})).collect();
    let media = if operation["tags"][0] == "console" { "*/*" } else { "application/json" };
    let responses = &mut operation["responses"];
    if !ways.is_empty() {
        responses["401"] = json!({"description": "The token or the signature is missing or wrong"});
    }
    responses["default"] = json!({"description": "Any other error"});
    for (status, response) in fields(responses).filter(|(_, it)| it.get("content").is_none()) {
        response["content"] = match status.as_bytes() {
            b"204" | [b'3', ..] => continue,
            [b'2', ..] => json!({media: {}}),
            _ => json!({"application/json": {"schema": {"$ref": "#/components/schemas/Problem"}}}),
        };
    }
}

fn schemes() -> Value {
    let header = |name, what| json!({"type": "apiKey", "in": "header", "name": name, "description": what});
    json!({
        "token": {"type": "http", "scheme": "bearer", "description": "PITCREW_TOKEN, or one from `pitcrew token create`"},
        "basic": {"type": "http", "scheme": "basic", "description": "Any user, and the token as the password"},
        "cookie": {"type": "apiKey", "in": "cookie", "name": "pitcrew_session", "description": "Set by /ui/sign-in"},
        "github_signature": header("X-Hub-Signature-256", "GitHub's, made with GITHUB_WEBHOOK_SECRET"),
        "gitlab_signature": header("webhook-signature", "GitLab's, made with GITLAB_SIGNING_TOKEN"),
        "gitlab_token": header("X-Gitlab-Token", "GITLAB_SECRET_TOKEN"),
        "grafana_signature": header("X-Grafana-Alerting-Signature", "Grafana's, made with PITCREW_GRAFANA_SECRET"),
        "hook_signature": header("X-Hook-Signature", "Of X-Hook-Timestamp and the body, made with PITCREW_EVENT_SECRET"),
    })
}

fn problem() -> Value {
    let text = |what| json!({"type": "string", "description": what});
    json!({
        "type": "object",
        "required": ["ok", "error", "message", "detail", "error_id"],
        "properties": {
            "ok": {"type": "boolean", "const": false},
            "error": text("A code for programs, such as not_found"),
            "message": text("The cause and the cure"),
            "detail": text("The same as message"),
            "error_id": text("Also in the header X-Error-Id, and in the server's log"),
        },
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::{
        config::{Config, Env},
        http::DbGate,
    };

    #[test]
    fn no_path_is_served_and_undescribed() {
        let env = Env::new([("PITCREW_TOKEN".into(), "the-token-of-this-test".into())]);
        let server =
            || Server::new(&env, &Config::read(&env), DbGate::default(), Default::default()).unwrap();
        let document = document(&Arc::new(server()));
        let described: BTreeSet<_> =
            document["paths"].as_object().unwrap().keys().map(String::as_str).collect();

        // A router lists its paths nowhere else.
        let router = format!("{:?}", server().router());
        let (router, _) = router.split_once("fallback_router").unwrap();
        let mut served: BTreeSet<_> = router.split('"').filter(|text| text.starts_with('/')).collect();
        assert!(served.remove("/ui/{*rest}"), "the console's own 404 is a fallback, and no route");
        assert_eq!(served, described);
    }
}
