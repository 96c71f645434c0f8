//! GitLab's ways to read parameters and to answer: pages, refusals and rate limits.

use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};
use chrono::{DateTime, Utc};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use url::form_urlencoded;

use crate::{
    forge::{Fault, call::Call, conventions::Time},
    server::{json_response, status, with_header},
};

const USUAL_PAGE: usize = 20;

/// What a route gives: its response, or a refusal in the forge's words.
pub type Handled = Result<Response, Refusal>;

/// A status and a body. The application's errors are under `message`, in any shape; its router's under `error`.
#[derive(Debug)]
pub struct Refusal(pub u16, pub Value);

impl Refusal {
    pub fn new(code: u16, message: impl Into<Value>) -> Self {
        Self(code, json!({"message": message.into()}))
    }

    pub fn plain(code: u16) -> Self {
        Self::new(code, status(code).to_string())
    }

    pub fn not_found(what: &str) -> Self {
        Self::new(404, format!("404 {what} Not Found"))
    }

    pub fn no_route() -> Self {
        Self(404, json!({"error": "404 Not Found"}))
    }

    pub fn parameter(name: &str, fault: &str) -> Self {
        Self(400, json!({"error": format!("{name} {fault}")}))
    }

    pub fn field(name: &str, fault: &str) -> Self {
        Self::new(400, json!({name: [fault]}))
    }

    pub fn check_length(name: &str, text: &str, most: usize) -> Result<(), Self> {
        let fits = text.chars().count() <= most;
        fits.then_some(())
            .ok_or_else(|| Self::field(name, &format!("is too long (maximum is {most} characters)")))
    }
}

impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        Self::new(500, format!("{error:#}"))
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        json_response(self.0, &self.1)
    }
}

/// The query and the body together. A body is JSON only if its type says so; otherwise it is a form.
pub fn parameters<T: DeserializeOwned>(call: &Call) -> Result<T, Refusal> {
    let typed =
        |(name, text): (String, String)| (name, text.parse().map_or(Value::String(text), Value::Bool));
    let mut all: Map<_, _> = call.query.iter().cloned().map(typed).collect();
    if !call.body.is_empty()
        && call.header("content-type").is_some_and(|it| it.starts_with("application/json"))
    {
        all.extend(serde_json::from_slice::<Map<_, _>>(&call.body).map_err(|_| Refusal::plain(400))?);
    } else {
        all.extend(form_urlencoded::parse(&call.body).into_owned().map(typed));
    }
    serde_json::from_value(all.into()).map_err(|error| {
        let error = error.to_string();
        match error.strip_prefix("missing field ") {
            Some(name) => Refusal::parameter(name.trim_matches('`'), "is missing"),
            None => Refusal::parameter("a parameter", &format!("is invalid: {error}")),
        }
    })
}

pub fn parse_id(segment: &str) -> Result<u64, Refusal> {
    segment.parse().map_err(|_| Refusal::parameter("id", "is invalid"))
}

pub fn parse_time(call: &Call, name: &str) -> Result<Option<Time>, Refusal> {
    let parsed = call.query(name).map(DateTime::parse_from_rfc3339).transpose();
    Ok(parsed.map_err(|_| Refusal::parameter(name, "is invalid"))?.map(|time| time.to_utc()))
}

pub fn check_choice(call: &Call, name: &str, choices: &[&str]) -> Result<(), Refusal> {
    let valid = call.query.iter().all(|(key, value)| key != name || choices.contains(&value.as_str()));
    valid.then_some(()).ok_or_else(|| Refusal::parameter(name, "does not have a valid value"))
}

/// Answers with one page of the items, and without `X-Total`, which a client cannot count on.
pub fn page<T>(call: &Call, items: Vec<T>, render: impl Fn(T) -> Value) -> Response {
    let page = call.page(USUAL_PAGE, items);
    let links = call.links(&page).unwrap_or_else(|| call.link("page", "1", "first"));
    let numbers = [
        ("x-page", Some(page.number)),
        ("x-per-page", Some(page.size)),
        ("x-prev-page", page.previous),
        ("x-next-page", page.next),
    ];
    let response =
        with_header(json_response(200, &page.items.into_iter().map(render).collect()), "link", links);
    numbers.into_iter().fold(response, |response, (name, number)| {
        with_header(response, name, number.map(|number| number.to_string()).unwrap_or_default())
    })
}

/// Sorts items from oldest first to the order asked for, which is newest first unless the call says
/// otherwise.
pub fn sorted<T>(call: &Call, mut items: Vec<T>) -> Vec<T> {
    if call.query("sort") != Some("asc") {
        items.reverse();
    }
    items
}

pub fn spoiled(fault: Fault) -> Response {
    let (response, wait) = match fault {
        Fault::Before(code) | Fault::After(code) => (Refusal::plain(code).into_response(), None),
        Fault::PrimaryRateLimit { reset_in } => {
            let response = (StatusCode::TOO_MANY_REQUESTS, "Retry later\n").into_response();
            let response = with_header(response, "ratelimit-reset", (Utc::now() + reset_in).timestamp() + 1);
            (with_header(response, "ratelimit-remaining", 0), Some(reset_in))
        }
        Fault::SecondaryRateLimit { retry_after } => {
            let error = "This endpoint has been requested too many times. Try again later.";
            (Refusal::new(429, json!({"error": error})).into_response(), retry_after)
        }
    };
    match wait {
        Some(wait) => with_header(response, "retry-after", wait.as_secs_f64().ceil()),
        None => response,
    }
}
