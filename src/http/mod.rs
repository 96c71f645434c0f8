//! The HTTP server: webhook receivers, the API and health checks. `crate::router` puts their routes together.

mod access;
pub(crate) mod alerts;
pub(crate) mod api;
pub(crate) mod auth;
pub(crate) mod caller;
pub(crate) mod chat;
mod connections;
mod db_gate;
pub(crate) mod deployment;
pub(crate) mod health;
pub(crate) mod input;
mod json_size;
pub(crate) mod metrics;
pub(crate) mod openapi;
pub(crate) mod paging;
pub(crate) mod problem;
pub(crate) mod refused_webhooks;
pub(crate) mod request_counts;
mod server;
pub(crate) mod webhook;
mod worker_request;

pub(crate) use self::server::{Reply, Routes, Shared};
pub use self::{connections::serve, db_gate::DbGate, server::Server};
