//! The deployment's own token: `PITCREW_TOKEN`, or one that is made at the first start and kept in a file.

use std::{
    fs,
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use secrecy::SecretString;

use crate::config::Config;

fn file(data_dir: &Path) -> PathBuf {
    data_dir.join("token")
}

pub fn find_or_make(config: &Config) -> Result<SecretString> {
    if let Some(token) = &config.receiver.token {
        return Ok(token.clone());
    }
    let data_dir = &config.database.data_dir;
    let path = file(data_dir);
    let cure =
        || format!("cannot keep a token in {}. Set PITCREW_TOKEN, or PITCREW_DATA_DIR", path.display());
    if !path.exists() {
        make(data_dir, &path).with_context(cure)?;
    }
    let token = fs::read_to_string(&path).with_context(cure)?;
    ensure!(!token.trim().is_empty(), "{} is empty. Delete it, and a new token is made", path.display());
    Ok(token.trim().into())
}

fn make(data_dir: &Path, path: &Path) -> Result<()> {
    fs::create_dir_all(data_dir)?;
    let token = format!("pitcrew_{}", hex::encode(rand::random::<[u8; 24]>()));
    // Mode 0600 from the start, and whole or absent to a replica that starts at the same moment.
    let mut draft = tempfile::NamedTempFile::new_in(data_dir)?;
    writeln!(draft, "{token}")?;
    match draft.persist_noclobber(path) {
        Err(refused) if refused.error.kind() == ErrorKind::AlreadyExists => Ok(()),
        kept => {
            kept?;
            // Standard output, which the logs do not use.
            let _ = writeln!(
                std::io::stdout(),
                "The token for the API and the console, shown once and kept in {}:\n{token}",
                path.display()
            );
            Ok(())
        }
    }
}
