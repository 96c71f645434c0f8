//! Rendering a page, and describing one in `/openapi.json`.

use askama::Template;
use axum::response::Html;
use utoipa::IntoResponses;

use crate::http::problem::Problem;

/// What a page's handler returns.
pub type PageResult = Result<Html<String>, Problem>;

/// A page of the console.
#[derive(IntoResponses)]
#[response(status = 200, content_type = "text/html")]
#[expect(dead_code, reason = "it only describes the answer")]
pub struct HtmlPage(String);

pub fn show(page: &impl Template) -> PageResult {
    page.render().map(Html).map_err(|error| Problem::internal().because(error.to_string()))
}
