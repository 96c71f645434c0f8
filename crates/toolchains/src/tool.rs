//! Describes a tool as data: where it comes from, and what a sandbox needs in order to use it.

use crate::release::Release;

/// One row of the table of tools.
///
/// In `path` and `variables`, `{prefix}` is the toolchain's read-only folder, `{own}` a folder of its own in
/// the home, and `{home}` the home. Scripts get the first two as the variables `prefix` and `own`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tool {
    pub name: &'static str,
    /// The channel's name for it, or the registry's.
    pub package: &'static str,
    pub source: Source,
    pub numbering: Numbering,
    /// Whether a newer release builds what an older one did, and so is always the better stand-in.
    pub prefers_newer: bool,
    /// The programs that a job may call for it.
    pub commands: &'static [&'static str],
    /// The names by which Debian, Ubuntu and Alpine install it, beside its own. `#` stands for a version.
    pub system_packages: &'static str,
    /// More packages of the channel that belong to it.
    pub with: &'static [&'static str],
    /// The starts of the names of dependencies that are left out.
    pub without: &'static [&'static str],
    /// Scripts that go on `PATH`, each in place of any program of its name.
    pub wrappers: &'static [(&'static str, &'static str)],
    pub setup: &'static str,
    /// `{commands}` is the folder of its programs and wrappers.
    pub path: &'static [&'static str],
    pub variables: &'static [(&'static str, &'static str)],
    /// The script that starts it as a service, on `port`.
    pub service: Option<&'static str>,
}

/// Where a tool comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Channel,
    /// A version that the channel lacks is installed by npm, in the sandbox.
    ChannelOrNpm,
    /// It is installed by pip, in the sandbox, so that it runs on the job's own Python.
    Pip,
}

/// The habits by which a tool's versions are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Numbering {
    Plain,
    Python,
    Node,
    Yarn,
    Java,
    Protoc,
}

impl Numbering {
    /// Reads a version, of which Java and protoc each have two spellings: `1.8` is 8, and `5.28.3` is 28.3.
    pub fn release(self, text: &str) -> Option<Release> {
        let mut release = Release::parse(text)?;
        let has_extra_major = match (self, release.numbers) {
            (Self::Java, [1, minor, ..]) => minor > 0,
            (Self::Protoc, [..20, minor, ..]) => minor > 20,
            _ => false,
        };
        if has_extra_major {
            release.numbers = [release.numbers[1], release.numbers[2], release.numbers[3], 0];
            release.written -= 1;
        }
        release.free_threaded &= self == Self::Python;
        Some(release)
    }
}

impl Tool {
    /// Describes a tool that needs nothing but its programs on `PATH`.
    pub const fn new(name: &'static str, package: &'static str, commands: &'static [&'static str]) -> Self {
        Self {
            name,
            package,
            source: Source::Channel,
            numbering: Numbering::Plain,
            prefers_newer: false,
            commands,
            system_packages: "",
            with: &[],
            without: &[],
            wrappers: &[],
            setup: "",
            path: &["{commands}"],
            variables: &[],
            service: None,
        }
    }

    /// Describes a C library with its headers, which has its package's name.
    pub const fn library(package: &'static str, system_packages: &'static str) -> Self {
        Self {
            system_packages,
            setup: include_str!("scripts/library-setup.sh"),
            path: &["{commands}", "{home}/.toolchains/libraries/bin"],
            variables: &[("CMAKE_PREFIX_PATH", "{home}/.toolchains/libraries")],
            ..Self::new(package, package, &[])
        }
    }

    /// Gives the tool the names of the system packages that it stands in for.
    pub const fn installed_as(self, system_packages: &'static str) -> Self {
        Self { system_packages, ..self }
    }

    /// Describes a program written in Python, whose package has its name.
    pub const fn from_pip(name: &'static str, commands: &'static [&'static str]) -> Self {
        let setup = include_str!("scripts/pip-install.sh");
        Self { source: Source::Pip, setup, path: &["{own}/commands"], ..Self::new(name, name, commands) }
    }
}
