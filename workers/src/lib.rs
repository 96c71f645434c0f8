//! The job kinds, and the registry that lists them.

mod alarm;
mod asking;
mod budget;
mod folders;
mod repair;
mod retention;
mod weakening;

use std::{sync::Arc, time::Duration};

use pitcrew_queue::{Registry, Task};

pub use self::{
    alarm::AlarmContext,
    asking::Retries,
    budget::Budget,
    folders::WorkFolder,
    repair::{Limits, RepairContext, RepairJob},
    retention::Retention,
};

pub const REPAIR: &str = RepairJob::KIND;
pub const KINDS: [&str; 3] = [REPAIR, alarm::Alarm::KIND, retention::Expire::KIND];

/// Without `repairs`, the worker leaves them to others and needs no sandbox.
pub fn registry(repairs: Option<RepairContext>, alarms: AlarmContext, retention: Retention) -> Registry {
    let registry = Registry::default()
        .with::<alarm::Alarm>(Arc::new(alarms))
        .with_periodic::<retention::Expire>(Arc::new(retention), Duration::from_secs(6 * 3600));
    match repairs {
        Some(context) => registry.with::<RepairJob>(Arc::new(context)),
        None => registry,
    }
}
