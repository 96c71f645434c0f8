//! The tools of a run. None of them changes anything.

use pitcrew_agent::{Tool, ToolCall, ToolResult};
use pitcrew_fix::Bash;
use pitcrew_integrations::{Prometheus, Query};
use pitcrew_logs::Redacted;
use pitcrew_store::related_jobs;
use serde::{Deserialize, Serialize};

use super::{TurnContext, TurnStop, brief, delegate, evidence::ToolEvidence, investigator::Investigator};
use crate::{
    knowledge::Document,
    queries::{knowledge::Kind, runs::turn},
    report::Ran,
};

/// What a tool call did, as its step stores it.
#[derive(Serialize, Deserialize)]
pub struct ToolOutcome {
    pub result: ToolResult,
    #[serde(default, rename = "ledger")]
    pub evidence: ToolEvidence,
    /// Whether nothing ran. This field and the next go to the audit chain, and are not stored in the step.
    #[serde(skip)]
    pub is_refused: bool,
    #[serde(skip)]
    pub refused_hosts: Vec<Redacted>,
}

impl ToolOutcome {
    fn new(result: ToolResult, evidence: ToolEvidence) -> Self {
        Self { result, evidence, is_refused: false, refused_hosts: Vec::new() }
    }

    /// Makes the outcome of a call for which nothing ran.
    pub fn refused(cause: impl Into<String>) -> Self {
        Self { is_refused: true, ..Self::new(ToolResult::error(cause), ToolEvidence::default()) }
    }

    /// Makes the outcome of a call that ran. `citation` is how a report names the call.
    pub fn ran(tool: &str, citation: String, result: ToolResult) -> Self {
        let ran = vec![Ran { script: citation, passed: !result.is_error }];
        Self::new(result, ToolEvidence { ran, used: vec![tool.into()], ..ToolEvidence::default() })
    }
}

pub(super) async fn offer(
    scope: TurnContext<'_>,
    has_runbooks: bool,
    has_roles: bool,
) -> Result<Vec<Tool>, TurnStop> {
    let mut tools = built_in();
    tools.retain(|tool| match tool.name.as_str() {
        "prometheus" => scope.context.prometheus.is_some(),
        "read_runbook" => has_runbooks,
        delegate::TOOL => has_roles,
        _ => true,
    });
    let (found, unreachable) = scope.context.mcp.tools().await;
    for trouble in unreachable {
        let (server, cause) = trouble.split_once(": ").unwrap_or((&trouble, ""));
        scope.note_gap("probe", server, cause).await?;
    }
    tools.extend(found.into_iter().map(|it| Tool {
        name: it.name,
        description: it.description,
        parameters: it.parameters,
    }));
    Ok(tools)
}

fn built_in() -> Vec<Tool> {
    let mut tools: Vec<Tool> = serde_json::from_str(include_str!("../../prompts/run-tools.json"))
        .expect("every run reads this file");
    tools
        .iter_mut()
        .filter(|tool| tool.name == "prometheus")
        .for_each(|tool| tool.parameters = Prometheus::schema());
    tools
}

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
                let Bash { command } = arguments!();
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
            (delegate::TOOL, _) => {
                delegate::ask(scope, self.models, self.prompt, arguments!(), first_role).await
            }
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
        Ok(text) => Ok(ToolOutcome::ran(tool, citation, ToolResult::answer(text))),
        Err(trouble) => {
            scope.note_gap("probe", tool, &trouble).await?;
            Ok(ToolOutcome::ran(tool, citation, ToolResult::error(trouble)))
        }
    }
}

pub fn runbook_text(runbook: &Document) -> String {
    match runbook.required_tools.join(", ") {
        required if required.is_empty() => runbook.body.clone(),
        required => {
            format!("{}\n\n[Before you report, this runbook requires you to use: {required}.]", runbook.body)
        }
    }
}
