//! What runs, remediations and knowledge read and write in Postgres. Every write is one statement, and a write
//! for a job carries its lease.

pub mod code_fixes;
pub mod deliveries;
pub mod incidents;
pub mod knowledge;
pub mod records;
pub mod remediations;
pub mod reports;
pub mod runs;
pub mod threads;
