//! The fleet's metrics. Every series is there from the start, at 0, so that its first rise counts as one.

use std::fmt;

use pitcrew_oncall::queries::deliveries::{self, SkipCause, SkippedAlerts};
use pitcrew_queue::Db;
use pitcrew_store::{
    board::{self, Figures},
    fleet::{self, Queue, Worker},
    repositories,
    totals::{self, BOUNDS, JobTotal, ModelTotal},
};
use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, NoLabelSet},
    metrics::MetricType::{self, Counter, Gauge, Histogram},
};
use strum::VariantArray;

use crate::registry::KINDS;

const OUTCOMES: [(&str, &[&str]); 3] = [
    (
        "repair",
        &[
            "published",
            "pushed",
            "observed",
            "commented",
            "flaky",
            "unfixed",
            "skipped",
            "failed",
            "cancelled",
        ],
    ),
    ("run", &["completed", "failed", "cancelled"]),
    ("remediation", &["executed", "failed", "outcome_unknown", "superseded", "cancelled"]),
];

pub struct Fleet {
    queues: Vec<Queue>,
    workers: Vec<Worker>,
    board: Figures,
    jobs: Vec<JobTotal>,
    model: Vec<ModelTotal>,
    skipped: Vec<SkippedAlerts>,
    skip_causes: Vec<String>,
    repositories_with_problems: i64,
}

impl Fleet {
    /// One statement after another, so that a scrape takes one connection from the receivers.
    pub async fn read(db: &Db) -> sqlx::Result<Self> {
        Ok(Self {
            queues: fleet::queues(db).await?,
            workers: fleet::workers(db).await?,
            board: board::figures(db).await?,
            jobs: totals::of_jobs(db).await?,
            model: totals::of_model(db).await?,
            skipped: deliveries::skipped_alerts(db).await?,
            skip_causes: totals::skip_causes(db).await?,
            repositories_with_problems: repositories::count_with_problems(db).await?,
        })
    }

    fn queues(&self, out: &mut DescriptorEncoder) -> fmt::Result {
        let idle = Queue::default();
        let queues = KINDS.map(|kind| (kind, self.queues.iter().find(|it| it.kind == kind).unwrap_or(&idle)));
        let each = |value: fn(&Queue) -> f64| queues.map(|(kind, queue)| ([("kind", kind)], value(queue)));
        let depths = queues.iter().flat_map(|&(kind, queue)| {
            queue.counts().map(|(state, jobs)| ([("kind", kind), ("state", state)], jobs as f64))
        });
        family(out, Gauge, "queue_jobs", "Unfinished and dead jobs", depths)?;
        let waits = each(|queue| queue.longest_wait_seconds.unwrap_or(0.0));
        family(
            out,
            Gauge,
            "queue_longest_wait_seconds",
            "How long the oldest ready job has been due",
            waits,
        )?;
        family(
            out,
            Gauge,
            "queue_paused",
            "1 if the kind is paused",
            each(|queue| u8::from(queue.paused).into()),
        )?;
        family(
            out,
            Gauge,
            "queue_workers",
            "Live workers that take the kind",
            each(|queue| queue.workers as f64),
        )?;

        let alive = || self.workers.iter().filter(|worker| worker.alive);
        single(out, "workers", "Live workers", alive().count() as f64)?;
        let obstructed = alive().filter(|worker| worker.obstacle.is_some()).count() as f64;
        single(
            out,
            "workers_obstructed",
            "Those that refuse some of their kinds, for a full disk",
            obstructed,
        )?;
        single(
            out,
            "worker_slots",
            "How many jobs they can run at once",
            alive().map(|it| f64::from(it.slots)).sum(),
        )
    }

    fn board(&self, out: &mut DescriptorEncoder) -> fmt::Result {
        let Figures { waiting_on_you, needs_human, in_flight, verifying, undelivered_reports, .. } =
            self.board;
        let columns = [
            ("waiting_on_you", waiting_on_you),
            ("needs_human", needs_human),
            ("in_flight", in_flight),
            ("verifying", verifying),
        ];
        let items = columns.map(|(state, items)| ([("state", state)], items as f64));
        family(out, Gauge, "board_items", "Open repairs and runs", items)?;
        single(
            out,
            "undelivered_reports",
            "Reports that have not reached their address",
            undelivered_reports as f64,
        )
    }

    fn skipped(&self, out: &mut DescriptorEncoder) -> fmt::Result {
        let count =
            |cause| self.skipped.iter().find(|it| it.cause == cause).map_or(0.0, |it| it.alerts as f64);
        let causes = SkipCause::VARIANTS.iter().map(|&cause| ([("cause", cause.into())], count(cause)));
        family(out, Counter, "alerts_skipped", "Firing alerts that were not investigated", causes)
    }

    fn total(&self, kind: &str, measure: &str, label: &str) -> (u64, f64) {
        let total = self.jobs.iter().find(|it| it.kind == kind && it.measure == measure && it.label == label);
        total.map_or((0, 0.0), |it| (it.jobs.unsigned_abs(), it.seconds))
    }

