//! The model's attempt at a fix. Each reply and each tool result, with the patch so far, is a step.

mod tool_use;

use std::ops::ControlFlow;

use pitcrew_agent::{Ending, Host, Message, Prompt, Reply, ToolCall, ToolResult, converse};
use pitcrew_forge::{git::Patch, policy::Policy};
use serde::{Deserialize, Serialize};

use super::{
    Repair, Stop,
    clean_room::Verified,
    collect::Evidence,
    files::error,
    report,
    reproduce::Reproduction,
    tools::{self, Account, Request},
    workshop::Workshop,
};
use crate::asking::Asker;

/// Refusals that go back to the model. The next one ends the repair.
const MAX_REFUSALS: usize = 5;
const REMINDER: &str = "Nothing happens until you call a tool. Go on working, or finish with publish_fix, \
                        rerun_pipeline or post_provider_comment.";

#[derive(Serialize, Deserialize)]
pub struct Fix {
    pub verified: Verified,
    pub account: Account,
    #[serde(skip)]
    pub spend: report::Spend,
}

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
}

#[derive(Serialize, Deserialize)]
enum Effect {
    Refused(String),
    Reran,
    Finished(Answer),
}

impl Done {
    fn saying(result: ToolResult) -> Self {
        Self { result, patch: None, effect: None }
    }

    fn with(result: ToolResult, effect: Effect) -> Self {
        Self { effect: Some(effect), ..Self::saying(result) }
    }
}

struct Fixer<'a> {
    repair: &'a Repair,
    asker: Asker<'a>,
    prompt: Prompt,
    policy: &'a Policy,
    evidence: &'a Evidence,
    before: &'a Reproduction,
    workshop: Option<Workshop<'a>>,
    // The rest is rebuilt from the steps on a resume.
    patch: Option<Patch>,
    calls: usize,
    refusals: Vec<String>,
    reran: bool,
    spend: report::Spend,
}

impl Repair {
    pub(super) async fn fix<'a>(
        &'a self,
        policy: &'a Policy,
        evidence: &'a Evidence,
        before: &'a Reproduction,
        workshop: Option<Workshop<'a>>,
    ) -> Result<Answer, Stop> {
        let context = &*self.context;
        let model = context.model.as_ref().ok_or_else(|| {
            Stop::skipped("no model is configured. Set PITCREW_MODEL_API_KEY; then redeliver the webhook or rerun the pipeline")
        })?;
        // A step, because a provider refuses a conversation whose beginning another version has reworded.
        let brief = async {
            let system = include_str!("../../../prompts/repair-system.md").to_owned();
            let opening =
                report::opening(&self.failure, policy, evidence, &before.checks, context.limits.shown_bytes);
            Ok::<_, Stop>((Prompt { system, tools: tools::definitions() }, self.redactor().redact(opening)))
        };
        let (prompt, opening) = self.job.step("brief", brief).await?;
        let (job, payer, redactor) = (&self.job, self.payer(), self.redactor());
        let mut fixer = Fixer {
            repair: self,
            asker: Asker { job, payer, model, redactor, retries: context.retries, budget: context.budget },
            prompt,
            policy,
            evidence,
            before,
            workshop,
            patch: None,
            calls: 0,
            refusals: Vec::new(),
            reran: before.checks.passed(),
            spend: report::Spend::default(),
        };
        match converse(&mut fixer, opening.into(), REMINDER, context.limits.turns).await? {
            Ending::Finished(Answer::Fix(fix)) => {
                Ok(Answer::Fix(Box::new(Fix { spend: fixer.spend, ..*fix })))
            }
            Ending::Finished(comment) => Ok(comment),
            ending => Err(Stop::unfixed(match fixer.refusals.last() {
                Some(cause) => format!("{ending}. Its last patch was refused: {cause}"),
                None => ending.to_string(),
            })),
        }
    }
}

impl Host for Fixer<'_> {
    type Result = Answer;
    type Error = Stop;

    async fn ask(&mut self, turn: u32, messages: &[Message]) -> Result<Reply, Stop> {
        let reply = self.asker.turn(turn, &self.prompt, messages).await?;
        self.spend.add(&reply);
        Ok(reply)
    }

    async fn call(
        &mut self,
        turn: u32,
        index: usize,
        call: &ToolCall,
    ) -> Result<ControlFlow<Answer, ToolResult>, Stop> {
        let repair = self.repair;
        let is_known = self.prompt.tools.iter().any(|tool| tool.name == call.name);
        let name = format!("turn {turn}.{index} {}", if is_known { &call.name } else { "unknown tool" });
        let work = async {
            let mut done = match Request::parse(call) {
                Ok(request) => self.carry_out(request).await?,
                Err(problem) => Done::saying(error(problem)),
            };
            // Commands' output is cut already; this also bounds what an error quotes of the model's own text.
            let limit = repair.context.limits.shown_bytes + 4096;
            done.result.text = repair.redactor().redact(&done.result.text).cut(limit, 0).into();
            Ok::<_, Stop>(done)
        };
        let Done { result, patch, effect } = repair.job.step(&name, work).await?;

        self.calls += 1;
        self.patch = patch.or(self.patch.take());
        match effect {
            Some(Effect::Finished(answer)) => return Ok(ControlFlow::Break(answer)),
            Some(Effect::Refused(cause)) if self.refusals.len() == MAX_REFUSALS => {
                return Err(Stop::unfixed(format!(
                    "the model's patch was refused {} times, last because {cause}",
                    MAX_REFUSALS + 1
                )));
            }
            Some(Effect::Refused(cause)) => self.refusals.push(cause),
            Some(Effect::Reran) => self.reran = true,
            None => {}
        }
        Ok(ControlFlow::Continue(result))
    }
}
