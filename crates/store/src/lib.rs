//! The schema, and the queries that both products share: the audit chain, events, spend, tokens and the board.
//! Every write is one statement, and a write for a job carries its lease.

pub mod alarms;
pub mod audit;
pub mod board;
pub mod cards;
mod definitions;
mod delivery;
pub mod doctor;
pub mod events;
pub mod fleet;
mod ids;
pub mod insights;
pub mod lineage;
pub mod lists;
mod migrate;
pub mod ops;
pub mod rate_limits;
pub mod refused_webhooks;
pub mod related_jobs;
pub mod repositories;
pub mod retries;
pub mod scope;
pub mod spend;
mod states;
pub mod steps;
pub mod tokens;
pub mod totals;
pub mod worker_requests;

pub use self::{
    delivery::Delivery,
    ids::{RemediationId, RunId},
    migrate::{SchemaError, check_schema, compare_schema, known_version, migrate, until_upgraded},
    states::{DeliveryState, JobState, RepairState},
};

/// Rows that a query has made into JSON, which keeps a view's wide row to one struct and no list of columns.
pub fn unwrap_rows<T>(rows: Vec<sqlx::types::Json<T>>) -> Vec<T> {
    rows.into_iter().map(|row| row.0).collect()
}