    fn endings(&self, out: &mut DescriptorEncoder) -> fmt::Result {
        let count = |kind, measure, label| {
            ([("kind", kind), (measure, label)], self.total(kind, measure, label).0 as f64)
        };
        let states =
            KINDS.iter().flat_map(|&kind| ["done", "dead", "cancelled"].map(|it| count(kind, "state", it)));
        family(out, Counter, "jobs_finished", "Jobs that have ended", states)?;
        let outcomes =
            OUTCOMES.iter().flat_map(|&(kind, all)| all.iter().map(move |&it| count(kind, "outcome", it)));
        family(out, Counter, "outcomes", "How repairs, turns of runs and remediations have ended", outcomes)?;

        for (name, measure, help) in [
            ("job_wait_seconds", "wait", "From when an ended job's last attempt was due until it began"),
            ("job_duration_seconds", "duration", "How long that attempt took"),
        ] {
            let mut metric = out.encode_descriptor(name, help, None, Histogram)?;
            for kind in KINDS {
                let (mut buckets, mut sum, mut count) = (Vec::new(), 0.0, 0);
                for (number, bound) in BOUNDS.into_iter().chain([f64::MAX]).enumerate() {
                    let (jobs, seconds) = self.total(kind, measure, &number.to_string());
                    buckets.push((bound, jobs));
                    (sum, count) = (sum + seconds, count + jobs);
                }
                metric
                    .encode_family(&[("kind", kind)])?
                    .encode_histogram::<NoLabelSet>(sum, count, &buckets, None)?;
            }
        }
        Ok(())
    }

    fn repairs(&self, out: &mut DescriptorEncoder) -> fmt::Result {
        let count = |measure, label| self.total("repair", measure, label).0 as f64;
        let causes = self.skip_causes.iter().map(|cause| ([("cause", &**cause)], count("skip_cause", cause)));
        family(out, Counter, "repairs_skipped", "Skipped repairs, by the cause in ops.skips", causes)?;
        for (name, measure, help) in [
            ("fixes", "proven", "Fixes that were published or pushed"),
            ("reproductions", "reproduced", "Repairs that looked for CI's failure in the sandbox"),
        ] {
            family(
                out,
                Counter,
                name,
                help,
                ["true", "false"].map(|it| ([(measure, it)], count(measure, it))),
            )?;
        }
        let help = "Repositories in which no failure can be repaired, as without a valid policy";
        single(out, "repositories_with_problems", help, self.repositories_with_problems as f64)
    }

    fn model(&self, out: &mut DescriptorEncoder) -> fmt::Result {
        let unused = ModelTotal::default();
        let uses = [("repair", false), ("run", true)].map(|(kind, of_runs)| {
            (kind, self.model.iter().find(|it| it.of_runs == of_runs).unwrap_or(&unused))
        });
        let each = |value: fn(&ModelTotal) -> f64| uses.map(|(kind, used)| ([("kind", kind)], value(used)));
        family(out, Counter, "model_turns", "Finished model turns", each(|it| it.turns as f64))?;
        let unpriced = each(|it| it.unpriced_turns as f64);
        family(out, Counter, "model_unpriced_turns", "Those whose cost is an estimate", unpriced)?;
        family(
            out,
            Counter,
            "model_cost_usd",
            "The cost of all requests, with estimates",
            each(|it| it.cost_usd),
        )?;
        let tokens = uses.iter().flat_map(|&(kind, used)| {
            [
                ("input", used.input_tokens),
                ("output", used.output_tokens),
                ("cache_read", used.cache_read_tokens),
                ("cache_write", used.cache_write_tokens),
            ]
            .map(|(sort, tokens)| ([("kind", kind), ("type", sort)], tokens as f64))
        });
        family(out, Counter, "model_tokens", "Tokens, as providers reported them", tokens)?;
        let today = uses.iter().map(|(_, used)| used.cost_today_usd).sum();
        single(out, "spent_today_usd", "The known cost since midnight in UTC", today)
    }
}

impl Collector for Fleet {
    fn encode(&self, mut out: DescriptorEncoder) -> fmt::Result {
        self.queues(&mut out)?;
        self.board(&mut out)?;
        self.skipped(&mut out)?;
        self.endings(&mut out)?;
        self.repairs(&mut out)?;
        self.model(&mut out)
    }
}

impl fmt::Debug for Fleet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fleet").finish_non_exhaustive()
    }
}

/// A gauge with no labels.
fn single(out: &mut DescriptorEncoder, name: &str, help: &str, value: f64) -> fmt::Result {
    out.encode_descriptor(name, help, None, Gauge)?.encode_gauge(&value)
}

fn family<'a, const N: usize>(
    out: &mut DescriptorEncoder,
    sort: MetricType,
    name: &str,
    help: &str,
    series: impl IntoIterator<Item = ([(&'static str, &'a str); N], f64)>,
) -> fmt::Result {
    let mut metric = out.encode_descriptor(name, help, None, sort)?;
    series.into_iter().try_for_each(|(labels, value)| {
        let mut series = metric.encode_family(&labels)?;
        match sort {
            Counter => series.encode_counter::<NoLabelSet, _, u64>(&value, None),
            _ => series.encode_gauge(&value),
        }
    })
}
