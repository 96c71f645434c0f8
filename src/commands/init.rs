//! `pitcrew init`.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use pitcrew_forge::policy::{self, FILE_NAMES};

use super::print;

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

pub fn run(options: &Options) -> Result<()> {
    let dir = &options.dir;
    ensure!(dir.is_dir(), "{} is not a folder. Name the repository's root", dir.display());
    let existing = FILE_NAMES.iter().map(|name| dir.join(name)).find(|file| file.symlink_metadata().is_ok());
    if let Some(file) = existing.filter(|_| !options.force && !options.print) {
        bail!(
            "{} is there already. See it with `pitcrew policy check`, or start again with --force",
            file.display()
        );
    }
    if options.print {
        return print(policy::SHORTEST.trim_end());
    }
    let file = dir.join(FILE_NAMES[0]);
    fs::write(&file, policy::SHORTEST).with_context(|| format!("cannot write {}", file.display()))?;
    print(format_args!("Wrote {}. Commit it to the default branch.", file.display()))
}
