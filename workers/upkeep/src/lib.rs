//! The work that keeps an installation healthy: alarms, retention, sealing the audit chain, and the selftest.

mod alarm;
mod retention;
mod sealing;
pub mod selftest;

pub use self::{
    alarm::{Alarm, AlarmContext},
    retention::{Expire, Retention},
    sealing::keep_sealing,
};
