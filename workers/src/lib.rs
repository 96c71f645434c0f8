//! The job kinds, and the registry that lists them.

mod alarm;
mod asking;
mod audit;
mod budget;
mod comment;
pub mod desk;
mod folders;
mod follow_up;
pub mod local;
mod narration;
mod outlet;
mod posture;
mod remediation;
mod repair;
mod report;
mod request;
mod retention;
mod rules;
mod run;
pub mod selftest;
mod site;
mod stop;
mod sweep;
pub mod transcript;

use std::{sync::Arc, time::Duration};

use pitcrew_queue::{Registry, Task};

pub use self::{
    alarm::AlarmContext,
    asking::{Models, NoReply, Retries},
    audit::keep_sealing,
    budget::{Budget, RunBudget},
    folders::WorkFolder,
    posture::{Posture, PostureJob},
    remediation::{RemediationContext, RemediationRules, steps_of},
    repair::{Ask, RepairContext, RepairJob, kept_patch},
    report::{Addresses, ReportContext},
    request::RequestJob,
    retention::Retention,
    rules::Rules,
    run::{RunContext, RunRules},
    site::ForgeContext,
};

pub const REPAIR: &str = RepairJob::KIND;
pub const RUN: &str = run::RunJob::KIND;
pub const POSTURE: &str = PostureJob::KIND;
pub const KINDS: [&str; 12] = [
    REPAIR,
    RUN,
    POSTURE,
    remediation::Remediate::KIND,
    report::Deliver::KIND,
    remediation::Watch::KIND,
    follow_up::FollowUp::KIND,
    RequestJob::KIND,
    sweep::Sweep::KIND,
    alarm::Alarm::KIND,
    retention::Expire::KIND,
    selftest::SelftestJob::KIND,
];

pub struct Contexts {
    pub forges: Arc<ForgeContext>,
    /// Without it, the worker leaves repairs to others and needs no sandbox.
    pub repairs: Option<RepairContext>,
    /// The same for runs.
    pub runs: Option<RunContext>,
    pub remediations: Option<RemediationContext>,
    pub reports: ReportContext,
    pub alarms: AlarmContext,
    pub retention: Retention,
}

pub fn registry(contexts: Contexts) -> Registry {
    let Contexts { forges, repairs, runs, remediations, reports, alarms, retention } = contexts;
    let redactor = forges.redactor.clone();
    let mut registry = Registry::default()
        .narrated_by(move |step| narration::of_step(&redactor, &step))
        .with::<alarm::Alarm>(Arc::new(alarms))
        .with::<report::Deliver>(Arc::new(reports))
        .with::<remediation::Watch>(Arc::new(()))
        .with_periodic::<retention::Expire>(Arc::new(retention), Duration::from_secs(6 * 3600));
    if !forges.forges.is_empty() {
        registry =
            registry.with::<follow_up::FollowUp>(Arc::clone(&forges)).with::<RequestJob>(Arc::clone(&forges));
        if let Some(period) = forges.rules.sweep_period {
            registry = registry.with_periodic::<sweep::Sweep>(forges, period);
        }
    }
    if let Some(context) = runs {
        let context = Arc::new(context);
        registry = registry.with::<run::RunJob>(Arc::clone(&context)).with::<PostureJob>(context);
    }
    if let Some(context) = remediations {
        registry = registry.with::<remediation::Remediate>(Arc::new(context));
    }
    match repairs {
        Some(context) => registry.with::<RepairJob>(Arc::new(context)),
        None => registry,
    }
}
