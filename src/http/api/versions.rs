//! The texts of runbooks, roles, the memory and the prompt addition that were replaced or deleted.

use axum::Json;
use chrono::{DateTime, Utc};
use pitcrew_oncall::queries::knowledge::{self, EarlierText, Kind};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::http::{Reply, Routes, Shared, input::Params};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_versions))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct VersionFilter {
    /// `runbook`, `role`, `prompt`, or by default `memory`.
    #[param(value_type = Option<String>)]
    kind: Option<Kind>,
    /// The name of a runbook or a role.
    #[serde(default)]
    name: String,
}

#[derive(Serialize, ToSchema)]
struct EarlierVersion {
    version: i64,
    content: String,
    updated_by: String,
    updated_at: DateTime<Utc>,
}

/// Lists a text's earlier versions. To restore one, save its content again.
#[utoipa::path(get, path = "/v1/versions", tag = "knowledge", params(VersionFilter), responses(
    (status = 200, description = "The last 50, newest first", body = Vec<EarlierVersion>),
))]
async fn list_versions(server: Shared, Params(filter): Params<VersionFilter>) -> Reply<Vec<EarlierVersion>> {
    let kind = filter.kind.unwrap_or(Kind::Memory);
    let earlier = server.query(async |db| knowledge::earlier(db, kind, &filter.name).await).await?;
    let shown = |EarlierText { version, content, updated_by, updated_at }| EarlierVersion {
        version,
        content,
        updated_by,
        updated_at,
    };
    Ok(Json(earlier.into_iter().map(shown).collect()))
}
