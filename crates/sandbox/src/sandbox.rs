//! A worker's means of isolating commands.

use std::{path::Path, sync::Arc};

use tokio::sync::OnceCell;

use crate::{
    arguments,
    cache::Cache,
    container,
    egress::{self, Egress},
    needs::Needs,
    port_forwarder,
    settings::Limits,
};

/// The program that isolates commands.
pub(crate) enum Backend {
    Bubblewrap(Box<arguments::Layout>),
    Container(Arc<container::Client>),
}

/// What all of a worker's instances share.
#[derive(Clone)]
pub struct Sandbox {
    pub(crate) backend: Arc<Backend>,
    pub(crate) forwarder: Arc<port_forwarder::Program>,
    pub(crate) egress: Arc<Egress>,
    pub(crate) clients: Arc<egress::Clients>,
    pub(crate) cache: Cache,
    pub(crate) limits: Limits,
    /// The control group below which each instance gets its own, if the worker was given one.
    pub(crate) control_group: Option<&'static Path>,
    /// Whether overlays work here, once that has been tried.
    pub(crate) can_mount_overlays: Arc<OnceCell<bool>>,
}

impl Sandbox {
    /// Says why no instance can be had for these needs, and the cure.
    pub fn objection(&self, needs: &Needs) -> Option<String> {
        match &*self.backend {
            Backend::Bubblewrap(_) => None,
            Backend::Container(client) => container::choose(&client.settings, needs.image.as_deref()).err(),
        }
    }

    /// Returns the addresses by which commands know the operator's mirrors, with no slash at the end.
    pub fn mirror_addresses(&self) -> Vec<String> {
        let addresses = self.egress.mirrors.inside().into_iter().flatten();
        addresses.map(|url| url.as_str().trim_end_matches('/').to_owned()).collect()
    }

    /// The longest time for one command.
    pub fn time_limit(&self) -> std::time::Duration {
        self.limits.time
    }

    pub fn cache(&self) -> &Cache {
        &self.cache
    }
}
