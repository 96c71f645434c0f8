//! [`Platform`] for GitHub.

use std::borrow::Cow;

use super::webhook;
use crate::{Event, Platform, Webhook, WebhookRequest, WebhookScheme};

static SCHEMES: [WebhookScheme; 1] = [WebhookScheme {
    name: "github_signature",
    header: "X-Hub-Signature-256",
    setting: "GITHUB_WEBHOOK_SECRET",
    previous_setting: "GITHUB_WEBHOOK_SECRET_PREVIOUS",
    signs_body: true,
    validate_secret: |_| Ok(()),
    verify: |secret, request| match request.header("x-hub-signature-256") {
        [] => Err("the header is missing"),
        signature if webhook::verify(&secret.into(), signature, request.body) => Ok(()),
        _ => Err("the signature does not match"),
    },
}];

pub struct GitHubPlatform;

impl Platform for GitHubPlatform {
    fn title(&self) -> &'static str {
        "GitHub"
    }

    fn pull_request_noun(&self) -> &'static str {
        "pull request"
    }

    fn setting_prefix(&self) -> &'static str {
        "GITHUB_"
    }

    fn credential_settings(&self) -> &'static str {
        "GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY, or GITHUB_TOKEN"
    }

    fn ci_files(&self) -> &'static [&'static str] {
        &[".github/workflows/**", ".github/actions/**"]
    }

    fn commit_url(&self, server_url: &str, repo: &str, sha: &str) -> String {
        format!("{server_url}/{repo}/commit/{sha}")
    }

    fn pull_request_ref(&self, number: u64) -> String {
        format!("refs/pull/{number}/head")
    }

    fn run_url_form(&self) -> &'static str {
        "GITHUB_SERVER_URL/OWNER/REPO/actions/runs/ID"
    }

    /// GitHub refuses a push when its search for changed workflows runs out of time.
    fn is_passing_refusal(&self, said: &str) -> bool {
        ["due to timeout", "fatal error in commit_refs"].iter().any(|sign| said.contains(sign))
    }

    fn webhook_schemes(&self) -> &'static [WebhookScheme] {
        &SCHEMES
    }

    fn webhook_refusal(&self) -> &'static str {
        "X-Hub-Signature-256 is missing or wrong. The webhook's secret must equal GITHUB_WEBHOOK_SECRET"
    }

    fn unwrap_webhook<'a>(&self, request: &WebhookRequest<'a>) -> Result<Webhook<'a>, String> {
        Ok(Webhook {
            id: request.required("X-GitHub-Delivery")?.into(),
            event_name: request.required("X-GitHub-Event")?,
            json: webhook::json_of(request.body),
        })
    }

    fn read_event(&self, event_name: &str, json: &[u8]) -> Result<Event, String> {
        webhook::read(event_name, json)
    }

    fn without_secrets<'a>(&self, json: &'a [u8]) -> Cow<'a, [u8]> {
        json.into()
    }
}
