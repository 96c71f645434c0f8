//! Tests of the real binary, Postgres, git and sandbox, against the fake GitHub and model.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod admission;
mod cli;
mod containers;
mod egress;
mod fleet;
mod github;
mod harness;
mod model;
mod operations;
mod outages;
mod patch;
mod queue;
mod receiver;
mod refusals;
mod repair;
mod resume;
mod rooms;
mod sandbox;
mod services;
