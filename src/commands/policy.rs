//! `pitcrew policy check`.

use std::{fs::File, io::Read, path::Path, process::ExitCode};

use anyhow::{Context, Result};
use pitcrew_policy::{Parsed, Policy, PolicyError, PolicyFiles};

use super::{print, print_json};
use crate::config::{Env, max_policy_bytes, policy_files};

pub fn check(env: &Env, file: &Path, json: bool) -> Result<ExitCode> {
    let max_bytes = max_policy_bytes(env);
    env.check()?;
    match read_policy(&policy_files(env), file, max_bytes)? {
        Ok(policy) => if json { print_json(&policy) } else { print(policy) }.map(|()| ExitCode::SUCCESS),
        Err(error) => {
            if json {
                print_json(&error)?;
            }
            eprintln!("{error}");
            Ok(ExitCode::FAILURE)
        }
    }
}

/// Reads a policy file, and prints its warnings. The outer error is that the file cannot be read.
pub(super) fn read_policy(
    files: &PolicyFiles,
    file: &Path,
    max_bytes: usize,
) -> Result<Result<Policy, PolicyError>> {
    let (name, mut bytes) = (file.display().to_string(), Vec::new());
    File::open(file)
        .and_then(|file| file.take(max_bytes as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {name} (`pitcrew init` writes a first policy)"))?;
    Ok(files.parse(&name, &bytes, max_bytes).map(|Parsed { policy, warnings }| {
        for warning in warnings {
            eprintln!("warning: {}", PolicyError { file: name.clone(), problems: vec![warning] });
        }
        policy
    }))
}
