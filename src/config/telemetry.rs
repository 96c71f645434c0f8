//! The settings of traces, by their standard names, and of the telemetry file.

use std::{collections::HashMap, path::PathBuf, time::Duration};

use opentelemetry_otlp::Protocol;
use percent_encoding::percent_decode_str;

use super::Env;
use crate::compat::variables;

pub struct TelemetryConfig {
    pub otlp: Option<OtlpConfig>,
    pub file: Option<FileConfig>,
}

pub struct OtlpConfig {
    pub endpoint: String,
    pub protocol: Protocol,
    pub headers: HashMap<String, String>,
    pub timeout: Duration,
    pub resource: HashMap<String, String>,
    /// The share of traces that is kept.
    pub ratio: f64,
}

#[derive(Clone)]
pub struct FileConfig {
    pub path: PathBuf,
    /// The most characters that are written of a text. `None` leaves out all text.
    pub text_chars: Option<usize>,
    pub max_bytes: u64,
}

impl TelemetryConfig {
    pub fn read(env: &Env) -> Self {
        let path = env.get("PITCREW_TELEMETRY_PATH");
        let modes = [
            ("auto", (path.is_some(), true)),
            ("local+otlp", (true, true)),
            ("local", (true, false)),
            ("otlp", (false, true)),
            ("off", (false, false)),
        ];
        let (local, otlp) = env.choice("PITCREW_TELEMETRY_MODE", &modes);
        let chars = env.number("PITCREW_TELEMETRY_MAX_TEXT_CHARS", 0..=1_000_000).unwrap_or(12_000);
        let details = [("full", Some(chars)), ("summary", Some(chars.min(200))), ("metadata", None)];
        let file = FileConfig {
            path: super::path(env, path.unwrap_or(variables::TELEMETRY_PATH)),
            text_chars: env.choice("PITCREW_TELEMETRY_DETAIL", &details),
            max_bytes: env.number("PITCREW_TELEMETRY_MAX_BYTES", 4096..=1 << 40).unwrap_or(64 << 20),
        };
        Self { otlp: OtlpConfig::read(env, otlp), file: local.then_some(file) }
    }
}

impl OtlpConfig {
    /// What is set for all of a cluster's programs is judged only if this one exports.
    fn read(env: &Env, wanted: bool) -> Option<Self> {
        let (general, own) = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT");
        let is = |name, word| env.system(name).is_some_and(|value| value.eq_ignore_ascii_case(word));
        let is_off = !wanted || is("OTEL_SDK_DISABLED", "true") || is("OTEL_TRACES_EXPORTER", "none");
        if env.get(general).or(env.system(own)).is_none() || is_off {
            return None;
        }
        let endpoint = match env.system(own) {
            Some(given) => env.base_url(own).map(|_| given.to_owned())?,
            None => format!("{}/v1/traces", env.base_url(general)?),
        };
        let either = |own, general| if env.system(own).is_some() { own } else { general };
        let protocol = env.choice(
            either("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL"),
            &[("http/protobuf", Protocol::HttpBinary), ("http/json", Protocol::HttpJson)],
        );
        let timeout = either("OTEL_EXPORTER_OTLP_TRACES_TIMEOUT", "OTEL_EXPORTER_OTLP_TIMEOUT");
        let headers = either("OTEL_EXPORTER_OTLP_TRACES_HEADERS", "OTEL_EXPORTER_OTLP_HEADERS");

        let mut resource = HashMap::from([
            ("service.name".to_owned(), "pitcrew".to_owned()),
            ("service.version".to_owned(), env!("CARGO_PKG_VERSION").to_owned()),
        ]);
        resource.extend(pairs(env.system("OTEL_RESOURCE_ATTRIBUTES")));
        resource.extend(env.system("OTEL_SERVICE_NAME").map(|name| ("service.name".into(), name.into())));

        // Every trace begins here, so one that follows its parent is the same as one that does not.
        let ratio = env.read("OTEL_TRACES_SAMPLER", |name| match name.trim_start_matches("parentbased_") {
            "always_on" => Ok(1.0),
            "always_off" => Ok(0.0),
            "traceidratio" => Ok(env.number("OTEL_TRACES_SAMPLER_ARG", 0.0..=1.0).unwrap_or(1.0)),
            _ => Err("always_on, always_off or traceidratio, with or without parentbased_ before it"),
        });
        Some(Self {
            endpoint,
            protocol,
            headers: pairs(env.system(headers)),
            timeout: Duration::from_millis(env.number(timeout, 1..=600_000).unwrap_or(10_000)),
            resource,
            ratio: ratio.unwrap_or(1.0),
        })
    }
}

/// Parses a percent-encoded list of the form `name=value,name=value`.
pub(super) fn pairs(list: Option<&str>) -> HashMap<String, String> {
    let decode = |text: &str| percent_decode_str(text.trim()).decode_utf8_lossy().into_owned();
    let pairs = list.unwrap_or_default().split(',').filter_map(|pair| pair.split_once('='));
    pairs.map(|(name, value)| (decode(name), decode(value))).collect()
}
