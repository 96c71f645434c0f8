//! Tests of the real binary, Postgres, git and sandbox, against fake forges and models.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod admission;
mod audit;
mod builds;
mod cli;
mod console;
mod containers;
mod doctor;
mod egress;
mod events;
mod fixtures;
mod fleet;
mod forges;
mod github_app;
mod gitlab;
mod hardening;
mod harness;
mod ladder;
mod local;
mod logs;
mod manners;
mod manual;
mod mcp;
mod metrics;
mod model;
mod modes;
mod oncall;
mod openapi;
mod operations;
mod outages;
mod patch;
mod queue;
mod reach;
mod receiver;
mod refusals;
mod repair;
mod repair_benchmark;
mod requests;
mod resume;
mod rooms;
mod sandbox;
mod selftest;
mod services;
mod sweep;
mod telemetry;
