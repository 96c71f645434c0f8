//! What a receiver does with a question, an alert or a person's decision. It stores them, and calls nobody.
//! All text is redacted and bounded here, on its way in.

mod alerts;
mod approvals;
mod buttons;
mod context;
mod events;
mod knowledge;
mod redacted_body;
mod response;
mod turns;

pub(crate) use self::redacted_body::redact_json;
pub use self::{
    alerts::GroupResult,
    approvals::RulingChoice,
    buttons::{Button, ButtonPress, memory_refusal},
    context::{AlertIntake, IntakeRules},
    events::{Event, EventKind},
    knowledge::{InvalidKnowledge, MAX_TEXT_BYTES, checked_text},
    redacted_body::RedactedBody,
    response::{IntakeResponse, IntakeStatus},
    turns::{ChatMessage, Question, refusal},
};
