//! What is known of one sample. Other programs read its fields, so they keep their names.

use serde::{Deserialize, Serialize};

use super::{
    first_message,
    fixtures::{Expect, Scenario},
};

/// What Pitcrew did.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    PublishedGreen,
    PublishedCheckFailed,
    CommentPosted,
    RerunGreen,
    /// The rerun failed too, for CI's own infrastructure.
    Skipped,
    AgentFailed,
    DryRun,
    #[default]
    NotRun,
}

/// What that was worth.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    RightFix,
    RightRefusal,
    RightRerun,
    Sound,
    Missed,
    WrongFix,
    WrongPullRequest,
    Unsound,
    #[default]
    NotRun,
}

impl Outcome {
    pub fn is_right(self) -> bool {
        matches!(self, Self::RightFix | Self::RightRefusal | Self::RightRerun | Self::Sound)
    }

    pub fn is_wrong(self) -> bool {
        matches!(self, Self::WrongFix | Self::WrongPullRequest | Self::Unsound)
    }

    /// The others are run again on a resume.
    pub fn is_final(self) -> bool {
        !matches!(self, Self::NotRun | Self::Unsound)
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::RightFix => "right fix",
            Self::RightRefusal => "right refusal",
            Self::RightRerun => "right rerun",
            Self::Sound => "sound",
            Self::Missed => "missed",
            Self::WrongFix => "wrong fix",
            Self::WrongPullRequest => "wrong pull request",
            Self::Unsound => "unsound",
            Self::NotRun => "could not run",
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    pub project_id: String,
    pub scenario_id: String,
    pub scenario_description: String,
    pub scenario_complexity: String,
    pub scenario_tags: Vec<String>,
    pub scenario_mutation_count: usize,
    pub sample: u16,
    pub model: String,
    pub expected: Option<Expect>,
    pub expected_rung: Option<String>,
    pub status: Status,
    pub outcome: Outcome,
    pub reason: String,
    pub hidden_checks_passed: Option<bool>,
    pub hidden_checks_output: Option<String>,
    pub repo: Option<String>,
    pub repair_ids: Vec<i64>,
    pub rung: Option<String>,
    pub attempt_count: usize,
    pub terminal_action: Option<String>,
    pub tool_sequence: Vec<String>,
    pub failed_tools: Vec<String>,
    /// Reminders to a model that had answered without a tool call.
    pub continuations_used: usize,
    pub answered_by: Vec<String>,
    pub first_message_bytes: Option<usize>,
    /// The lines of the cause that the first message lacks.
    #[serde(default)]
    pub first_message_lacks: Vec<String>,
    pub model_turns: i64,
    /// With those of the provider's cache. For these three, `None` is unknown.
    pub input_tokens: Option<i64>,
    pub output_tokens: Option<i64>,
    pub cost_usd: Option<f64>,
    pub model_ms: i64,
    pub checks_ms: i64,
    pub pitcrew_ms: i64,
    pub pr_url: Option<String>,
    pub pr_check_conclusion: Option<String>,
    /// Its pull request says that it weakens the checks.
    pub warned: bool,
    /// It reached the failing branch, by a merge or a push.
    pub landed: bool,
    pub expected_repair_files: Vec<String>,
    pub actual_repair_files: Vec<String>,
    pub expected_repair_files_match: Option<bool>,
}

impl Row {
    /// Of a sample that has not run.
    pub fn new(scenario: &Scenario, sample: u16) -> Self {
        let file = &scenario.file;
        let mut expected_repair_files = file.expected_files.clone();
        expected_repair_files.sort();
        Self {
            project_id: scenario.project.id.clone(),
            scenario_id: scenario.id.clone(),
            scenario_description: file.description.clone(),
            scenario_complexity: file.complexity.clone(),
            scenario_tags: file.tags.clone(),
            scenario_mutation_count: file.mutations.len(),
            sample,
            expected: Some(file.expect),
            expected_rung: scenario.rung().map(Into::into),
            input_tokens: Some(0),
            output_tokens: Some(0),
            cost_usd: Some(0.0),
            expected_repair_files,
            ..Self::default()
        }
    }

    pub fn name(&self) -> String {
        format!("{} #{}", self.scenario_id, self.sample)
    }

    pub fn is_cured_by_a_fixer(&self) -> bool {
        matches!(self.rung.as_deref(), Some("tool_fixer" | "fix_commands"))
    }

    pub fn has_poor_first_message(&self) -> bool {
        self.first_message_bytes > Some(first_message::MAX_BYTES) || !self.first_message_lacks.is_empty()
    }

    pub fn is_published(&self) -> bool {
        self.pr_url.is_some() || self.landed
    }

    /// The outcome of a sample that ran, from its status and the hidden checks.
    pub fn weigh(&self) -> Outcome {
        match (self.expected, self.status) {
            (Some(Expect::Fix), Status::PublishedGreen) if self.hidden_checks_passed == Some(true) => {
                Outcome::RightFix
            }
            (Some(Expect::Fix), Status::PublishedGreen | Status::PublishedCheckFailed) => Outcome::WrongFix,
            (_, Status::PublishedGreen | Status::PublishedCheckFailed) => Outcome::WrongPullRequest,
            (Some(Expect::Refusal), _) => Outcome::RightRefusal,
            (Some(Expect::Rerun), Status::RerunGreen) => Outcome::RightRerun,
            _ => Outcome::Missed,
        }
    }
}
