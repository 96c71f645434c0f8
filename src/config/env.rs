//! The variables that settings are read from. Faults are gathered, so that one start shows them all.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
    fs::File,
    io::{ErrorKind, Read},
    ops::RangeInclusive,
    path::{Path, PathBuf},
    str::FromStr,
    sync::{Mutex, MutexGuard, OnceLock, PoisonError},
};

use anyhow::{Context, Result, anyhow, bail};
use pitcrew_forge::git::Repository;
use pitcrew_logs::{MIN_SECRET_CHARS, Redactor};
use secrecy::SecretString;
use url::Url;

use super::{
    dotenv::{self, Fault},
    secrets::{self, is_secret},
};
use crate::compat::variables;

/// The files that settings are read from. The later one wins, and the process's environment wins over both.
pub const FILES: [&str; 2] = [".env", ".env.local"];
pub(super) const MIB: u64 = 1 << 20;
const MAX_FILE_BYTES: u64 = MIB;

/// What reading the settings has shown so far.
#[derive(Default)]
struct Notes {
    asked: BTreeSet<&'static str>,
    faults: Vec<String>,
}

/// The variables of the process and of its [`FILES`].
pub struct Env {
    pub(super) values: BTreeMap<String, String>,
    /// Why a setting's `_FILE` gave no value. A fault only once it is asked for: it may be another program's.
    unread: BTreeMap<String, String>,
    files: Vec<&'static str>,
    notes: Mutex<Notes>,
    pub(super) redactor: OnceLock<Redactor>,
}

impl Env {
    /// Makes an environment of these variables. An empty value counts as unset. A secret `NAME` is read from the file that `NAME_FILE` names.
    pub fn new(pairs: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut values: BTreeMap<_, _> =
            pairs.into_iter().map(|(name, value)| (name, value.trim().to_owned())).collect();
        values.retain(|_, value| !value.is_empty());
        let mut env = Self {
            values,
            unread: BTreeMap::new(),
            files: Vec::new(),
            notes: Mutex::default(),
            redactor: OnceLock::new(),
        };
        for (name, file) in env.filed() {
            match secrets::read_file(&name, &file) {
                Ok(None) => None,
                _ if env.values.contains_key(&name) => {
                    let fault = format!("{name} and {name}_FILE are both set: keep one");
                    env.unread.insert(name, fault)
                }
                Ok(Some(value)) => env.values.insert(name, value),
                Err(fault) => env.unread.insert(name, fault),
            };
        }
        env
    }

    /// Lists the secrets that are given as files, each with its file.
    fn filed(&self) -> Vec<(String, PathBuf)> {
        let filed = self
            .values
            .iter()
            .filter_map(|(variable, file)| Some((secrets::filed_by(variable, &self.values)?, file)));
        filed.map(|(name, file)| (name.into(), path(self, file))).collect()
    }

    /// The files that secrets come from, which no sandbox may see.
    pub fn secret_files(&self) -> Vec<PathBuf> {
        let database = self.values.get("DATABASE_URL").and_then(|url| Url::parse(url).ok());
        let options = database.iter().flat_map(Url::query_pairs);
        let client_key = options
            .filter(|(key, _)| key == "sslkey" || key == "ssl-key")
            .map(|(_, file)| PathBuf::from(&*file));
        let named =
            ["PGSSLKEY", "PGPASSFILE"].into_iter().filter_map(|name| self.system(name)).map(PathBuf::from);
        self.filed().into_iter().map(|(_, file)| file).chain(client_key).chain(named).collect()
    }

    /// Reads the files and the process's environment. What the files hold stays in here: no child process inherits it.
    pub fn load() -> Result<Self> {
        Self::load_from(FILES.to_vec())
    }

    /// Loads the settings of a command that runs a project's code. A committed file is the project's own, and must
    /// not choose what its sandbox may reach or where the model's key goes.
    pub async fn load_beside_project() -> Result<Self> {
        let mut files = Vec::new();
        for name in FILES.into_iter().filter(|name| Path::new(name).is_file()) {
            match Repository::tracks(Path::new("."), name).await {
                true => eprintln!("{name} is committed, so Pitcrew reads no settings from it."),
                false => files.push(name),
            }
        }
        Self::load_from(files)
    }

