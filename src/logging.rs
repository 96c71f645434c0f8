//! Logs on standard error: pretty on a terminal, JSON elsewhere, and redacted either way.

use std::{
    io::{self, IsTerminal, Write},
    str::FromStr,
    sync::Arc,
};

use pitcrew_logs::Redactor;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{Layer, filter::Targets, fmt, layer::SubscriberExt, util::SubscriberInitExt};

use crate::config::Env;

struct Level(LevelFilter);

impl FromStr for Level {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name.to_ascii_lowercase().as_str() {
            "fatal" => Ok(LevelFilter::ERROR),
            "silent" => Ok(LevelFilter::OFF),
            other => other.parse().map_err(|_| "trace, debug, info, warn, error, fatal or silent"),
        }
        .map(Self)
    }
}

/// A writer that redacts log lines. Each event is written whole, so a secret cannot straddle two writes.
struct Masked(Redactor);

impl Write for &Masked {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        io::stderr().write_all(&self.0.mask(event)).map(|()| event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn start(env: &Env) {
    let level = env.parsed::<Level>("PITCREW_LOG_LEVEL").map_or(LevelFilter::INFO, |level| level.0);
    let terminal = io::stderr().is_terminal();
    let json = env.choice("PITCREW_LOG_FORMAT", &[("auto", !terminal), ("json", true), ("pretty", false)]);
    // Libraries log headers and every reconnection when they are let.
    let targets = Targets::new().with_default(level.min(LevelFilter::ERROR)).with_target("pitcrew", level);
    let layer = fmt::layer()
        .with_target(false)
        .log_internal_errors(false)
        .with_writer(Arc::new(Masked(env.redactor())));
    let layer = if json {
        layer.json().flatten_event(true).with_span_list(false).boxed()
    } else {
        layer.with_ansi(terminal).compact().boxed()
    };
    tracing_subscriber::registry().with(layer.with_filter(targets)).init();
}

/// Says why the process ends: as a log line if it has been logging, else plainly.
pub fn report_fatal_error(message: &str) {
    if tracing::enabled!(tracing::Level::ERROR) && !io::stderr().is_terminal() {
        tracing::error!("{message}");
    } else {
        eprintln!("error: {message}");
    }
}
