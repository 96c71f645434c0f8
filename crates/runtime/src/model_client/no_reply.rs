//! Why a model gave no reply.

use std::fmt;

use pitcrew_agent::ModelError;
use pitcrew_queue::Halt;

/// Why the model gave no reply. Its text is redacted.
#[derive(Debug)]
pub enum NoReply {
    Halt(Halt),
    /// This conversation cannot go on, though another might.
    Hopeless(ModelError),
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
            Self::Hopeless(error) => error.fmt(f),
        }
    }
}
