//! A store of toolchains, beside the conda channel that it is filled from.

use std::fs::{self, File};
use std::ops::Deref;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use pitcrew_sim::conda::{FakeChannel, Package};
use pitcrew_toolchains::{STORE_INSIDE, Settings, Toolchain, Toolchains};
use tempfile::TempDir;

pub struct Channel {
    fake: FakeChannel,
    pub folder: TempDir,
    pub settings: Settings,
}

impl Deref for Channel {
    type Target = FakeChannel;

    fn deref(&self) -> &FakeChannel {
        &self.fake
    }
}

impl Channel {
    pub async fn with(packages: impl IntoIterator<Item = Package>) -> Self {
        let (fake, folder) = (FakeChannel::start().expect("a free port"), TempDir::new().expect("a folder"));
        let settings = Settings {
            store: folder.path().join("store"),
            mirror: fake.url.parse().ok(),
            max_bytes: 1 << 20,
        };
        packages.into_iter().for_each(|package| fake.publish(package));
        Self { fake, folder, settings }
    }

    /// Opens the store as a new worker would.
    pub fn worker(&self) -> Toolchains {
        Toolchains::new(self.settings.clone()).expect("a store")
    }

    pub async fn provide(&self, tool: &str, version: &str) -> Toolchain {
        self.worker().provide(tool, Some(version)).await.expect("a toolchain")
    }

    pub async fn refusal(&self, tool: &str, version: &str) -> String {
        self.worker().provide(tool, Some(version)).await.expect_err("a refusal").to_string()
    }

    /// Lists a folder of the store.
    pub fn names_in(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.settings.store.join(folder)).expect("a folder").flatten();
        let mut names: Vec<_> =
            entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        names.sort();
        names
    }

    /// Gives the host's path of a toolchain's folder, and the sandbox's.
    pub fn prefix(&self, toolchain: &Toolchain) -> (PathBuf, String) {
        let start = format!("{}-{}-", toolchain.tool, toolchain.version);
        let id = self
            .names_in("finished")
            .into_iter()
            .find(|id| id.starts_with(&start))
            .expect("a stored toolchain");
        (self.worker().folder().join(&id), format!("{STORE_INSIDE}/{id}"))
    }

    /// Makes the index and every answer two days old.
    pub fn let_days_pass(&self) {
        let then = SystemTime::now() - Duration::from_secs(48 * 3600);
        for folder in ["index", "requests"] {
            for name in self.names_in(folder) {
                let file = File::open(self.settings.store.join(folder).join(name));
                file.and_then(|file| file.set_modified(then)).expect("a file of the store");
            }
        }
    }
}
