//! What an operator wants to know of a repository before its first failure.

mod check;
mod look;
mod survey;

pub use self::{check::CheckJob, survey::SurveyJob};
