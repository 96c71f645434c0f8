//! GitLab CI definitions, from their files to what their steps do when bash runs them.
#![allow(clippy::unwrap_used)]

mod definitions;
mod differential;
mod harness;
mod logs;
mod problems;
mod properties;
mod replay;
mod rules;
