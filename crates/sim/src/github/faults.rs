//! Which request gets spoiled or parked, and what a spoiled one is told.

use std::time::Duration;

use axum::response::{IntoResponse, Response};
use chrono::Utc;

use super::call::{Call, Refusal};
use crate::{
    chance::Chance,
    gate::{Barrier, Gate, Gates},
    server::{status, with_header},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Answers this status and does nothing.
    Before(u16),
    /// Takes effect, then answers this status.
    After(u16),
    /// 403, with no requests remaining until the reset, which is rounded up to a whole second.
    PrimaryRateLimit { reset_in: Duration },
    /// 403, with requests remaining.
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

impl IntoResponse for Fault {
    fn into_response(self) -> Response {
        match self {
            // These come from a proxy in front of the API, which does not speak JSON.
            Self::Before(code @ 502..=504) | Self::After(code @ 502..=504) => {
                let page = format!("<html><body><h1>{}</h1></body></html>", status(code));
                (status(code), [("content-type", "text/html")], page).into_response()
            }
            Self::Before(code) | Self::After(code) => {
                let message = match code {
                    401 => "Bad credentials",
                    _ => status(code).canonical_reason().unwrap_or("Server Error"),
                };
                Refusal::new(code, message).into_response()
            }
            Self::PrimaryRateLimit { reset_in } => {
                with_quota(Refusal::new(403, "API rate limit exceeded").into_response(), 0, reset_in)
            }
            Self::SecondaryRateLimit { retry_after } => {
                let message = "You have exceeded a secondary rate limit. Please wait a few minutes before you \
                               try again.";
                let response = Refusal::new(403, message).into_response();
                match retry_after {
                    Some(wait) => with_header(response, "retry-after", wait.as_secs_f64().ceil()),
                    None => response,
                }
            }
        }
    }
}

/// Every REST answer has these headers, so their presence alone does not mean a rate limit.
pub fn with_quota(response: Response, remaining: u32, reset_in: Duration) -> Response {
    if response.headers().contains_key("x-ratelimit-limit") {
        return response;
    }
    let reset = ((Utc::now() + reset_in).timestamp_millis() + 999) / 1000;
    let response = with_header(response, "x-ratelimit-limit", 5000);
    let response = with_header(response, "x-ratelimit-remaining", remaining);
    with_header(response, "x-ratelimit-reset", reset)
}
