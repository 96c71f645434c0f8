//! What upkeep reads and writes in Postgres.

pub mod retention;
