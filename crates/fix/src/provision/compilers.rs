//! Stands in for the C and C++ compilers that a step calls by name, such as `g++-14`.

use std::sync::LazyLock;

use pitcrew_ci::{Script, ToolRequest};
use pitcrew_sandbox::{Command, SandboxInstance};
use regex::Regex;

use super::Provision;
use crate::{FixError, FixServices};

static COMPILER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(?:gcc|g\+\+|clang\+\+|clang)-\d+(?:\.\d+)?\b|\bclang(?:\+\+)?").expect("a valid pattern")
});
/// Prints the version of each of its arguments that is a missing GCC, and newer than the worker's own.
const FIND_NEWER_GCC: &str = r#"own=$(gcc -dumpversion) || exit
for name; do
  case $name in g*-[0-9][0-9]) command -v "$name" >/dev/null || [ "${name##*-}" -le "${own%%.*}" ] || echo "${name##*-}" ;; esac
done | sort -u"#;
/// Has each of its arguments that is no program call the worker's compiler, and prints it.
const LINK_COMPILERS: &str = r#"mkdir -p ~/.compilers
for name; do
  command -v "$name" >/dev/null && continue
  case $name in *++*) own=c++ ;; *) own=cc ;; esac
  command -v $own >/dev/null || continue
  printf '#!/bin/sh\nexec %s "$@"\n' $own >~/.compilers/"$name" && chmod +x ~/.compilers/"$name" && echo "$name"
done"#;

pub(super) fn is_compiler(package: &str) -> bool {
    COMPILER.find(package).is_some_and(|found| found.as_str() == package)
}

impl Provision {
    /// Provides a GCC that is newer than the worker's. The worker's own compiler stands in for any other.
    pub async fn add_compilers(
        &mut self,
        services: &FixServices,
        sandbox: &SandboxInstance,
        script: &Script,
    ) -> Result<(), FixError> {
        let program = script.program();
        let is_whole =
            |name: &regex::Match| !program[name.end()..].starts_with(|c: char| c == '-' || c.is_alphabetic());
        let mut names: Vec<_> = COMPILER.find_iter(&program).filter(is_whole).map(|it| it.as_str()).collect();
        names.retain(|name| !self.has(name));
        names.sort_unstable();
        names.dedup();
        if names.is_empty() {
            return Ok(());
        }
        if services.toolchains.is_some() {
            for version in self.lines_of(sandbox, FIND_NEWER_GCC, &names).await? {
                let request = ToolRequest { tool: "gcc".into(), version: Some(version) };
                self.add_unasked(services, sandbox, &request).await?;
            }
        }
        let linked = self.lines_of(sandbox, LINK_COMPILERS, &names).await?;
        let stood_in = names.iter().filter(|name| linked.iter().any(|line| line == *name));
        self.substitutions
            .extend(stood_in.map(|name| format!("The worker's own compiler stood in for {name}.")));
        self.prelude += r#"PATH="$PATH:$HOME/.compilers"; "#;
        self.tried.extend(names.into_iter().map(String::from));
        Ok(())
    }

    /// Runs a script with the toolchains that no step asked for, and returns what it printed if it passed.
    async fn lines_of(
        &self,
        sandbox: &SandboxInstance,
        script: &str,
        arguments: &[&str],
    ) -> Result<Vec<String>, FixError> {
        let script = format!("{}{script}", self.prelude);
        let output = sandbox.run(Command { arguments, ..Command::new(&script) }).await?;
        let printed = String::from_utf8_lossy(&output.bytes);
        Ok(printed.lines().filter(|_| output.exit.passed()).map(String::from).collect())
    }
}
