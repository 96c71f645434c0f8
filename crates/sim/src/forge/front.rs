//! The path of every request: gates, faults, its effect, and the record of it.

use std::{sync::Arc, time::Duration};

use axum::{
    body::to_bytes,
    extract,
    http::StatusCode,
    response::{IntoResponse, Response},
};

use super::{
    Fault, Kind, When,
    call::{Call, Interface},
    github, gitlab, smart_http,
    state::Hub,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub method: String,
    /// The path below the API's root, with the query as it was sent.
    pub path: String,
    pub status: u16,
}

pub async fn receive(hub: Arc<Hub>, request: extract::Request) -> Response {
    let (head, body) = request.into_parts();
    let Ok(body) = to_bytes(body, usize::MAX).await else { return StatusCode::BAD_REQUEST.into_response() };
    let Some(call) = Call::new(&hub, head, body) else { return StatusCode::NOT_FOUND.into_response() };
    // Git asks without credentials first. That probe must not use up a fault or a gate.
    if call.interface == Interface::Git && call.header("authorization").is_none() {
        return smart_http::challenge(hub.kind);
    }
    *hub.writes.lock() += usize::from(call.is_write());
    // A handler is dropped when its client goes away; a request that a forge has accepted is not.
    let answering = tokio::spawn(async move { answer(&hub, &call).await });
    answering.await.unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
}

async fn answer(hub: &Arc<Hub>, call: &Call) -> Response {
    pass_gate(hub, call, When::Before).await;
    let fault = hub.faults.lock().fault_for(call);
    let mut response = match fault {
        None => take_effect(hub, call).await,
        Some(fault @ Fault::After(_)) => {
            take_effect(hub, call).await;
            fault.response(hub.kind)
        }
        Some(fault) => fault.response(hub.kind),
    };
    if call.interface == Interface::Rest {
        let status = response.status().as_u16();
        hub.requests.lock().push(Request { method: call.method.clone(), path: call.target.clone(), status });
        if hub.kind == Kind::GitHub {
            response = github::with_quota(response, 4999, Duration::from_secs(3600));
        }
    }
    if matches!(fault, None | Some(Fault::After(_))) {
        pass_gate(hub, call, When::After).await;
    }
    response
}

async fn take_effect(hub: &Arc<Hub>, call: &Call) -> Response {
    match (call.interface, hub.kind) {
        (Interface::Git, _) => smart_http::answer(hub, call).await,
        (Interface::Rest, Kind::GitHub) => github::answer(hub, call).await.into_response(),
        (Interface::Rest, Kind::GitLab) => gitlab::answer(hub, call).await.into_response(),
        (Interface::Browser, Kind::GitHub) => github::manifest::submit(hub, call),
        (Interface::Browser, Kind::GitLab) => StatusCode::NOT_FOUND.into_response(),
    }
}

async fn pass_gate(hub: &Hub, call: &Call, when: When) {
    let barrier = hub.faults.lock().barrier_for(call, when);
    if let Some(barrier) = barrier {
        barrier.park().await;
    }
}