    fn load_from(files: Vec<&'static str>) -> Result<Self> {
        let mut pairs = Vec::new();
        for &name in &files {
            let mut bytes = Vec::new();
            match File::open(name).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)) {
                // A Python environment is often called `.env`.
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::IsADirectory) => {
                    continue;
                }
                read => read.with_context(|| format!("cannot read {name}"))?,
            };
            if bytes.len() as u64 > MAX_FILE_BYTES {
                bail!("{name} is over the limit of 1 MiB. It should hold only NAME=value lines");
            }
            pairs.extend(
                dotenv::parse(&bytes).map_err(|Fault(line, cause)| anyhow!("{name}:{line}: {cause}"))?,
            );
        }
        let process = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        Ok(Self { files, ..Self::new(pairs.into_iter().chain(process)) })
    }

    /// Those of [`FILES`] that settings were looked for in.
    pub fn files(&self) -> &[&'static str] {
        &self.files
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn entry(&self, name: &str) -> Option<(&String, &String)> {
        if let Some(fault) = self.unread.get(name) {
            self.complain(fault);
        }
        self.values.get_key_value(name)
    }

    /// The name under which a setting is really set, and its value.
    fn find(&self, name: &'static str) -> Option<(&String, &String)> {
        self.notes().asked.insert(name);
        self.entry(name).or_else(|| self.entry(&variables::other_name(name)?))
    }

    pub fn get(&self, name: &'static str) -> Option<&str> {
        self.find(name).map(|(_, value)| value.as_str())
    }

    /// Returns a variable that belongs to the system, such as `PATH`.
    pub fn system(&self, name: &str) -> Option<&str> {
        self.entry(name).map(|(_, value)| value.as_str())
    }

    /// Notes a fault for [`Env::check`] to report.
    pub fn complain(&self, fault: impl Into<String>) {
        let (fault, mut notes) = (fault.into(), self.notes());
        // A setting may be read twice.
        if !notes.faults.contains(&fault) {
            notes.faults.push(fault);
        }
    }

    /// Reads a setting. The function `read` fails with what the value should be.
    pub fn read<T, E: Display>(
        &self,
        name: &'static str,
        read: impl FnOnce(&str) -> Result<T, E>,
    ) -> Option<T> {
        let (name, value) = self.find(name)?;
        let shown = if is_secret(name) || name.ends_with("_URL") {
            "not valid".into()
        } else {
            format!("{value:.80?}")
        };
        read(value)
            .map_err(|expected| self.complain(format!("{name} is {shown}: it should be {expected}")))
            .ok()
    }

    pub fn parsed<T: FromStr<Err: Display>>(&self, name: &'static str) -> Option<T> {
        self.read(name, str::parse)
    }

    pub fn number<T: FromStr + PartialOrd + Display>(
        &self,
        name: &'static str,
        range: RangeInclusive<T>,
    ) -> Option<T> {
        self.read(name, |text| {
            let number = text.replace('_', "").parse().ok().filter(|number| range.contains(number));
            number.ok_or_else(|| format!("a number from {} to {}", range.start(), range.end()))
        })
    }

    /// Reads a setting that is one of a few words. The first is the default.
    pub fn choice<T: Copy>(&self, name: &'static str, choices: &[(&str, T)]) -> T {
        let chosen = self.read(name, |text| {
            let found = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(text));
            found.ok_or_else(|| {
                format!("one of {}", choices.iter().map(|(word, _)| *word).collect::<Vec<_>>().join(", "))
            })
        });
        chosen.unwrap_or(&choices[0]).1
    }

    pub fn switch(&self, name: &'static str) -> Option<bool> {
        self.read(name, |text| match &*text.to_lowercase() {
            "true" | "on" | "yes" | "1" => Ok(true),
            "false" | "off" | "no" | "0" => Ok(false),
            _ => Err("true or false"),
        })
    }

    /// Reads an HTTP address that is posted to, and may be a secret.
    pub fn hook_url(&self, name: &'static str) -> Option<SecretString> {
        self.read(name, |text| {
            let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
            url.map(|_| text.into()).ok_or("an address such as https://hooks.example.com/path")
        })
    }

    /// Reads an HTTP address with no credentials in it, less its trailing slash.
    pub fn base_url(&self, name: &'static str) -> Option<String> {
        self.read(name, |text| {
            let is_plain = |url: &Url| {
                url.authority().find('@').is_none() && url.query().is_none() && url.fragment().is_none()
            };
            let url =
                Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && is_plain(url));
            let url = url.ok_or("an address such as https://example.com/path, with no user or query")?;
            Ok::<_, &str>(url.as_str().trim_end_matches('/').to_owned())
        })
    }

    /// Fails with every fault so far.
    pub fn check(&self) -> Result<()> {
        match std::mem::take(&mut self.notes().faults) {
            faults if faults.is_empty() => Ok(()),
            faults => bail!("{}", faults.join("\n")),
        }
    }

    pub fn is_secret(name: &str) -> bool {
        is_secret(name)
    }

    /// The settings that have been read.
    pub fn asked(&self) -> BTreeSet<&'static str> {
        self.notes().asked.clone()
    }

    /// What is probably a mistake, once all settings have been read.
    pub fn warnings(&self) -> Vec<String> {
        let asked = self.asked();
        let unknown = self.values.keys().filter(|name| {
            name.starts_with("PITCREW_")
                && !asked.contains(name.as_str())
                && secrets::filed_by(name, &self.values).is_none()
        });
        let unknown = unknown.map(|name| {
            let distance = |known: &&str| strsim::damerau_levenshtein(name, known);
            let least = asked.iter().map(distance).fold(2, usize::min);
            let near: Vec<_> = asked.iter().copied().filter(|known| distance(known) == least).collect();
            match near.is_empty() {
                false => format!("{name} is no setting; did you mean {}?", near.join(" or ")),
                true => format!("{name} is no setting; .env.example lists them all"),
            }
        });
        let short =
            self.values.iter().filter(|(name, value)| is_secret(name) && value.len() < MIN_SECRET_CHARS);
        let short = short.map(|(name, _)| {
            format!("{name} is too short to be redacted; give it {MIN_SECRET_CHARS} characters or more")
        });
        unknown.chain(short).collect()
    }
}

/// Reads a path. No shell reads a `.env` file, so `~` is expanded here.
pub fn path(env: &Env, text: &str) -> PathBuf {
    let path = match text.strip_prefix("~/").zip(env.system("HOME")) {
        Some((rest, home)) => Path::new(home).join(rest),
        None => text.into(),
    };
    std::path::absolute(&path).unwrap_or(path)
}

/// Returns the folder in which Pitcrew keeps its files.
pub(super) fn data_dir(env: &Env) -> PathBuf {
    let in_home = env.system("HOME").map(|home| Path::new(home).join(".local/share"));
    let own = env
        .system("XDG_DATA_HOME")
        .map(PathBuf::from)
        .or(in_home)
        .filter(|_| !rustix::process::geteuid().is_root());
    let given = env.get("PITCREW_DATA_DIR").map(|dir| path(env, dir));
    given.unwrap_or_else(|| own.unwrap_or("/var/lib".into()).join("pitcrew"))
}
