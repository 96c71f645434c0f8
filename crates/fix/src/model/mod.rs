//! The model's attempt at a fix. Each reply and each tool result, with the patch so far, is a step.

mod brief;
mod call_record;
mod files;
mod spend;
mod tool_use;
mod tools;

use std::ops::ControlFlow;

use pitcrew_agent::{
    CallReport, ConversationEnd, Host, Message, NumberedCall, Prompt, Reply, ToolCall, ToolResult, converse,
};

pub use self::{call_record::ModelResult, spend::Spend, tools::Bash};
use self::{
    call_record::{CallRecord, Effect},
    tool_use::FixAgent,
    tools::{Request, Work},
};
use crate::{
    Evidence, FixEngine, FixError, Reproduction,
    env::{FixStep, step},
};

/// The most refusals that go back to the model. The next one ends the repair.
const MAX_REFUSALS: usize = 5;
const REMINDER: &str = "Nothing happens until you call a tool. Go on working, or finish with publish_fix, \
                        rerun_pipeline or post_provider_comment.";

impl FixEngine<'_> {
    /// Has the model look for a fix. `reran` says that the pipeline has had its one rerun.
    pub async fn ask_model(
        &mut self,
        evidence: &Evidence,
        before: &Reproduction,
        reran: bool,
    ) -> Result<(ModelResult, Spend), FixError> {
        let input = self.input;
        // A step, because a provider refuses a conversation whose beginning another version has reworded.
        let brief = async {
            let system = include_str!("../../prompts/repair-system.md").to_owned();
            let opening = brief::opening(input, &input.env.background().await?, evidence, before);
            Ok((Prompt { system, tools: tools::definitions() }, opening))
        };
        let (prompt, opening) = step(input.env, FixStep::Brief, brief).await?;
        let mut agent = FixAgent {
            engine: self,
            prompt,
            evidence,
            before,
            redactor: input.services.redactor.clone(),
            unfrozen: None,
            patch: None,
            calls: 0,
            refusals: Vec::new(),
            reran,
        };
        match converse(&mut agent, vec![Message::User(opening.into())], input.services.limits.turns).await? {
            ConversationEnd::Finished(answer) => Ok((answer, agent.engine.spend.clone())),
            ending => Err(FixError::Unfixed(match agent.refusals.last() {
                Some(cause) => format!("{ending}. Its last patch was refused: {cause}"),
                None => ending.to_string(),
            })),
        }
    }
}

impl Host for FixAgent<'_, '_> {
    type Result = ModelResult;
    type Error = FixError;
    const MAX_IDLE_TURNS: u32 = 3;

    async fn hear(&mut self, _: u32, reply: &Reply) -> Result<ControlFlow<ModelResult, String>, FixError> {
        let mishap = reply.mishap().map(|it| format!("Your reply {it}. Say less, and put the call first. "));
        Ok(ControlFlow::Continue(mishap.unwrap_or_default() + REMINDER))
    }

    async fn ask(&mut self, turn: u32, messages: &[Message]) -> Result<Reply, FixError> {
        let reply = self.engine.input.env.ask(turn, &self.prompt, messages).await?;
        self.engine.spend.add(&reply);
        Ok(reply)
    }

    async fn call(
        &mut self,
        turn: u32,
        index: usize,
        call: &ToolCall,
    ) -> Result<ControlFlow<ModelResult, ToolResult>, FixError> {
        let input = self.engine.input;
        let numbered = NumberedCall::new(&self.prompt, turn, index, call);
        let work = async {
            let request = Request::parse(call);
            let is_read = matches!(request, Ok(Request::Work(Work::Read(_))));
            let mut record = match request {
                Ok(request) => Box::pin(self.carry_out(request)).await?,
                Err(problem) => CallRecord::saying(ToolResult::error(problem)),
            };
            // Commands' output is cut already; this also bounds what an error quotes of the model's own text.
            if !is_read {
                let limit = input.services.limits.shown_bytes + 4096;
                record.result.text = self.redactor.redact(&record.result.text).cut(limit, 0).into();
            }
            (record.failed_trees, record.has_seen_flake) =
                (self.engine.failed_trees.clone(), self.engine.has_seen_flake);
            let refusal = match &record.effect {
                Some(Effect::Refused(cause)) => Some(cause.clone()),
                _ => None,
            };
            let report = CallReport { is_error: record.result.is_error, refusal, ..CallReport::default() };
            Ok((serde_json::to_value(record)?, report))
        };
        let CallRecord { result, patch, effect, failed_trees, has_seen_flake, .. } =
            serde_json::from_value(input.env.tool_step(numbered, Box::pin(work)).await?)?;

        self.calls += 1;
        self.patch = patch.or(self.patch.take());
        self.engine.draft = self.patch.clone().or(self.engine.draft.take());
        (self.engine.failed_trees, self.engine.has_seen_flake) = (failed_trees, has_seen_flake);
        match effect {
            Some(Effect::Finished(answer)) => return Ok(ControlFlow::Break(answer)),
            Some(Effect::Refused(cause)) if self.refusals.len() == MAX_REFUSALS => {
                let times = MAX_REFUSALS + 1;
                return Err(FixError::Unfixed(format!(
                    "the model's patch was refused {times} times, last because {cause}"
                )));
            }
            Some(Effect::Refused(cause)) => self.refusals.push(cause),
            Some(Effect::Reran) => self.reran = true,
            None => {}
        }
        Ok(ControlFlow::Continue(result))
    }
}
