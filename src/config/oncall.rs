//! The settings of alerts, runs and remediations.

use std::{path::PathBuf, time::Duration};

use pitcrew_oncall::{
    Addresses, InvestigationRules, Patterns, RemediationRules, intake::IntakeRules,
    pagerduty::PagerDutySettings, procedure::Allowlists, slack::SlackSettings,
};
use pitcrew_runtime::{Budget, InvestigationBudget};

use super::{Env, Rotating, chat, path};

/// What vouches for a caller at the signed receivers, beside the token.
#[derive(Clone)]
pub struct ReceiverSecrets {
    pub event_secret: Option<Rotating>,
    pub action_secret: Option<Rotating>,
    pub grafana_secret: Option<Rotating>,
    pub slack_secret: Option<Rotating>,
    pub pagerduty_secret: Option<Rotating>,
    pub allows_unsigned: bool,
}

/// What is imported at each start, if it has changed.
#[derive(Default)]
pub struct KnowledgeFiles {
    pub folder: Option<PathBuf>,
    pub prompt: Option<PathBuf>,
    pub roles: Option<PathBuf>,
}

pub struct OncallConfig {
    pub intake: IntakeRules,
    pub runs: InvestigationRules,
    /// Runs at once in one process.
    pub concurrency: Option<u16>,
    /// Whether this process's worker runs remediations.
    pub remediates: bool,
    pub receiver_secrets: ReceiverSecrets,
    pub addresses: Addresses,
    pub slack: Option<SlackSettings>,
    pub pagerduty: Option<PagerDutySettings>,
    pub knowledge: KnowledgeFiles,
}

impl OncallConfig {
    pub fn read(env: &Env, daily: Budget) -> Self {
        let file = |name| env.get(name).map(|text| path(env, text));
        let seconds = |name, least, default| {
            Duration::from_secs(env.number(name, least..=30 * 86_400).unwrap_or(default))
        };
        let list = |name| {
            let entries = |text: &str| {
                text.split(',').map(str::trim).filter(|it| !it.is_empty()).map(String::from).collect()
            };
            env.get(name).map(entries)
        };
        let levels: Option<Vec<String>> = list("PITCREW_ESCALATE_LEVELS");
        let budget = InvestigationBudget {
            cap_usd: Some(env.number("PITCREW_RUN_BUDGET_USD", 0.0..=1e9).unwrap_or(5.0))
                .filter(|usd| *usd > 0.0),
            usd: env.number("PITCREW_BUDGET_USD", 0.0..=1e9).filter(|usd| *usd > 0.0),
            window_hours: env.number("PITCREW_BUDGET_WINDOW_HOURS", 0.01..=8784.0).unwrap_or(24.0),
            daily,
        };
        let declined_titles = file("PITCREW_DECLINE_PATTERNS").and_then(|path| {
            Patterns::read(&path)
                .map_err(|fault| env.complain(format!("PITCREW_DECLINE_PATTERNS: {fault}")))
                .ok()
        });
        let timeout = seconds("PITCREW_DEFAULT_TIMEOUT_SECONDS", 1, 900);
        let (slack, channels) = chat::slack(env);
        let pagerduty_secret =
            Rotating::read(env, "PITCREW_PAGERDUTY_SECRET", "PITCREW_PAGERDUTY_SECRET_PREVIOUS");
        Self {
            slack,
            pagerduty: chat::pagerduty(env),
            intake: IntakeRules {
                channels,
                repos: env.parsed("PITCREW_ALERT_REPOS").unwrap_or_default(),
                expects_incidents: pagerduty_secret.is_some(),
                levels: levels.map(|levels| levels.iter().map(|level| level.to_lowercase()).collect()),
                declined_titles,
                group_by: list("PITCREW_ALERT_GROUP_BY"),
                coalesce_seconds: env
                    .number("PITCREW_COALESCE_WINDOW_SECONDS", 0..=30 * 86_400)
                    .unwrap_or(1800),
                senders: list("PITCREW_FOLLOW_UP_SENDERS").unwrap_or_default(),
                approvers: list("PITCREW_APPROVERS").unwrap_or_default(),
                turn_cap: env.number("PITCREW_MAX_FOLLOW_UPS", 0..=1000).unwrap_or(20),
                budget,
                remediations: RemediationRules {
                    allowlists: Allowlists {
                        commands: file("PITCREW_REMEDIATION_ALLOWLIST"),
                        high_risk: file("PITCREW_REMEDIATION_HIGH_RISK_ALLOWLIST"),
                    },
                    cooldown: seconds("PITCREW_REMEDIATION_COOLDOWN_SECONDS", 0, 900),
                    watch: seconds("PITCREW_REMEDIATION_VERIFY_SECONDS", 0, 3600),
                    timeout: seconds("PITCREW_REMEDIATION_TIMEOUT_SECONDS", 1, 120),
                },
            },
            runs: InvestigationRules {
                budget,
                turns: env.number("PITCREW_MAX_TURNS", 1..=1000).unwrap_or(32),
                timeout,
                longest_timeout: seconds("PITCREW_MAX_TIMEOUT_SECONDS", 1, timeout.as_secs().max(1800)),
                command_timeout: Duration::from_millis(
                    env.number("PITCREW_BASH_TIMEOUT_MS", 100..=86_400_000).unwrap_or(120_000),
                ),
                resumes: env.switch("PITCREW_RESUME_INTERRUPTED").unwrap_or(true),
                verdicts: list("PITCREW_VERDICTS").unwrap_or_default(),
                accepts_memory: env.switch("PITCREW_MEMORY_AUTO_APPLY").unwrap_or(false),
            },
            concurrency: env.number("PITCREW_MAX_CONCURRENT", 1..=u16::MAX),
            remediates: env.switch("PITCREW_REMEDIATE").unwrap_or(true),
            receiver_secrets: ReceiverSecrets {
                event_secret: Rotating::read(env, "PITCREW_EVENT_SECRET", "PITCREW_EVENT_SECRET_PREVIOUS"),
                action_secret: action_secret(env),
                grafana_secret: Rotating::read(
                    env,
                    "PITCREW_GRAFANA_SECRET",
                    "PITCREW_GRAFANA_SECRET_PREVIOUS",
                ),
                slack_secret: Rotating::read(
                    env,
                    "PITCREW_SLACK_SIGNING_SECRET",
                    "PITCREW_SLACK_SIGNING_SECRET_PREVIOUS",
                ),
                pagerduty_secret,
                allows_unsigned: env.switch("PITCREW_ALLOW_UNSIGNED_EVENTS").unwrap_or(false),
            },
            addresses: Addresses {
                return_url: env.hook_url("PITCREW_RETURN_URL"),
                return_secret: env.get("PITCREW_RETURN_SECRET").map(Into::into),
                slack_url: env.hook_url("PITCREW_SLACK_URL"),
            },
            knowledge: KnowledgeFiles {
                folder: file("PITCREW_WORKDIR"),
                prompt: file("PITCREW_SYSTEM_PROMPT_APPEND"),
                roles: file("PITCREW_AGENTS_CONFIG"),
            },
        }
    }

