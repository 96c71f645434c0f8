//! Fake GitHub and model servers, for tests and benchmarks.

mod chance;
mod gate;
pub mod github;
mod locked;
pub mod model;
mod server;

pub use gate::Gate;
