//! The model's attempt at a fix. Each reply and each tool result, with the patch so far, is a step.

mod brief;
mod call_record;
mod changes;
mod failed_job;
mod files;
mod last_check;
mod numbered_lines;
mod outputs;
mod patch_delta;
mod spend;
mod tool_use;
mod tools;

use std::{ops::ControlFlow, time::Duration};

use pitcrew_agent::{
    CallReport, ConversationEnd, Host, Message, NumberedCall, Prompt, Reply, ToolCall, ToolResult, converse,
};
use tokio::time::{Instant, timeout_at};

pub use self::{call_record::ModelResult, patch_delta::PatchDelta, spend::Spend, tools::Bash};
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
/// The model is warned when so many turns, such a share of its dollars, or such a share of its time is left.
const FEW_TURNS: u32 = 5;
const LITTLE_LEFT: f64 = 0.2;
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
        if let Some(stored) = input.env.stored(FixStep::LastCheck).await? {
            return self.conclude(serde_json::from_value(stored)?);
        }
        // A step, because a provider refuses a conversation whose beginning another version has reworded.
        let brief = async {
            let system = include_str!("../../prompts/repair-system.md").to_owned();
            let opening = brief::opening(self, evidence, before).await?;
            Ok((Prompt { system, tools: tools::definitions() }, opening))
        };
        let (prompt, opening) = step(input.env, FixStep::Brief, brief).await?;
        let deadline = self.model_deadline;
        let mut agent = FixAgent {
            engine: self,
            prompt,
            evidence,
            before,
            redactor: input.services.redactor.clone(),
            unfrozen: None,
            has_history: false,
            patch: None,
            calls: 0,
            refusals: Vec::new(),
            is_patch_refused: false,
            reran,
        };
        let limits = input.services.limits;
        let conversation = converse(&mut agent, vec![Message::User(opening.into())], limits.turns);
        let reason = match timeout_at(deadline, conversation).await {
            Ok(Ok(ConversationEnd::Finished(answer))) => return Ok((answer, agent.engine.spend.clone())),
            Ok(Ok(ending @ ConversationEnd::Declined(_))) => {
                return Err(FixError::Unfixed(ending.to_string()));
            }
            Ok(Ok(ending)) => match agent.refusals.last() {
                Some(cause) => format!("{ending}. Its last patch was refused: {cause}"),
                None => ending.to_string(),
            },
            Ok(Err(FixError::Unfixed(reason))) => reason,
            Ok(Err(error)) => return Err(error),
            Err(_) => {
                format!("no fix within {} s of work (PITCREW_REPAIR_TIMEOUT_SECONDS)", limits.time.as_secs())
            }
        };
        // Where nothing failed here, passing would say nothing for a patch.
        let is_worth_checking = !agent.is_patch_refused && before.checks.have_any_to_cure();
        let Some(patch) = agent.patch.filter(|patch| is_worth_checking && !patch.diff.is_empty()) else {
            return Err(FixError::Unfixed(reason));
        };
        let last_check =
            step(input.env, FixStep::LastCheck, self.check_unfinished(patch, reason, before)).await?;
        self.conclude(last_check)
    }

    /// Says which of the model's limits is near after this turn, if one is.
    fn warning(&self, turn: u32) -> Option<String> {
        let limits = self.input.services.limits;
        let (turns, time) =
            (limits.turns - turn, self.model_deadline.saturating_duration_since(Instant::now()));
        let dollars = limits
            .usd
            .filter(|cap| cap - self.spend.usd() < cap * LITTLE_LEFT)
            .map(|cap| (cap - self.spend.usd()).max(0.0));
        let left = match dollars {
            _ if turns <= FEW_TURNS.min(limits.turns / 2) => format!("Turns left: {turns}"),
            Some(dollars) => format!("Dollars left: {dollars:.2}"),
            None if time < Duration::mul_f64(limits.time, LITTLE_LEFT) => {
                format!("Seconds left: {}", time.as_secs())
            }
            None => return None,
        };
        Some(format!("\n[{left}. Tidy up, and finish with publish_fix or post_provider_comment.]"))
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
        if let Some(cap) = self.engine.input.services.limits.usd.filter(|cap| self.engine.spend.usd() >= *cap)
        {
            let reason =
                format!("the cap of {cap} dollars for one repair is spent. Raise PITCREW_REPAIR_BUDGET_USD");
            return Err(FixError::Unfixed(reason));
        }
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
            record.result.text.extend(self.engine.warning(turn).filter(|_| index == 1));
            if let Some(patch) = &record.patch {
                record.delta = PatchDelta::between(self.patch.as_ref(), patch)?;
                record.patch.take_if(|_| record.delta.is_some());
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
        let CallRecord { result, patch, delta, effect, failed_trees, has_seen_flake, .. } =
            serde_json::from_value(input.env.tool_step(numbered, Box::pin(work)).await?)?;

        self.calls += 1;
        let patch = delta.map(|delta| delta.after(self.patch.as_ref())).transpose()?.or(patch);
        self.is_patch_refused =
            matches!(effect, Some(Effect::Refused(_))) || (self.is_patch_refused && patch.is_none());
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
