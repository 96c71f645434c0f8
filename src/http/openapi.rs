//! `/openapi.json`: what the handlers say of themselves, and what they share: credentials and errors.

use pitcrew_forge::Provider;
use serde_json::{Value, json};
use utoipa::{PartialSchema, openapi::security::SecurityRequirement};

use super::{Routes, problem::ProblemBody};

/// The schemes by which a token may be sent.
pub const TOKEN_SCHEMES: [&str; 3] = ["token", "basic", "cookie"];

/// Describes these routes as wanting one of these schemes. It does not enforce that.
pub fn secured_by(mut routes: Routes, schemes: &[&str]) -> Routes {
    let requirement = |scheme: &&str| SecurityRequirement::new(*scheme, [""; 0]);
    for item in routes.get_openapi_mut().paths.paths.values_mut() {
        for operation in
            [&mut item.get, &mut item.post, &mut item.put, &mut item.delete].into_iter().flatten()
        {
            operation.security = Some(schemes.iter().map(requirement).collect());
        }
    }
    routes
}

/// Puts together each forge's route, described as wanting one of that forge's signatures.
pub fn signed_by_forges(forges: impl IntoIterator<Item = Provider>, route: fn(Provider) -> Routes) -> Routes {
    let signed = |forge: Provider| {
        let schemes: Vec<_> = forge.platform().webhook_schemes().iter().map(|scheme| scheme.name).collect();
        secured_by(route(forge), &schemes)
    };
    forges.into_iter().map(signed).fold(Routes::new(), Routes::merge)
}

/// Writes the OpenAPI document of these routes.
pub fn document(routes: Routes) -> Value {
    let mut document = json!(routes.into_openapi());
    document["info"] = json!({
        "title": "Pitcrew",
        "version": env!("CARGO_PKG_VERSION"),
        "description": "Webhook receivers, the API and the console. A viewer's token may only GET.",
    });
    document["components"]["securitySchemes"] = schemes();
    document["components"]["schemas"]["Problem"] = json!(ProblemBody::schema());
    for (_, item) in fields(&mut document["paths"]) {
        fields(item).for_each(|(_, operation)| add_errors(operation));
    }
    document
}

fn fields(object: &mut Value) -> impl Iterator<Item = (&String, &mut Value)> {
    object.as_object_mut().into_iter().flatten()
}

/// Adds the errors that every operation shares, and gives each error its schema.
fn add_errors(operation: &mut Value) {
    if operation["security"].is_null() {
        operation["security"] = json!([]);
    } else {
        operation["responses"]["401"] =
            json!({"description": "The token or the signature is missing or wrong"});
    }
    operation["responses"]["default"] = json!({"description": "Any other error"});
    for (_, error) in
        fields(&mut operation["responses"]).filter(|(status, _)| !status.starts_with(['2', '3']))
    {
        error["content"] = json!({"application/json": {"schema": {"$ref": "#/components/schemas/Problem"}}});
    }
}

fn schemes() -> Value {
    let header =
        |name: &str, what: &str| json!({"type": "apiKey", "in": "header", "name": name, "description": what});
    let mut schemes = json!({
        "token": {"type": "http", "scheme": "bearer", "description": "PITCREW_TOKEN, or one from `pitcrew token create`"},
        "basic": {"type": "http", "scheme": "basic", "description": "Any user, and the token as the password"},
        "cookie": {"type": "apiKey", "in": "cookie", "name": "pitcrew_session", "description": "Set by /ui/sign-in"},
        "grafana_signature": header("X-Grafana-Alerting-Signature", "Grafana's, made with PITCREW_GRAFANA_SECRET"),
        "slack_signature": header("X-Slack-Signature", "Slack's, made with PITCREW_SLACK_SIGNING_SECRET"),
        "pagerduty_signature": header("X-PagerDuty-Signature", "PagerDuty's, made with PITCREW_PAGERDUTY_SECRET"),
        "hook_signature": header("X-Hook-Signature", "Of X-Hook-Timestamp and the body, made with PITCREW_EVENT_SECRET or PITCREW_ACTION_SECRET"),
    });
    for platform in Provider::ALL.map(Provider::platform) {
        for scheme in platform.webhook_schemes() {
            schemes[scheme.name] =
                header(scheme.header, &format!("{}'s, from {}", platform.title(), scheme.setting));
        }
    }
    schemes
}
