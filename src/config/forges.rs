//! The forges' settings, and the operator's rules for what happens there.

use std::{fs::File, io::Read, num::NonZeroU16, sync::Arc, time::Duration};

use anyhow::Result;
use pitcrew_forge::{
    Forge, Provider,
    github::{self, Credentials, GitHub},
    gitlab::{self, GitLab},
};
use pitcrew_policy::{Mode, PolicyFiles};
use pitcrew_repair::Rules;

use super::Env;
use crate::compat::FOREIGN_POLICY_FILE;

/// The address of every forge, and the credentials of those that have some.
#[derive(Clone)]
pub struct ForgesConfig {
    github_url: String,
    github: Option<github::Settings>,
    gitlab_url: String,
    gitlab: Option<gitlab::Settings>,
}

impl ForgesConfig {
    pub fn read(env: &Env) -> Self {
        let gitlab_url = env.base_url("GITLAB_BASE_URL").unwrap_or("https://gitlab.com".into());
        let gitlab_url = gitlab_url.strip_suffix("/api/v4").unwrap_or(&gitlab_url).to_owned();
        let gitlab = env
            .get("GITLAB_TOKEN")
            .map(|token| gitlab::Settings { base_url: gitlab_url.clone(), token: token.into() });
        Self { github_url: github_addresses(env).1, github: github_settings(env), gitlab_url, gitlab }
    }

    /// Returns the address at which people find a forge, whether or not it has credentials.
    pub fn server_url(&self, provider: Provider) -> &str {
        match provider {
            Provider::GitHub => &self.github_url,
            Provider::GitLab => &self.gitlab_url,
        }
    }

    /// Whether any forge has credentials.
    pub fn has_credentials(&self) -> bool {
        Provider::ALL.into_iter().any(|provider| match provider {
            Provider::GitHub => self.github.is_some(),
            Provider::GitLab => self.gitlab.is_some(),
        })
    }

    /// Builds a client for each forge that has credentials.
    pub fn clients(&self) -> Result<Vec<Arc<dyn Forge>>> {
        let client = |provider| match provider {
            Provider::GitHub => {
                Some(GitHub::new(self.github.clone()?).map(|it| Arc::new(it) as Arc<dyn Forge>))
            }
            Provider::GitLab => {
                Some(GitLab::new(self.gitlab.clone()?).map(|it| Arc::new(it) as Arc<dyn Forge>))
            }
        };
        Ok(Provider::ALL.into_iter().filter_map(client).collect::<Result<_, _>>()?)
    }
}

/// Returns the address of GitHub's API, and that of its server.
pub fn github_addresses(env: &Env) -> (String, String) {
    github::addresses(env.base_url("GITHUB_API_URL"), env.base_url("GITHUB_SERVER_URL"))
}

/// Reads GitHub's settings, or returns `None` without credentials. An App wins over a token.
pub fn github_settings(env: &Env) -> Option<github::Settings> {
    let ((api_url, server_url), token) = (github_addresses(env), env.get("GITHUB_TOKEN"));
    let credentials = match (env.get("GITHUB_APP_ID"), env.get("GITHUB_APP_PRIVATE_KEY")) {
        (None, None) => Credentials::Token(token?.into()),
        (Some(id), Some(_)) => env.read("GITHUB_APP_PRIVATE_KEY", |key| {
            Credentials::app(id.into(), key.replace("\\n", "\n").into()).map_err(
                |_| "the whole text of the App's .pem file, in quotes or with \\n for each line break",
            )
        })?,
        _ => {
            env.complain(
                "GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY go together: set both, or neither and GITHUB_TOKEN",
            );
            return None;
        }
    };
    Some(github::Settings { api_url, server_url, credentials })
}

/// Reads the operator's limits on repairs.
pub fn rules(env: &Env) -> Rules {
    let seconds =
        |name, least, default| Duration::from_secs(env.number(name, least..=30 * 86_400).unwrap_or(default));
    let modes = env.read("PITCREW_MODES", |list| {
        let mode = |word: &str| Mode::ALL.into_iter().find(|mode| mode.name().eq_ignore_ascii_case(word));
        let modes = items(list).map(mode).collect::<Option<Vec<_>>>().filter(|modes| !modes.is_empty());
        modes.ok_or("some of pr_mr, push_branch, auto_merge and observe, separated by commas")
    });
    Rules {
        repos: env.parsed("PITCREW_REPOS"),
        modes: modes.unwrap_or(Mode::ALL.into()),
        merge_without_ci: env.choice("PITCREW_ALLOW_MERGE_WITHOUT_CI", &[("false", false), ("true", true)]),
        per_repo: env
            .number("PITCREW_REPO_CONCURRENCY", NonZeroU16::MIN..=NonZeroU16::MAX)
            .unwrap_or(NonZeroU16::MIN.saturating_add(3)),
        policy_files: policy_files(env),
        policy_bytes: max_policy_bytes(env),
        ci_start: seconds("PITCREW_CI_START_SECONDS", 1, 1800),
        ci_end: seconds("PITCREW_CI_TIMEOUT_SECONDS", 1, 86_400),
        sweep_period: Some(seconds("PITCREW_SWEEP_SECONDS", 0, 300)).filter(|period| !period.is_zero()),
        commit_author: env.parsed("PITCREW_COMMIT_AUTHOR"),
        job_secrets: super::registries::job_secrets(env),
    }
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(|c: char| c == ',' || c == ';' || c.is_whitespace()).filter(|item| !item.is_empty())
}

/// Returns the files in which a repository's policy is looked for, in order, with the operator's default.
pub fn policy_files(env: &Env) -> PolicyFiles {
    let one = env.get("PITCREW_REPO_CONFIG_PATH").map(|path| path.trim_start_matches("./").to_owned());
    let (mut files, max_bytes) = (PolicyFiles::new(one, FOREIGN_POLICY_FILE), max_policy_bytes(env));
    if let Some(name) = env.get("PITCREW_DEFAULT_POLICY") {
        let mut bytes = Vec::new();
        let read = File::open(super::path(env, name))
            .and_then(|file| file.take(max_bytes as u64 + 1).read_to_end(&mut bytes));
        match read.map(|_| files.set_default(name, &bytes, max_bytes)) {
            Err(error) => env.complain(format!("PITCREW_DEFAULT_POLICY should be the path of a policy file, and {name:.200} cannot be read: {error}")),
            Ok(Err(error)) => env.complain(format!("PITCREW_DEFAULT_POLICY names a policy that is not valid.\n{error}")),
            Ok(Ok(())) => {}
        }
    }
    files
}

pub fn max_policy_bytes(env: &Env) -> usize {
    // GitHub's API gives no larger file.
    env.number("PITCREW_MAX_POLICY_BYTES", 1024..=1_000_000).unwrap_or(pitcrew_policy::DEFAULT_MAX_BYTES)
}
