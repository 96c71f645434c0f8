//! The `pitcrew` binary.

use std::process::ExitCode;

use clap::Parser;
use pitcrew::cli::Cli;

fn main() -> std::io::Result<ExitCode> {
    // A door runs in a sandbox, with no settings to read and no use for a pool of threads.
    if std::env::args_os().nth(1).is_some_and(|first| first == pitcrew_sandbox::DOOR_ARGUMENT) {
        return pitcrew_sandbox::keep_door().map(|()| ExitCode::SUCCESS);
    }
    Ok(run())
}

#[tokio::main]
async fn run() -> ExitCode {
    Cli::parse().run().await
}
