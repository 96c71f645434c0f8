//! Fake GitHub, GitLab and model servers, and real Pitcrew processes around them, for tests and benchmarks.

pub mod alerting;
mod chance;
pub mod checkout;
pub mod conda;
pub mod fleet;
pub mod forge;
mod gate;
pub mod inbox;
mod locked;
pub mod loki;
pub mod mcp;
pub mod model;
pub mod pagerduty;
pub mod prometheus;
mod server;
pub mod shop;
pub mod slack;

pub use gate::Gate;

/// A client for plain HTTP on loopback. It loads no roots, which is slow, and uses no proxy.
pub fn http() -> reqwest::Client {
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).user_agent("pitcrew-sim");
    client.build().expect("a client without roots or proxies can be built")
}
