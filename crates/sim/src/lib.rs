//! Fake GitHub and model servers, and real Pitcrew processes around them, for tests and benchmarks.

mod chance;
pub mod fleet;
mod gate;
pub mod github;
mod locked;
pub mod model;
mod server;
pub mod shop;

pub use gate::Gate;
