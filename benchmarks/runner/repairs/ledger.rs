//! A run's folder: its settings, and a line for each sample as it ends, from which it can be resumed.

use std::{
    collections::BTreeMap,
    fs::{self, File, OpenOptions},
    io::{Read, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{options::Script, row::Row};

const SETTINGS: &str = "settings.json";
const ROWS: &str = "results.jsonl";
const MAX_BYTES: u64 = 1 << 30;

/// All that must stay the same for two rows to belong to one run.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    pub model: String,
    pub scripted: Option<Script>,
    pub dry_run: bool,
    pub forge: String,
    pub mode: String,
    pub samples: u16,
    pub scenarios: Vec<String>,
    pub fixtures: String,
    /// A digest of the `pitcrew` binary, which holds the prompts.
    pub pitcrew: String,
    /// Those of Pitcrew's own that were set, and that bear on a result.
    pub environment: BTreeMap<String, String>,
}

pub struct Ledger {
    pub dir: PathBuf,
    file: File,
}

/// The rows in the order in which they were written. A sample's last one stands.
#[derive(Default)]
pub struct History(pub Vec<Row>);

impl Ledger {
    pub fn open(dir: &Path, settings: &Settings) -> Result<(Self, History)> {
        let another = "Choose another --artifact-dir";
        let file = fs::create_dir_all(dir.join("patches"))
            .and_then(|()| OpenOptions::new().read(true).append(true).create(true).open(dir.join(ROWS)))
            .with_context(|| format!("cannot write in {}. {another}", dir.display()))?;
        file.try_lock().with_context(|| format!("another run is using {}. {another}", dir.display()))?;
        let (history, whole_bytes) = read_rows(&file, dir)?;
        if history.0.is_empty() {
            fs::write(dir.join(SETTINGS), serde_json::to_vec_pretty(settings)?)?;
        } else if let Some(difference) = read_settings(dir)?.differences(settings)?.first() {
            bail!(
                "{} holds a run with other settings, {difference}. Restore that to resume it. Or: {another}",
                dir.display()
            );
        }
        file.set_len(whole_bytes)?;
        Ok((Self { dir: dir.to_owned(), file }, history))
    }

    pub fn append(&self, row: &Row) -> Result<()> {
        (&self.file).write_all((serde_json::to_string(row)? + "\n").as_bytes())?;
        Ok(self.file.sync_data()?)
    }

    pub fn keep_patch(&self, row: &Row, patch: &[u8]) -> Result<()> {
        Ok(fs::write(self.dir.join(format!("patches/{}.{}.diff", row.scenario_id, row.sample)), patch)?)
    }

    pub fn keep_log(&self, log: &str) -> Result<()> {
        let mut file = OpenOptions::new().append(true).create(true).open(self.dir.join("pitcrew.log"))?;
        Ok(file.write_all(log.as_bytes())?)
    }
}

impl Settings {
    pub fn differences(&self, other: &Self) -> Result<Vec<String>> {
        let (Value::Object(ours), theirs) = (serde_json::to_value(self)?, serde_json::to_value(other)?)
        else {
            bail!("the settings are not an object")
        };
        let differing = ours.iter().filter(|(name, value)| theirs[name] != **value);
        let mut differing: Vec<_> = differing.collect();
        // A digest differs whenever the choice of scenarios does, and says less.
        differing.sort_by_key(|(name, _)| *name == "fixtures");
        let describe = |(name, value): (&String, &Value)| match value.as_array().zip(theirs[name].as_array())
        {
            Some((ours, theirs)) => {
                format!("{name}: a choice of {} against another of {}", ours.len(), theirs.len())
            }
            None => format!("{name}: {value} against {}", theirs[name]),
        };
        Ok(differing.into_iter().map(describe).collect())
    }
}

impl History {
    /// Of a run that may be unfinished. `path` is its folder, or a file in it.
    pub fn read(path: &Path) -> Result<(Settings, Self)> {
        let dir = path.parent().filter(|_| path.is_file()).unwrap_or(path);
        Ok((read_settings(dir)?, read_rows(&File::open(dir.join(ROWS))?, dir)?.0))
    }

    /// By scenario and sample.
    pub fn standing(&self) -> BTreeMap<(&str, u16), &Row> {
        self.0.iter().map(|row| ((row.scenario_id.as_str(), row.sample), row)).collect()
    }
}

fn read_settings(dir: &Path) -> Result<Settings> {
    let read =
        || Ok::<_, anyhow::Error>(serde_json::from_reader(File::open(dir.join(SETTINGS))?.take(MAX_BYTES))?);
    read().with_context(|| {
        format!("{} is not the --artifact-dir of a run: cannot read its {SETTINGS}", dir.display())
    })
}

/// With the length of the whole lines. What follows them was torn by a crash.
fn read_rows(mut file: &File, dir: &Path) -> Result<(History, u64)> {
    let (path, mut bytes) = (dir.join(ROWS), Vec::new());
    ensure!(file.metadata()?.len() <= MAX_BYTES, "{} is over the limit of 1 GiB", path.display());
    file.read_to_end(&mut bytes)?;
    bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1));
    let row = |(line, number)| {
        serde_json::from_slice(line)
            .with_context(|| format!("line {number} of {} is no row. Remove it", path.display()))
    };
    let rows = bytes.split_inclusive(|byte| *byte == b'\n').zip(1..).map(row).collect::<Result<_>>()?;
    Ok((History(rows), bytes.len() as u64))
}
