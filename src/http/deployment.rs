//! What this replica's settings say, for the console and the API to tell.

use pitcrew_logs::Redactor;
use pitcrew_oncall::InvestigationRules;
use pitcrew_runtime::Budget;
use url::Url;

use crate::{
    config::{AgentConfig, Config, Env, ForgesConfig},
    posture::Posture,
};

/// A name with one of these between its underscores is a secret's.
const SECRET_WORDS: [&str; 5] = ["TOKEN", "SECRET", "KEY", "PASSWORD", "HEADERS"];
const SECRET_URLS: [&str; 4] =
    ["DATABASE_URL", "PITCREW_ALARM_URL", "PITCREW_SLACK_URL", "PITCREW_RETURN_URL"];

/// What the console and the API tell of this replica's settings.
pub struct Deployment {
    /// The settings that are set. A secret has `None`, since its value is not kept here.
    pub values: Vec<(&'static str, Option<String>)>,
    pub agent: AgentConfig,
    pub forges: ForgesConfig,
    pub run_model: Option<RunModel>,
    /// The program that makes sandboxes.
    pub sandbox: String,
    /// The hosts that a run may reach.
    pub run_hosts: Vec<String>,
    pub runs: InvestigationRules,
    pub budget: Budget,
    /// The digest of the settings that the guards depend on.
    pub posture: String,
}

/// The model that runs ask.
pub struct RunModel {
    pub provider: &'static str,
    pub name: String,
    pub base_url: String,
}

impl Deployment {
    pub fn read(env: &Env, config: &Config) -> Self {
        let (redactor, model) = (env.redactor(), &config.work.model);
        let value = |name| {
            let value = Some(env.get(name)?).filter(|it| !is_secret(name) && !holds_secret(it, &redactor));
            Some((name, value.map(String::from)))
        };
        let engine = config.work.sandbox.containers.as_ref().map(|it| format!("{:?}", it.engine));
        Self {
            values: env.asked().into_iter().filter_map(value).collect(),
            agent: config.agent.clone(),
            forges: config.forges.clone(),
            run_model: model.settings.as_ref().zip(model.name_for_runs()).map(|(first, name)| RunModel {
                provider: first.provider.name(),
                name: name.into(),
                base_url: redactor.redact(&first.base_url).into(),
            }),
            sandbox: engine.map_or("bubblewrap".into(), |engine| engine.to_lowercase()),
            run_hosts: config.access.run.hosts.iter().map(ToString::to_string).collect(),
            runs: config.oncall.runs.clone(),
            budget: config.budget,
            posture: Posture::of(env).digest(),
        }
    }

    pub fn is_set(&self, setting: &str) -> bool {
        self.values.iter().any(|(name, _)| *name == setting)
    }
}

fn is_secret(name: &str) -> bool {
    SECRET_URLS.contains(&name) || name.split('_').any(|word| SECRET_WORDS.contains(&word))
}

fn holds_secret(value: &str, redactor: &Redactor) -> bool {
    *redactor.mask(value.as_bytes()) != *value.as_bytes()
        || Url::parse(value).is_ok_and(|url| url.authority().contains('@') || url.query().is_some())
}
