//! The ways in which a repair leaves its straight path, and which error leads to which.

use std::{fmt, io, time::Duration};

use pitcrew_fix::FixError;
use pitcrew_forge::{ForgeError, git::GitError};
use pitcrew_queue::Halt;
use pitcrew_runtime::NoReply;
use pitcrew_sandbox::SandboxError;

use crate::queries::repairs::{Outcome, SkipCause, SkipKind};

pub const THEN_ASK_AGAIN: &str = "then redeliver the webhook or rerun the pipeline";

/// What git says when the forge or the way to it has failed.
const GIT_OUTAGE_SIGNS: [&str; 5] = [
    "unable to access",
    "RPC failed",
    "Internal Server Error",
    "hung up unexpectedly",
    "unexpected disconnect",
];

/// The outcome with which a repair ends, and the reason.
#[derive(Debug)]
pub struct End {
    pub outcome: Outcome,
    pub reason: String,
    pub skip_kind: Option<SkipKind>,
    pub skip_cause: Option<SkipCause>,
    /// What people are told, in Markdown, where that is more than the reason.
    pub message: Option<String>,
}

impl End {
    pub fn new(outcome: Outcome, reason: impl Into<String>) -> Self {
        Self { outcome, reason: reason.into(), skip_kind: None, skip_cause: None, message: None }
    }

    pub fn skipped(kind: SkipKind, reason: impl Into<String>) -> Self {
        Self { skip_kind: Some(kind), ..Self::new(Outcome::Skipped, reason) }
    }

    pub fn because(self, cause: SkipCause) -> Self {
        Self { skip_cause: Some(cause), ..self }
    }
}

/// Why a repair's work stops early.
#[derive(Debug)]
pub enum Stop {
    /// The repair is over.
    End(End),
    /// This attempt is over, and the queue decides the rest.
    Halt(Halt),
    RateLimited(Duration),
    /// The forge is failing or cannot be reached, which time will cure.
    Outage(String),
    /// The forge refused the credentials themselves.
    Unauthorized(String),
}

impl Stop {
    /// Skips a repair that has nothing to do.
    pub fn moot(reason: impl Into<String>) -> Self {
        Self::End(End::skipped(SkipKind::Moot, reason))
    }

    /// Skips a repair that a policy, a label or a setting leaves out.
    pub fn excluded(reason: impl Into<String>) -> Self {
        Self::End(End::skipped(SkipKind::Excluded, reason))
    }

    /// Skips a repair that a person can make possible.
    pub fn blocked(reason: impl Into<String>) -> Self {
        Self::End(End::skipped(SkipKind::Blocked, reason))
    }

    /// Names the cause under which a skip is counted.
    pub fn because(self, cause: SkipCause) -> Self {
        match self {
            Self::End(end) => Self::End(end.because(cause)),
            other => other,
        }
    }

    pub fn unfixed(reason: impl Into<String>) -> Self {
        Self::End(End::new(Outcome::Unfixed, reason))
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::End(End { reason, .. }) | Self::Outage(reason) | Self::Unauthorized(reason) => {
                f.write_str(reason)
            }
            Self::Halt(halt) => halt.fmt(f),
            Self::RateLimited(wait) => write!(f, "the forge asks for a wait of {} s", wait.as_secs()),
        }
    }
}

impl std::error::Error for Stop {}

/// A stop passes through the fix engine as it is.
impl From<Stop> for FixError {
    fn from(stop: Stop) -> Self {
        Self::Env(Box::new(stop))
    }
}

impl From<FixError> for Stop {
    fn from(error: FixError) -> Self {
        match error {
            FixError::Unfixed(reason) => Self::unfixed(reason),
            FixError::CannotRun(cause) => {
                Self::blocked(format!("{cause}; {THEN_ASK_AGAIN}")).because(SkipCause::CannotRun)
            }
            FixError::Git(error) => error.into(),
            FixError::Sandbox(error) => error.into(),
            FixError::Io(error) => error.into(),
            FixError::Step(_) => Self::Halt(Halt::Fail(error.to_string())),
            FixError::Env(error) => match error.downcast() {
                Ok(stop) => *stop,
                Err(other) => Self::Halt(Halt::Fail(other.to_string())),
            },
        }
    }
}

impl From<Halt> for Stop {
    fn from(halt: Halt) -> Self {
        Self::Halt(halt)
    }
}

impl From<serde_json::Error> for Stop {
    fn from(error: serde_json::Error) -> Self {
        Self::Halt(Halt::Fail(error.to_string()))
    }
}

impl From<sqlx::Error> for Stop {
    fn from(error: sqlx::Error) -> Self {
        Self::Halt(error.into())
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Halt(Halt::Retry(format!("the work folder: {error}")))
    }
}

impl From<SandboxError> for Stop {
    fn from(error: SandboxError) -> Self {
        match error {
            SandboxError::Unfit(cause) => Self::blocked(cause).because(SkipCause::CannotRun),
            _ => Self::Halt(Halt::Retry(error.to_string())),
        }
    }
}

impl From<NoReply> for Stop {
    fn from(no_reply: NoReply) -> Self {
        match no_reply {
            NoReply::Halt(halt) => Self::Halt(halt),
            NoReply::Hopeless(reason) => Self::unfixed(reason),
            NoReply::OverBudget(spent) => Self::Halt(Halt::Snooze(spent.renews_in, spent.reason)),
        }
    }
}

impl From<ForgeError> for Stop {
    fn from(error: ForgeError) -> Self {
        match error {
            ForgeError::RateLimited(wait) => Self::RateLimited(wait),
            ForgeError::Transient(cause) => Self::Outage(cause),
            ForgeError::Gone(cause) => Self::blocked(cause),
            ForgeError::Unauthorized(cause) => Self::Unauthorized(cause),
            ForgeError::Refused(cause) => Self::Halt(Halt::Fail(cause)),
        }
    }
}

impl From<GitError> for Stop {
    fn from(error: GitError) -> Self {
        match error {
            GitError::CommitGone(_) => Self::moot(format!("{error}. Push it again if it still needs a fix")),
            GitError::TooLarge { .. } => {
                Self::blocked(format!("{error}. Raise maxSnapshotBytes in the policy"))
                    .because(SkipCause::CannotRun)
            }
            GitError::Missing(_) | GitError::Unauthorized(_) | GitError::Rejected(_) => {
                Self::Halt(Halt::Fail(error.to_string()))
            }
            GitError::Failed(_, ref said) if GIT_OUTAGE_SIGNS.iter().any(|sign| said.contains(sign)) => {
                Self::Outage(error.to_string())
            }
            GitError::Unreachable(_) => Self::Outage(error.to_string()),
            GitError::Failed(..) | GitError::Io(_) => Self::Halt(Halt::Retry(error.to_string())),
        }
    }
}

/// Does without what the forge will not show or do. An outage is still waited out.
pub(crate) fn optional<T: Default>(found: Result<T, impl Into<Stop>>) -> Result<T, Stop> {
    match found.map_err(Into::into) {
        Err(Stop::End(_) | Stop::Halt(Halt::Fail(_))) => Ok(T::default()),
        found => found,
    }
}

/// Hands the search for a fix the lack of a reply. It still checks the patch of a conversation that cannot go on.
pub(crate) fn fix_error(no_reply: NoReply) -> FixError {
    match no_reply {
        NoReply::Hopeless(reason) => FixError::Unfixed(reason),
        other => Stop::from(other).into(),
    }
}
