//! What a browser needs of every answer: a content policy, and a page in place of an error's JSON.

use askama::Template;
use axum::{
    extract::Request,
    http::{HeaderName, HeaderValue, StatusCode},
    middleware::Next,
    response::{IntoResponse, Response},
};

use super::{page::show, sign_in, visit::Visit};
use crate::http::{auth::header, problem::ProblemBody};

const HEADERS: [(&str, &str); 4] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    // With `no-referrer` a browser would send our own forms with the origin `null`.
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

#[derive(Template)]
#[template(path = "problem.html")]
struct ProblemPage {
    v: Visit,
    status: u16,
    problem: ProblemBody,
}

/// Adds the policy to every answer, and turns an error into a page for whoever asked for one.
pub async fn adapt_response(request: Request, next: Next) -> Response {
    let wants_page = header(request.headers(), "accept").is_some_and(|it| it.contains("text/html"));
    let mut v = Visit::anonymous(request.headers(), request.uri());
    let mut response = next.run(request).await;
    let status = response.status();
    if wants_page && status == StatusCode::UNAUTHORIZED {
        response = sign_in::redirect(&v.address(), false).into_response();
    } else if let Some(problem) = response.extensions_mut().remove().filter(|_| wants_page) {
        // With the database away nobody can be identified, but the sections' addresses are no secret.
        (v.holder, v.has_navigation) = (response.extensions_mut().remove(), true);
        response = (status, show(&ProblemPage { v, status: status.as_u16(), problem })).into_response();
    }
    for (name, value) in HEADERS {
        response
            .headers_mut()
            .entry(HeaderName::from_static(name))
            .or_insert(HeaderValue::from_static(value));
    }
    response
}
