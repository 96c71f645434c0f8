//! A request read whole, and GitHub's ways to answer one: pages and refusals.

use axum::{
    http::{HeaderMap, request::Parts},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use percent_encoding::percent_decode_str;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::form_urlencoded;

use crate::server::{header, json_response, with_header};

pub type Answer = Result<Response, Refusal>;

pub struct Call {
    pub method: String,
    pub is_rest: bool,
    /// Path and query as sent, without `/api/v3`.
    pub target: String,
    /// The path's parts, decoded.
    pub segments: Vec<String>,
    pub body: Bytes,
    url_without_query: String,
    query: Vec<(String, String)>,
    headers: HeaderMap,
}

impl Call {
    pub fn new(server_url: &str, head: Parts, body: Bytes) -> Self {
        let whole = head.uri.path_and_query().map_or("/", |target| target.as_str());
        let is_rest = whole.starts_with("/api/v3/");
        let target = if is_rest { &whole["/api/v3".len()..] } else { whole };
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let decode = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
        Self {
            method: head.method.to_string(),
            is_rest,
            target: target.to_owned(),
            segments: path.split('/').skip(1).map(decode).collect(),
            body,
            url_without_query: format!("{server_url}{}", head.uri.path()),
            query: form_urlencoded::parse(query.as_bytes()).into_owned().collect(),
            headers: head.headers,
        }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        header(&self.headers, name)
    }

    pub fn credential(&self, scheme: &str) -> Option<&str> {
        let (sent, credential) = self.header("authorization")?.split_once(' ')?;
        sent.eq_ignore_ascii_case(scheme).then_some(credential.trim())
    }

    pub fn query(&self, name: &str) -> Option<&str> {
        self.query.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// Whether the filter `name` is absent or asks for `value`.
    pub fn admits(&self, name: &str, value: &str) -> bool {
        self.query(name).is_none_or(|wanted| wanted == value)
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        serde_json::from_slice(&self.body).map_err(|error| match error.is_data() {
            true => Refusal::new(422, &format!("Invalid request.\n\n{error}")),
            false => Refusal::new(400, "Problems parsing JSON"),
        })
    }

    /// The page that was asked for: a bare array, or under `key` beside `total_count`.
    pub fn page<T>(&self, key: Option<&str>, items: Vec<T>, render: impl Fn(T) -> Value) -> Response {
        let number = |name| self.query(name).and_then(|text| text.parse::<usize>().ok()).filter(|n| *n > 0);
        let (size, page) = (number("per_page").unwrap_or(30).min(100), number("page").unwrap_or(1));
        let (total, last) = (items.len(), items.len().div_ceil(size));
        let shown: Value =
            items.into_iter().skip((page - 1).saturating_mul(size)).take(size).map(render).collect();
        let body = match key {
            Some(key) => json!({"total_count": total, key: shown}),
            None => shown,
        };
        let mut links = Vec::new();
        if page > 1 {
            links.extend([self.link(page - 1, "prev"), self.link(1, "first")]);
        }
        if page < last {
            links.extend([self.link(page + 1, "next"), self.link(last, "last")]);
        }
        let response = json_response(200, &body);
        if links.is_empty() { response } else { with_header(response, "link", links.join(", ")) }
    }

    fn link(&self, page: usize, relation: &str) -> String {
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(self.query.iter().filter(|(key, _)| key != "page"))
            .append_pair("page", &page.to_string())
            .finish();
        format!("<{}?{query}>; rel=\"{relation}\"", self.url_without_query)
    }
}

pub fn parse_id(segment: &str) -> Result<u64, Refusal> {
    segment.parse().map_err(|_| Refusal::not_found())
}

#[derive(Debug)]
pub struct Refusal {
    status: u16,
    pub body: Value,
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
