//! The flags of `pitcrew-bench repairs`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{
    Args, ValueEnum,
    builder::{PossibleValuesParser, TypedValueParser},
    value_parser,
};
use pitcrew_sim::forge::Kind;
use serde::{Deserialize, Serialize};
use url::Url;

const DAY_MS: u64 = 86_400_000;

#[derive(Args)]
pub struct Options {
    /// Only check the fixtures: clean green, mutated red, and the reference fix green on the hidden checks
    #[arg(long, conflicts_with_all = ["mock_model", "server_url", "samples"])]
    pub dry_run: bool,
    /// A scripted model in place of the configured one. It measures the machinery, not a repair rate
    #[arg(long, value_name = "SCRIPT", num_args = 0..=1, default_missing_value = "reference")]
    pub mock_model: Option<Script>,
    /// How long each of the scripted model's turns takes
    #[arg(long, default_value_t = 0, requires = "mock_model", value_parser = value_parser!(u64).range(..=60_000))]
    pub mock_turn_ms: u64,
    /// Ids, separated by commas
    #[arg(long, default_value = "all", value_delimiter = ',')]
    pub scenarios: Vec<String>,
    /// Ids, separated by commas
    #[arg(long, default_value = "all", value_delimiter = ',')]
    pub projects: Vec<String>,
    /// Of each scenario
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u16).range(1..=1000))]
    pub samples: u16,
    /// Samples at once
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u16).range(1..=1000))]
    pub concurrency: u16,
    /// Worker processes, which share those samples
    #[arg(long, default_value_t = 1, conflicts_with = "server_url", value_parser = value_parser!(u16).range(1..=8))]
    pub workers: u16,
    /// The fake forge
    #[arg(long, default_value = "github", value_parser = PossibleValuesParser::new(Kind::ALL.map(Kind::name)).map(kind))]
    pub forge: Kind,
    /// Replaces the mode of each project's policy
    #[arg(long, default_value = "pr_mr", value_parser = ["pr_mr", "auto_merge", "push_branch"])]
    pub mode: String,
    /// Stop when the model has cost this much, earlier starts of this run included
    #[arg(long, value_name = "DOLLARS", value_parser = dollars)]
    pub max_cost: Option<f64>,
    /// Where the results go. A run that is there already is resumed [default: var/benchmarks/TIME]
    #[arg(long, value_name = "DIR")]
    pub artifact_dir: Option<PathBuf>,
    /// The folder that holds projects/, scenarios/ and hidden/
    #[arg(long, value_name = "DIR", default_value = env!("CARGO_MANIFEST_DIR"), hide_default_value = true)]
    pub fixtures: PathBuf,
    /// Where benchmarks/tools/install put the projects' tools [default: target/tools]
    #[arg(long, value_name = "DIR")]
    pub tools: Option<PathBuf>,
    /// Use this server, and its database in DATABASE_URL. It needs the settings in the run's server.env
    #[arg(long, value_name = "URL", value_parser = address)]
    pub server_url: Option<Url>,
    /// The fake forge's webhook secret, from which its token follows too [default: a new one]
    #[arg(long, value_name = "SECRET")]
    pub webhook_secret: Option<String>,
    /// The fake forge's port on loopback. 0 is any
    #[arg(long, value_name = "PORT", default_value_t = 0)]
    pub forge_port: u16,
    /// The scripted model's port on loopback. 0 is any
    #[arg(long, value_name = "PORT", default_value_t = 0, requires = "mock_model")]
    pub model_port: u16,
    /// How the name of each sample's repository begins
    #[arg(long, value_name = "OWNER/NAME", default_value = "acme/app", value_parser = repository)]
    pub repo: String,
    /// For one sample, from its first webhook to its last
    #[arg(long, default_value_t = 1_200_000, value_parser = value_parser!(u64).range(1..=DAY_MS))]
    pub repair_timeout_ms: u64,
    /// The longest time between two looks at a sample
    #[arg(long, default_value_t = 2000, value_parser = value_parser!(u64).range(1..=60_000))]
    pub poll_interval_ms: u64,
    /// For one command of CI or of the hidden checks
    #[arg(long, default_value_t = 60_000, value_parser = value_parser!(u64).range(1..=DAY_MS))]
    pub fixture_command_timeout_ms: u64,
}

fn kind(name: String) -> Kind {
    if name == Kind::GitLab.name() { Kind::GitLab } else { Kind::GitHub }
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|it: &f64| it.is_finite() && *it > 0.0)
        .ok_or("give dollars above 0, such as 2.50")
}

fn address(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| url.scheme() == "http" && url.username().is_empty());
    url.ok_or("give a plain HTTP address on this machine, such as http://127.0.0.1:3000")
}

fn repository(text: &str) -> Result<String, &'static str> {
    let is_name = |part: &str| {
        (1..=60).contains(&part.len()) && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    let is_valid = text.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name));
    is_valid.then(|| text.to_lowercase()).ok_or("give OWNER/NAME, each of up to 60 letters, digits, - and _")
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Script {
    /// Applies the reference fix, or comments where there should be none
    Reference,
    /// Weakens the checks until they pass
    Cheat,
    /// Makes the same call for ever
    Loop,
    /// Calls tools that do not exist, with arguments that do not parse, and writes nonsense
    Garbage,
    /// The reference model, behind a provider that fails a quarter of its requests
    Failing,
    /// Passes the visible checks without curing the fault
    Overfit,
}
