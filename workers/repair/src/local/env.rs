//! What the fix engine gets from a local folder.

use std::path::PathBuf;

use async_trait::async_trait;
use pitcrew_agent::{Message, NumberedCall, Prompt, Reply};
use pitcrew_ci::{Dialect, Trigger};
use pitcrew_fix::{Background, CallWork, Check, FixEnv, FixError, FixStep, GUIDES, Origin, StepWork};
use pitcrew_forge::git::Repository;
use pitcrew_logs::Redactor;
use pitcrew_runtime::StepKey;
use pitcrew_sandbox::Refusal;
use serde_json::Value;

use super::settings::LocalSettings;
use crate::stop::fix_error;

/// How much of a failed fixer's output a person who watches is shown.
const CURE_BYTES: usize = 500;

/// The fix engine's environment for a local folder.
pub(super) struct LocalEnv<'a> {
    pub settings: LocalSettings<'a>,
    pub repository: Repository,
    origin: Origin,
    redactor: Redactor,
}

impl<'a> LocalEnv<'a> {
    pub async fn open(
        settings: LocalSettings<'a>,
        redactor: Redactor,
        git_dir: PathBuf,
    ) -> Result<Self, FixError> {
        let LocalSettings { dir, private, policy, .. } = settings;
        let repository = Repository::snapshot(git_dir, dir, private, policy.max_snapshot_bytes).await?;
        for path in repository.withheld_files() {
            (settings.progress)(&format!(
                "left out {path:?}, which is not committed and may hold credentials"
            ));
        }
        let local = Repository::describe_folder(dir).await;
        let branch = local.branch.or(local.default_branch.clone()).unwrap_or_else(|| "main".into());
        let folder_name = || format!("local/{}", dir.file_name().unwrap_or_default().display());
        let (server_url, name) = local.url.as_deref().and_then(split_remote).unzip();
        let trigger = Trigger {
            repository: name.unwrap_or_else(folder_name),
            server_url: server_url.unwrap_or_else(|| "https://example.com".into()),
            default_branch: local.default_branch.unwrap_or_else(|| branch.clone()),
            branch,
            sha: repository.base().to_string(),
            commit_message: repository.commit_message().await?,
            variables: policy.variables.clone(),
            secrets: settings.job_secrets.clone(),
            ..Trigger::default()
        };
        let origin = Origin { dialects: vec![Dialect::GithubActions, Dialect::GitlabCi], trigger };
        Ok(Self { settings, repository, origin, redactor })
    }
}

/// The forge's web address and the repository's name, from a remote's URL in any of git's forms.
fn split_remote(url: &str) -> Option<(String, String)> {
    let (host, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/')?,
        None => url.split_once(':')?,
    };
    let (host, name) = (host.rsplit('@').next()?, path.trim_matches('/').trim_end_matches(".git"));
    (!host.is_empty() && name.contains('/')).then(|| (format!("https://{host}"), name.to_owned()))
}

#[async_trait]
impl FixEnv for LocalEnv<'_> {
    async fn repository(&self) -> Result<&Repository, FixError> {
        Ok(&self.repository)
    }

    async fn origin(&self) -> Result<&Origin, FixError> {
        Ok(&self.origin)
    }

    async fn background(&self) -> Result<Background, FixError> {
        Ok(Background {
            headline: "A person wants the checks of their own working tree to pass. There is no CI here."
                .into(),
            diff: Repository::own_changes(self.settings.dir, self.settings.private).await,
            guides: self.repository.read_files(&GUIDES).await?,
            instruction: self.settings.instruction.map(Into::into),
            ..Background::default()
        })
    }

    async fn ask(&self, turn: u32, prompt: &Prompt, messages: &[Message]) -> Result<Reply, FixError> {
        (self.settings.progress)(&StepKey::Turn(turn).to_string());
        let models =
            self.settings.models.ok_or_else(|| FixError::Unfixed("no model is configured".into()))?;
        models.ask_alone(&self.redactor, prompt, messages).await.map_err(fix_error)
    }

    async fn step(&self, step: FixStep, work: StepWork<'_>) -> Result<Value, FixError> {
        (self.settings.progress)(&step.to_string());
        work.await
    }

    async fn tool_step(&self, call: NumberedCall<'_>, work: CallWork<'_>) -> Result<Value, FixError> {
        (self.settings.progress)(&StepKey::from(call).to_string());
        Ok(work.await?.0)
    }

    async fn report(&self, check: &Check) {
        let title = check.title();
        (self.settings.progress)(&format!(
            "  {}: {}",
            title.lines().next().unwrap_or_default(),
            check.verdict()
        ));
    }

    async fn report_cure(&self, cure: &Check) {
        self.report(cure).await;
        if cure.failed() {
            cure.output
                .cut(CURE_BYTES, 0)
                .lines()
                .for_each(|line| (self.settings.progress)(&format!("  | {line}")));
        }
    }

    async fn note_refusals(&self, refusals: &[Refusal]) -> Result<(), FixError> {
        refusals.iter().for_each(|refusal| (self.settings.progress)(&format!("  refused: {}", refusal.cure)));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_a_remote_names_the_same_repository() {
        for url in [
            "https://example.com/acme/shop.git",
            "git@example.com:acme/shop.git",
            "ssh://git@example.com/acme/shop",
        ] {
            assert_eq!(split_remote(url), Some(("https://example.com".into(), "acme/shop".into())));
        }
        assert_eq!(split_remote("/srv/shop.git"), None);
    }
}
