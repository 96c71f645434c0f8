//! `pitcrew github-app check`: each thing that a repair needs of the App and the repository.

use std::process::ExitCode;

use anyhow::{Context, Result};
use pitcrew_forge::{
    Forge, ForgeError, Project, Provider, RepoName, RepoRef,
    github::{
        GitHub,
        app::{EVENTS, Installation, OPTIONAL_EVENTS, PERMISSIONS},
    },
};
use pitcrew_policy::PolicyFiles;
use serde::Serialize;
use serde_json::json;

use crate::{
    commands::{print, print_json, table},
    config::{Env, github_settings, max_policy_bytes, policy_files},
};

#[derive(Serialize)]
struct Finding {
    kind: &'static str,
    name: String,
    ok: bool,
    cure: Option<String>,
}

impl Finding {
    fn new(kind: &'static str, name: impl Into<String>, cure: Option<String>) -> Self {
        Self { kind, name: name.into(), ok: cure.is_none(), cure }
    }
}

pub async fn run(env: &Env, repo: RepoName, json: bool) -> Result<ExitCode> {
    let (settings, max_bytes) = (github_settings(env), max_policy_bytes(env));
    let policy_files = policy_files(env);
    env.check()?;
    let github = GitHub::new(settings.context(
        "no GitHub App is set. Set GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY, as `pitcrew github-app setup` saves them",
    )?)?;

    let installation = github.installation(&repo).await?;
    let cure = match &installation {
        None => Some(
            "install the App on this repository, under Install App in its settings. If another account owns the App, \
             make one with `pitcrew github-app setup --owner ORGANISATION`",
        ),
        Some(installation) => {
            installation.is_suspended().then_some("unsuspend the App in the owner's settings")
        }
    };
    let mut findings = vec![Finding::new("installation", &*repo, cure.map(Into::into))];
    if let Some(installation) = installation {
        findings.extend(grants(&installation));
        let repo_ref =
            RepoRef { provider: Provider::GitHub, repo: repo.clone(), installation: Some(installation.id) };
        findings.push(policy(&*github.project(&repo_ref), &policy_files, max_bytes).await?);
    }

    let ok = findings.iter().all(|finding| finding.ok);
    if json {
        print_json(&json!({"repo": repo, "ok": ok, "checks": findings}))?;
    } else {
        let row = |it: Finding| {
            [
                if it.ok { "ok" } else { "missing" }.into(),
                it.kind.into(),
                it.name,
                it.cure.unwrap_or_default(),
            ]
        };
        print(table(&findings.into_iter().map(row).collect::<Vec<_>>()))?;
    }
    Ok(if ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn grants(installation: &Installation) -> impl Iterator<Item = Finding> {
    let permissions = PERMISSIONS.map(|(name, level)| {
        let cure = "add it under the App's Permissions & events, then accept the change on the installation";
        Finding::new(
            "permission",
            format!("{name}: {level}"),
            (!installation.grants(name, level)).then(|| cure.into()),
        )
    });
    let is_wanted = |event: &&str| !OPTIONAL_EVENTS.contains(event) || installation.receives(event);
    let events = EVENTS.into_iter().filter(is_wanted).map(|event| {
        let cure = "subscribe to it under the App's Permissions & events";
        Finding::new("event", event, (!installation.receives(event)).then(|| cure.into()))
    });
    permissions.into_iter().chain(events)
}

async fn policy(project: &dyn Project, files: &PolicyFiles, max_bytes: usize) -> Result<Finding> {
    for file in files.paths() {
        let cure = match project.default_branch_file(file, max_bytes).await {
            Ok(None) => continue,
            Ok(Some(bytes)) => files
                .parse(file, &bytes, max_bytes)
                .err()
                .map(|_| format!("it is not valid: `pitcrew policy check {file}` says why")),
            Err(ForgeError::Refused(cause)) => Some(cause),
            Err(error) => return Err(error.into()),
        };
        return Ok(Finding::new("policy", file.clone(), cure));
    }
    if files.default_policy().is_some() {
        return Ok(Finding::new("policy", "PITCREW_DEFAULT_POLICY", None));
    }
    let cure = "write one with `pitcrew init`, and commit it to the default branch";
    Ok(Finding::new("policy", files.paths().join(" or "), Some(cure.into())))
}
