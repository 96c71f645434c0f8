//! The model's attempt at a fix. Each reply and each tool result, with the patch so far, is a step.

mod brief;
mod files;
mod spend;
mod tool_use;
mod tools;

use std::ops::ControlFlow;

use pitcrew_agent::{
    CallReport, Ending, Host, Message, NumberedCall, Prompt, Reply, ToolCall, ToolResult, converse,
};
use pitcrew_forge::git::Patch;
use serde::{Deserialize, Serialize};

use self::tools::Request;
pub use self::{spend::Spend, tools::Bash};
use crate::{
    Evidence, Fix, FixEngine, FixError, Reproduction,
    env::{FixStep, step},
};

/// Refusals that go back to the model. The next one ends the repair.
const MAX_REFUSALS: usize = 5;
const REMINDER: &str = "Nothing happens until you call a tool. Go on working, or finish with publish_fix, \
                        rerun_pipeline or post_provider_comment.";

#[derive(Serialize, Deserialize)]
pub enum Answer {
    Fix(Box<Fix>),
    Comment(String),
}

/// What a tool call did, as its step stores it.
#[derive(Serialize, Deserialize)]
struct Done {
    result: ToolResult,
    /// The patch so far, if this call changed it.
    patch: Option<Patch>,
    effect: Option<Effect>,
    /// The trees on which the failure was still there in a clean room, up to this call.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    failed_trees: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_seen_flake: bool,
}

#[derive(Serialize, Deserialize)]
enum Effect {
    Refused(String),
    Reran,
    Finished(Answer),
}

impl Done {
    fn saying(result: ToolResult) -> Self {
        Self { result, patch: None, effect: None, failed_trees: Vec::new(), has_seen_flake: false }
    }

    fn with(result: ToolResult, effect: Effect) -> Self {
        Self { effect: Some(effect), ..Self::saying(result) }
    }
}

struct FixAgent<'m, 'a> {
    engine: &'m mut FixEngine<'a>,
    prompt: Prompt,
    evidence: &'m Evidence,
    before: &'m Reproduction,
    /// Why the workspace's tree, as it is, makes no patch.
    unfrozen: Option<String>,
    // The rest is rebuilt from the steps on a resume.
    patch: Option<Patch>,
    calls: usize,
    refusals: Vec<String>,
    reran: bool,
}

impl FixEngine<'_> {
    /// `reran` says that the pipeline has had its one rerun.
    pub async fn ask_model(
        &mut self,
        evidence: &Evidence,
        before: &Reproduction,
        reran: bool,
    ) -> Result<(Answer, Spend), FixError> {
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
            unfrozen: None,
            patch: None,
            calls: 0,
            refusals: Vec::new(),
            reran,
        };
        match converse(&mut agent, vec![Message::User(opening.into())], input.services.limits.turns).await? {
            Ending::Finished(answer) => Ok((answer, agent.engine.spend.clone())),
            ending => Err(FixError::Unfixed(match agent.refusals.last() {
                Some(cause) => format!("{ending}. Its last patch was refused: {cause}"),
                None => ending.to_string(),
            })),
        }
    }
}

impl Host for FixAgent<'_, '_> {
    type Result = Answer;
    type Error = FixError;
    const MAX_IDLE_TURNS: u32 = 3;

    async fn hear(&mut self, _: u32, reply: &Reply) -> Result<ControlFlow<Answer, String>, FixError> {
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
    ) -> Result<ControlFlow<Answer, ToolResult>, FixError> {
        let input = self.engine.input;
        let numbered = NumberedCall::new(&self.prompt, turn, index, call);
        let work = async {
            let mut done = match Request::parse(call) {
                Ok(request) => Box::pin(self.carry_out(request)).await?,
                Err(problem) => Done::saying(ToolResult::error(problem)),
            };
            // Commands' output is cut already; this also bounds what an error quotes of the model's own text.
            let limit = input.services.limits.shown_bytes + 4096;
            done.result.text = input.services.redactor.redact(&done.result.text).cut(limit, 0).into();
            (done.failed_trees, done.has_seen_flake) =
                (self.engine.failed_trees.clone(), self.engine.has_seen_flake);
            let refusal = match &done.effect {
                Some(Effect::Refused(cause)) => Some(cause.clone()),
                _ => None,
            };
            let report = CallReport { is_error: done.result.is_error, refusal, ..CallReport::default() };
            Ok((serde_json::to_value(done)?, report))
        };
        let Done { result, patch, effect, failed_trees, has_seen_flake, .. } =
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
