//! What the operator gives to investigations.

use std::{fmt, path::PathBuf};

use url::Url;

use crate::{Forward, HostPattern, given_files};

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

    /// Says whether commands may fetch this address.
    pub fn reaches(&self, url: &Url) -> bool {
        matches!(url.scheme(), "http" | "https") && self.hosts.iter().any(|host| host.covers_url(url))
    }

    /// Reads the given files that are small enough to hold settings, as their names and their texts.
    pub fn small_files(&self) -> impl Iterator<Item = (String, String)> {
        given_files::small_files(&self.files)
    }
}

impl fmt::Debug for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.describe())
    }
}
