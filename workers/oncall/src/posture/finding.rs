//! What one kind of credential turned out to be able to do.

use serde::{Deserialize, Serialize};

/// How far credentials can be trusted, from the best to the worst. The whole gets the worst of its parts.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum PostureVerdict {
    #[default]
    NoCredentials,
    ReadonlyConfirmed,
    Unverifiable,
    WiderThanDeclared,
}

/// What one provider said of the credentials.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct PostureFinding {
    pub(super) verdict: PostureVerdict,
    /// The contexts or ARNs that were asked about.
    pub(super) identities: Vec<String>,
    /// What they may do, and should not.
    pub(super) allowed: Vec<String>,
    /// Why a question went unanswered.
    pub(super) errors: Vec<String>,
}

impl PostureFinding {
    pub(super) fn failed(cause: String) -> Self {
        Self { errors: vec![cause], ..Self::default() }.judged()
    }

    pub(super) fn judged(mut self) -> Self {
        self.verdict = match (self.allowed.is_empty(), self.errors.is_empty()) {
            (false, _) => PostureVerdict::WiderThanDeclared,
            (true, false) => PostureVerdict::Unverifiable,
            (true, true) => PostureVerdict::ReadonlyConfirmed,
        };
        self.allowed.truncate(50);
        self.errors.dedup();
        self.errors.truncate(5);
        self
    }
}
