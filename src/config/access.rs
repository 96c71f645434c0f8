//! What runs and remediations are given. Nothing of Pitcrew's own is, and nothing is given to both.

#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use pitcrew_integrations::{Alertmanager, Loki, Mcp, McpFile, Prometheus, Variable};
use pitcrew_sandbox::{Access, Forward, HostPattern};

use super::{Env, data_dir, env::FILES, path, secrets::is_secret};

pub(super) const RUN_ENV: &str = "PITCREW_RUN_ENV";
pub(super) const REMEDIATION_ENV: &str = "PITCREW_REMEDIATION_ENV";
const OWN: &str = "kept for Pitcrew's own secrets";

#[derive(Clone)]
pub struct AccessConfig {
    pub run: Access,
    pub remediation_environment: Vec<(String, String)>,
    pub prometheus: Option<Prometheus>,
    pub loki: Option<Loki>,
    pub alertmanager: Option<Alertmanager>,
    pub mcp: Mcp,
}

impl AccessConfig {
    pub fn read(env: &Env) -> Self {
        let (for_runs, for_remediations) = (grants(env, RUN_ENV), grants(env, REMEDIATION_ENV));
        for Grant { source, .. } in for_runs.iter().filter(|it| it.is_among(&for_remediations)) {
            env.complain(format!(
                "{source} is in both {RUN_ENV} and {REMEDIATION_ENV}. Give each its own, as NAME=SOURCE_VARIABLE"
            ));
        }
        let values = |grants: &[Grant]| -> Vec<_> {
            grants
                .iter()
                .filter_map(|it| Some((it.name.clone(), env.system(&it.source)?.to_owned())))
                .collect()
        };
        let remediation_environment = values(&for_remediations);
        let run = Access {
            hosts: list(env, "PITCREW_RUN_HOSTS", host),
            forwards: list(env, "PITCREW_RUN_FORWARDS", str::parse),
            environment: values(&for_runs),
            files: files(env, &remediation_environment),
            missing: for_runs
                .into_iter()
                .filter(|it| env.system(&it.source).is_none())
                .map(|it| it.name)
                .collect(),
        };
        check_ports(env, &run);

        let service = |url, token| {
            let token = env.get(token).map(Into::into);
            env.base_url(url).and_then(|url| Some((url.parse().ok()?, token)))
        };
        let tenant = env.get("PITCREW_LOKI_TENANT").map(Into::into);
        Self {
            run,
            remediation_environment,
            prometheus: service("PITCREW_PROMETHEUS_URL", "PITCREW_PROMETHEUS_TOKEN")
                .map(|(url, token)| Prometheus::new(url, token)),
            loki: service("PITCREW_LOKI_URL", "PITCREW_LOKI_TOKEN")
                .map(|(url, token)| Loki::new(url, token, tenant)),
            alertmanager: service("PITCREW_ALERTMANAGER_URL", "PITCREW_ALERTMANAGER_TOKEN")
                .map(|(url, token)| Alertmanager::new(url, token)),
            mcp: mcp(env),
        }
    }
}

/// A variable to give, and the worker's variable that holds its value.
pub(super) struct Grant {
    pub name: String,
    pub source: String,
}

impl Grant {
    fn is_among(&self, others: &[Self]) -> bool {
        others.iter().any(|other| other.source == self.source)
    }
}

fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.split(|c: char| c == ',' || c.is_whitespace()).filter(|entry| !entry.is_empty())
}

fn list<T>(env: &Env, name: &'static str, parse: impl Fn(&str) -> Result<T, &'static str>) -> Vec<T> {
    let one = |it| parse(it).map_err(|each| format!("a list in which each is {each}, which {it:.80} is not"));
    let parsed = env.get(name).map(|text| entries(text).map(one).collect::<Result<Vec<_>, _>>());
    parsed.and_then(|parsed| env.read(name, |_| parsed)).unwrap_or_default()
}

fn host(entry: &str) -> Result<HostPattern, &'static str> {
    match entry.parse::<HostPattern>()? {
        host if host.is_any() => Err("a host by name or address"),
        host if host.is_loopback() && Forward::for_loopback(&host).is_none() => Err(
            "another machine, or this one with a port of 1024 or above (PITCREW_RUN_FORWARDS reaches a lower one)",
        ),
        host => Ok(host),
    }
}

fn check_ports(env: &Env, run: &Access) {
    let mut ports: Vec<_> = run.forwards.iter().map(Forward::port).collect();
    let mut of_hosts: Vec<_> =
        run.hosts.iter().filter_map(Forward::for_loopback).map(|it| it.port()).collect();
    // `localhost` and `127.0.0.1` may both be listed.
    of_hosts.sort_unstable();
    of_hosts.dedup();
    ports.extend(of_hosts);
    ports.sort_unstable();
    if let Some(twice) = ports.windows(2).find(|pair| pair[0] == pair[1]) {
        env.complain(format!(
            "PITCREW_RUN_FORWARDS uses the port {}, which another forward or a loopback host in PITCREW_RUN_HOSTS \
             has. Choose another",
            twice[0]
        ));
    }
}

