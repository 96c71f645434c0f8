//! A checkout as CI has it, made with real git from the fake forge or from a person's folder.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

#[path = "checkout/git_dir.rs"]
mod git_dir;
#[path = "checkout/harness.rs"]
mod harness;
#[path = "checkout/history.rs"]
mod history;
#[path = "checkout/lfs.rs"]
mod lfs;
#[path = "checkout/local.rs"]
mod local;
#[path = "checkout/submodules.rs"]
mod submodules;
