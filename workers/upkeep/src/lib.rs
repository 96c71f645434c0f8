//! The work that keeps an installation healthy: alarms, retention, sealing the audit chain, and the selftest.

mod alarm;
mod queries;
mod retention;
mod sealing;
pub mod selftest;

pub use self::{
    alarm::{AlarmContext, AlarmJob},
    retention::{Retention, RetentionJob},
    sealing::keep_sealing,
};
