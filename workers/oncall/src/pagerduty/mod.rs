//! PagerDuty: an incident starts an investigation, and that one's reports become its notes.

mod client;
mod incident;
mod note;

use pitcrew_logs::Redactor;

pub use self::{
    client::{PagerDutyClient, PagerDutySettings},
    incident::{IncidentJob, receive},
    note::NoteJob,
};
use crate::intake::IntakeRules;

/// What a worker needs for PagerDuty's incidents.
pub struct PagerDutyContext {
    /// Without it, incidents are investigated, and get no notes.
    pub client: Option<PagerDutyClient>,
    pub rules: IntakeRules,
    pub redactor: Redactor,
    pub public_url: Option<String>,
}
