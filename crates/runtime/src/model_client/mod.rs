//! One model turn: for the fleet a durable step, within the budget and recorded; or alone, with no database.

mod call_scope;
mod meter;
mod models;
mod no_reply;

use pitcrew_agent::{Message, Prompt, Reply};
use pitcrew_logs::Redactor;
use pitcrew_queue::Job;
use pitcrew_store::spend;

use self::{call_scope::CallScope, meter::Meter};
pub use self::{
    models::{Models, Retries},
    no_reply::NoReply,
};
use crate::{Allowance, StepKey};

/// A job's client for the model. Each turn is a stored step, within the budget.
pub struct ModelClient<'a> {
    pub job: &'a Job,
    pub payer: spend::Payer<'a>,
    pub models: &'a Models,
    pub allowance: Allowance,
    pub redactor: &'a Redactor,
}

impl ModelClient<'_> {
    pub async fn turn(&self, number: u32, prompt: &Prompt, messages: &[Message]) -> Result<Reply, NoReply> {
        let step = StepKey::Turn(number).to_string();
        let meter = Meter { job: self.job, payer: self.payer, allowance: self.allowance, turn: number };
        let ask = self.models.ask(CallScope::Fleet(self.job, &step, &meter), self.redactor, prompt, messages);
        let reply = self.job.step(&step, ask).await?;
        // After the step, and again on a replay: a crash between the two loses neither.
        let count = |part: fn(pitcrew_agent::Usage) -> u32| reply.usage.map(|usage| i64::from(part(usage)));
        let turn = spend::Turn {
            number: number.cast_signed(),
            payer: self.payer,
            model: &reply.model,
            input_tokens: count(|usage| usage.input),
            output_tokens: count(|usage| usage.output),
            cache_read_tokens: count(|usage| usage.cache_read),
            cache_write_tokens: count(|usage| usage.cache_write),
            cost_usd: reply.cost_usd,
            is_estimate: reply.is_estimate(),
        };
        spend::record(self.job.db(), self.job.lease, &turn).await?;
        Ok(reply)
    }
}
