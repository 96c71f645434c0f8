//! Every setting, read once into types. `.env.example` lists them, and a test keeps the two in step.

mod access;
mod agent;
mod chat;
mod clients;
mod database;
mod dotenv;
mod entries;
mod env;
mod forges;
mod model;
mod oidc;
mod oncall;
mod redactor;
mod registries;
mod rotating;
mod sandbox;
mod secrets;
mod telemetry;
mod webhook_secrets;

use std::{path::PathBuf, time::Duration};

use self::env::{MIB, data_dir};
pub use self::{
    access::AccessConfig,
    agent::AgentConfig,
    clients::ClientLimits,
    database::DatabaseConfig,
    env::{Env, path},
    forges::{ForgesConfig, github_addresses, github_settings, max_policy_bytes, policy_files},
    model::ModelConfig,
    oidc::{GroupRole, ONLY_WITH_REPOS, OidcConfig},
    oncall::{KnowledgeFiles, OncallConfig, ReceiverSecrets},
    registries::job_secrets,
    rotating::Rotating,
    telemetry::{FileConfig, OtlpConfig, TelemetryConfig},
    webhook_secrets::WebhookSecrets,
};
use pitcrew_fix::{Limits, Registry};
use pitcrew_repair::Rules;
use pitcrew_runtime::Budget;
use pitcrew_upkeep::Retention;
use secrecy::SecretString;

/// The settings that it takes to make a fix, with or without a fleet.
pub struct WorkConfig {
    pub data_dir: PathBuf,
    pub model: ModelConfig,
    pub sandbox: pitcrew_sandbox::Settings,
    /// The settings for fetching toolchains, or `None` if only the worker's own may be used.
    pub toolchains: Option<pitcrew_toolchains::Settings>,
    pub limits: Limits,
    pub registries: Vec<Registry>,
}

impl WorkConfig {
    pub fn read(env: &Env) -> Self {
        let (data_dir, model) = (data_dir(env), ModelConfig::read(env));
        // A token is about four bytes, so one output takes at most an eighth of a small window.
        let shown_bytes =
            model.context_window.map_or(32 * 1024, |tokens| (tokens as usize / 2).min(32 * 1024));
        let limits = Limits {
            log_bytes: env.number("PITCREW_MAX_LOG_BYTES", 1024..=1 << 40).unwrap_or(1024 * MIB),
            shown_bytes: env.number("PITCREW_MAX_OUTPUT_BYTES", 1024..=4 << 20).unwrap_or(shown_bytes),
            patch_bytes: env.number("PITCREW_MAX_PATCH_BYTES", 1024..=128 * MIB).unwrap_or(8 * MIB),
            time: Duration::from_secs(
                env.number("PITCREW_REPAIR_TIMEOUT_SECONDS", 1..=86_400).unwrap_or(3600),
            ),
            turns: env.number("PITCREW_MAX_TURNS", 1..=1000).unwrap_or(50),
            usd: Some(env.number("PITCREW_REPAIR_BUDGET_USD", 0.0..=1e9).unwrap_or(10.0))
                .filter(|usd| *usd > 0.0),
        };
        let toolchains = sandbox::toolchains(env, &data_dir);
        Self {
            sandbox: sandbox::read(env, &data_dir),
            toolchains,
            data_dir,
            model,
            limits,
            registries: registries::read(env),
        }
    }
}

/// The settings of the HTTP server.
#[derive(Clone)]
pub struct ReceiverConfig {
    pub host: String,
    pub port: u16,
    pub webhook_secrets: WebhookSecrets,
    pub max_body_bytes: usize,
    pub max_api_bytes: usize,
    pub clients: ClientLimits,
    pub max_streams: usize,
    pub open_metrics: bool,
    /// The address at which people reach this deployment, for links.
    pub public_url: Option<String>,
    pub token: Option<SecretString>,
    pub oidc: Option<OidcConfig>,
}

