//! Building the redactor, which hides Pitcrew's own secrets and those among the values that are given to runs,
//! remediations, MCP servers and the trace collector.

use percent_encoding::percent_decode_str;
use pitcrew_logs::Redactor;
use url::Url;

use super::{
    Env,
    access::{REMEDIATION_ENV, RUN_ENV, grants, mcp_file},
    secrets,
    telemetry::pairs,
};

const ENDINGS: [&str; 10] = [
    "TOKEN",
    "SECRET",
    "KEY",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "CREDENTIAL",
    "CREDENTIALS",
    "AUTHORIZATION",
    "COOKIE",
];
const WORDS: [&str; 4] = ["PASS", "PWD", "PAT", "AUTH"];
/// A name that ends in one of these says where a secret is, or what kind.
const ABOUT: [&str; 9] = ["FILE", "PATH", "DIR", "URL", "NAME", "USER", "USERNAME", "TYPE", "METHOD"];

impl Env {
    /// Returns a redactor that hides every secret that is set, whether or not this process uses it.
    pub fn redactor(&self) -> Redactor {
        self.redactor.get_or_init(|| secrets::redactor(&self.values, given_secrets(self))).clone()
    }
}

fn given_secrets(env: &Env) -> Vec<String> {
    let mut named = mcp_file(env).unwrap_or_default().values;
    for grant in [RUN_ENV, REMEDIATION_ENV].into_iter().flat_map(|setting| grants(env, setting)) {
        if let Some(value) = env.system(&grant.source) {
            named.extend([grant.name, grant.source].map(|name| (name, value.to_owned())));
        }
    }
    for headers in ["OTEL_EXPORTER_OTLP_TRACES_HEADERS", "OTEL_EXPORTER_OTLP_HEADERS"] {
        named.extend(pairs(env.system(headers)));
    }
    named.iter().flat_map(|(name, value)| secrets_in(name, value)).collect()
}

fn secrets_in(name: &str, value: &str) -> Vec<String> {
    let mut found = Vec::new();
    let is_a_file = value.starts_with('/') && std::path::Path::new(value).exists();
    if sounds_secret(name) && !is_a_file {
        found.push(value.to_owned());
        found.extend(
            ["Bearer ", "Basic ", "Token "].iter().filter_map(|it| value.strip_prefix(it)).map(String::from),
        );
    }
    if let Ok(url) = Url::parse(value) {
        // One that repeats the user's name is no secret, but is a common word.
        let password = url.password().filter(|password| *password != url.username());
        found.extend(password.map(|text| percent_decode_str(text).decode_utf8_lossy().into_owned()));
        found.extend(
            url.query_pairs().filter(|(name, _)| sounds_secret(name)).map(|(_, value)| value.into_owned()),
        );
    }
    found
}

fn sounds_secret(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let words: Vec<_> = name.split(['_', '-']).collect();
    words.iter().any(|word| WORDS.contains(word) || ENDINGS.iter().any(|ending| word.ends_with(ending)))
        && words.last().is_some_and(|last| !ABOUT.contains(last))
}
