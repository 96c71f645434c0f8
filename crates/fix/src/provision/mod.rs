//! Giving a sandbox the toolchains that its job asks for, or takes for granted.

mod compilers;

use std::sync::LazyLock;

use pitcrew_ci::{Plan, Script, Service, ServiceKind, StepOutcome, ToolRequest, shell};
use pitcrew_sandbox::{Command, SandboxInstance};
use pitcrew_toolchains::{Toolchain, satisfies, tool_for_command, tool_for_system_package};
use regex::Regex;

use crate::{FixError, FixServices};

/// What a hosted runner has before any step sets it up.
const RUNNER_TOOLS: &str = "python pipx node yarn go rust java maven gradle ruby cmake ninja make autotools pkg-config \
                            m4 bison flex swig patchelf clang-format clang-tidy jq yq shellcheck yamllint git-lfs \
                            curl wget rsync gnupg parallel zip unzip sqlite postgres mysql";

/// The libraries and build tools that a hosted runner has, each after what a build says when it is missing.
const SIGNS_OF_MISSING_TOOLS: &[(&str, &str)] = &[
    ("Could not detect Ninja", "ninja"),
    ("build program corresponding to \"Ninja\"", "ninja"),
    ("Could NOT find BISON", "bison"),
    ("Could NOT find FLEX", "flex"),
    ("Could NOT find PkgConfig", "pkg-config"),
    ("Can not find valid pkg-config name", "mysql-devel"),
    ("mysql_config: not found", "mysql-devel"),
    ("mysql.h: No such file", "mysql-devel"),
    ("pg_config executable not found", "libpq"),
    ("libpq-fe.h: No such file", "libpq"),
    ("sqlite3.h: No such file", "libsqlite"),
    ("yaml.h: No such file", "yaml"),
    ("ffi.h: No such file", "libffi"),
    ("zlib.h: No such file", "zlib"),
    ("openssl/ssl.h: No such file", "openssl"),
    ("Could not find directory of OpenSSL", "openssl"),
];
/// The same libraries, each after the name by which a program loads it. A package that an earlier replay built
/// comes from the cache, and misses its library only then.
const LOADED_LIBRARIES: &[(&str, &str)] = &[
    ("libmysqlclient", "mysql-devel"),
    ("libpq", "libpq"),
    ("libsqlite3", "libsqlite"),
    ("libyaml-0", "yaml"),
    ("libffi", "libffi"),
    ("libz", "zlib"),
    ("libssl", "openssl"),
    ("libcrypto", "openssl"),
];
/// The most system packages that are looked at for one job.
const MAX_SYSTEM_PACKAGES: usize = 60;
/// Prints each of its arguments that is neither a program nor an installed package.
const FIND_MISSING_PACKAGES: &str =
    r#"for name; do command -v "$name" >/dev/null || [ -e "/usr/share/doc/$name" ] || echo "$name"; done"#;
/// Has the Python that was last set up, and its virtual environments, load `$1` when they start.
const INSTALL_PIP_HOOK: &str = r#"mkdir -p ~/.pip-hook
for folder in ~/.pip-hook ${pythonLocation:+"$pythonLocation"/lib/python[0-9]*}; do
  printf '%s\n' "$1" >"$folder/sitecustomize.py"
done"#;

/// The runner's tools whose newest version will not do. CMake 4 refuses the many projects that name an old
/// minimum, and a newer pipx refuses a home whose parent folders belong to a user outside the sandbox.
/// The newest Python has few wheels, and each release of clang-format formats in its own way.
const USUAL_VERSIONS: [(&str, &str); 5] =
    [("cmake", "3"), ("pipx", "1.7.1"), ("python", "3.12"), ("clang-format", "18"), ("clang-tidy", "18")];

static MISSING_LIBRARY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(lib[\w-]+)\.so[\d.]*: cannot open shared object file").expect("a valid pattern")
});
static MISSING_PYTHON: LazyLock<Regex> = LazyLock::new(|| {
    let looked_for = r"No interpreter found for|could not find python interpreter|Failed to download \S+/cpython-|python-build-standalone\S+cpython-";
    Regex::new(&format!(r"(?:{looked_for})[^\n3]*3\.?(\d{{1,2}})\b")).expect("a valid pattern")
});

