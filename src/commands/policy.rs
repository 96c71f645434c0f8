//! `pitcrew policy check`.

use std::{fs::File, io::Read, path::Path, process::ExitCode};

use anyhow::{Context, Result};
use pitcrew_policy::{Parsed, Policy, PolicyError, PolicyFiles};

use super::{print, print_json};
use crate::config::{Env, max_policy_bytes, policy_files};

pub const USUAL_FILE: &str = ".pitcrew.yaml";

pub fn check(env: &Env, file: &Path, json: bool) -> Result<ExitCode> {
    let (files, max_bytes) = (policy_files(env), max_policy_bytes(env));
    env.check()?;
    let read = match files.default_policy().filter(|_| file == Path::new(USUAL_FILE) && !file.exists()) {
        Some(default) => {
            eprintln!("There is no {USUAL_FILE} here, so this is the default policy.");
            Ok(default.clone())
        }
        None => read_policy(&files, file, max_bytes)?,
    };
    match read {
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
