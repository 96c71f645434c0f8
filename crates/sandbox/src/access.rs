//! What the operator gives to investigations, and how an instance gets its variables and files.

use std::{
    fmt, fs, io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use crate::{
    Forward, HostPattern,
    view::{Mount, View, open_folder},
};

/// The file of variables that bash reads before each command. An argument of bubblewrap or of an engine would show
/// in `ps`.
const VARIABLES: &str = "/.pitcrew/variables";
const MAX_BYTES: u64 = 16 << 20;
const MAX_ENTRIES: u32 = 1000;

/// The hosts, variables and files that an investigation may use.
#[derive(Clone, Default)]
pub struct Access {
    /// The hosts that investigations may reach. They may have private addresses.
    pub hosts: Vec<HostPattern>,
    pub forwards: Vec<Forward>,
    /// The variables that commands get. Each name is one that a shell takes.
    pub environment: Vec<(String, String)>,
    /// Files and folders, by absolute path.
    pub files: Vec<PathBuf>,
    /// The variables that were to be given, and are absent or empty.
    pub missing: Vec<String>,
}

impl Access {
    /// Describes the access for a model, without the value of any variable.
    pub fn describe(&self) -> String {
        fn line(title: &str, items: impl IntoIterator<Item: fmt::Display>) -> String {
            let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
            format!("{title}: {}.\n", if items.is_empty() { "none".into() } else { items.join(", ") })
        }
        let forward = |it: &Forward| format!("127.0.0.1:{} leads to {}", it.port(), it.destination());
        let mut text = line("Hosts that commands can reach, by HTTP and HTTPS", &self.hosts);
        text += &line("TCP forwards, for clients that use no proxy", self.forwards.iter().map(forward));
        text += &line("Variables that are set", self.environment.iter().map(|(name, _)| name));
        text += &line("Read-only files", self.files.iter().map(|path| path.display()));
        if !self.missing.is_empty() {
            text += &line("Variables that should be set, but are absent or empty", &self.missing);
        }
        text + "Nothing else can be reached."
    }

    /// Clients pass over a proxy for loopback addresses, so a host listed at one is a forward too.
    pub fn all_forwards(&self) -> Vec<Forward> {
        let mut all = self.forwards.clone();
        for forward in self.hosts.iter().filter_map(Forward::for_loopback) {
            if all.iter().all(|known| known.port() != forward.port()) {
                all.push(forward);
            }
        }
        all
    }

    /// Gives an instance the variables and files. The files are copies, since commands run as a user who may not
    /// read the originals.
    pub(crate) fn add_to_view(&self, instance: &Path, view: &mut View) -> io::Result<()> {
        let (folder, mut copies) = (open_folder(instance, "access")?, Copies::default());
        for (number, path) in self.files.iter().enumerate() {
            let copy = folder.join(number.to_string());
            path.canonicalize().and_then(|real| copies.make(&real, &real, &copy)).map_err(|error| {
                io::Error::other(format!(
                    "cannot give {} to runs: {error}. See PITCREW_RUN_FILES",
                    path.display()
                ))
            })?;
            view.mounts.push(Mount::read_only(copy, path));
        }

        let export = |(name, value): &(String, String)| {
            format!("export {}\n", pitcrew_shell::quote(&format!("{name}={value}")))
        };
        let (file, exports) = (folder.join("variables"), self.environment.iter().map(export));
        fs::write(&file, format!("unset BASH_ENV\n{}", exports.collect::<String>()))?;
        fs::set_permissions(&file, fs::Permissions::from_mode(0o644))?;
        view.mounts.push(Mount::read_only(file, VARIABLES));
        view.environment.push(("BASH_ENV", VARIABLES.into()));
        Ok(())
    }
}

impl fmt::Debug for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.describe())
    }
}

/// How much has been copied into one instance.
#[derive(Default)]
struct Copies {
    bytes: u64,
    entries: u32,
}

impl Copies {
    /// Copies a file or a folder. A link is followed only within `root`, since a mounted Kubernetes secret is made
    /// of such links.
    fn make(&mut self, root: &Path, from: &Path, to: &Path) -> io::Result<()> {
        let metadata = fs::metadata(from)?;
        self.entries += 1;
        self.bytes += if metadata.is_file() { metadata.len() } else { 0 };
        if self.bytes > MAX_BYTES || self.entries > MAX_ENTRIES {
            return Err(io::Error::other(format!("together they are over 16 MiB or {MAX_ENTRIES} files")));
        } else if metadata.is_dir() {
            fs::create_dir(to)?;
            for entry in fs::read_dir(from)? {
                let entry = entry?;
                let is_within = |real: &PathBuf| real.starts_with(root) && !from.starts_with(real);
                if let Some(real) = entry.path().canonicalize().ok().filter(is_within) {
                    self.make(root, &real, &to.join(entry.file_name()))?;
                }
            }
        } else if metadata.is_file() {
            fs::copy(from, to)?;
        } else if from == root {
            return Err(io::Error::other("it is neither a file nor a folder"));
        } else {
            return Ok(());
        }
        let is_executable = metadata.is_dir() || metadata.permissions().mode() & 0o100 != 0;
        fs::set_permissions(to, fs::Permissions::from_mode(if is_executable { 0o755 } else { 0o644 }))
    }
}
