//! Builds tiny conda packages.

use std::io::{Cursor, Write};

use serde_json::{Value, json};
use tar::EntryType;

pub const PLACEHOLDER: &str =
    "/build/placehold_placehold_placehold_placehold_placehold_placehold_placehold_placehold";

pub struct Package {
    pub record: Value,
    extension: &'static str,
    tar: tar::Builder<Vec<u8>>,
    paths: Vec<Value>,
}

impl Package {
    pub fn new(name: &str, version: &str) -> Self {
        let record =
            json!({"name": name, "version": version, "build": "0", "build_number": 0, "depends": []});
        Self { record, extension: "conda", tar: tar::Builder::new(Vec::new()), paths: Vec::new() }
    }

    /// Makes a package with one program of its own name, which holds its version.
    pub fn program(name: &str, version: &str) -> Self {
        Self::new(name, version).file(&format!("bin/{name}"), version)
    }

    pub fn with(mut self, key: &str, value: Value) -> Self {
        self.record[key] = value;
        self
    }

    pub fn in_bzip2(self) -> Self {
        Self { extension: "tar.bz2", ..self }
    }

    pub fn file(mut self, path: &str, content: &str) -> Self {
        self.paths.push(json!({"_path": path, "path_type": "hardlink"}));
        self.entry(EntryType::Regular, path, "", content)
    }

    pub fn link(self, kind: EntryType, path: &str, target: &str) -> Self {
        self.entry(kind, path, target, "")
    }

    /// Lists a path as one that holds [`PLACEHOLDER`], as `text` or `binary`.
    pub fn relocating(mut self, path: &str, mode: &str) -> Self {
        self.paths.push(json!({"_path": path, "path_type": "hardlink", "file_mode": mode, "prefix_placeholder": PLACEHOLDER}));
        self
    }

    /// Writes the header's names as bytes, since the builder would refuse those that lead outside.
    fn entry(mut self, kind: EntryType, path: &str, target: &str, content: &str) -> Self {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
        header.set_entry_type(kind);
        header.set_mode(0o4700);
        header.set_size(content.len() as u64);
        header.set_cksum();
        self.tar.append(&header, content.as_bytes()).expect("the archive is in memory");
        self
    }

    pub fn file_name(&self) -> String {
        let field = |key: &str| self.record[key].as_str().unwrap_or_default();
        format!("{}-{}-{}.{}", field("name"), field("version"), field("build"), self.extension)
    }

    pub fn archive(self) -> std::io::Result<Vec<u8>> {
        let paths = json!({"paths_version": 1, "paths": self.paths}).to_string();
        let extension = self.extension;
        let tar = self.entry(EntryType::Regular, "info/paths.json", "", &paths).tar.into_inner()?;
        if extension == "tar.bz2" {
            let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
            encoder.write_all(&tar)?;
            return encoder.finish();
        }
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        zip.start_file("pkg-test.tar.zst", zip::write::SimpleFileOptions::default())?;
        zip.write_all(&zstd::encode_all(&tar[..], 1)?)?;
        Ok(zip.finish()?.into_inner())
    }
}
