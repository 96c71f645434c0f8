//! Giving a sandbox the toolchains that its job asks for, or takes for granted.

use std::sync::LazyLock;

use pitcrew_ci::{Files, Script, Service, ServiceKind, StepOutcome, ToolRequest, shell};
use pitcrew_sandbox::{Command, SandboxInstance};
use pitcrew_toolchains::{Toolchain, satisfies, tool_for_command};
use regex::Regex;

use crate::{FixError, FixServices};

/// What a hosted runner has before any step sets it up.
const RUNNER_TOOLS: [&str; 16] = [
    "python",
    "pipx",
    "node",
    "yarn",
    "go",
    "rust",
    "java",
    "maven",
    "gradle",
    "ruby",
    "cmake",
    "ninja",
    "jq",
    "yq",
    "shellcheck",
    "postgres",
];

/// The runner's tools whose newest version will not do. CMake 4 refuses the many projects that name an old
/// minimum, and a newer pipx refuses a home whose parent folders belong to a user outside the sandbox.
const USUAL_VERSIONS: [(&str, &str); 2] = [("cmake", "3"), ("pipx", "1.7.1")];

/// Commands that install into a runner's own toolchain, each with the tool and the version that runners have.
static INSTALLS_INTO_RUNNER: LazyLock<[(Regex, &str, &str); 3]> = LazyLock::new(|| {
    [
        (r"\bcorepack\b|\bnpm (?:i|install)\b.* (?:-g|--global)\b|\byarn global\b", "node", "22"),
        (r"(?:^|\s)pip3? install\b|\bpipx\b|\bpython3? -m venv\b", "python", "3.12"),
        (r"\bgem install\b", "ruby", "3.2"),
    ]
    .map(|(pattern, tool, version)| (Regex::new(pattern).expect("a valid pattern"), tool, version))
});

static MISSING_PYTHON: LazyLock<Regex> = LazyLock::new(|| {
    let looked_for = r"No interpreter found for|could not find python interpreter|Failed to download \S+/cpython-|python-build-standalone\S+cpython-";
    Regex::new(&format!(r"(?:{looked_for})[^\n3]*3\.?(\d{{1,2}})\b")).expect("a valid pattern")
});
static COMPILER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(?:gcc|g\+\+|clang\+\+|clang)-\d+(?:\.\d+)?\b").expect("a valid pattern")
});
/// Links each of its arguments that is no program to the worker's compiler, and prints it.
const LINK_COMPILERS: &str = r#"mkdir -p ~/.compilers
for name; do
  command -v "$name" >/dev/null && continue
  case $name in *++*) own=c++ ;; *) own=cc ;; esac
  own=$(command -v $own) && ln -sf "$own" ~/.compilers/"$name" && echo "$name"
done"#;

/// The toolchains of one sandbox. They stay in the store for as long as this lives.
#[derive(Default)]
pub(crate) struct Provision {
    held: Vec<Toolchain>,
    /// Bash that puts the toolchains which no step asked for in a step's reach.
    pub prelude: String,
    /// The tools that no step asked for, whether or not they could be had.
    tried: Vec<String>,
    /// A sentence for each toolchain that is not the one that CI had.
    pub substitutions: Vec<String>,
}

