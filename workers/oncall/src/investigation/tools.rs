//! The tools of a run. None of them changes anything.

use pitcrew_agent::{ToolCall, ToolResult};
use pitcrew_fix::Bash;
use pitcrew_integrations::Query;
use pitcrew_store::related_jobs;
use serde::Deserialize;

use super::{
    brief::{self, runbook_text},
    context::{InvestigationContext, TurnContext, TurnStop},
    delegate,
    investigator::Investigator,
    sources::Reading,
    tool_list::DELEGATE,
    tool_outcome::ToolOutcome,
};
use crate::queries::{knowledge::Kind, runs::turn};

#[derive(Deserialize)]
struct Named {
    name: String,
}

#[derive(Deserialize)]
struct Matchers {
    matchers: Option<Vec<String>>,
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
        let InvestigationContext { prometheus, loki, alertmanager, services, .. } = scope.context;
        match (name, prometheus, loki, alertmanager) {
            ("bash", ..) => {
                let Bash { command, .. } = arguments!();
                self.shell.run(&command.0).await
            }
            ("prometheus", Some(prometheus), ..) => {
                let query: Query = arguments!();
                let answer = prometheus.query(&query).await;
                from_outside(scope, name, format!("prometheus {}", query.citation()), answer).await
            }
            ("loki", _, Some(loki), _) => {
                let query: Query = arguments!();
                let answer = loki.query(&query, &services.redactor.with_settings()).await;
                from_outside(scope, name, format!("loki {}", query.citation()), answer).await
            }
            ("firing_alerts", .., Some(alertmanager)) => {
                let Matchers { matchers } = arguments!();
                from_outside(
                    scope,
                    name,
                    name.into(),
                    alertmanager.firing(&matchers.unwrap_or_default()).await,
                )
                .await
            }
            ("read_source", ..) => {
                let reading: Reading = arguments!();
                let citation = reading.citation();
                match self.sources.read(reading).await {
                    Ok(Ok(text)) => Ok(ToolOutcome::ran(
                        name,
                        citation,
                        ToolResult::answer(services.redactor.redact(text)),
                    )),
                    Ok(Err(mistake)) => Ok(ToolOutcome::refused(mistake)),
                    Err(trouble) => from_outside(scope, name, citation, Err(trouble)).await,
                }
            }
            ("read_runbook", ..) => {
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
            ("recent_changes", ..) => {
                let Recent { hours, repo } = arguments!();
                let (hours, repo) = (hours.unwrap_or(24), repo.unwrap_or_default().replace('\0', ""));
                let mut lines = Box::pin(self.sources.changes(hours, &repo)).await;
                let repairs = turn::recent_changes(scope.job.db(), hours.into(), &repo).await?;
                lines.push(match repairs.is_empty() {
                    true => format!("No repair ended in the last {hours} hours."),
                    false => "# Pitcrew's own repairs".into(),
                });
                let text = services.redactor.redact([lines, repairs].concat().join("\n"));
                Ok(ToolOutcome::ran(name, name.into(), ToolResult::answer(text)))
            }
            ("other_jobs", ..) => {
                let text = related_jobs::describe(scope.job.db(), scope.job.id()).await?;
                Ok(ToolOutcome::ran(name, name.into(), ToolResult::answer(text)))
            }
            (DELEGATE, ..) => delegate::ask(scope, self.models, self.prompt, arguments!(), first_role).await,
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
