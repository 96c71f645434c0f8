//! The repositories that the operator has tied to a run's alerts: what changed in them, and their source, read-only.

use std::collections::{BTreeSet, HashMap};

use chrono::{TimeDelta, Utc};
use pitcrew_forge::{Happening, git::Repository, locate};
use pitcrew_logs::SourceFile;
use serde::Deserialize;

use super::context::TurnContext;

/// The most that is fetched of a repository's head, and again of its recent history.
const MAX_FETCHED_BYTES: u64 = 256 << 20;
const MAX_REPOS_AT_ONCE: usize = 10;
const LINES_AT_ONCE: usize = 400;

/// The arguments of `read_source`.
#[derive(Deserialize)]
pub(super) struct Reading {
    repo: Option<String>,
    path: Option<String>,
    offset: Option<usize>,
    search: Option<String>,
    commit: Option<String>,
}

impl Reading {
    pub fn citation(&self) -> String {
        let given = [&self.commit, &self.search, &self.path].into_iter().flatten().find(|it| !it.is_empty());
        format!("read_source {}", given.map_or("", String::as_str))
    }
}

/// The repositories that one conversation has fetched.
pub(super) struct Sources<'a> {
    scope: TurnContext<'a>,
    fetched: HashMap<String, Repository>,
}

/// Lists the repositories of a run's alerts. A question may be about any that the operator has named.
pub(super) fn repos_of(scope: TurnContext<'_>) -> Vec<String> {
    let (subjects, mut repos) = (&scope.turn.subjects, scope.context.repos.targets());
    let tied: BTreeSet<_> = subjects.iter().flat_map(|subject| &subject.repos).collect();
    repos.retain(|repo| subjects.is_empty() || tied.contains(repo));
    repos
}

impl<'a> Sources<'a> {
    pub fn new(scope: TurnContext<'a>) -> Self {
        Self { scope, fetched: HashMap::new() }
    }

    /// Returns the operator's name for a repository. Where there is only one, no name means that.
    pub fn find(&self, name: &str) -> Result<String, String> {
        let repos = repos_of(self.scope);
        let is_it = |repo: &&String| {
            [repo, repo.rsplit(':').next().unwrap_or_default()].iter().any(|it| it.eq_ignore_ascii_case(name))
        };
        let found =
            repos.iter().find(is_it).or(repos.first().filter(|_| name.is_empty() && repos.len() == 1));
        found.cloned().ok_or_else(|| {
            format!("repo should be one of those that are tied to this run: [{}]", repos.join(", "))
        })
    }

    /// Lists the deployments, merges and commits of the repositories whose names hold `part`. What cannot be read of
    /// one is said in its place.
    pub async fn changes(&mut self, hours: u16, part: &str) -> Vec<String> {
        let (mut lines, mut repos) = (Vec::new(), repos_of(self.scope));
        repos.retain(|repo| repo.to_lowercase().contains(&part.to_lowercase()));
        let (since, others) = (
            Utc::now() - TimeDelta::hours(hours.into()),
            repos.split_off(repos.len().min(MAX_REPOS_AT_ONCE)),
        );
        for repo in repos {
            let project =
                locate(&self.scope.context.forges, &repo).map(|(forge, repo_ref)| forge.project(&repo_ref));
            let commits = async { self.fetch(&repo).await?.recent_commits(hours).await.map_err(text) }.await;
            let (mut found, mut troubles) = (Vec::new(), Vec::new());
            if let Ok(project) = project {
                let (deployments, merges) = tokio::join!(project.deployments(since), project.merges(since));
                for (what, read) in [("deployments", deployments), ("merges", merges)] {
                    let line = |Happening { at, what }| format!("{} {what}", at.format("%FT%TZ"));
                    read.map_or_else(
                        |error| troubles.push(format!("Its {what} cannot be read: {error}")),
                        |all| found.extend(all.into_iter().map(line)),
                    );
                }
            }
            commits.map_or_else(
                |error| troubles.push(format!("Its commits cannot be read: {error}")),
                |all| found.extend(all),
            );
            found.sort_by_cached_key(|line| {
                std::cmp::Reverse(
                    line.split(' ').next().and_then(|at| chrono::DateTime::parse_from_rfc3339(at).ok()),
                )
            });
            lines.push(format!(
                "# {repo}: {} changes in the last {hours} hours, the newest first",
                found.len()
            ));
            lines.extend(troubles.into_iter().chain(found));
        }
        lines.extend((!others.is_empty()).then(|| format!("Ask for these by name: {}", others.join(", "))));
        lines
    }

    /// Reads the default branch: a commit's diff, the lines that hold a text, a file, or the names of the files in a folder.
    /// The inner error is the model's mistake.
    pub async fn read(&mut self, reading: Reading) -> Result<Result<String, String>, String> {
        let given =
            |text: Option<String>| text.filter(|text| !text.is_empty()).map(|text| text.replace('\0', ""));
        let (redactor, path) =
            (&self.scope.context.services.redactor, given(reading.path).unwrap_or_default());
        let path = path.trim_start_matches("./").trim_matches('/');
        let repo = match self.find(&reading.repo.unwrap_or_default()) {
            Ok(repo) => repo,
            Err(mistake) => return Ok(Err(mistake)),
        };
        let repository = self.fetch(&repo).await?;
        let mut lines = if let Some(commit) = given(reading.commit) {
            let shown = repository.show_commit(&commit).await.map_err(text)?;
            return Ok(shown
                .map(|diff| redactor.redact(diff).into())
                .ok_or_else(|| "No recent commit of the default branch has that id.".into()));
        } else if let Some(wanted) = given(reading.search) {
            repository.search(&wanted).await.map_err(text)?
        } else if let Some(bytes) = repository.read_files(&[path]).await.map_err(text)?.pop().flatten() {
            let (file, skip) =
                (SourceFile::new(&bytes, redactor), reading.offset.unwrap_or(1).saturating_sub(1));
            let shown: String = (skip + 1..)
                .zip(file.show(skip, LINES_AT_ONCE).lines())
                .map(|(number, line)| format!("{number}\t{line}\n"))
                .collect();
            return Ok(Ok(format!("{shown}[The file has {} lines.]", file.line_count())));
        } else {
            repository.paths().await.map_err(text)?
        };
        lines.retain(|line| line.starts_with(path));
        Ok(Ok(if lines.is_empty() { "Nothing was found.".into() } else { lines.join("\n") }))
    }

    async fn fetch(&mut self, repo: &str) -> Result<&Repository, String> {
        if !self.fetched.contains_key(repo) {
            let (forge, repo_ref) = locate(&self.scope.context.forges, repo)?;
            let remote = forge.project(&repo_ref).remote().await.map_err(text)?;
            let branch = remote.default_branch().await.map_err(text)?.ok_or("it has no default branch")?;
            let [head] = remote.heads([&branch]).await.map_err(text)?;
            let dir = self.scope.folder.join(&format!("source-{:x}", rand::random::<u64>())).map_err(text)?;
            let repository =
                Repository::stage(dir, &remote, head.ok_or("it has no commit")?, false, MAX_FETCHED_BYTES)
                    .await
                    .map_err(text)?;
            repository.fetch_recent_history(&remote).await.map_err(text)?;
            self.fetched.insert(repo.into(), repository);
        }
        Ok(&self.fetched[repo])
    }
}

fn text(error: impl ToString) -> String {
    error.to_string()
}
