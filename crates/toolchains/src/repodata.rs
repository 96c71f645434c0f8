//! Splits a channel's `repodata.json`, which is too large to hold in memory, into small files by package
//! name.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use rattler_conda_types::RepoDataRecord;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;
use url::Url;

/// The most JSON that is read of one platform's index.
pub(crate) const MAX_REPODATA_BYTES: u64 = 4 << 30;
const BUCKETS: usize = 512;
/// A bucket's lines are compressed and written once they take this much.
const FRAME_BYTES: usize = 16 << 10;

/// Writes each record of `json` to its bucket in `folder`, as a line of its name, its file and its JSON.
pub(crate) fn split(json: impl Read, subdir: &str, folder: &Path) -> io::Result<()> {
    let mut buckets = Buckets { folder, subdir, pending: vec![Vec::new(); BUCKETS] };
    let mut json = serde_json::Deserializer::from_reader(BufReader::new(json.take(MAX_REPODATA_BYTES)));
    json.deserialize_map(Sections(&mut buckets))?;
    (0..BUCKETS).try_for_each(|bucket| buckets.flush(bucket))
}

/// Reads the records of one package. Those that are of a form that we do not know are passed over.
pub(crate) fn records(folder: &Path, name: &str) -> io::Result<Vec<RepoDataRecord>> {
    let path = bucket_path(folder, bucket_of(name));
    if !fs::exists(&path)? {
        return Ok(Vec::new());
    }
    let (start, mut found) = (format!("{name}\t"), Vec::new());
    for line in BufReader::new(zstd::Decoder::new(File::open(path)?)?).lines() {
        found.extend(line?.strip_prefix(&start).and_then(record));
    }
    Ok(found)
}

fn record(line: &str) -> Option<RepoDataRecord> {
    let (path, json) = line.split_once('\t')?;
    let (subdir, file) = path.split_once('/')?;
    let mut record = RepoDataRecord {
        package_record: serde_json::from_str(json).ok()?,
        identifier: file.parse().ok()?,
        // The solver quotes addresses in its errors, so it does not get the channel's.
        url: Url::parse(&format!("file:///{path}")).ok()?,
        channel: None,
    };
    record.package_record.subdir = subdir.to_owned();
    Some(record)
}

/// Hashes a name with FNV-1a, which stays the same from one build to the next.
fn bucket_of(name: &str) -> usize {
    let hash =
        name.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    hash as usize % BUCKETS
}

fn bucket_path(folder: &Path, bucket: usize) -> PathBuf {
    folder.join(format!("{bucket:03}.zst"))
}

struct Buckets<'a> {
    folder: &'a Path,
    subdir: &'a str,
    pending: Vec<Vec<u8>>,
}

impl Buckets<'_> {
    fn add(&mut self, file: &str, json: &str) -> io::Result<()> {
        let is_plain = file.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.+!".contains(&byte));
        let Some(name) = file.rsplitn(3, '-').nth(2).filter(|_| is_plain) else { return Ok(()) };
        let bucket = bucket_of(name);
        writeln!(self.pending[bucket], "{name}\t{}/{file}\t{}", self.subdir, json.replace('\n', " "))?;
        if self.pending[bucket].len() >= FRAME_BYTES { self.flush(bucket) } else { Ok(()) }
    }

    fn flush(&mut self, bucket: usize) -> io::Result<()> {
        let lines = std::mem::take(&mut self.pending[bucket]);
        if lines.is_empty() {
            return Ok(());
        }
        let mut file = File::options().create(true).append(true).open(bucket_path(self.folder, bucket))?;
        file.write_all(&zstd::bulk::compress(&lines, 1)?)
    }
}

/// Reads the top level of the index.
struct Sections<'a, 'b>(&'a mut Buckets<'b>);

impl<'de> Visitor<'de> for Sections<'_, '_> {
    type Value = ();

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a channel's index")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(section) = map.next_key::<String>()? {
            match section.as_str() {
                "packages" | "packages.conda" => map.next_value_seed(Packages(self.0))?,
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }
}

/// Reads a map from file names to records.
struct Packages<'a, 'b>(&'a mut Buckets<'b>);

impl<'de> DeserializeSeed<'de> for Packages<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Packages<'_, '_> {
    type Value = ();

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("packages by file name")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some((file, json)) = map.next_entry::<String, Box<RawValue>>()? {
            self.0.add(&file, json.get()).map_err(de::Error::custom)?;
        }
        Ok(())
    }
}
