//! Tells a sandbox how to use a toolchain: its set-up, its `PATH` and its variables.

use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use crate::release::Numbers;
use crate::requests::toolchain_id;
use crate::store::{COMMANDS, STORE_INSIDE};
use crate::tool::{Numbering, Tool};
use crate::wanted::Wanted;

const HOME: &str = "/home/sandbox";
/// The variables of a service that its script may read.
const SERVICE_VARIABLES: [&str; 12] = [
    "POSTGRES_USER",
    "POSTGRES_PASSWORD",
    "POSTGRES_DB",
    "POSTGRES_HOST_AUTH_METHOD",
    "MYSQL_ROOT_PASSWORD",
    "MYSQL_DATABASE",
    "MYSQL_USER",
    "MYSQL_PASSWORD",
    "MARIADB_ROOT_PASSWORD",
    "MARIADB_DATABASE",
    "MARIADB_USER",
    "MARIADB_PASSWORD",
];

/// A tool at one version, ready for a sandbox. It is not evicted while this value, or a clone of it, lives.
#[derive(Clone, Debug)]
pub struct Toolchain {
    pub tool: String,
    /// The version.
    /// For a tool that `setup` installs from a registry it is as exact as the request was, or `latest`.
    pub version: String,
    /// A sentence that says so, if this stands in for a version that could not be had.
    pub substitution: Option<String>,
    /// Bash to run in the sandbox before use, with the job's `PATH`. It may be empty, and may be run again.
    pub setup: String,
    /// The folders to put first on `PATH`, in this order.
    pub path: Vec<String>,
    pub variables: Vec<(String, String)>,
    prefix: String,
    service: Option<&'static str>,
    _hold: Option<Arc<File>>,
}

/// The folders of a toolchain, as a sandbox sees them.
struct Folders {
    prefix: String,
    own: String,
    commands: String,
}

impl Toolchain {
    /// Gives the bash that runs this tool as a service on 127.0.0.1, in the foreground, if it is one.
    pub fn service_command(&self, port: u16, variables: &[(String, String)]) -> Option<String> {
        let port = port.to_string();
        let given =
            |name| variables.iter().rfind(|(given, _)| given == name).map_or("", |(_, value)| value.as_str());
        let mut values = vec![("prefix", self.prefix.as_str()), ("version", &self.version), ("port", &port)];
        values.extend(SERVICE_VARIABLES.map(|name| (name, given(name))));
        Some(format!("set -eu\n{}{}", assignments(&values), self.service?))
    }

    /// Describes a toolchain that is in the store.
    pub(crate) fn stored(tool: &Tool, version: &str, hold: Arc<File>) -> Self {
        let id = toolchain_id(tool, version);
        let prefix = format!("{STORE_INSIDE}/{id}");
        let folders = Folders { own: own_folder(&id), commands: format!("{prefix}/{COMMANDS}"), prefix };
        Self { _hold: Some(hold), ..Self::new(tool, version, folders, tool.setup, &[]) }
    }

    /// Describes a tool that `setup` installs with npm.
    pub(crate) fn from_npm(tool: &Tool, wanted: &Wanted) -> Self {
        let (version, range) = registry_version(wanted);
        // Yarn 2 and later have a package of another name.
        let is_berry = tool.numbering == Numbering::Yarn && range.start[0] >= 2;
        let package = if is_berry { "@yarnpkg/cli-dist" } else { tool.package };
        let spec = format!("{package}@{}", wanted.named.clone().unwrap_or_else(|| bounds(&range).join(" ")));
        let own = own_folder(&format!("{}-{version}", tool.name));
        let folders = Folders { prefix: String::new(), commands: format!("{own}/bin"), own };
        Self::new(tool, &version, folders, include_str!("scripts/npm-install.sh"), &[("spec", &spec)])
    }

    /// Describes a tool that `setup` installs with pip: on the job's Python, or else on `python`.
    pub(crate) fn from_pip(tool: &Tool, wanted: &Wanted, python: Self) -> Self {
        let (version, range) = registry_version(wanted);
        let spec = match &wanted.named {
            Some(named) if named.matches('.').count() >= 2 => format!("{}=={named}", tool.package),
            _ => format!("{}{}", tool.package, bounds(&range).join(",")),
        };
        let own = own_folder(&format!("{}-{version}", tool.name));
        let folders = Folders { prefix: python.prefix, commands: format!("{own}/commands"), own };
        let values = [("spec", spec.as_str()), ("commands", &tool.commands.join(" "))];
        Self { _hold: python._hold, ..Self::new(tool, &version, folders, tool.setup, &values) }
    }

    fn new(tool: &Tool, version: &str, folders: Folders, script: &str, values: &[(&str, &str)]) -> Self {
        let Folders { prefix, own, commands } = folders;
        let fill = |text: &str| {
            text.replace("{prefix}", &prefix)
                .replace("{own}", &own)
                .replace("{commands}", &commands)
                .replace("{home}", HOME)
        };
        let values =
            assignments(&[&[("prefix", &*prefix), ("own", &own), ("version", version)], values].concat());
        Self {
            tool: tool.name.to_owned(),
            version: version.to_owned(),
            substitution: None,
            // A subshell keeps its options and its `exit` from a script that it is part of.
            setup: if script.is_empty() {
                String::new()
            } else {
                format!("(\nset -eu\n{values}{}\n)\n", script.trim_end())
            },
            path: tool.path.iter().map(|folder| fill(folder)).collect(),
            variables: tool.variables.iter().map(|(name, value)| ((*name).to_owned(), fill(value))).collect(),
            prefix,
            service: tool.service,
            _hold: None,
        }
    }
}

fn own_folder(name: &str) -> String {
    format!("{HOME}/.toolchains/{name}")
}

/// Writes shell assignments in which every value stays text.
fn assignments(values: &[(&str, &str)]) -> String {
    values.iter().map(|(name, value)| format!("{name}={}\n", pitcrew_shell::quote(value))).collect()
}

/// Gives the name of what a registry will be asked for, and the newest of the wanted ranges.
fn registry_version(wanted: &Wanted) -> (String, Range<Numbers>) {
    let range = wanted.ranges.iter().max_by_key(|range| range.end).cloned().unwrap_or_default();
    let name = wanted.named.clone().unwrap_or_else(|| match range.end[0] {
        u64::MAX => "latest".to_owned(),
        _ => format!("below-{}", dotted(range.end)),
    });
    (name, range)
}

fn bounds(range: &Range<Numbers>) -> Vec<String> {
    let below = (range.end[0] != u64::MAX).then(|| format!("<{}", dotted(range.end)));
    [format!(">={}", dotted(range.start))].into_iter().chain(below).collect()
}

fn dotted([major, minor, patch, _]: Numbers) -> String {
    format!("{major}.{minor}.{patch}")
}
