//! The tools that a run is offered.

use pitcrew_agent::Tool;
use pitcrew_integrations::Query;

use super::{
    context::{TurnContext, TurnStop},
    sources::repos_of,
};

/// The tool that asks roles, and the most tasks in one call of it.
pub const DELEGATE: &str = "delegate";
pub const MAX_TASKS: u32 = 4;

pub(super) async fn offer(
    scope: TurnContext<'_>,
    has_runbooks: bool,
    has_roles: bool,
) -> Result<Vec<Tool>, TurnStop> {
    let mut tools = built_in();
    tools.retain(|tool| match tool.name.as_str() {
        "prometheus" => scope.context.prometheus.is_some(),
        "loki" => scope.context.loki.is_some(),
        "firing_alerts" => scope.context.alertmanager.is_some(),
        "read_source" => !repos_of(scope).is_empty(),
        "read_runbook" => has_runbooks,
        DELEGATE => has_roles,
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

pub(super) fn built_in() -> Vec<Tool> {
    let mut tools: Vec<Tool> = serde_json::from_str(include_str!("../../prompts/run-tools.json"))
        .expect("every run reads this file");
    tools
        .iter_mut()
        .filter(|tool| ["prometheus", "loki"].contains(&tool.name.as_str()))
        .for_each(|tool| tool.parameters = Query::schema());
    tools
}
