//! What Pitcrew remembers: deliveries, repairs, runs, remediations, knowledge, spend and alarms. Every write is one statement, and a write
//! for a job carries its lease.

pub mod alarms;
pub mod audit;
mod batcher;
pub mod board;
pub mod cards;
pub mod comments;
pub mod deliveries;
pub mod doctor;
pub mod events;
pub mod fleet;
pub mod follow_ups;
pub mod knowledge;
pub mod lineage;
pub mod lists;
mod migrate;
pub mod ops;
pub mod patches;
pub mod rate_limits;
pub mod related_jobs;
pub mod remediations;
pub mod repairs;
pub mod reports;
pub mod retention;
pub mod runs;
pub mod spend;
pub mod steps;
pub mod sweeps;
pub mod tokens;
pub mod totals;
pub mod worker_requests;

pub use migrate::{SchemaError, check_schema, compare_schema, migrate};

/// Rows that a query has made into JSON, which keeps a view's wide row to one struct and no list of columns.
fn unwrap_rows<T>(rows: Vec<sqlx::types::Json<T>>) -> Vec<T> {
    rows.into_iter().map(|row| row.0).collect()
}
