//! The registry of every kind of job.

use std::{sync::Arc, time::Duration};

use pitcrew_oncall::{
    Deliver, PostureJob, Remediate, RemediationContext, ReportContext, RunContext, RunJob, Watch,
};
use pitcrew_queue::{Registry, Task};
use pitcrew_repair::{FollowUp, ForgeContext, RepairContext, RepairJob, RequestJob, Sweep};
use pitcrew_runtime::narration;
use pitcrew_upkeep::{Alarm, AlarmContext, Expire, Retention, selftest::SelftestJob};

pub const REPAIR: &str = RepairJob::KIND;
pub const RUN: &str = RunJob::KIND;
pub const POSTURE: &str = PostureJob::KIND;
/// The name of every kind of job.
pub const KINDS: [&str; 12] = [
    REPAIR,
    RUN,
    POSTURE,
    Remediate::KIND,
    Deliver::KIND,
    Watch::KIND,
    FollowUp::KIND,
    RequestJob::KIND,
    Sweep::KIND,
    Alarm::KIND,
    Expire::KIND,
    SelftestJob::KIND,
];

/// What each kind of job needs in order to run.
pub struct Contexts {
    pub forges: Arc<ForgeContext>,
    /// What repairs need. Without it, the worker leaves them to others and needs no sandbox.
    pub repairs: Option<RepairContext>,
    /// What runs need. Without it, the worker leaves them to others.
    pub runs: Option<RunContext>,
    pub remediations: Option<RemediationContext>,
    pub reports: ReportContext,
    pub alarms: AlarmContext,
    pub retention: Retention,
}

/// Lists the kinds of job that a worker with these contexts can run.
pub fn registry(contexts: Contexts) -> Registry {
    let Contexts { forges, repairs, runs, remediations, reports, alarms, retention } = contexts;
    let redactor = forges.redactor.clone();
    let mut registry = Registry::default()
        .narrated_by(move |step| narration::of_step(&redactor, &step))
        .with::<Alarm>(Arc::new(alarms))
        .with::<Deliver>(Arc::new(reports))
        .with::<Watch>(Arc::new(()))
        .with_periodic::<Expire>(Arc::new(retention), Duration::from_secs(6 * 3600));
    if !forges.forges.is_empty() {
        registry = registry.with::<FollowUp>(Arc::clone(&forges)).with::<RequestJob>(Arc::clone(&forges));
        if let Some(period) = forges.rules.sweep_period {
            registry = registry.with_periodic::<Sweep>(forges, period);
        }
    }
    if let Some(context) = runs {
        let context = Arc::new(context);
        registry = registry.with::<RunJob>(Arc::clone(&context)).with::<PostureJob>(context);
    }
    if let Some(context) = remediations {
        registry = registry.with::<Remediate>(Arc::new(context));
    }
    match repairs {
        Some(context) => registry.with::<RepairJob>(Arc::new(context)),
        None => registry,
    }
}