/// The toolchains of one sandbox. They stay in the store for as long as this lives.
#[derive(Default)]
pub(crate) struct Provision {
    held: Vec<Toolchain>,
    /// Bash that puts the toolchains which no step asked for in a step's reach.
    pub prelude: String,
    /// The tools that no step asked for, whether or not they could be had.
    tried: Vec<String>,
    /// A sentence for each toolchain that is not the one that CI had.
    substitutions: Vec<String>,
    /// The tools that the current job has asked for.
    asked: Vec<String>,
    /// The system packages that steps have installed, whether or not anything stands in for them.
    system_packages: Vec<String>,
    left_out_packages: Vec<String>,
    /// Whether the job may call any tool without installing it, and not only those of a hosted runner.
    has_unknown_image: bool,
    /// Python that keeps later releases from pip, if packages are held to a time.
    pip_hook: Option<String>,
    /// Why a toolchain could not be had just now, although it may be in a while.
    pub outage: Option<String>,
}

impl Provision {
    pub fn for_job(plan: Option<&Plan>) -> Self {
        Self { has_unknown_image: plan.is_some_and(|plan| plan.has_unknown_image), ..Self::default() }
    }

    /// Holds pip, uv and npm to what had been published by `time` (RFC 3339).
    pub fn hold_packages_to(&mut self, time: &str) {
        self.pip_hook = Some(include_str!("pip_hook.py").replace("\"@TIME@\"", &format!("{time:?}")));
        let time = shell::quote(time);
        self.prelude += &format!(
            "export PIP_UPLOADED_PRIOR_TO={time} UV_EXCLUDE_NEWER={time} npm_config_before={time}; "
        );
    }

    /// A sentence for each toolchain that is not the one that CI had, and one for the packages that are missing.
    pub fn substitutions(&self) -> Vec<String> {
        let left_out = Some(self.left_out_packages.join(", ")).filter(|names| !names.is_empty());
        let left_out = left_out.map(|names| format!("These system packages were left out: {names}."));
        self.substitutions.iter().cloned().chain(left_out).collect()
    }

    /// Each toolchain that it holds, with its version.
    pub fn versions(&self) -> impl Iterator<Item = String> {
        self.held.iter().map(|toolchain| format!("{} {}", toolchain.tool, toolchain.version))
    }

    /// Forgets what a needed job has asked for, which is not on the next job's `PATH`.
    pub fn begin_job(&mut self) {
        self.asked.clear();
    }

    /// Provides a toolchain at the version that CI resolved, if that is one which the request names.
    pub async fn provide(
        &mut self,
        services: &FixServices,
        sandbox: &SandboxInstance,
        request: &ToolRequest,
        resolved: &[ToolRequest],
    ) -> Result<StepOutcome, FixError> {
        let (tool, written) = (request.tool.as_str(), request.version.as_deref());
        let resolved = resolved.iter().filter(|it| it.tool == tool).filter_map(|it| it.version.as_deref());
        let fits = |version: &&str| written.is_none_or(|written| satisfies(tool, written, version));
        let version = resolved.rev().find(fits).or(written);
        let fetched = match &services.toolchains {
            Some(toolchains) => toolchains.provide(tool, version).await.map_err(|error| {
                self.outage = error.may_pass().then(|| error.to_string()).or(self.outage.take());
                error.to_string()
            }),
            None => Err("PITCREW_TOOLCHAINS is false".into()),
        };
        let set_up = match fetched {
            Ok(toolchain) => self.set_up(sandbox, &toolchain).await?.map(|()| toolchain),
            Err(cause) => Err(cause),
        };
        match set_up {
            Ok(toolchain) => {
                let Toolchain { version, path, variables, .. } = &toolchain;
                let outcome = StepOutcome::Provided {
                    version: version.clone(),
                    path: path.clone(),
                    variables: variables.clone(),
                };
                self.substitutions.extend(toolchain.substitution.clone());
                self.asked.push(toolchain.tool.clone());
                self.held.push(toolchain);
                Ok(outcome)
            }
            Err(cause) => {
                let wanted = [Some(tool), version].into_iter().flatten().collect::<Vec<_>>().join(" ");
                let cause = cause.trim_end_matches('.');
                self.substitutions.push(format!("The worker's own tools stood in for {wanted}: {cause}."));
                Ok(StepOutcome::NotRun)
            }
        }
    }

    /// A package manager's set-up needs the language that came before it.
    async fn set_up(
        &self,
        sandbox: &SandboxInstance,
        toolchain: &Toolchain,
    ) -> Result<Result<(), String>, FixError> {
        if toolchain.setup.is_empty() {
            return Ok(Ok(()));
        }
        let earlier: String = self.held.iter().map(activation).collect();
        let (setup, own) = (&toolchain.setup, activation(toolchain));
        let bash = match self.pip_hook {
            None => format!("{earlier}{setup}"),
            // The set-up of a tool such as ruff runs pip itself.
            Some(_) => format!(
                "{earlier}{INSTALL_PIP_HOOK}\nexport PYTHONPATH=~/.pip-hook\n{setup}[ $? = 0 ] || exit\n{own}{INSTALL_PIP_HOOK}"
            ),
        };
        let hook = [self.pip_hook.as_deref().unwrap_or_default()];
        let output = sandbox.run(Command { arguments: &hook, ..Command::new(&bash) }).await?;
        let said = String::from_utf8_lossy(&output.bytes);
        let last_line = said.trim().lines().next_back().unwrap_or_default();
        Ok(if output.exit.passed() { Ok(()) } else { Err(format!("its set-up failed ({last_line})")) })
    }

