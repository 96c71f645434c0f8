//! Giving an instance the cached downloads, and caching its own. A cache that fails is passed over.

use std::io;

use crate::{cache::Cache, instance::SandboxInstance, threads::blocking};

impl Cache {
    /// Copies what was kept for the first of `keys` that has anything into the home of an instance that has run
    /// nothing.
    pub async fn lend(&self, keys: &[&str], instance: &SandboxInstance) {
        let found = keys.iter().find_map(|key| Some((key, self.entry(key).filter(|entry| entry.exists())?)));
        let Some((key, entry)) = found else { return };
        let (cache, state, home) = (self.clone(), instance.state.clone(), instance.home());
        attempt(key, move || {
            cache.copy_out(&entry, &home)?.into_iter().for_each(|host| state.proxy.note_used(host));
            Ok(())
        })
        .await;
    }

    /// Replaces what was kept for `key` with the downloads in the instance's home.
    pub async fn keep(&self, key: &str, instance: &SandboxInstance) {
        let Some(entry) = self.entry(key) else { return };
        let (cache, state, home) = (self.clone(), instance.state.clone(), instance.home());
        attempt(key, move || cache.copy_in(&entry, &home, &state.proxy.used_hosts())).await;
    }
}

async fn attempt(key: &str, work: impl FnOnce() -> io::Result<()> + Send + 'static) {
    if let Err(error) = blocking(work).await {
        tracing::warn!(%error, key, "the download cache was passed over");
    }
}
