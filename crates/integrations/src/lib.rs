//! What a run reads from outside its sandbox: Prometheus, Loki, Alertmanager and MCP servers.
//! Answers and errors are another program's text: the caller redacts them.

mod alertmanager;
mod loki;
mod mcp;
mod prometheus;
mod query;
mod time;
mod web;

pub use alertmanager::Alertmanager;
pub use loki::Loki;
pub use mcp::{Mcp, McpFile, McpTool, Variable};
pub use prometheus::Prometheus;
pub use query::Query;

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
