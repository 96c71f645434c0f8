//! `pitcrew init`.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use pitcrew_policy::{FILE_NAME, SHORTEST};

use super::{
    ci::{as_table, listed},
    local::{LocalProject, PolicySource},
    print,
};
use crate::config::{Env, policy_files};

#[derive(Args)]
pub struct Options {
    /// The repository's root
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Write it although there is a policy already
    #[arg(long)]
    force: bool,
    /// Print it instead
    #[arg(long)]
    print: bool,
}

pub async fn run(env: &Env, options: &Options) -> Result<()> {
    let dir = &options.dir;
    ensure!(dir.is_dir(), "{} is not a folder. Name the repository's root", dir.display());
    let existing = policy_files(env)
        .paths()
        .iter()
        .map(String::as_str)
        .chain([FILE_NAME])
        .map(|name| dir.join(name))
        .find(|file| file.symlink_metadata().is_ok());
    if let Some(file) = existing.filter(|_| !options.force && !options.print) {
        bail!(
            "{} is there already. See it with `pitcrew policy check`, or start again with --force",
            file.display()
        );
    }
    let rows = listed(&LocalProject::find(env, dir, PolicySource::Defaults)?.jobs().await?);
    let jobs = match rows.is_empty() {
        true => NOTHING_TO_REPLAY.into(),
        false => format!(
            "A repair replays the job that failed. One that cannot run gets an unproven fix.\n\n{}",
            as_table(&rows)
        ),
    };
    if options.print {
        eprintln!("{jobs}\n");
        return print(SHORTEST.trim_end());
    }
    let file = dir.join(FILE_NAME);
    fs::write(&file, SHORTEST).with_context(|| format!("cannot write {}", file.display()))?;
    print(format_args!("{jobs}\n\nWrote {}. Commit it to the default branch.", file.display()))
}

const NOTHING_TO_REPLAY: &str = "No job in .github/workflows or .gitlab-ci.yml is started by a push or a pull request. \
                       Fixes will be unproven until there is one, or the policy has verificationCommands.";
