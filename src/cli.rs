//! The command line.

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand, builder::PossibleValuesParser};

use crate::{
    commands::{
        audit, ci, completions, db, doctor, fix, github_app, init, inspect, jobs, knowledge, logs, mcp,
        policy, reduce, repair, repos, selftest, serve, slack, token,
    },
    config::Env,
    logging,
};

/// Turns red pipelines into pull requests that are proven to fix them, and alerts into investigations.
///
/// Settings come from the environment, .env.local and .env, in that order.
#[derive(Parser)]
#[command(name = "pitcrew", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Receive webhooks, and work on jobs
    Serve {
        /// Jobs at once in this process; 0 only receives [default: PITCREW_WORKERS, or 4]
        #[arg(long)]
        workers: Option<u16>,
    },
    /// Work on jobs, and receive nothing
    Worker {
        /// Jobs at once in this process [default: PITCREW_WORKERS, or 4]
        #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
        workers: Option<u16>,
        /// Take only these kinds of job, separated by commas
        #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(crate::registry::KINDS))]
        kinds: Vec<String>,
    },
    /// Bring the database's schema up to date; serve and worker do this at start
    Migrate,
    /// Fix the failing checks of a local folder, and print the patch; needs no forge, server or database
    Fix(fix::Options),
    /// List or replay the CI jobs of a local folder
    #[command(subcommand)]
    Ci(ci::Command),
    /// Repair a failed run now, whatever its count of attempts
    Repair(repair::Options),
    /// List the repositories that Pitcrew can see, or check some before they fail
    Repos(repos::Options),
    /// Create a GitHub App for Pitcrew, or check one
    #[command(subcommand)]
    GithubApp(github_app::Command),
    /// Create a Slack app for Pitcrew
    #[command(subcommand)]
    Slack(slack::Command),
    /// Write a first policy, and say which CI jobs can be replayed
    Init(init::Options),
    /// Work with a policy file
    #[command(subcommand)]
    Policy(PolicyCommand),
    /// Print a CI log as the model would get it: cleaned, redacted, and cut down to the cause
    Reduce(reduce::Options),
    /// List, show, retry, cancel, pause and resume jobs
    Jobs(jobs::Options),
    /// Create, list and revoke named tokens for the API and the console
    Token(token::Options),
    /// Show a job, repair or run: its state, reason, steps, tools, failures and cost
    Inspect(inspect::Options),
    /// Print the redacted log of a job, repair or run, or follow it
    Logs(logs::Options),
    /// Check this machine and its settings, and name the cure for each fault
    Doctor(doctor::Options),
    /// Try each boundary on a worker; exits with 0 if all held, 2 if one failed, 1 if one was not checked
    Selftest {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Read or verify the audit chain
    #[command(subcommand)]
    Audit(audit::Command),
    /// Serve the board, repairs, runs and logs to an MCP client, read-only, on standard input and output
    Mcp,
    /// Give runs runbooks, roles and memory
    #[command(subcommand)]
    Knowledge(knowledge::Command),
    /// Manage the private Postgres that is used when DATABASE_URL is unset
    #[command(subcommand)]
    Db(db::Command),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a folder, such as ~/.local/share/man/man1
    Man { dir: PathBuf },
}

#[derive(Subcommand)]
enum PolicyCommand {
    /// Print a policy as it is understood, or what is wrong with it
    Check {
        #[arg(default_value = policy::USUAL_FILE)]
        file: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

impl Cli {
    pub async fn run(self) -> ExitCode {
        let env = match self.command {
            Command::Ci(_) | Command::Fix(_) | Command::Init(_) => Env::load_beside_project().await,
            _ => Env::load(),
        };
        let redactor = env.as_ref().ok().map(Env::redactor);
        let result = async { self.command.run(&env?).await }.await;
        result.unwrap_or_else(|error| {
            let message = format!("{error:#}");
            logging::report_fatal_error(
                &redactor.map_or(message.clone(), |redactor| redactor.redact(message).into()),
            );
            ExitCode::FAILURE
        })
    }
}

impl Command {
    async fn run(self, env: &Env) -> Result<ExitCode> {
        match self {
            Self::Serve { workers } => {
                serve::run(env, serve::Role { receive: true, workers, kinds: Vec::new() }).await?
            }
            Self::Worker { workers, kinds } => {
                serve::run(env, serve::Role { receive: false, workers, kinds }).await?
            }
            Self::Migrate => db::migrate(env).await?,
            Self::Init(options) => init::run(env, &options).await?,
            Self::Policy(PolicyCommand::Check { file, json }) => return policy::check(env, &file, json),
            Self::Reduce(options) => reduce::run(env, &options)?,
            Self::Jobs(options) => jobs::run(env, options).await?,
            Self::Fix(options) => return fix::run(env, options).await,
            Self::Ci(command) => return ci::run(env, command).await,
            Self::Repair(options) => return repair::run(env, options).await,
            Self::Repos(options) => return repos::run(env, options).await,
            Self::GithubApp(command) => return github_app::run(env, command).await,
            Self::Slack(command) => slack::run(command)?,
            Self::Token(options) => token::run(env, options).await?,
            Self::Inspect(options) if !options.has_subject() => jobs::recent(env, options.json).await?,
            Self::Inspect(options) => inspect::run(env, options).await?,
            Self::Logs(options) => logs::run(env, options).await?,
            Self::Doctor(options) => return doctor::run(env, options).await,
            Self::Selftest { json } => return selftest::run(env, json).await,
            Self::Audit(command) => return audit::run(env, command).await,
            Self::Mcp => mcp::run(env).await?,
            Self::Knowledge(command) => knowledge::run(env, command).await?,
            Self::Db(command) => db::run(env, command).await?,
            Self::Completions { shell } => completions::print(Cli::command(), shell)?,
            Self::Man { dir } => completions::write_man_pages(Cli::command(), &dir)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
