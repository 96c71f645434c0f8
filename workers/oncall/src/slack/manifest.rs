//! What the Slack app asks for.

use serde_json::{Value, json};

/// It writes, hears of mentions, and reads the channels that it is in: for replies, and to find a message whose answer
/// was lost.
pub const SCOPES: [&str; 4] = ["app_mentions:read", "channels:history", "chat:write", "groups:history"];

/// Writes the app's manifest. Without an address at which Slack reaches Pitcrew, it uses Socket Mode.
pub fn manifest(name: &str, public_url: Option<&str>) -> Value {
    let mut settings = json!({
        "event_subscriptions": {"bot_events": ["app_mention", "message.channels", "message.groups"]},
        "interactivity": {"is_enabled": true},
        "socket_mode_enabled": public_url.is_none(),
        "org_deploy_enabled": false,
        "token_rotation_enabled": false,
    });
    if let Some(url) = public_url {
        for part in ["event_subscriptions", "interactivity"] {
            settings[part]["request_url"] = format!("{}/webhooks/slack", url.trim_end_matches('/')).into();
        }
    }
    json!({
        "display_information": {"name": name, "description": "Investigates alerts, and fixes builds"},
        "features": {"bot_user": {"display_name": name, "always_online": false}},
        "oauth_config": {"scopes": {"bot": SCOPES}},
        "settings": settings,
    })
}
