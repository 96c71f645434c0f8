//! GitHub's ways to read a body and to answer: pages, refusals and rate limits.

use std::time::Duration;

use axum::response::{IntoResponse, Response};
use chrono::Utc;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{
    forge::{Fault, call::Call},
    server::{json_response, status, with_header},
};

pub const USUAL_PAGE: usize = 30;

/// What a route gives: its response, or a refusal in the forge's words.
pub type Handled = Result<Response, Refusal>;

pub fn parse_body<T: DeserializeOwned>(call: &Call) -> Result<T, Refusal> {
    serde_json::from_slice(&call.body).map_err(|error| match error.is_data() {
        true => Refusal::new(422, &format!("Invalid request.\n\n{error}")),
        false => Refusal::new(400, "Problems parsing JSON"),
    })
}

/// The page that was asked for: a bare array, or under `key` beside `total_count`.
pub fn page<T>(call: &Call, key: Option<&str>, items: Vec<T>, render: impl Fn(T) -> Value) -> Response {
    let page = call.page(USUAL_PAGE, items);
    let links = call.links(&page);
    let shown: Value = page.items.into_iter().map(render).collect();
    match key {
        Some(key) => linked(&json!({"total_count": page.total, key: shown}), links),
        None => linked(&shown, links),
    }
}

pub fn linked(body: &Value, links: Option<String>) -> Response {
    links.into_iter().fold(json_response(200, body), |response, links| with_header(response, "link", links))
}

pub fn parse_id(segment: &str) -> Result<u64, Refusal> {
    segment.parse().map_err(|_| Refusal::not_found())
}

#[derive(Debug)]
pub struct Refusal {
    status: u16,
    body: Value,
    accepted_permissions: Option<String>,
}

impl Refusal {
    pub fn new(status: u16, message: &str) -> Self {
        let body = json!({
            "message": message,
            "documentation_url": "https://docs.example.com/rest",
            "status": status.to_string(),
        });
        Self { status, body, accepted_permissions: None }
    }

    pub fn not_found() -> Self {
        Self::new(404, "Not Found")
    }

    pub fn not_accessible() -> Self {
        Self::new(403, "Resource not accessible by integration")
    }

    pub fn accepting(self, permissions: String) -> Self {
        Self { accepted_permissions: Some(permissions), ..self }
    }

    pub fn validation(cause: Value) -> Self {
        let mut refusal = Self::new(422, "Validation Failed");
        refusal.body["errors"] = json!([cause]);
        refusal
    }

    pub fn check_length(resource: &str, field: &str, text: &str, most: usize) -> Result<(), Self> {
        if text.chars().count() <= most {
            return Ok(());
        }
        let message = format!("{field} is too long (maximum is {most} characters)");
        Err(Self::validation(
            json!({"resource": resource, "code": "custom", "field": field, "message": message}),
        ))
    }
}

impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        Self::new(500, &format!("{error:#}"))
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let response = json_response(self.status, &self.body);
        match self.accepted_permissions {
            Some(permissions) => with_header(response, "x-accepted-github-permissions", permissions),
            None => response,
        }
    }
}

pub fn spoiled(fault: Fault) -> Response {
    match fault {
        Fault::Before(401) | Fault::After(401) => Refusal::new(401, "Bad credentials").into_response(),
        Fault::Before(code) | Fault::After(code) => {
            Refusal::new(code, status(code).canonical_reason().unwrap_or("Server Error")).into_response()
        }
        Fault::PrimaryRateLimit { reset_in } => {
            with_quota(Refusal::new(403, "API rate limit exceeded").into_response(), 0, reset_in)
        }
        Fault::SecondaryRateLimit { retry_after } => {
            let message =
                "You have exceeded a secondary rate limit. Please wait a few minutes before you try again.";
            let response = Refusal::new(403, message).into_response();
            match retry_after {
                Some(wait) => with_header(response, "retry-after", wait.as_secs_f64().ceil()),
                None => response,
            }
        }
    }
}

/// Every REST answer has these headers, so their presence alone does not mean a rate limit.
pub fn with_quota(response: Response, remaining: u32, reset_in: Duration) -> Response {
    if response.headers().contains_key("x-ratelimit-limit") {
        return response;
    }
    let reset = ((Utc::now() + reset_in).timestamp_millis() + 999) / 1000;
    let response = with_header(response, "x-ratelimit-limit", 5000);
    let response = with_header(response, "x-ratelimit-remaining", remaining);
    with_header(response, "x-ratelimit-reset", reset)
}
