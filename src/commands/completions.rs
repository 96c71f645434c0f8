//! `pitcrew completions` and `pitcrew man`, both made from the command line's own description.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

use super::print_bytes;
use crate::cli::Cli;

pub fn print(shell: Shell) -> Result<()> {
    // The generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "pitcrew", &mut script);
    print_bytes(&script)
}

pub fn write_man_pages(dir: &Path) -> Result<()> {
    fs::create_dir_all(dir)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), dir))
        .with_context(|| format!("cannot write to {}. Name a folder of your own", dir.display()))
}
