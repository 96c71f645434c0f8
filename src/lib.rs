//! The `pitcrew` command: it wires the crates together and presents them, and holds no rule of the domain.

pub mod cli;
mod commands;
mod compat;
pub mod config;
mod console;
mod database;
mod http;
mod logging;
mod mcp;
mod posture;
mod registry;
mod router;
mod telemetry;
mod token;
mod worker_builder;
