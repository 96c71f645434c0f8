//! What many routes read from their address: an id and filters.

use std::{str::FromStr, sync::Arc};

use axum::{
    extract::{FromRequestParts, Path},
    http::request::Parts,
};
use strum::VariantNames;

use crate::http::{Server, problem::Problem};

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

/// Returns a filter's text, unless it is blank, as a form sends one that is not chosen.
pub fn given(filter: &Option<String>) -> Option<&str> {
    filter.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

/// Reads a filter that takes one of an enum's words.
pub fn one_of<T: FromStr + VariantNames>(name: &str, filter: &Option<String>) -> Result<Option<T>, Problem> {
    let unknown = |_| Problem::malformed(format!("{name} should be one of {}", T::VARIANTS.join(", ")));
    given(filter).map(|word| word.parse().map_err(unknown)).transpose()
}
