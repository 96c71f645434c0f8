//! Alerts, reports, procedures and the rules over them. Nothing here knows a database or a network.

pub mod alerts;
pub mod guard;
pub mod knowledge;
mod patterns;
pub mod procedure;
pub mod report;
mod shell;
pub mod signature;
pub mod slack;
mod text;

pub use patterns::Patterns;
