//! The job kinds, and the registry that lists them.

mod alarm;
mod asking;
mod budget;
mod comment;
mod folders;
mod follow_up;
pub mod local;
mod mend;
mod narration;
mod repair;
mod request;
mod retention;
mod rules;
mod site;
mod stop;
mod sweep;
mod weakening;

use std::{sync::Arc, time::Duration};

use pitcrew_queue::{Registry, Task};

pub use self::{
    alarm::AlarmContext,
    asking::{Models, NoReply, Retries},
    budget::Budget,
    folders::WorkFolder,
    mend::{Limits, Toolkit},
    repair::{Ask, RepairContext, RepairJob, observed_patch},
    request::RequestJob,
    retention::Retention,
    rules::Rules,
    site::ForgeContext,
};

pub const REPAIR: &str = RepairJob::KIND;
pub const KINDS: [&str; 6] = [
    REPAIR,
    follow_up::FollowUp::KIND,
    RequestJob::KIND,
    sweep::Sweep::KIND,
    alarm::Alarm::KIND,
    retention::Expire::KIND,
];

pub struct Contexts {
    pub forges: Arc<ForgeContext>,
    /// Without it, the worker leaves repairs to others and needs no sandbox.
    pub repairs: Option<RepairContext>,
    pub alarms: AlarmContext,
    pub retention: Retention,
}

pub fn registry(Contexts { forges, repairs, alarms, retention }: Contexts) -> Registry {
    let redactor = forges.redactor.clone();
    let mut registry = Registry::default()
        .narrated_by(move |step| narration::of_step(&redactor, &step))
        .with::<alarm::Alarm>(Arc::new(alarms))
        .with_periodic::<retention::Expire>(Arc::new(retention), Duration::from_secs(6 * 3600));
    if !forges.forges.is_empty() {
        registry =
            registry.with::<follow_up::FollowUp>(Arc::clone(&forges)).with::<RequestJob>(Arc::clone(&forges));
        if let Some(period) = forges.rules.sweep_period {
            registry = registry.with_periodic::<sweep::Sweep>(forges, period);
        }
    }
    match repairs {
        Some(context) => registry.with::<RepairJob>(Arc::new(context)),
        None => registry,
    }
}