/// All the settings of a server or a worker.
pub struct Config {
    pub database: DatabaseConfig,
    pub receiver: ReceiverConfig,
    pub forges: ForgesConfig,
    pub rules: Rules,
    pub work: WorkConfig,
    pub access: AccessConfig,
    pub oncall: OncallConfig,
    pub agent: AgentConfig,
    pub workers: u16,
    pub lease: Duration,
    pub grace: Duration,
    pub budget: Budget,
    pub alarm_url: Option<SecretString>,
    pub retention: Retention,
    pub telemetry: TelemetryConfig,
}

impl Config {
    /// Reads the settings. Call [`Env::check`] before using them: a faulty setting is read as its default.
    pub fn read(env: &Env) -> Self {
        let days =
            |name, default| Some(env.number(name, 0..=36_500).unwrap_or(default)).filter(|days| *days > 0);
        let usd =
            |name, default| Some(env.number(name, 0.0..=1e9).unwrap_or(default)).filter(|usd| *usd > 0.0);
        let most = |name, default| {
            Some(env.number(name, 0..=1_i64 << 40).unwrap_or(default)).filter(|most| *most > 0)
        };
        let tokens = |name| env.number(name, 0..=u64::MAX).filter(|tokens| *tokens > 0);
        let budget = Budget {
            fleet_usd: usd("PITCREW_DAILY_BUDGET_USD", 50.0),
            fleet_tokens: tokens("PITCREW_DAILY_BUDGET_TOKENS"),
            repo_usd: usd("PITCREW_REPO_DAILY_BUDGET_USD", 0.0),
            repo_tokens: tokens("PITCREW_REPO_DAILY_BUDGET_TOKENS"),
            kept_share: env.number("PITCREW_KEPT_BUDGET_SHARE", 0.0..=0.5).unwrap_or(0.2),
        };
        let max_body_bytes = env.number("PITCREW_MAX_WEBHOOK_BYTES", 1024..=256 << 20).unwrap_or(25 << 20);
        let max_api_bytes = env.number("PITCREW_MAX_API_BYTES", 1024..=256 << 20).unwrap_or(1 << 20);
        Self {
            receiver: ReceiverConfig {
                host: env.get("HOST").unwrap_or("127.0.0.1").into(),
                port: env.number("PORT", 0..=u16::MAX).unwrap_or(3000),
                webhook_secrets: WebhookSecrets::read(env),
                max_body_bytes,
                max_api_bytes,
                clients: ClientLimits::read(env, max_body_bytes.max(max_api_bytes)),
                max_streams: env.number("PITCREW_MAX_STREAMS", 1..=100_000).unwrap_or(100),
                open_metrics: env.switch("PITCREW_OPEN_METRICS").unwrap_or(false),
                public_url: env.base_url("PITCREW_PUBLIC_URL"),
                token: env.get("PITCREW_TOKEN").map(Into::into),
                oidc: OidcConfig::read(env),
            },
            database: DatabaseConfig::read(env),
            forges: ForgesConfig::read(env),
            rules: forges::rules(env),
            work: WorkConfig::read(env),
            access: AccessConfig::read(env),
            workers: env.number("PITCREW_WORKERS", 0..=u16::MAX).unwrap_or(4),
            lease: Duration::from_secs(env.number("PITCREW_LEASE_SECONDS", 1..=3600).unwrap_or(30)),
            grace: Duration::from_secs(
                env.number("PITCREW_SHUTDOWN_GRACE_SECONDS", 0..=86_400).unwrap_or(20),
            ),
            oncall: OncallConfig::read(env, budget),
            agent: AgentConfig::read(env),
            budget,
            alarm_url: env.hook_url("PITCREW_ALARM_URL"),
            retention: Retention {
                jobs: days("PITCREW_RETENTION_DAYS", 90),
                deliveries: days("PITCREW_DELIVERY_RETENTION_DAYS", 14),
                logs: most("PITCREW_LOG_RETENTION_JOBS", 50_000),
                log_bytes: most("PITCREW_LOG_RETENTION_MIB", 2048).map(|mib| mib << 20),
                audit: days("PITCREW_AUDIT_RETENTION_DAYS", 400),
            },
            telemetry: TelemetryConfig::read(env),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn env(pairs: &[(&str, &str)]) -> Env {
        Env::new(pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())))
    }

