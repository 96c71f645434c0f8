//! What repairs read and write in Postgres. Every write is one statement, and a write for a job carries its lease.

pub mod base_failures;
mod batcher;
pub mod comments;
pub mod deliveries;
pub mod follow_ups;
pub mod patches;
pub mod repairs;
pub mod repositories;
pub mod sweeps;
