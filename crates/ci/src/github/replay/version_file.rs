//! Reads a tool's version out of the files in which projects keep it.

use regex::Regex;
use serde_json::Value;

use crate::Files;

/// A lock file is the largest that may name a version.
const MAX_VERSION_FILE_BYTES: usize = 4 * 1024 * 1024;

/// The version that a file names for a tool, as it is written. Several versions take a line each.
pub(super) fn read(tool: &str, path: &str, files: &Files) -> Option<String> {
    let content = files.read(path).filter(|content| content.len() <= MAX_VERSION_FILE_BYTES)?;
    let (text, ..) = encoding_rs::UTF_8.decode(content);
    let find =
        |pattern: &str| Some(Regex::new(&format!("(?m){pattern}")).ok()?.captures(&text)?[1].to_owned());
    let setting = |key: &str| find(&format!(r#"^\s*{key}\s*=\s*["']([^"'\n]+)["']"#));
    let name = match tool {
        "node" => "(?:node|nodejs)".to_owned(),
        "go" => "(?:go|golang)".to_owned(),
        _ => regex::escape(tool),
    };
    let version = match (path.rsplit('/').next()?, tool) {
        ("package.json", _) => in_package(tool, &serde_json::from_str(&text).ok()?),
        ("go.mod" | "go.work", _) => find(r"^toolchain\s+go(\S+)").or_else(|| find(r"^go\s+(\S+)")),
        (".tool-versions", _) => find(&format!(r"^{name}[ \t]+(\S+)")),
        (".sdkmanrc", _) => find(&format!(r"^{name}=([\d.]+)")),
        ("mise.toml" | ".mise.toml", _) => setting(&name),
        ("pyproject.toml", "python") => setting("requires-python").or_else(|| setting("python")),
        ("pyproject.toml" | "uv.toml", "uv") => setting("required-version"),
        ("Pipfile", _) => setting("python_full_version").or_else(|| setting("python_version")),
        ("Cargo.toml", _) => setting("rust-version"),
        ("uv.lock" | "poetry.lock", _) => find(&format!(r#"^name = "{name}"\s+version = "([^"]+)""#)),
        (file, _) if file == "pyproject.toml" || file.contains("requirements") => {
            find(&format!(r#"(?:^|["']){name}(?:\[\w+\])?\s*(?:==\s*)?([<>~]?=?\s*\d[^"';#\r\n\\]*)"#))
        }
        (_, "rust") if text.contains("[toolchain]") => setting("channel"),
        _ => {
            let lines = text.lines().filter_map(|line| line.split('#').next()).map(str::trim);
            let lines =
                lines.filter(|line| !line.is_empty()).take(if tool == "python" { usize::MAX } else { 1 });
            Some(lines.collect::<Vec<_>>().join("\n"))
        }
    }?;
    // These two are often written after the name of a distribution, as in `temurin-21` and `ruby-3.3`.
    let version = match tool {
        "java" => version.split('-').find(|part| part.starts_with(|c: char| c.is_ascii_digit()))?,
        _ => version.trim().trim_start_matches("ruby-"),
    };
    (!version.is_empty()).then(|| version.to_owned())
}

fn in_package(tool: &str, package: &Value) -> Option<String> {
    let manager =
        package["packageManager"].as_str().and_then(|manager| manager.strip_prefix(tool)?.strip_prefix('@'));
    let engines =
        ["runtime", "packageManager"].into_iter().flat_map(|key| match &package["devEngines"][key] {
            Value::Array(engines) => engines.as_slice(),
            engine => std::slice::from_ref(engine),
        });
    let engine =
        engines.filter(|engine| engine["name"] == tool).find_map(|engine| engine["version"].as_str());
    let version =
        manager.or(package["volta"][tool].as_str()).or(engine).or(package["engines"][tool].as_str())?;
    version.split('+').next().map(str::to_owned)
}
