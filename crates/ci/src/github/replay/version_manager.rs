//! Stands in for rustup and Corepack, with which a script picks a toolchain on GitHub's runners.

use super::version_file;
use crate::{Files, ToolRequest, shell};

const RUSTUP_SHIM: &str = r#"rustup() {
  if [[ ${1-} == run ]]; then shift 2; "$@"; else echo "pitcrew: stood in for rustup $*" >&2; fi
}
cargo() { if [[ ${1-} == +* ]]; then shift; fi; command cargo "$@"; }
export -f rustup cargo"#;
const COREPACK_SHIM: &str = r#"corepack() {
  case ${1-} in npm | pnpm | yarn) "$@" ;; *) echo "pitcrew: stood in for corepack $*" >&2 ;; esac
}
export -f corepack"#;

#[derive(Default)]
pub(super) struct Choices {
    /// The toolchains that the script picks, each with whether later steps keep it.
    pub tools: Vec<(ToolRequest, bool)>,
    /// Bash that replaces the version managers.
    pub shims: Vec<&'static str>,
}

/// `has_rust` says whether an earlier step provided Rust. If none did, `cargo` follows the toolchain file.
pub(super) fn choices(script: &str, folder: &str, has_rust: bool, files: &Files) -> Choices {
    let from_file = |tool, names: &[&str]| {
        let paths = [folder, ""]
            .into_iter()
            .flat_map(|folder| names.iter().filter_map(move |name| shell::resolve(folder, name)));
        paths.into_iter().find_map(|path| version_file::read(tool, &path, files))
    };
    let pinned_rust = || from_file("rust", &["rust-toolchain", "rust-toolchain.toml"]);
    let mut choices = Choices::default();
    for words in shell::commands(script) {
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let operands = shell::operands(&words, &["--profile", "-c", "--component", "-t", "--target"]);
        let has_rust = has_rust || choices.tools.iter().any(|(request, _)| request.tool == "rust");
        match (words.as_slice(), operands.as_slice()) {
            (["cargo", toolchain, ..], _) if toolchain.starts_with('+') => {
                choices.shims.push(RUSTUP_SHIM);
                choices.add("rust", Some(toolchain[1..].to_owned()), false);
            }
            (["cargo", ..], _) if !has_rust => choices.add("rust", pinned_rust(), true),
            (_, ["rustup", action @ ..]) => {
                choices.shims.push(RUSTUP_SHIM);
                match action {
                    ["run", toolchain, ..] => choices.add("rust", Some((*toolchain).to_owned()), false),
                    ["override", _, toolchain] => choices.add("rust", Some((*toolchain).to_owned()), true),
                    ["default", toolchain] => {
                        choices.add("rust", pinned_rust().or(Some((*toolchain).to_owned())), true)
                    }
                    // Stable is the default on GitHub's runners.
                    _ if !has_rust && !script.contains("rustup default") => {
                        choices.add("rust", pinned_rust().or(Some("stable".to_owned())), true);
                    }
                    _ => {}
                }
            }
            (_, ["corepack", action @ ..]) => {
                choices.shims.push(COREPACK_SHIM);
                for tool in ["pnpm", "yarn"] {
                    let named = action.iter().find_map(|word| word.strip_prefix(tool)?.strip_prefix('@'));
                    choices.add(tool, from_file(tool, &["package.json"]).or(named.map(str::to_owned)), true);
                }
            }
            _ => {}
        }
    }
    choices.shims.sort_unstable();
    choices.shims.dedup();
    choices
}

impl Choices {
    fn add(&mut self, tool: &str, version: Option<String>, lasts: bool) {
        let is_known = version.as_ref().is_some_and(|version| !version.contains('$'));
        let choice = (ToolRequest { tool: tool.to_owned(), version }, lasts);
        if is_known && !self.tools.contains(&choice) {
            self.tools.push(choice);
        }
    }
}
