//! What Pitcrew remembers: deliveries, repairs, spend and alarms. Every write is one statement, and a write
//! for a job carries its lease.

pub mod alarms;
mod batcher;
pub mod comments;
pub mod deliveries;
pub mod events;
pub mod followed;
pub mod holds;
pub mod lineage;
mod migrate;
pub mod neighbours;
pub mod ops;
pub mod patches;
pub mod repairs;
pub mod retention;
pub mod spend;
pub mod sweeps;

pub use migrate::{SchemaError, check_schema, migrate};
