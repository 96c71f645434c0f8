//! The tools of a run. None of them changes anything.

use pitcrew_agent::{ToolCall, ToolResult};
use pitcrew_fix::Bash;
use pitcrew_integrations::Query;
use pitcrew_store::related_jobs;
use serde::Deserialize;

use super::{
    brief::{self, runbook_text},
    context::{TurnContext, TurnStop},
    delegate,
    investigator::Investigator,
    tool_list::DELEGATE,
    tool_outcome::ToolOutcome,
};
use crate::queries::{knowledge::Kind, runs::turn};

#[derive(Deserialize)]
struct Named {
    name: String,
}

#[derive(Deserialize)]
struct Recent {
    hours: Option<u16>,
    repo: Option<String>,
}

impl Investigator<'_> {
    /// Carries out one tool call. `first_role` is the number of the first role that this call may ask.
    pub(super) async fn carry_out(
        &mut self,
        call: &ToolCall,
        first_role: u32,
    ) -> Result<ToolOutcome, TurnStop> {
        let (scope, name) = (self.scope, call.name.as_str());
        macro_rules! arguments {
            () => {
                match call.parse() {
                    Ok(arguments) => arguments,
                    Err(problem) => return Ok(ToolOutcome::refused(problem)),
                }
            };
        }
        match (name, &scope.context.prometheus) {
            ("bash", _) => {
                let Bash { command, .. } = arguments!();
                self.shell.run(&command.0).await
            }
            ("prometheus", Some(prometheus)) => {
                let query: Query = arguments!();
                let answer = prometheus.query(&query).await;
                from_outside(scope, name, format!("prometheus {}", query.query), answer).await
            }
            ("read_runbook", _) => {
                let Named { name: wanted } = arguments!();
                let Some(runbook) = brief::document(scope, Kind::Runbook, &wanted).await? else {
                    return Ok(ToolOutcome::refused(
                        "There is no such runbook. The system prompt lists them.",
                    ));
                };
                let mut done = ToolOutcome::ran(
                    name,
                    format!("{name} {wanted}"),
                    ToolResult::answer(runbook_text(&runbook)),
                );
                done.evidence.requires = runbook.required_tools;
                Ok(done)
            }
            ("recent_changes", _) => {
                let Recent { hours, repo } = arguments!();
                let (hours, repo) = (hours.unwrap_or(24), repo.unwrap_or_default().replace('\0', ""));
                let lines = turn::recent_changes(scope.job.db(), hours.into(), &repo).await?;
                let text = if lines.is_empty() {
                    format!("No repair ended in the last {hours} hours.")
                } else {
                    lines.join("\n")
                };
                Ok(ToolOutcome::ran(name, name.into(), ToolResult::answer(text)))
            }
            ("other_jobs", _) => {
                let text = related_jobs::describe(scope.job.db(), scope.job.id()).await?;
                Ok(ToolOutcome::ran(name, name.into(), ToolResult::answer(text)))
            }
            (DELEGATE, _) => delegate::ask(scope, self.models, self.prompt, arguments!(), first_role).await,
            _ => {
                // The server knows nothing of leases.
                scope.job.check_lease().await?;
                let answer = scope.context.mcp.call(name, arguments!()).await;
                from_outside(scope, name, name.into(), answer).await
            }
        }
    }
}

async fn from_outside(
    scope: TurnContext<'_>,
    tool: &str,
    citation: String,
    answer: Result<String, String>,
) -> Result<ToolOutcome, TurnStop> {
    match answer {
        Ok(text) => {
            let text = scope.context.services.redactor.with_settings().redact(text);
            Ok(ToolOutcome::ran(tool, citation, ToolResult::answer(text)))
        }
        Err(trouble) => {
            scope.note_gap("probe", tool, &trouble).await?;
            Ok(ToolOutcome::ran(tool, citation, ToolResult::error(trouble)))
        }
    }
}
