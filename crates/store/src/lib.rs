//! What Pitcrew remembers: deliveries, repairs, spend and alarms. Every write is one statement, and a write
//! for a job carries its lease.

pub mod alarms;
pub mod audit;
mod batcher;
pub mod comments;
pub mod deliveries;
pub mod doctor;
pub mod followed;
pub mod holds;
mod migrate;
pub mod ops;
pub mod patches;
pub mod repairs;
pub mod retention;
pub mod spend;
pub mod sweeps;

pub use migrate::{SchemaError, check_schema, compare_schema, migrate};
