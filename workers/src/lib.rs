//! The job kinds, and the registry that lists them.

mod alarm;
mod asking;
mod budget;
mod comment;
mod folders;
mod follow_up;
pub mod local;
mod mend;
mod posture;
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
    posture::{Posture, PostureContext, PostureJob},
    repair::{Ask, RepairContext, RepairJob, observed_patch},
    request::RequestJob,
    retention::Retention,
    rules::Rules,
    site::ForgeContext,
};

pub const REPAIR: &str = RepairJob::KIND;
pub const POSTURE: &str = PostureJob::KIND;
pub const KINDS: [&str; 7] = [
    REPAIR,
    POSTURE,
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
    pub posture: Option<PostureContext>,
    pub alarms: AlarmContext,
    pub retention: Retention,
}

pub fn registry(Contexts { forges, repairs, posture, alarms, retention }: Contexts) -> Registry {
    let mut registry = Registry::default()
        .with::<alarm::Alarm>(Arc::new(alarms))
        .with_periodic::<retention::Expire>(Arc::new(retention), Duration::from_secs(6 * 3600));
    if !forges.forges.is_empty() {
        registry =
            registry.with::<follow_up::FollowUp>(Arc::clone(&forges)).with::<RequestJob>(Arc::clone(&forges));
        if let Some(period) = forges.rules.sweep_period {
            registry = registry.with_periodic::<sweep::Sweep>(forges, period);
        }
    }
    if let Some(context) = posture {
        registry = registry.with::<PostureJob>(Arc::new(context));
    }
    match repairs {
        Some(context) => registry.with::<RepairJob>(Arc::new(context)),
        None => registry,
    }
}
