//! Reading from a step's commands which toolchains they would download or change.

use std::sync::LazyLock;

use pitcrew_ci::{Files, Script, ToolRequest, shell};
use regex::Regex;

/// Commands that install into a runner's own toolchain, each with the tool and the version that runners have.
static INSTALLS_INTO_RUNNER: LazyLock<[(Regex, &str, &str); 3]> = LazyLock::new(|| {
    [
        (r"\bcorepack\b|\bnpm (?:i|install)\b.* (?:-g|--global)\b|\byarn global\b", "node", "22"),
        (r"(?:^|\s)pip3? install\b|\bpipx\b|\bpython3? -m venv\b", "python", "3.12"),
        (r"\bgem install\b", "ruby", "3.2"),
    ]
    .map(|(pattern, tool, version)| (Regex::new(pattern).expect("a valid pattern"), tool, version))
});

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
    // The scripts that make `configure` mostly hide which program they missed.
    if files.exists("configure.ac") && !files.exists("configure") {
        add("autotools", None);
    }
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
