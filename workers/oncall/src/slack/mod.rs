//! Working an incident from Slack: a thread for each run, and what people say and press there.

mod blocks;
mod client;
mod events;
mod formatting;
mod manifest;
mod posts;
mod requests;
mod socket;
mod thread;

use pitcrew_logs::Redactor;

pub(crate) use self::thread::update as update_thread;
pub use self::{
    blocks::{add_footnote, message},
    client::{SlackClient, SlackError, SlackSettings},
    events::receive,
    manifest::{SCOPES, manifest},
    requests::ChatJob,
    socket::keep_listening,
    thread::ThreadJob,
};
use crate::intake::IntakeRules;

/// What a worker needs in order to speak for the Slack app.
pub struct SlackContext {
    pub client: SlackClient,
    pub rules: IntakeRules,
    pub redactor: Redactor,
    pub public_url: Option<String>,
}
