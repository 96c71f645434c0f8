//! The MCP server over HTTP, for people who have a token and no database.

use std::sync::Arc;

use axum::{
    Extension,
    extract::Request,
    response::{IntoResponse, Response},
};
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    http::{Routes, Shared, caller::Caller, problem::Problem},
    mcp::{MAX_MESSAGE_BYTES, Reader},
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(serve_mcp))
}

/// An answer in JSON-RPC 2.0.
#[derive(Serialize, ToSchema)]
struct McpAnswer {
    jsonrpc: String,
    id: Value,
    result: Option<Value>,
    error: Option<Value>,
}

/// Serves MCP's read-only tools, by its streamable HTTP transport. It keeps no session, so any replica answers.
#[utoipa::path(post, path = "/mcp", tag = "board", request_body = Object, responses(
    (status = 200, description = "The answer", body = McpAnswer),
))]
async fn serve_mcp(
    server: Shared,
    Extension(caller): Extension<Caller>,
    request: Request,
) -> Result<Response, Problem> {
    let db = server.query(async |db| Ok(db.clone())).await?;
    let reader = Reader::new(db, server.redactor.clone(), caller)
        .map_err(|error| Problem::internal().because(error.to_string()))?;
    // The guard has checked the token and the request's origin.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_max_request_body_bytes(MAX_MESSAGE_BYTES);
    let config = config.with_legacy_session_mode(false).with_json_response(true);
    let service = StreamableHttpService::new(
        move || Ok(reader.clone()),
        Arc::new(NeverSessionManager::default()),
        config,
    );
    Ok(service.handle(request).await.into_response())
}
