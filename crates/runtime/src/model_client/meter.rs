//! Holding one turn's requests to the budgets: each reserves the most that it can use before it is sent.

use std::time::Duration;

use pitcrew_agent::{Model, Usage};
use pitcrew_queue::{Job, retry_delay};
use pitcrew_store::spend::{self, Amount, Loss, Payer};

use super::NoReply;
use crate::budget::{Allowance, Room};

/// The first and the longest wait for the requests in flight.
const WAITS: (Duration, Duration) = (Duration::from_millis(20), Duration::from_secs(1));

pub(super) struct Meter<'a> {
    pub job: &'a Job,
    pub payer: Payer<'a>,
    pub allowance: Allowance,
    pub turn: u32,
}

impl Meter<'_> {
    /// Waits until the budgets have room for a request, and returns the id of its reservation. The job keeps its slot
    /// meanwhile, since a snooze would cost it its sandbox.
    pub async fn reserve(&self, model: &Model, most: Usage) -> Result<i64, NoReply> {
        let Self { job, payer, allowance, turn } = *self;
        let request = spend::Request {
            job_id: job.id(),
            lease: job.lease.token,
            turn,
            payer,
            model: model.name(),
            most_usd: model.cost(most),
            most_tokens: most.all_input() + u64::from(most.output),
            input_usd: model.cost(Usage { output: 0, ..most }),
            input_tokens: most.all_input(),
        };
        let room = |spending| {
            allowance.room(
                payer,
                &spending,
                Amount { usd: request.most_usd, tokens: request.most_tokens as f64 },
            )
        };
        let mut waits = 0;
        loop {
            let (id, spending) = spend::reserve(job.db(), &request, allowance.scope()).await?;
            let room = room(spending);
            if !matches!(room, Room::Enough) {
                spend::end_request(job.db(), id, None).await?;
            }
            match room {
                Room::Enough => return Ok(id),
                Room::Capped(cap) => return Err(NoReply::Hopeless(cap.reason())),
                Room::Spent(spent) => {
                    spent.raise_alarm(job).await?;
                    return Err(NoReply::OverBudget(spent));
                }
                Room::NotYet => tokio::time::sleep(retry_delay(waits, WAITS.0, WAITS.1)).await,
            }
            waits += 1;
        }
    }

    /// Ends a request that gave no reply, and charges what it used.
    pub async fn end(&self, id: i64, model: &Model, used: Option<Usage>) -> sqlx::Result<()> {
        let loss = |used: Usage| Loss {
            input_tokens: used.input.into(),
            output_tokens: used.output.into(),
            usd: model.cost(used),
        };
        spend::end_request(self.job.db(), id, used.map(loss)).await
    }
}