    /// Lists that deny more than their writer may think. They are read anew for each step, so this is no error.
    pub fn warnings(&self) -> Vec<String> {
        let Allowlists { commands, high_risk } = &self.intake.remediations.allowlists;
        let lists = [
            ("PITCREW_REMEDIATION_ALLOWLIST", commands),
            ("PITCREW_REMEDIATION_HIGH_RISK_ALLOWLIST", high_risk),
        ];
        let lists = lists.into_iter().filter_map(|(name, path)| Some((name, Patterns::read(path.as_ref()?))));
        let titles =
            self.intake.declined_titles.clone().map(|patterns| ("PITCREW_DECLINE_PATTERNS", Ok(patterns)));
        let mut warnings = Vec::new();
        for (name, read) in lists.chain(titles) {
            match read {
                Ok(patterns) => {
                    warnings.extend(patterns.skipped().iter().map(|fault| format!("{name} skips {fault}")))
                }
                Err(fault) => warnings.push(format!("{name} allows nothing: {fault}")),
            }
        }
        if self.addresses.return_url.is_some() && self.addresses.return_secret.is_none() {
            warnings.push("PITCREW_RETURN_SECRET is not set, so reports are sent unsigned".into());
        }
        if self.intake.expects_incidents && self.pagerduty.is_none() {
            warnings.push(
                "incidents get no notes without both PITCREW_PAGERDUTY_TOKEN and PITCREW_PAGERDUTY_FROM"
                    .into(),
            );
        }
        warnings
    }
}

/// Reads the secret that signs approvals, which no sender of alerts may know.
fn action_secret(env: &Env) -> Option<Rotating> {
    let names = ["PITCREW_ACTION_SECRET", "PITCREW_ACTION_SECRET_PREVIOUS"];
    let of_senders = [
        "PITCREW_TOKEN",
        "PITCREW_EVENT_SECRET",
        "PITCREW_EVENT_SECRET_PREVIOUS",
        "PITCREW_GRAFANA_SECRET",
        "PITCREW_GRAFANA_SECRET_PREVIOUS",
    ];
    for name in names.into_iter().filter(|name| env.get(name).is_some()) {
        if let Some(other) = of_senders.iter().find(|other| env.get(other) == env.get(name)) {
            env.complain(format!(
                "{name} equals {other}, so a sender of alerts could approve. Give it a value of its own"
            ));
        }
    }
    Rotating::read(env, names[0], names[1])
}
