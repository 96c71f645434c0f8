//! Trading a token for a cookie, and giving the cookie up.

use askama::Template;
use axum::{
    body::Body,
    http::{HeaderMap, Uri, header::SET_COOKIE},
    response::{IntoResponse, Redirect, Response},
};
use url::form_urlencoded;
use utoipa_axum::routes;

use super::{
    page::{HtmlPage, PageResult, show},
    visit::Visit,
};
use crate::http::{
    Routes, Shared,
    input::{Limit, read_body},
    problem::Problem,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(sign_in_page, sign_in)).routes(routes!(sign_out))
}

/// Redirects to the sign-in page, which leads on to `next`.
pub fn redirect(next: &str, failed: bool) -> Redirect {
    let next: String = form_urlencoded::byte_serialize(within_console(next).as_bytes()).collect();
    Redirect::to(&format!("/ui/sign-in?next={next}{}", if failed { "&failed=1" } else { "" }))
}

/// Keeps `next` within the console, so that a link to the sign-in page cannot lead anywhere else.
pub(super) fn within_console(next: &str) -> &str {
    let is_ours = next.strip_prefix("/ui").is_some_and(|rest| rest.starts_with(['/', '?']));
    if is_ours && next.bytes().all(|byte| byte.is_ascii_graphic()) && !next.contains("/..") {
        next
    } else {
        "/ui"
    }
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignInPage {
    v: Visit,
    has_oidc: bool,
}

/// The console's sign-in page.
#[utoipa::path(get, path = "/ui/sign-in", tag = "console", responses(HtmlPage))]
async fn sign_in_page(server: Shared, headers: HeaderMap, uri: Uri) -> PageResult {
    show(&SignInPage { v: Visit::anonymous(&headers, &uri), has_oidc: server.config.oidc.is_some() })
}

/// Takes a form with `token`, and sets a cookie that stands for it.
#[utoipa::path(post, path = "/ui/sign-in", tag = "console", responses((status = 303, description = "On to `next`, or back")))]
async fn sign_in(server: Shared, headers: HeaderMap, body: Body) -> Result<Response, Problem> {
    let form = read_body(&headers, body, Limit(16 * 1024, "Enter only the token")).await?;
    let field = |name| form_urlencoded::parse(&form).find(|(key, _)| key == name).unwrap_or_default().1;
    Ok(match server.sign_in(&headers, field("token").trim()).await? {
        Some(cookie) => {
            ([(SET_COOKIE, cookie)], Redirect::to(within_console(&field("next")))).into_response()
        }
        None => {
            tracing::warn!("a sign-in to the console had a wrong token");
            redirect(&field("next"), true).into_response()
        }
    })
}

/// Ends the cookie's sign-in.
#[utoipa::path(post, path = "/ui/sign-out", tag = "console", responses((status = 303, description = "To the sign-in page")))]
async fn sign_out(server: Shared, headers: HeaderMap) -> Result<Response, Problem> {
    Ok(([(SET_COOKIE, server.sign_out(&headers).await?)], Redirect::to("/ui/sign-in")).into_response())
}
