//! Paging, which every list does alike: it takes `before` and `limit`, and names its next page.

use std::sync::Arc;

use axum::{
    Json,
    extract::FromRequestParts,
    http::{Uri, header::LINK, request::Parts},
    response::{AppendHeaders, IntoResponse, Response},
};
use pitcrew_store::lists::Cursor;
use serde::{Deserialize, Serialize};
use url::form_urlencoded;
use utoipa::IntoParams;

use super::{Server, input::Params, problem::Problem};

/// The usual sizes of a page, for a request that gives no `limit`.
pub const SHORT_PAGE: u16 = 50;
pub const LONG_PAGE: u16 = 100;
const MAX_LIMIT: u16 = 500;

/// The parameters that choose a page.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PageQuery {
    /// The `next` of the page before. The header `Link` has the whole address.
    before: Option<i64>,
    /// The most items to return. More than 500 counts as 500.
    #[param(minimum = 1)]
    limit: Option<u32>,
}

/// The page that a request asks for.
pub struct Paging {
    query: PageQuery,
    uri: Uri,
}

impl FromRequestParts<Arc<Server>> for Paging {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, Problem> {
        let Params(query) = Params::<PageQuery>::from_request_parts(parts, server).await?;
        if query.limit == Some(0) {
            return Err(Problem::malformed(format!("limit should be from 1 to {MAX_LIMIT}")));
        }
        Ok(Self { query, uri: parts.uri.clone() })
    }
}

impl Paging {
    pub fn cursor(&self, usual_size: u16) -> Cursor {
        let limit = self.query.limit.map_or(usual_size, |limit| limit.min(MAX_LIMIT.into()) as u16);
        Cursor { before: self.query.before.unwrap_or(i64::MAX), limit }
    }

    /// Makes the answer for a page. `next` is the `before` of the page after it, if there may be one.
    pub fn answer<T>(&self, next: Option<i64>, body: T) -> Paged<T> {
        let link = |next: i64| {
            let given = form_urlencoded::parse(self.uri.query().unwrap_or_default().as_bytes());
            let query = form_urlencoded::Serializer::new(String::new())
                .extend_pairs(given.filter(|(name, _)| name != "before"))
                .append_pair("before", &next.to_string())
                .finish();
            format!("<{}?{query}>; rel=\"next\"", self.uri.path())
        };
        Paged { link: next.map(link), body }
    }
}

/// One page of a list, with a `Link` header that leads to the next.
pub struct Paged<T> {
    link: Option<String>,
    body: T,
}

impl<T: Serialize> IntoResponse for Paged<T> {
    fn into_response(self) -> Response {
        (AppendHeaders(self.link.map(|link| (LINK, link))), Json(self.body)).into_response()
    }
}

/// What a handler that lists something returns.
pub type PagedReply<T> = Result<Paged<T>, Problem>;
