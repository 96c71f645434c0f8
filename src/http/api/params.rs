//! What many routes read from their address: an id, a page and filters.

use std::{str::FromStr, sync::Arc};

use axum::{
    extract::{FromRequestParts, Path},
    http::request::Parts,
};
use pitcrew_store::lists::Cursor;
use serde::Deserialize;
use strum::VariantNames;
use utoipa::IntoParams;

use crate::http::{Server, problem::Problem};

const MAX_LIMIT: u16 = 500;

/// The number in a route's address.
pub struct Id<T>(pub T);

impl<T: From<i64>> FromRequestParts<Arc<Server>> for Id<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, Problem> {
        let id = Path::<i64>::from_request_parts(parts, server).await;
        id.map(|Path(id)| Self(id.into()))
            .map_err(|_| Problem::not_found("the id in the address should be a number"))
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The `next` of the page before.
    before: Option<i64>,
    /// 50 unless given, and 500 at most.
    limit: Option<u16>,
}

impl Paging {
    pub fn cursor(&self) -> Result<Cursor, Problem> {
        match self.limit.unwrap_or(50) {
            limit @ 1..=MAX_LIMIT => Ok(Cursor { before: self.before.unwrap_or(i64::MAX), limit }),
            _ => Err(Problem::malformed(format!("limit should be from 1 to {MAX_LIMIT}"))),
        }
    }
}

/// How many rows a list has, given what was asked for.
pub fn page_size(asked: Option<u32>) -> i64 {
    asked.unwrap_or(100).clamp(1, MAX_LIMIT.into()).into()
}

/// A form sends a filter that is not chosen as an empty one.
pub fn given(filter: &Option<String>) -> Option<&str> {
    filter.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

/// Reads a filter that takes one of an enum's words.
pub fn one_of<T: FromStr + VariantNames>(name: &str, filter: &Option<String>) -> Result<Option<T>, Problem> {
    let unknown = |_| Problem::malformed(format!("{name} should be one of {}", T::VARIANTS.join(", ")));
    given(filter).map(|word| word.parse().map_err(unknown)).transpose()
}
