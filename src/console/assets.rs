//! The style sheets, script and icons, from the binary. They hold no data, and so need no token.

use axum::{
    extract::Path,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
};
use sha2::{Digest, Sha256};
use utoipa_axum::routes;

use crate::http::{Routes, auth::header, problem::Problem};

const STYLES: &str = concat!(
    include_str!("assets/base.css"),
    include_str!("assets/parts.css"),
    include_str!("assets/pages.css")
);

pub fn routes() -> Routes {
    Routes::new().routes(routes!(console_asset))
}

/// A style sheet, script or icon of the console.
#[utoipa::path(get, path = "/ui/assets/{name}", tag = "console", params(("name" = String, Path)), responses(
    (status = 200, description = "The file", content((String = "text/css"), (String = "text/javascript"), (String = "image/svg+xml"))),
))]
async fn console_asset(Path(name): Path<String>, headers: HeaderMap) -> Result<Response, Problem> {
    let (kind, body) = match name.as_str() {
        "console.css" => ("text/css; charset=utf-8", STYLES),
        "console.js" => ("text/javascript; charset=utf-8", include_str!("assets/console.js")),
        "morph.js" => ("text/javascript; charset=utf-8", include_str!("assets/morph.js")),
        "logo.svg" => ("image/svg+xml", include_str!("assets/logo.svg")),
        _ => return Err(Problem::not_found("the console has no such file")),
    };
    let tag = format!("\"{}\"", hex::encode(&Sha256::digest(body)[..12]));
    let fields = [("content-type", kind), ("cache-control", "no-cache"), ("etag", &tag)];
    Ok(match header(&headers, "if-none-match").is_some_and(|held| held.contains(&tag)) {
        true => (StatusCode::NOT_MODIFIED, fields).into_response(),
        false => (fields, body).into_response(),
    })
}
