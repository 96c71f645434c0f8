//! Building the redactor, which hides Pitcrew's own secrets and those among the values that are given to runs,
//! remediations, MCP servers and the trace collector.

use pitcrew_logs::{Redactor, secrets_in};

use super::{
    Env,
    access::{REMEDIATION_ENV, RUN_ENV, grants, mcp_file},
    secrets,
    telemetry::pairs,
};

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
    // The model's cloud may be reached with these.
    for name in ["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"] {
        named.extend(env.system(name).map(|value| (name.to_owned(), value.to_owned())));
    }
    named.retain(|(_, value)| !(value.starts_with('/') && std::path::Path::new(value).exists()));
    named
        .iter()
        .flat_map(|(name, value)| secrets_in(name, value))
        .chain(super::registries::secrets(env))
        .collect()
}
