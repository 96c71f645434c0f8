//! The crate's rules, through its public API.

mod alerts;
mod any_input;
mod documents;
mod procedures;
mod reports;