    #[test]
    fn the_example_file_lists_every_setting_and_changes_none() {
        let example = include_str!("../../.env.example");
        assert_eq!(dotenv::parse(example.as_bytes()), Ok(Vec::new()));
        let uncommented: String = example
            .lines()
            .filter_map(|line| line.strip_prefix('#'))
            .filter(|line| line.starts_with(char::is_uppercase))
            .flat_map(|line| [line, "\n"])
            .collect();
        let pairs = dotenv::parse(uncommented.as_bytes()).unwrap();
        let listed: BTreeSet<_> = pairs.iter().map(|(name, _)| name.clone()).collect();

        let (env, blank) = (Env::new(pairs), env(&[]));
        let figures = |c: Config| {
            format!(
                "{:?}",
                (
                    c.work.limits,
                    (c.oncall.runs, c.oncall.intake.remediations, c.oncall.intake.levels),
                    c.rules,
                    c.budget,
                    c.retention,
                    c.lease,
                    c.grace,
                    c.workers,
                    c.work.sandbox.limits,
                    c.work.model.retries
                )
            )
        };
        assert_eq!(figures(Config::read(&env)), figures(Config::read(&blank)));
        crate::logging::start(&env);
        env.check().unwrap();
        assert_eq!(listed, env.asked().into_iter().map(String::from).collect());
    }

    #[test]
    fn every_fault_is_reported_at_once_and_no_secret_with_it() {
        let env = env(&[
            ("PORT", "eighty"),
            ("PITCREW_MODEL_PROVIDER", "claude"),
            ("DATABASE_URL", "mysql://app:hunter22@db"),
            ("GITHUB_APP_ID", "1"),
            ("GITHUB_APP_PRIVATE_KEY", "hunter22"),
            ("PITCREW_WORKER", "2"),
        ]);
        Config::read(&env);
        Config::read(&env);
        let faults = env.check().unwrap_err().to_string();
        assert_eq!(faults.lines().count(), 4, "{faults}");
        assert!(faults.contains("PORT is \"eighty\": it should be a number from 0 to 65535"));
        assert!(faults.contains("PITCREW_MODEL_PROVIDER") && !faults.contains("hunter22"));
        assert_eq!(env.warnings(), ["PITCREW_WORKER is no setting; did you mean PITCREW_WORKERS?"]);
    }

    #[test]
    fn a_cap_that_would_do_nothing_is_pointed_out() {
        for repos in ["acme/shop.git", "acme/shop/", "acme/", "/acme", "gitlab.com/acme/shop"] {
            let env = env(&[("PITCREW_REPOS", repos), ("PITCREW_MODE", "observe")]);
            Config::read(&env);
            assert!(env.check().unwrap_err().to_string().contains("such as acme/shop"), "{repos}");
            assert!(env.warnings()[0].contains("PITCREW_MODES"));
        }
    }

    #[test]
    fn one_enterprise_address_gives_the_other() {
        let urls = |pair| {
            github_settings(&env(&[("GITHUB_TOKEN", "t"), pair]))
                .map(|it| [it.api_url, it.server_url])
                .unwrap()
        };
        let enterprise = ["https://git.example.com/api/v3", "https://git.example.com"];
        assert_eq!(urls(("GITHUB_SERVER_URL", "https://git.example.com/")), enterprise);
        assert_eq!(urls(("GITHUB_API_URL", enterprise[0])), enterprise);
        assert_eq!(
            urls(("GITHUB_API_URL", "https://api.github.com")),
            ["https://api.github.com", "https://github.com"]
        );
    }
}
