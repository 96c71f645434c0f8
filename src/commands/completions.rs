//! `pitcrew completions` and `pitcrew man`, both made from the command line's own description.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use clap::Command;
use clap_complete::Shell;

use super::print_bytes;

pub fn print(mut command: Command, shell: Shell) -> Result<()> {
    // The generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "pitcrew", &mut script);
    print_bytes(&script)
}

pub fn write_man_pages(command: Command, dir: &Path) -> Result<()> {
    fs::create_dir_all(dir)
        .and_then(|()| clap_mangen::generate_to(command, dir))
        .with_context(|| format!("cannot write to {}. Name a folder of your own", dir.display()))
}
