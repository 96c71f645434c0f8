//! `pitcrew policy check`.

use std::{fs::File, io::Read, path::Path, process::ExitCode};

use anyhow::{Context, Result};
use pitcrew_forge::policy::{Parsed, Policy, PolicyError};

use super::{print, print_json};
use crate::config::{Env, max_policy_bytes};

pub fn check(env: &Env, file: &Path, json: bool) -> Result<ExitCode> {
    let (name, max_bytes) = (file.display().to_string(), max_policy_bytes(env));
    env.check()?;
    let mut bytes = Vec::new();
    File::open(file)
        .and_then(|file| file.take(max_bytes as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {name} (`pitcrew init` writes a first policy)"))?;
    match Policy::parse(&name, &bytes, max_bytes) {
        Ok(Parsed { policy, warnings }) => {
            for warning in warnings {
                eprintln!("warning: {}", PolicyError { file: name.clone(), problems: vec![warning] });
            }
            if json {
                print_json(&policy)?
            } else {
                print(policy)?
            }
            Ok(ExitCode::SUCCESS)
        }
        Err(error) => {
            if json {
                print_json(&error)?;
            }
            eprintln!("{error}");
            Ok(ExitCode::FAILURE)
        }
    }
}
