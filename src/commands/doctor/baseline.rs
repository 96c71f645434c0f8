//! A record of the security posture, and whether it still stands.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::{ErrorKind, Read, Write},
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

use anyhow::{Context, Result, bail};
use pitcrew_sandbox::Engine;
use serde::{Deserialize, Serialize, Serializer};

use super::{Check, Level, has_failed, machine::version_of};
use crate::{
    config::Config,
    posture::{Posture, hash},
};

const FORMAT: u32 = 1;
const MAX_BYTES: u64 = 64 * 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    NotChecked,
    Current,
    /// The settings are the same, and a program is of another version.
    Stale,
    Drifted,
    /// A guard does not work, whatever the baseline says.
    Broken,
    Unverified,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::NotChecked => "NOT_CHECKED",
            Self::Current => "CURRENT",
            Self::Stale => "STALE",
            Self::Drifted => "DRIFTED",
            Self::Broken => "BROKEN",
            Self::Unverified => "UNVERIFIED",
        }
    }
}

impl Serialize for Status {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.name().serialize(serializer)
    }
}

#[derive(Serialize)]
pub struct Drift {
    pub status: Status,
    pub detail: String,
}

impl Drift {
    pub fn not_checked() -> Self {
        Self { status: Status::NotChecked, detail: "give --check-drift and --baseline FILE".into() }
    }
}

/// Every value is a hash.
#[derive(Serialize, Deserialize)]
pub struct Baseline {
    format: u32,
    posture: BTreeMap<String, String>,
    /// The hashes of the programs' versions, with `None` for a program that does not tell.
    programs: BTreeMap<String, Option<String>>,
}

impl Baseline {
    pub async fn take(posture: &Posture, config: &Config) -> Self {
        let settings = &config.work.sandbox;
        let sandbox = match settings.containers.as_ref().map(|containers| containers.engine) {
            None => "bwrap",
            Some(Engine::Podman) => "podman",
            Some(Engine::Docker) => "docker",
        };
        let on_path =
            std::env::split_paths(&settings.path).map(|dir| dir.join(sandbox)).find(|file| file.is_file());
        let programs = [
            ("pitcrew", Some(env!("CARGO_PKG_VERSION").into())),
            ("git", version_of("git").await.ok()),
            ("sandbox", version_of(on_path.unwrap_or(sandbox.into())).await.ok()),
        ];
        let programs = programs.map(|(name, version)| (name.to_owned(), version.map(hash)));
        Self { format: FORMAT, posture: posture.0.clone(), programs: programs.into() }
    }

    /// Compares it with the file `earlier`, or writes it to `new`. Only guards that work are recorded.
    pub fn judge(&self, checks: &[Check], earlier: Option<&Path>, new: Option<&Path>) -> Result<Drift> {
        let unwritten = if new.is_some() { ", so no baseline was written" } else { "" };
        let is_unsure = checks.iter().any(|check| check.name == "guards" && check.status == Level::Warning);
        let silent = self.programs.iter().find(|(_, version)| version.is_none());
        let (status, detail) = match (silent, earlier, new) {
            _ if has_failed(checks) => (Status::Broken, format!("a check above has failed{unwritten}")),
            _ if is_unsure => (Status::Unverified, format!("a guard above was not checked{unwritten}")),
            (Some((name, _)), ..) => {
                (Status::Unverified, format!("the {name} program tells no version{unwritten}"))
            }
            (_, Some(file), _) => match Self::read(file) {
                Ok(earlier) => self.compare(&earlier),
                Err(error) => (Status::Unverified, format!("{error:#}")),
            },
            (_, _, Some(file)) => {
                self.write(file).map(|()| (Status::Current, format!("wrote {}", file.display())))?
            }
            (_, None, None) => return Ok(Drift::not_checked()),
        };
        Ok(Drift { status, detail })
    }

    fn compare(&self, earlier: &Self) -> (Status, String) {
        let cure = "If that is meant, write a new baseline";
        match (changed(&earlier.posture, &self.posture), changed(&earlier.programs, &self.programs)) {
            (Some(parts), _) => (Status::Drifted, format!("the settings of {parts} have changed. {cure}")),
            (_, Some(programs)) => (Status::Stale, format!("the version of {programs} has changed. {cure}")),
            (None, None) => (Status::Current, "the guards hold, and are set as the baseline has them".into()),
        }
    }

    fn read(file: &Path) -> Result<Self> {
        let cure = |fault| format!("{} {fault} (write one with --write-baseline)", file.display());
        let mut bytes = Vec::new();
        File::open(file)
            .and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes))
            .with_context(|| cure("cannot be read"))?;
        let baseline =
            serde_json::from_slice::<Self>(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes));
        baseline
            .ok()
            .filter(|it| it.format == FORMAT)
            .with_context(|| cure("is no baseline that this version reads"))
    }

    fn write(&self, path: &Path) -> Result<()> {
        let mut file = match fs::OpenOptions::new().write(true).create_new(true).mode(0o600).open(path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                bail!("{} exists, and a baseline is never overwritten. Name a new file", path.display())
            }
            opened => opened.with_context(|| format!("cannot write {}", path.display()))?,
        };
        Ok(writeln!(file, "{}", serde_json::to_string_pretty(self)?)?)
    }
}

fn changed<T: PartialEq>(then: &BTreeMap<String, T>, now: &BTreeMap<String, T>) -> Option<String> {
    let names: BTreeSet<_> =
        then.keys().chain(now.keys()).filter(|name| then.get(*name) != now.get(*name)).collect();
    let names: Vec<_> = names.into_iter().map(|name| name.escape_debug().to_string()).collect();
    (!names.is_empty()).then(|| names.join(", "))
}
