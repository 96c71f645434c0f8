//! The model's tool calls, parsed once into types that can be run.

use pitcrew_agent::{Tool, ToolCall};
use pitcrew_sandbox::MAX_SCRIPT_BYTES;
use serde::Deserialize;

use crate::FixDescription;

pub fn definitions() -> Vec<Tool> {
    serde_json::from_str(include_str!("../../prompts/repair-tools.json")).expect("a test reads this file")
}

/// Text that can be a process's argument.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Argument(pub String);

impl TryFrom<String> for Argument {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.trim().is_empty() || text.contains('\0') || text.len() > MAX_SCRIPT_BYTES {
            return Err(format!("a path or command must be 1 to {MAX_SCRIPT_BYTES} bytes, with no NUL"));
        }
        Ok(Self(text))
    }
}

/// The arguments of the tool `bash`.
#[derive(Deserialize)]
pub struct Bash {
    pub command: Argument,
    /// The command's time limit in seconds.
    pub timeout: Option<u32>,
}

/// The arguments of `read_file`.
#[derive(Deserialize)]
pub struct Read {
    pub path: Argument,
    pub offset: Option<u32>,
    pub limit: Option<u32>,
}

/// The arguments of `edit_file`.
#[derive(Deserialize)]
pub struct Edit {
    pub path: Argument,
    // Models bring the names that other tools taught them.
    #[serde(alias = "old", alias = "old_text", alias = "old_str")]
    pub old_string: String,
    #[serde(alias = "new", alias = "new_text", alias = "new_str")]
    pub new_string: String,
    pub replace_all: Option<bool>,
}

/// The arguments of `write_file`.
#[derive(Deserialize)]
pub struct Write {
    pub path: Argument,
    pub content: String,
}

/// The arguments of `revert_file`.
#[derive(Deserialize)]
pub struct Revert {
    pub path: Argument,
}

/// The arguments of `rerun_pipeline`.
#[derive(Deserialize)]
pub struct Rerun {
    pub reason: String,
}

/// The arguments of `post_provider_comment`.
#[derive(Deserialize)]
pub struct Comment {
    pub body: String,
}

/// The arguments of `search_log`.
#[derive(Deserialize)]
pub struct SearchLog {
    pub pattern: String,
    pub job: Option<usize>,
    pub context: Option<usize>,
}

/// A tool call whose arguments have been read.
pub enum Request {
    Work(Work),
    FailureContext,
    OtherJobs,
    SearchLog(SearchLog),
    Rerun(Rerun),
    Comment(Comment),
}

/// A tool call that needs the workspace.
pub enum Work {
    Bash(Bash),
    Read(Read),
    Edit(Edit),
    Write(Write),
    Revert(Revert),
    RunChecks,
    RunFailedStep,
    Publish(FixDescription),
}

impl Request {
    /// Reads a call. The error is for the model.
    pub fn parse(call: &ToolCall) -> Result<Self, String> {
        let request = match call.name.as_str() {
            "bash" => Self::Work(Work::Bash(call.parse()?)),
            "read_file" => Self::Work(Work::Read(call.parse()?)),
            "edit_file" => Self::Work(Work::Edit(call.parse()?)),
            "write_file" => Self::Work(Work::Write(call.parse()?)),
            "revert_file" => Self::Work(Work::Revert(call.parse()?)),
            "run_repo_checks" => Self::Work(Work::RunChecks),
            "run_failed_step" => Self::Work(Work::RunFailedStep),
            "publish_fix" => Self::Work(Work::Publish(call.parse()?)),
            "get_failure_context" => Self::FailureContext,
            "other_jobs" => Self::OtherJobs,
            "search_log" => Self::SearchLog(call.parse()?),
            "rerun_pipeline" => Self::Rerun(call.parse()?),
            "post_provider_comment" => Self::Comment(call.parse()?),
            _ => {
                let names: Vec<_> = definitions().into_iter().map(|tool| tool.name).collect();
                return Err(format!("There is no such tool. The tools are: {}.", names.join(", ")));
            }
        };
        match &request {
            Self::Work(Work::Publish(FixDescription { summary: words, .. }))
            | Self::Rerun(Rerun { reason: words })
            | Self::Comment(Comment { body: words })
                if words.trim().is_empty() =>
            {
                Err("That text is for a person to read, and may not be blank.".into())
            }
            _ => Ok(request),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Map, Value};

    use super::*;

    #[test]
    fn each_schema_requires_just_what_its_parser_does() {
        for Tool { name, parameters, .. } in definitions() {
            let required: Vec<String> =
                serde_json::from_value(parameters["required"].clone()).unwrap_or_default();
            let parses = |left_out: Option<&String>| {
                let given = required.iter().filter(|field| Some(*field) != left_out);
                let arguments =
                    Value::Object(given.map(|field| (field.clone(), "x".into())).collect::<Map<_, _>>());
                Request::parse(&ToolCall {
                    id: "1".into(),
                    name: name.clone(),
                    arguments: arguments.to_string(),
                })
                .is_ok()
            };
            assert!(parses(None), "{name}");
            assert!(required.iter().all(|field| !parses(Some(field))), "{name}");
        }
    }
}
