//! Named roles, asked in parallel. Each has a conversation and a sandbox of its own, and no more tools than the lead.

use futures_util::{
    FutureExt,
    future::{BoxFuture, try_join_all},
};
use pitcrew_agent::{ConversationEnd, Message, Prompt, ToolResult, converse};
use pitcrew_runtime::Models;
use serde::Deserialize;

use super::{
    brief,
    context::{TurnContext, TurnStop},
    evidence::ToolEvidence,
    investigator::Investigator,
    tool_list::{DELEGATE, MAX_TASKS},
    tool_outcome::ToolOutcome,
};
use crate::queries::knowledge::Kind;

/// What other tools' role files call the model in use, or a family with no version.
const NO_MODEL: [&str; 4] = ["inherit", "opus", "sonnet", "haiku"];

/// The most runbooks that a role is given.
const MAX_SKILLS: usize = 20;

#[derive(Deserialize)]
pub struct Tasks {
    tasks: Vec<Task>,
}

#[derive(Deserialize)]
struct Task {
    role: String,
    task: String,
}

/// Asks the roles. The future is boxed, since a role's loop is the one that calls this.
pub(super) fn ask<'a>(
    scope: TurnContext<'a>,
    models: &'a Models,
    lead: &'a Prompt,
    Tasks { tasks }: Tasks,
    first: u32,
) -> BoxFuture<'a, Result<ToolOutcome, TurnStop>> {
    async move {
        if !(1..=MAX_TASKS as usize).contains(&tasks.len()) {
            return Ok(ToolOutcome::refused(format!("Give 1 to {MAX_TASKS} tasks.")));
        }
        let answers = try_join_all(
            (first..).zip(&tasks).map(|(number, task)| ask_one(scope, models, lead, task, number)),
        )
        .await?;
        let mut done = ToolOutcome::ran(DELEGATE, DELEGATE.into(), ToolResult::answer(""));
        for (task, (answer, evidence)) in tasks.iter().zip(answers) {
            done.result.text += &format!("## {}\n{answer}\n\n", task.role);
            done.evidence.add(&evidence);
        }
        Ok(done)
    }
    .boxed()
}

async fn ask_one(
    scope: TurnContext<'_>,
    models: &Models,
    lead: &Prompt,
    task: &Task,
    number: u32,
) -> Result<(String, ToolEvidence), TurnStop> {
    let write = async {
        let role = brief::document(scope, Kind::Role, &task.role).await?;
        let mut runbooks = Vec::new();
        for name in role.iter().flat_map(|role| &role.skills).take(MAX_SKILLS).collect::<Vec<_>>() {
            runbooks.push(match brief::document(scope, Kind::Runbook, name).await? {
                Some(runbook) => format!("# Runbook {name}\n\n{}", runbook.body),
                None => {
                    scope.note_gap("probe", name, "a role lists this runbook, which does not exist").await?;
                    continue;
                }
            });
        }
        Ok::<_, TurnStop>(role.map(|role| {
            let is_listed = |name: &str| {
                let fits = |it: &String| {
                    it.eq_ignore_ascii_case(name)
                        || it.strip_suffix('*').is_some_and(|it| name.starts_with(it))
                };
                role.tools.as_ref().is_none_or(|listed| listed.iter().any(fits))
            };
            let tools = lead
                .tools
                .iter()
                .filter(|tool| tool.name != DELEGATE && is_listed(&tool.name))
                .cloned()
                .collect();
            let system = [
                include_str!("../../prompts/role-system.md"),
                &scope.context.access.describe(),
                &role.body,
                &runbooks.join("\n\n"),
            ]
            .join("\n\n");
            (Prompt { system, tools }, role.model.filter(|name| !NO_MODEL.contains(&name.as_str())))
        }))
    };
    let Some((prompt, model)) = scope.job.step(&format!("role {number}"), write).await? else {
        return Ok(("There is no such role. The system prompt lists them.".into(), ToolEvidence::default()));
    };
    let mut models = models.clone();
    if let Some(name) = model {
        models.first = models.first.sibling(&name, None);
    }
    let mut role = Investigator::role(scope, &models, &prompt, number);
    let answer =
        match converse(&mut role, vec![Message::User(task.task.clone())], scope.context.rules.turns).await {
            Ok(ConversationEnd::Finished(answer)) => answer.text,
            Ok(ending) => format!("It has no answer: {ending}."),
            Err(TurnStop::Failed(cause)) => format!("It has no answer: {cause}."),
            Err(stop) => return Err(stop),
        };
    Ok((answer, role.evidence))
}
