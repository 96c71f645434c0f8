//! The model's attempt at a fix. Each reply and each tool result, with the patch so far, is a step.

mod spend;
mod tool_use;

use std::ops::ControlFlow;

use pitcrew_agent::{Ending, Host, Message, Prompt, Reply, ToolCall, ToolResult, converse};
use pitcrew_forge::git::Patch;
use pitcrew_logs::Redacted;
use serde::{Deserialize, Serialize};

pub use self::spend::Spend;
use super::{
    Evidence, Fix, Mender, Reproduction, brief,
    tools::{self, Request},
};
use crate::stop::Stop;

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
    /// For the audit chain.
    #[serde(default)]
    about: Redacted,
}

#[derive(Serialize, Deserialize)]
enum Effect {
    Refused(String),
    Reran,
    Finished(Answer),
}

impl Done {
    fn saying(result: ToolResult) -> Self {
        Self { result, patch: None, effect: None, about: Redacted::default() }
    }

    fn with(result: ToolResult, effect: Effect) -> Self {
        Self { effect: Some(effect), ..Self::saying(result) }
    }
}

struct Fixer<'m, 'a> {
    mender: &'m mut Mender<'a>,
    prompt: Prompt,
    evidence: &'m Evidence,
    before: &'m Reproduction,
    /// Why the workshop's tree, as it is, makes no patch.
    unfrozen: Option<String>,
    // The rest is rebuilt from the steps on a resume.
    patch: Option<Patch>,
    calls: usize,
    refusals: Vec<String>,
    reran: bool,
    spend: Spend,
}

impl Mender<'_> {
    /// `reran` says that the pipeline has had its one rerun.
    pub async fn ask_model(
        &mut self,
        evidence: &Evidence,
        before: &Reproduction,
        reran: bool,
    ) -> Result<(Answer, Spend), Stop> {
        let case = self.case;
        // A step, because a provider refuses a conversation whose beginning another version has reworded.
        let brief = async {
            let system = include_str!("../../../prompts/repair-system.md").to_owned();
            let opening = brief::opening(case, &case.outside.background().await?, evidence, before);
            Ok((Prompt { system, tools: tools::definitions() }, opening))
        };
        let (prompt, opening) = case.journal.step("brief", brief).await?;
        let (unfrozen, patch, calls, refusals, spend) = Default::default();
        let mut fixer =
            Fixer { mender: self, prompt, evidence, before, unfrozen, patch, calls, refusals, reran, spend };
        match converse(&mut fixer, vec![Message::User(opening.into())], case.kit.limits.turns).await? {
            Ending::Finished(answer) => Ok((answer, fixer.spend)),
            ending => Err(Stop::unfixed(match fixer.refusals.last() {
                Some(cause) => format!("{ending}. Its last patch was refused: {cause}"),
                None => ending.to_string(),
            })),
        }
    }
}

impl Host for Fixer<'_, '_> {
    type Result = Answer;
    type Error = Stop;
    const MAX_IDLE_TURNS: u32 = 3;

    async fn hear(&mut self, _: u32, reply: &Reply) -> Result<ControlFlow<Answer, String>, Stop> {
        let mishap = reply.mishap().map(|it| format!("Your reply {it}. Say less, and put the call first. "));
        Ok(ControlFlow::Continue(mishap.unwrap_or_default() + REMINDER))
    }

    async fn ask(&mut self, turn: u32, messages: &[Message]) -> Result<Reply, Stop> {
        let reply = self.mender.case.outside.ask(turn, &self.prompt, messages).await?;
        self.spend.add(&reply);
        Ok(reply)
    }

    async fn call(
        &mut self,
        turn: u32,
        index: usize,
        call: &ToolCall,
    ) -> Result<ControlFlow<Answer, ToolResult>, Stop> {
        let case = self.mender.case;
        let is_known = self.prompt.tools.iter().any(|tool| tool.name == call.name);
        let name = format!("turn {turn}.{index} {}", if is_known { &call.name } else { "unknown tool" });
        let work = async {
            let about = crate::audit::about(call, &case.kit.redactor);
            case.journal.begin_call(&name, &about).await?;
            let mut done = match Request::parse(call) {
                Ok(request) => self.carry_out(request).await?,
                Err(problem) => Done::saying(ToolResult::error(problem)),
            };
            // Commands' output is cut already; this also bounds what an error quotes of the model's own text.
            let limit = case.kit.limits.shown_bytes + 4096;
            done.result.text = case.kit.redactor.redact(&done.result.text).cut(limit, 0).into();
            done.about = about;
            Ok(done)
        };
        let Done { result, patch, effect, .. } = case.journal.step(&name, work).await?;

        self.calls += 1;
        self.patch = patch.or(self.patch.take());
        match effect {
            Some(Effect::Finished(answer)) => return Ok(ControlFlow::Break(answer)),
            Some(Effect::Refused(cause)) if self.refusals.len() == MAX_REFUSALS => {
                let times = MAX_REFUSALS + 1;
                return Err(Stop::unfixed(format!(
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