pub(super) fn grants(env: &Env, setting: &'static str) -> Vec<Grant> {
    let is_name = |text: &str| {
        text.starts_with(|c: char| !c.is_ascii_digit())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let mut grants = Vec::new();
    for (number, entry) in (1..).zip(entries(env.get(setting).unwrap_or_default())) {
        let (name, source) = entry.split_once('=').unwrap_or((entry, entry));
        if !is_name(name) || !is_name(source) {
            // It may be a secret, written where its variable's name belongs.
            env.complain(format!(
                "entry {number} of {setting} should be NAME or NAME=SOURCE_VARIABLE, and no value"
            ));
        } else if is_own(source) {
            env.complain(format!(
                "{setting} takes {source}, which is {OWN}. Put another credential in a variable such as \
                 GIVEN_{name}, and list {name}=GIVEN_{name}"
            ));
        } else {
            grants.push(Grant { name: name.into(), source: source.into() });
        }
    }
    grants
}

fn is_own(name: &str) -> bool {
    name == "DATABASE_URL" || is_secret(name)
}

fn files(env: &Env, for_remediations: &[(String, String)]) -> Vec<PathBuf> {
    // One that does not exist yet may lie below a link all the same.
    let real = |path: &Path| {
        let found =
            path.ancestors().find_map(|it| Some(it.canonicalize().ok()?.join(path.strip_prefix(it).ok()?)));
        found.unwrap_or_else(|| path.into())
    };
    let data = real(&data_dir(env));
    let mut private = vec![(data.clone(), "Pitcrew's data folder".to_owned())];
    private.extend(FILES.map(|name| (real(&path(env, name)), format!("Pitcrew's {name}"))));
    private.extend(
        env.secret_files()
            .iter()
            .map(|file| (real(&path(env, &file.to_string_lossy())), "a secret of Pitcrew's".into())),
    );
    for (name, value) in for_remediations {
        // As in KUBECONFIG, there may be several.
        let named = value.split(':').map(|text| path(env, text)).filter(|path| path.exists());
        private
            .extend(named.map(|path| (real(&path), format!("the file that {name} names for remediations"))));
    }
    let check = |text: &str| {
        let (file, what) = (path(env, text), "files or folders, separated by commas, but");
        let found = file.canonicalize().map_err(|error| format!("{what} {text:.200}: {error}"))?;
        match private.iter().find(|(path, _)| path.starts_with(&found)) {
            Some((_, name)) => Err(format!("{what} {text} is or holds {name}")),
            None if found.starts_with(&data) => Err(format!("{what} {text} is in Pitcrew's data folder")),
            None => Ok(file),
        }
    };
    let read = |list: &str| {
        let texts = list.split([',', ':', '\n']).map(str::trim).filter(|text| !text.is_empty());
        texts.map(check).collect::<Result<Vec<_>, String>>()
    };
    let mut files = env.read("PITCREW_RUN_FILES", read).unwrap_or_default();
    files.sort();
    files.dedup_by(|inner, outer| inner.starts_with(outer));
    files
}

/// Reads the file of MCP servers, or returns `None` if it is faulty.
pub(super) fn mcp_file(env: &Env) -> Option<McpFile> {
    if env.get("PITCREW_MCP_CONFIG").is_none() {
        return Some(McpFile::default());
    }
    let for_remediations = grants(env, REMEDIATION_ENV);
    let variable = |name: &str| match env.system(name) {
        _ if is_own(name) => Variable::Withheld(OWN),
        _ if for_remediations.iter().any(|it| it.source == name) => {
            Variable::Withheld("for remediations only")
        }
        value => value.map_or(Variable::Unset, Variable::Set),
    };
    env.read("PITCREW_MCP_CONFIG", |text| {
        McpFile::read(&path(env, text), variable).map_err(|cause| format!("a .mcp.json, but {cause}"))
    })
}

fn mcp(env: &Env) -> Mcp {
    let base: Vec<(String, String)> = ["PATH", "HOME"]
        .into_iter()
        .filter_map(|name| Some((name.into(), env.system(name)?.into())))
        .collect();
    let file = mcp_file(env);
    let read = |list: &str| match &file {
        Some(file) => Mcp::new(file, &entries(list).collect::<Vec<_>>(), &base),
        None => Ok(Mcp::default()),
    };
    env.read("PITCREW_MCP_TOOLS", read).unwrap_or_default()
}