impl Provision {
    /// Provides a toolchain at the version that CI resolved, if that is one which the request names.
    pub async fn provide(
        &mut self,
        services: &FixServices,
        room: &SandboxInstance,
        request: &ToolRequest,
        resolved: &[ToolRequest],
    ) -> Result<StepOutcome, FixError> {
        let (tool, written) = (request.tool.as_str(), request.version.as_deref());
        let resolved = resolved.iter().filter(|it| it.tool == tool).filter_map(|it| it.version.as_deref());
        let fits = |version: &&str| written.is_none_or(|written| satisfies(tool, written, version));
        let version = resolved.rev().find(fits).or(written);
        let fetched = match &services.toolchains {
            Some(toolchains) => toolchains.provide(tool, version).await.map_err(|error| error.to_string()),
            None => Err("PITCREW_TOOLCHAINS is false".into()),
        };
        let set_up = match fetched {
            Ok(toolchain) => self.set_up(room, &toolchain).await?.map(|()| toolchain),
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
        room: &SandboxInstance,
        toolchain: &Toolchain,
    ) -> Result<Result<(), String>, FixError> {
        if toolchain.setup.is_empty() {
            return Ok(Ok(()));
        }
        let earlier: String = self.held.iter().map(activation).collect();
        let output = room.run(Command::new(&format!("{earlier}{}", toolchain.setup))).await?;
        let said = String::from_utf8_lossy(&output.bytes);
        let last_line = said.trim().lines().next_back().unwrap_or_default();
        Ok(if output.exit.passed() { Ok(()) } else { Err(format!("its set-up failed ({last_line})")) })
    }

    /// The command that starts a service, or `None` if its server cannot be had.
    pub async fn service_command(
        &mut self,
        services: &FixServices,
        room: &SandboxInstance,
        service: &Service,
    ) -> Result<Option<String>, FixError> {
        let tool = match service.kind {
            ServiceKind::Postgres => "postgres",
            ServiceKind::Redis => "redis",
        };
        let request = ToolRequest { tool: tool.into(), version: service.version.clone() };
        let is_provided = self.add_unasked(services, room, &request).await?;
        let server = self.held.last().filter(|_| is_provided);
        Ok(server.and_then(|server| server.service_command(service.port, &service.variables)))
    }

    /// Provides those of the runner's own tools that these programs belong to and that a step would not find.
    /// Returns whether it added any.
    pub async fn add_missing(
        &mut self,
        services: &FixServices,
        room: &SandboxInstance,
        script: &Script,
        programs: &[String],
    ) -> Result<bool, FixError> {
        let is_wanted = |program: &&String| {
            tool_for_command(program).is_some_and(|tool| RUNNER_TOOLS.contains(&tool) && !self.has(tool))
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
            room.run(Command::new(&format!("{}{}", self.prelude, script.program_for(&look)))).await?;
        let mut has_added = false;
        for tool in String::from_utf8_lossy(&missing.bytes).lines().filter_map(tool_for_command) {
            if !self.has(tool) {
                let version =
                    USUAL_VERSIONS.iter().find(|(name, _)| *name == tool).map(|(_, it)| (*it).into());
                has_added |=
                    self.add_unasked(services, room, &ToolRequest { tool: tool.into(), version }).await?;
            }
        }
        Ok(has_added)
    }

    /// Provides the Python that uv or tox says it has looked for in vain. Returns whether it did.
    pub async fn add_missing_python(
        &mut self,
        services: &FixServices,
        room: &SandboxInstance,
        output: &str,
    ) -> Result<bool, FixError> {
        let Some(version) = MISSING_PYTHON.captures(output).map(|found| format!("3.{}", &found[1])) else {
            return Ok(false);
        };
        if self.tried.contains(&version) || services.toolchains.is_none() {
            return Ok(false);
        }
        self.tried.push(version.clone());
        self.add_unasked(services, room, &ToolRequest { tool: "python".into(), version: Some(version) }).await
    }

    /// Lets the worker's C and C++ compilers stand in for those that a step names and the worker lacks.
    pub async fn add_compilers(&mut self, room: &SandboxInstance, script: &Script) -> Result<(), FixError> {
        let program = script.program();
        let mut names: Vec<_> = COMPILER.find_iter(&program).map(|name| name.as_str().to_owned()).collect();
        names.retain(|name| !self.tried.contains(name));
        if names.is_empty() {
            return Ok(());
        }
        let arguments: Vec<_> = names.iter().map(String::as_str).collect();
        let linked = room.run(Command { arguments: &arguments, ..Command::new(LINK_COMPILERS) }).await?;
        let linked = String::from_utf8_lossy(&linked.bytes);
        let stood_in = names.iter().filter(|name| linked.lines().any(|line| line == *name));
        self.substitutions
            .extend(stood_in.map(|name| format!("The worker's own compiler stood in for {name}.")));
        self.prelude += r#"PATH="$PATH:$HOME/.compilers"; "#;
        self.tried.extend(names);
        Ok(())
    }

    pub async fn add_unasked(
        &mut self,
        services: &FixServices,
        room: &SandboxInstance,
        request: &ToolRequest,
    ) -> Result<bool, FixError> {
        self.tried.push(request.tool.clone());
        let is_provided =
            matches!(self.provide(services, room, request, &[]).await?, StepOutcome::Provided { .. });
        self.prelude.extend(self.held.last().filter(|_| is_provided).map(activation));
        Ok(is_provided)
    }

    pub fn has(&self, tool: &str) -> bool {
        self.tried.iter().any(|tried| tried == tool) || self.held.iter().any(|held| held.tool == tool)
    }
}

fn activation(toolchain: &Toolchain) -> String {
    let variables =
        toolchain.variables.iter().map(|(name, value)| format!(" {name}={}", shell::quote(value)));
    let folders = toolchain.path.iter().map(|folder| format!("{}:", shell::quote(folder)));
    format!("export PATH={}\"$PATH\"{}; ", folders.collect::<String>(), variables.collect::<String>())
}

/// The toolchains that these commands would download or change, which a sandbox gets from the store.
/// Of two requests for one tool, the later is the more exact.
pub(crate) fn implied_tools(script: &Script, files: &Files) -> Vec<ToolRequest> {
    let read = |name: &str| {
        let paths = [shell::resolve(&script.folder, name), Some(name.to_owned())];
        paths.iter().flatten().find_map(|path| files.read(path)).map(String::from_utf8_lossy)
    };
    let mut tools = Vec::new();
    let mut add = |tool: &str, version: Option<&str>| {
        let version = version.filter(|version| !version.contains('$')).map(String::from);
        tools.push(ToolRequest { tool: tool.into(), version });
    };
    // The worker's own Node and Python are read-only, and a runner's are not.
    for (installs, tool, version) in &*INSTALLS_INTO_RUNNER {
        if installs.is_match(&script.text) {
            add(tool, Some(version));
        }
    }
    for words in script.text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>()) {
        let words: Vec<_> = words.iter().map(|word| word.trim_matches(['"', '\''])).collect();
        let Some(at) = words.iter().position(|word| ["rustup", "cargo", "uv", "uvx"].contains(word)) else {
            continue;
        };
        let operands =
            shell::operands(&words[at + 1..], &["--profile", "--component", "-c", "--target", "-t"]);
        match (words[at], &operands[..]) {
            ("rustup", ["toolchain", "install" | "add", version, ..] | ["override", "set", version, ..])
            | ("rustup", ["default" | "update" | "install", version, ..]) => add("rust", Some(version)),
            ("rustup" | "cargo", _) => {
                let named = words.get(at + 1).and_then(|word| word.strip_prefix('+'));
                let file = read("rust-toolchain.toml").or_else(|| read("rust-toolchain"));
                let version = named.or(file.as_deref().and_then(rust_channel));
                if version.is_some() || words[at] == "rustup" {
                    add("rust", version);
                }
            }
            (_, ["python", "install" | "pin", version, ..]) => add("python", Some(version)),
            _ => {
                let named = shell::option(&words[at..], &["--python", "-p"]);
                let file = read(".python-version");
                let version = named.or(file.as_deref().and_then(|text| text.split_whitespace().next()));
                if version.is_some_and(|version| !version.contains(['/', '$'])) {
                    add("python", version);
                }
            }
        }
    }
    tools
}

/// The file holds a channel's name alone, or TOML with the key `channel`.
fn rust_channel(file: &str) -> Option<&str> {
    match file.lines().find(|line| line.trim().starts_with("channel")) {
        Some(line) => line.split(['"', '\'']).nth(1),
        None => Some(file.trim()).filter(|name| !name.is_empty() && !name.contains(char::is_whitespace)),
    }
}
