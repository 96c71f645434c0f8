//! The `pitcrew` binary.

use std::process::ExitCode;

use clap::Parser;
use pitcrew::cli::Cli;

/// A repair's futures nest deeply. Only the pages that are used take memory.
const STACK_BYTES: usize = 8 << 20;

fn main() -> std::io::Result<ExitCode> {
    // A port forwarder and a command's supervisor have no settings to read, and no use for a pool of threads.
    if first_is_one_of(&[pitcrew_sandbox::PORT_FORWARDER_ARGUMENT]) {
        return pitcrew_sandbox::run_port_forwarder().map(|()| ExitCode::SUCCESS);
    }
    if first_is_one_of(&[pitcrew_oncall::SUPERVISOR_ARGUMENT]) {
        return pitcrew_oncall::supervise().map(|()| ExitCode::SUCCESS);
    }
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    Ok(runtime.enable_all().thread_stack_size(STACK_BYTES).build()?.block_on(run()))
}

fn first_is_one_of(words: &[&str]) -> bool {
    std::env::args_os().nth(1).is_some_and(|first| words.iter().any(|word| first == *word))
}

async fn run() -> ExitCode {
    match Cli::try_parse() {
        Ok(cli) => cli.run().await,
        // For these, 2 means that a guard has failed, which a mistyped option must not claim.
        Err(error) if error.use_stderr() && first_is_one_of(&["audit", "doctor", "selftest"]) => {
            let _ = error.print();
            ExitCode::FAILURE
        }
        Err(error) => error.exit(),
    }
}
