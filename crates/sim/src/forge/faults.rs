//! Which request gets spoiled or parked, and what a spoiled one is told.

use std::time::Duration;

use axum::response::{IntoResponse, Response};

use super::{Kind, call::Call, github, gitlab};
use crate::{
    chance::Chance,
    gate::{Barrier, Gate, Gates},
    server::status,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Answers this status and does nothing.
    Before(u16),
    /// Takes effect, then answers this status.
    After(u16),
    /// No requests remain until the reset, rounded up to a whole second: GitHub's 403, GitLab's plain 429.
    PrimaryRateLimit { reset_in: Duration },
    /// Requests remain: GitHub's 403, or the 429 in JSON of one of GitLab's endpoints.
    SecondaryRateLimit { retry_after: Option<Duration> },
}

/// Whether a request is parked before or after its effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    Before,
    After,
}

struct Pattern {
    method: String,
    path_contains: String,
}

impl Pattern {
    fn new(method: &str, path_contains: &str) -> Self {
        Self { method: method.to_uppercase(), path_contains: path_contains.to_owned() }
    }

    fn matches(&self, call: &Call) -> bool {
        self.method == call.method && call.target.contains(&self.path_contains)
    }
}

#[derive(Default)]
pub struct Faults {
    injected: Vec<(Pattern, Fault)>,
    gates: Gates<(Pattern, When)>,
    random: Option<Chance>,
    pub served: usize,
}

impl Faults {
    pub fn inject(&mut self, method: &str, path_contains: &str, fault: Fault) {
        self.injected.push((Pattern::new(method, path_contains), fault));
    }

    pub fn hold(&mut self, method: &str, path_contains: &str, when: When) -> Gate {
        self.gates.add((Pattern::new(method, path_contains), when))
    }

    pub fn set_random(&mut self, seed: u64, probability: f64) {
        self.random = Some(Chance::new(seed, probability));
    }

    pub fn barrier_for(&mut self, call: &Call, now: When) -> Option<Barrier> {
        self.gates.take(|(pattern, when)| *when == now && pattern.matches(call))
    }

    pub fn fault_for(&mut self, call: &Call) -> Option<Fault> {
        let fault = match self.injected.iter().position(|(pattern, _)| pattern.matches(call)) {
            Some(position) => self.injected.remove(position).1,
            None => self.random.as_mut()?.pick(&[Fault::Before(502), Fault::After(502)])?,
        };
        self.served += 1;
        Some(fault)
    }
}

impl Fault {
    pub(super) fn response(self, kind: Kind) -> Response {
        match (self, kind) {
            // These come from a proxy in front of the API, which does not speak JSON.
            (Self::Before(code @ 502..=504) | Self::After(code @ 502..=504), _) => {
                let page = format!("<html><body><h1>{}</h1></body></html>", status(code));
                (status(code), [("content-type", "text/html")], page).into_response()
            }
            (_, Kind::GitHub) => github::spoiled(self),
            (_, Kind::GitLab) => gitlab::spoiled(self),
        }
    }
}