    /// The command that starts a service, or `None` if its server cannot be had.
    pub async fn service_command(
        &mut self,
        services: &FixServices,
        sandbox: &SandboxInstance,
        service: &Service,
    ) -> Result<Option<String>, FixError> {
        let tool = match service.kind {
            ServiceKind::Postgres => "postgres",
            ServiceKind::Redis => "redis",
            ServiceKind::Mysql => "mysql",
            ServiceKind::Memcached => "memcached",
            ServiceKind::Mongodb => "mongodb",
        };
        let request = ToolRequest { tool: tool.into(), version: service.version.clone() };
        let is_provided = self.add_unasked(services, sandbox, &request).await?;
        let server = self.held.last().filter(|_| is_provided);
        Ok(server.and_then(|server| server.service_command(service.port, &service.variables)))
    }

    /// Provides those of the runner's own tools that these programs belong to and that a step would not find.
    /// Returns whether it added any.
    pub async fn add_missing(
        &mut self,
        services: &FixServices,
        sandbox: &SandboxInstance,
        script: &Script,
        programs: &[String],
    ) -> Result<bool, FixError> {
        let is_wanted = |program: &&String| {
            let is_taken_for_granted =
                |tool| self.has_unknown_image || RUNNER_TOOLS.split(' ').any(|it| it == tool);
            tool_for_command(program).is_some_and(|tool| is_taken_for_granted(tool) && !self.has(tool))
        };
        let programs: Vec<_> =
            programs.iter().filter(is_wanted).map(|program| shell::quote(program)).collect();
        if programs.is_empty() || services.toolchains.is_none() {
            return Ok(false);
        }
        let look = format!(
            r#"for it in {}; do command -v "$it" >/dev/null || echo "$it"; done"#,
            programs.join(" ")
        );
        let missing =
            sandbox.run(Command::new(&format!("{}{}", self.prelude, script.program_for(&look)))).await?;
        let mut has_added = false;
        for tool in String::from_utf8_lossy(&missing.bytes).lines().filter_map(tool_for_command) {
            if !self.has(tool) {
                has_added |= self.add_unasked(services, sandbox, &usual_request(tool, None)).await?;
            }
        }
        Ok(has_added)
    }

    /// Provides those of the runner's own libraries and tools that a build says it lacks. Returns whether it added any.
    pub async fn add_what_a_build_lacks(
        &mut self,
        services: &FixServices,
        sandbox: &SandboxInstance,
        output: &str,
    ) -> Result<bool, FixError> {
        let mut has_added = false;
        for tool in tools_missed_in(output) {
            if !self.has(tool) && services.toolchains.is_some() {
                has_added |= self.add_unasked(services, sandbox, &usual_request(tool, None)).await?;
            }
        }
        Ok(has_added)
    }

    /// Stands in for the system packages that a step installs and the worker lacks.
    pub async fn add_system_packages(
        &mut self,
        services: &FixServices,
        sandbox: &SandboxInstance,
        packages: Vec<String>,
    ) -> Result<PackageStandIns, FixError> {
        let (known, mut stand_ins) = (self.system_packages.len(), PackageStandIns::default());
        for package in packages {
            if self.system_packages.len() == MAX_SYSTEM_PACKAGES {
                stand_ins.lacks_any = true;
            } else if !self.system_packages.contains(&package) {
                self.system_packages.push(package);
            }
        }
        let arguments: Vec<_> = self.system_packages[known..].iter().map(String::as_str).collect();
        if arguments.is_empty() {
            return Ok(stand_ins);
        }
        let missing =
            sandbox.run(Command { arguments: &arguments, ..Command::new(FIND_MISSING_PACKAGES) }).await?;
        let missing = String::from_utf8_lossy(&missing.bytes);
        // A compiler is provided once a step calls it.
        for package in missing.lines().filter(|name| !compilers::is_compiler(name)) {
            match tool_for_system_package(package).filter(|_| services.toolchains.is_some()) {
                Some((tool, _)) if self.has(tool) => {}
                Some((tool, version)) => {
                    let is_added = self.add_unasked(services, sandbox, &usual_request(tool, version)).await?;
                    stand_ins.has_added |= is_added;
                    stand_ins.lacks_any |= !is_added;
                }
                None => {
                    stand_ins.lacks_any = true;
                    self.left_out_packages.push(package.to_owned());
                }
            }
        }
        Ok(stand_ins)
    }

