//! hookprobe's routes and shapes, in which times are Unix seconds and ids are strings.

mod action;
mod agent;
mod audit;
mod event;
mod knowledge;
mod refusals;
mod remediations;
pub mod report;
mod runs;
mod sessions;
mod signed_body;
mod values;
mod work;

use std::sync::Arc;

use crate::http::{Routes, Server, auth, openapi::secured_by, refused_webhooks};

pub fn routes(server: &Arc<Server>) -> Routes {
    let with_token = agent::routes()
        .merge(audit::routes())
        .merge(knowledge::routes())
        .merge(remediations::routes())
        .merge(runs::routes())
        .merge(sessions::routes())
        .merge(work::routes());
    let signed = secured_by(event::routes().merge(action::routes()), &["token", "basic", "hook_signature"]);
    auth::guarded(with_token, server).merge(refused_webhooks::counted(signed, server))
}
