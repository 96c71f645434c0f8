//! What a run reads from outside its sandbox: Prometheus and MCP servers.
//! Answers and errors are another program's text: the caller redacts them.

mod mcp;
mod prometheus;
mod web;

pub use mcp::{Mcp, McpFile, McpTool, Variable};
pub use prometheus::{Prometheus, Query};

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
