//! `pitcrew github-app`: registering a GitHub App, and checking what it may do.

mod check;
mod credentials;
mod listener;
mod setup;

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;
use pitcrew_forge::{RepoName, github::repo_name};

use crate::config::Env;

#[derive(Subcommand)]
pub enum Command {
    /// Register an App with the least permissions, in a browser, and save its credentials
    Setup(Box<setup::Options>),
    /// List what the App and a repository have and lack; exits 1 if something is missing
    Check {
        #[arg(value_name = "OWNER/REPO", value_parser = repo_name)]
        repo: RepoName,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

pub async fn run(env: &Env, command: Command) -> Result<ExitCode> {
    match command {
        Command::Setup(options) => setup::run(env, &options).await.map(|()| ExitCode::SUCCESS),
        Command::Check { repo, json } => check::run(env, repo, json).await,
    }
}