    /// Provides the Python that uv or tox says it has looked for in vain. Returns whether it did.
    pub async fn add_missing_python(
        &mut self,
        services: &FixServices,
        sandbox: &SandboxInstance,
        output: &str,
    ) -> Result<bool, FixError> {
        let Some(version) = MISSING_PYTHON.captures(output).map(|found| format!("3.{}", &found[1])) else {
            return Ok(false);
        };
        if self.tried.contains(&version) || services.toolchains.is_none() {
            return Ok(false);
        }
        self.tried.push(version.clone());
        self.add_unasked(services, sandbox, &ToolRequest { tool: "python".into(), version: Some(version) })
            .await
    }

    pub async fn add_unasked(
        &mut self,
        services: &FixServices,
        sandbox: &SandboxInstance,
        request: &ToolRequest,
    ) -> Result<bool, FixError> {
        self.tried.push(request.tool.clone());
        let is_provided =
            matches!(self.provide(services, sandbox, request, &[]).await?, StepOutcome::Provided { .. });
        self.prelude.extend(self.held.last().filter(|_| is_provided).map(activation));
        Ok(is_provided)
    }

    pub fn has(&self, tool: &str) -> bool {
        self.tried.iter().chain(&self.asked).any(|known| known == tool)
    }
}

/// What came of standing in for a step's system packages.
#[derive(Default)]
pub(crate) struct PackageStandIns {
    pub has_added: bool,
    /// Whether the job has to do without one.
    pub lacks_any: bool,
}

/// Returns the runner's own libraries and tools that this output says are missing.
fn tools_missed_in(output: &str) -> Vec<&'static str> {
    let unloaded: Vec<_> =
        MISSING_LIBRARY.captures_iter(output).map(|found| found.extract::<1>().1[0]).collect();
    let in_builds = SIGNS_OF_MISSING_TOOLS.iter().filter(|(sign, _)| output.contains(sign));
    let in_loads = LOADED_LIBRARIES.iter().filter(|(name, _)| unloaded.contains(name));
    in_builds.chain(in_loads).map(|(_, tool)| *tool).collect()
}

/// A request for a tool at the version that runners have, unless a more exact one is named.
fn usual_request(tool: &str, version: Option<&str>) -> ToolRequest {
    let usual = USUAL_VERSIONS.iter().find(|(name, _)| *name == tool).map(|(_, usual)| *usual);
    let version = version.filter(|version| usual.is_none_or(|usual| !usual.starts_with(version))).or(usual);
    ToolRequest { tool: tool.into(), version: version.map(String::from) }
}

fn activation(toolchain: &Toolchain) -> String {
    let variables =
        toolchain.variables.iter().map(|(name, value)| format!(" {name}={}", shell::quote(value)));
    let folders = toolchain.path.iter().map(|folder| format!("{}:", shell::quote(folder)));
    format!("export PATH={}\"$PATH\"{}; ", folders.collect::<String>(), variables.collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_is_missed_both_when_it_is_built_against_and_when_it_is_loaded() {
        for (output, tools) in [
            ("fatal error: mysql.h: No such file or directory", &["mysql-devel"][..]),
            (
                "ImportError: libmysqlclient.so.24: cannot open shared object file: No such file",
                &["mysql-devel"],
            ),
            (
                "app: error while loading shared libraries: libpq.so.5: cannot open shared object file",
                &["libpq"],
            ),
            ("ImportError: libGL.so.1: cannot open shared object file", &[]),
            ("Linking libz.so.1", &[]),
        ] {
            assert_eq!(tools_missed_in(output), tools, "{output}");
        }
    }

    #[test]
    fn the_hook_hides_later_files_from_a_pip_that_cannot_be_told_a_time() {
        let mut provision = Provision::default();
        provision.hold_packages_to("2020-01-02T03:04:05Z");
        let ask = r#"
from pip._internal.models.link import Link
for time in ["2020-01-02T03:04:04.9Z", "2020-01-02T03:04:06Z", None]:
    entry = {"url": "a.whl", "hashes": {}, "upload-time": time}
    print(Link.from_json(entry, "https://example.com/") is not None)"#;
        let program = format!("__file__ = '/nowhere/hook.py'\n{}{ask}", provision.pip_hook.unwrap());
        let output = std::process::Command::new("python3").args(["-c", &program]).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout), "True\nFalse\nTrue\n", "{output:?}");
    }
}
