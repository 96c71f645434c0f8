//! Hootline's routes and policy file.

mod health;
pub mod policy;
mod stream;
mod webhook;

use std::sync::Arc;

use crate::http::{Routes, Server, auth, openapi::signed_by_forges, refused_webhooks};

pub fn routes(server: &Arc<Server>) -> Routes {
    let webhooks = signed_by_forges(webhook::FORGES, webhook::route);
    auth::guarded(stream::routes(), server)
        .merge(health::routes())
        .merge(refused_webhooks::counted(webhooks, server))
}
