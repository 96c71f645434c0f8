//! The operator's settings for remediations, and what a worker needs to carry them out.

use std::{path::PathBuf, time::Duration};

use pitcrew_logs::Redactor;

use crate::procedure::{Allowlists, Step};

/// The operator's settings for remediations.
#[derive(Clone, Debug)]
pub struct RemediationRules {
    pub allowlists: Allowlists,
    pub cooldown: Duration,
    pub watch: Duration,
    /// The time limit for one command.
    pub timeout: Duration,
}

impl RemediationRules {
    /// The step's argument list, or why it may not run. The lists are read anew.
    pub(super) async fn check(&self, step: Step) -> Result<Vec<String>, String> {
        let lists = self.allowlists.clone();
        tokio::task::spawn_blocking(move || lists.check(&step)).await.map_err(|error| error.to_string())?
    }

    pub async fn denial(&self, steps: Vec<Step>) -> Option<String> {
        for (number, step) in (1..).zip(steps) {
            if let Err(cause) = self.check(step).await {
                return Some(format!("step {number}: {cause}"));
            }
        }
        None
    }
}

/// What a worker needs in order to carry out remediations.
pub struct RemediationContext {
    pub rules: RemediationRules,
    /// All that a command gets.
    pub environment: Vec<(String, String)>,
    pub redactor: Redactor,
    /// The folder for the orders and results of commands, which outlasts the worker.
    pub folder: PathBuf,
}
