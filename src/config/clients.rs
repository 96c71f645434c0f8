//! How much time and room the HTTP server gives its clients.

use std::time::Duration;

use rustix::process::{Resource, getrlimit};

use super::Env;

#[derive(Clone, Copy)]
pub struct ClientLimits {
    pub connections: usize,
    /// The most bytes of all the bodies that are on their way. Nobody is known to have signed those.
    pub unfinished_bytes: usize,
    pub header_time: Duration,
    pub body_time: Duration,
    pub idle_time: Duration,
}

impl ClientLimits {
    pub(super) fn read(env: &Env, largest_body: usize) -> Self {
        let seconds = |name, default| Duration::from_secs(env.number(name, 1..=3600).unwrap_or(default));
        // The database and the sandboxes need descriptors too.
        let spare = getrlimit(Resource::Nofile).current.map_or(usize::MAX, |files| files as usize / 2);
        Self {
            connections: env.number("PITCREW_MAX_CONNECTIONS", 8..=65_536).unwrap_or(1024).min(spare),
            unfinished_bytes: (4 * largest_body).max(4 << 20),
            header_time: seconds("PITCREW_HEADER_TIMEOUT_SECONDS", 10),
            body_time: seconds("PITCREW_BODY_TIMEOUT_SECONDS", 30),
            // Longer than the minute for which most load balancers keep a connection.
            idle_time: seconds("PITCREW_IDLE_TIMEOUT_SECONDS", 75),
        }
    }
}
