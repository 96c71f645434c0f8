//! What differs between the kinds of forge and needs no credentials.

use std::borrow::Cow;

use crate::{Event, Webhook, WebhookRequest, WebhookScheme};

/// A kind of forge's words, settings, addresses and webhooks. No method has a default, so that the compiler
/// lists what a new forge must supply.
pub trait Platform: Send + Sync {
    /// Returns the name that people know it by, such as "GitHub".
    fn title(&self) -> &'static str;

    /// Returns its words for a pull request, in lower case.
    fn pull_request_noun(&self) -> &'static str;

    /// Returns the start of all its settings' names.
    fn setting_prefix(&self) -> &'static str;

    /// Names the settings that give it credentials, as words to follow "set".
    fn credential_settings(&self) -> &'static str;

    /// Lists the globs of the files that define its own CI, which no patch may touch.
    fn ci_files(&self) -> &'static [&'static str];

    /// Returns the address of a commit's page.
    fn commit_url(&self, server_url: &str, repo: &str, sha: &str) -> String;

    /// Names the ref that follows a pull request's head, which for a fork's is the only one in the repository.
    fn pull_request_ref(&self, number: u64) -> String;

    /// Shows the form of a run's address, for a message.
    fn run_url_form(&self) -> &'static str;

    /// Whether a refused push, in these words, may be accepted if it is tried again.
    fn is_passing_refusal(&self, said: &str) -> bool;

    /// Lists the ways in which it vouches for a webhook, strongest first.
    fn webhook_schemes(&self) -> &'static [WebhookScheme];

    /// Tells the sender of a refused webhook what to put right.
    fn webhook_refusal(&self) -> &'static str;

    /// Finds the id, event name and payload of a webhook. The error says what is wrong with the request.
    fn unwrap_webhook<'a>(&self, request: &WebhookRequest<'a>) -> Result<Webhook<'a>, String>;

    /// Reads what a payload reports, whether it is new or was stored. The error says what is wrong with it.
    fn read_event(&self, event_name: &str, json: &[u8]) -> Result<Event, String>;

    /// Returns a payload without the parts that must not be stored.
    fn without_secrets<'a>(&self, json: &'a [u8]) -> Cow<'a, [u8]>;
}
