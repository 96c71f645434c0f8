//! The `pitcrew` binary.

use std::process::ExitCode;

use clap::Parser;
use pitcrew::cli::Cli;

#[tokio::main]
async fn main() -> ExitCode {
    Cli::parse().run().await
}
