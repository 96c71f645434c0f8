//! Why a model gave no reply.

use std::fmt;

use pitcrew_queue::Halt;

use crate::SpentBudget;

/// Why the model gave no reply. Its text is redacted.
#[derive(Debug)]
pub enum NoReply {
    Halt(Halt),
    /// This conversation cannot go on, though another might.
    Hopeless(String),
    OverBudget(SpentBudget),
}

impl<E: Into<Halt>> From<E> for NoReply {
    fn from(error: E) -> Self {
        Self::Halt(error.into())
    }
}

impl fmt::Display for NoReply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Halt(halt) => halt.fmt(f),
            Self::Hopeless(reason) | Self::OverBudget(SpentBudget { reason, .. }) => reason.fmt(f),
        }
    }
}
