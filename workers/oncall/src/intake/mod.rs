//! What a receiver does with a question, an alert or a person's decision. It stores them, and calls nobody.
//! All text is redacted and bounded here, on its way in.

mod alerts;
mod approvals;
mod buttons;
mod context;
mod events;
mod knowledge;
mod receipts;
mod redacted_body;
mod response;
mod turns;

pub use self::{
    alerts::{GroupResult, Sender},
    approvals::{RulingChoice, RulingResult},
    buttons::{Button, ButtonPress, memory_refusal},
    context::{AlertIntake, IntakeRules},
    events::{Event, EventKind},
    knowledge::{InvalidKnowledge, MAX_TEXT_BYTES, checked_text},
    redacted_body::RedactedBody,
    response::{IntakeResponse, IntakeStatus},
    turns::{Added, ChatMessage, ChatQuestion, Question, refusal},
};
