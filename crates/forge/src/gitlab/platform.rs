//! [`Platform`] for GitLab.

use std::borrow::Cow;

use sha2::{Digest, Sha256};

use super::{
    signature::{SigningKey, token_matches},
    webhook,
};
use crate::{Event, Platform, Webhook, WebhookRequest, WebhookScheme};

static SCHEMES: [WebhookScheme; 2] = [
    WebhookScheme {
        name: "gitlab_signature",
        header: "webhook-signature",
        setting: "GITLAB_SIGNING_TOKEN",
        previous_setting: "GITLAB_SIGNING_TOKEN_PREVIOUS",
        signs_body: true,
        validate_secret: |secret| secret.parse::<SigningKey>().map(drop),
        verify: |secret, request| {
            let [id, timestamp, signatures] =
                ["webhook-id", "webhook-timestamp", "webhook-signature"].map(|name| request.header(name));
            secret.parse::<SigningKey>()?.verify(id, timestamp, signatures, request.body, request.now)
        },
    },
    WebhookScheme {
        name: "gitlab_token",
        header: "X-Gitlab-Token",
        setting: "GITLAB_SECRET_TOKEN",
        previous_setting: "GITLAB_SECRET_TOKEN_PREVIOUS",
        signs_body: false,
        validate_secret: |_| Ok(()),
        verify: |secret, request| match token_matches(&secret.into(), request.header("x-gitlab-token")) {
            true => Ok(()),
            false => Err("X-Gitlab-Token is missing or does not match; check GITLAB_SECRET_TOKEN"),
        },
    },
];

pub struct GitLabPlatform;

impl Platform for GitLabPlatform {
    fn title(&self) -> &'static str {
        "GitLab"
    }

    fn pull_request_noun(&self) -> &'static str {
        "merge request"
    }

    fn setting_prefix(&self) -> &'static str {
        "GITLAB_"
    }

    fn credential_settings(&self) -> &'static str {
        "GITLAB_TOKEN"
    }

    fn ci_files(&self) -> &'static [&'static str] {
        &[".gitlab-ci.yml"]
    }

    fn commit_url(&self, server_url: &str, repo: &str, sha: &str) -> String {
        format!("{server_url}/{repo}/-/commit/{sha}")
    }

    fn pull_request_ref(&self, number: u64) -> String {
        format!("refs/merge-requests/{number}/head")
    }

    fn run_url_form(&self) -> &'static str {
        "GITLAB_BASE_URL/GROUP/PROJECT/-/pipelines/ID"
    }

    /// GitLab refuses a push when the checks of its hook cannot be made in time.
    fn is_passing_refusal(&self, said: &str) -> bool {
        ["Internal API", "Push operation timed out"].iter().any(|sign| said.contains(sign))
    }

    fn webhook_schemes(&self) -> &'static [WebhookScheme] {
        &SCHEMES
    }

    fn webhook_refusal(&self) -> &'static str {
        "webhook-signature is missing, wrong or over five minutes old. The webhook's signing token must equal \
         GITLAB_SIGNING_TOKEN, or its secret token GITLAB_SECRET_TOKEN"
    }

    fn unwrap_webhook<'a>(&self, request: &WebhookRequest<'a>) -> Result<Webhook<'a>, String> {
        let id = match ["webhook-id", "Idempotency-Key"]
            .into_iter()
            .find(|name| request.headers.contains_key(*name))
        {
            Some(name) => request.required(name)?.to_owned(),
            // Before 17.4 no header names a delivery, and a resent one has the same body.
            None => hex::encode(Sha256::digest(request.body)),
        };
        let event_name = request.required("X-Gitlab-Event").unwrap_or("unknown");
        Ok(Webhook { id, event_name, json: request.body.into() })
    }

    fn read_event(&self, _: &str, json: &[u8]) -> Result<Event, String> {
        webhook::read(json)
    }

    fn without_secrets<'a>(&self, json: &'a [u8]) -> Cow<'a, [u8]> {
        webhook::without_variables(json)
    }
}
