//! Recognises Cargo, Node, Go and Make projects, and the commands that test them.

use serde_json::Value;

use super::{Repository, Toolchain};

pub(super) fn cargo(repository: &Repository) -> Option<Toolchain> {
    if !repository.has("Cargo.toml") {
        return None;
    }
    let is_workspace =
        repository.text("Cargo.toml").lines().any(|line| line.trim().starts_with("[workspace"));
    let locked = repository.has("Cargo.lock");
    let has_dependencies = if locked {
        repository.text("Cargo.lock").contains("\nsource = ")
    } else {
        let mut manifests = repository.files().filter(|path| path.ends_with("Cargo.toml"));
        manifests.any(|path| names_remote_crates(&repository.text(path)))
    };
    let vendored = repository.has("vendor") && repository.text(".cargo/config.toml").contains("replace-with");
    let mut command = String::from("cargo test");
    command.extend(is_workspace.then_some(" --workspace"));
    command.extend(locked.then_some(" --locked"));
    let needs_downloads = has_dependencies && !vendored;
    let fetch = if locked { "cargo fetch --locked" } else { "cargo fetch" };
    Some(Toolchain {
        name: "Cargo",
        setup: needs_downloads.then(|| fetch.to_owned()).into_iter().collect(),
        verification: vec![command],
        extensions: &["rs"],
        needs_downloads,
        note: None,
    })
}

fn names_remote_crates(manifest: &str) -> bool {
    let mut in_dependencies = false;
    manifest.lines().map(str::trim).any(|line| {
        if line.starts_with('[') {
            in_dependencies = line.contains("dependencies");
        }
        let local = line.contains("path =") || line.contains("workspace =");
        in_dependencies && line.contains('=') && !line.starts_with(['#', '[']) && !local
    })
}

pub(super) fn node(repository: &Repository) -> Option<Toolchain> {
    let package: Value = serde_json::from_str(&repository.text("package.json")).ok()?;
    let (name, install) = if repository.has("pnpm-lock.yaml") {
        ("pnpm", "pnpm install --frozen-lockfile")
    } else if repository.has("yarn.lock") && repository.has(".yarnrc.yml") {
        ("yarn", "yarn install --immutable")
    } else if repository.has("yarn.lock") {
        ("yarn", "yarn install --frozen-lockfile")
    } else if repository.has("package-lock.json") || repository.has("npm-shrinkwrap.json") {
        ("npm", "npm ci")
    } else {
        // A new lock file would become part of every patch.
        ("npm", "npm install --no-package-lock")
    };
    let verification: Vec<_> = ["lint", "typecheck", "build", "test"]
        .into_iter()
        .filter(|script| {
            let body = package["scripts"][script].as_str().unwrap_or_default();
            !body.trim().is_empty() && !body.contains("no test specified")
        })
        .map(|script| if script == "test" { format!("{name} test") } else { format!("{name} run {script}") })
        .collect();
    let needs_downloads = ["dependencies", "devDependencies"]
        .iter()
        .any(|key| package[key].as_object().is_some_and(|packages| !packages.is_empty()))
        || !package["workspaces"].is_null()
        || repository.has("pnpm-workspace.yaml");
    (!verification.is_empty()).then(|| Toolchain {
        name,
        setup: needs_downloads.then(|| install.to_owned()).into_iter().collect(),
        verification,
        extensions: &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte"],
        needs_downloads,
        note: None,
    })
}

pub(super) fn go(repository: &Repository) -> Option<Toolchain> {
    let needs_downloads = repository.text("go.mod").lines().any(|line| line.starts_with("require"))
        && !repository.has("vendor/modules.txt");
    repository.has("go.mod").then(|| Toolchain {
        name: "Go",
        setup: needs_downloads.then(|| "go mod download".to_owned()).into_iter().collect(),
        verification: vec!["go test ./...".into()],
        extensions: &["go"],
        needs_downloads,
        note: None,
    })
}

pub(super) fn make(repository: &Repository) -> Option<Toolchain> {
    let makefile =
        repository.text(["GNUmakefile", "makefile", "Makefile"].iter().find(|name| repository.has(name))?);
    let targets: Vec<&str> = makefile
        .lines()
        .filter(|line| !line.starts_with('\t'))
        .filter_map(|line| line.split_once(':'))
        // Assignments and comments have colons too.
        .filter(|(names, rest)| !names.contains(['=', '#']) && !rest.trim_start_matches(':').starts_with('='))
        .flat_map(|(names, _)| names.split_whitespace())
        .collect();
    let verification: Vec<_> = ["check", "test"]
        .iter()
        .filter(|name| targets.contains(name))
        .map(|name| format!("make {name}"))
        .collect();
    (!verification.is_empty()).then(|| Toolchain {
        name: "Make",
        verification,
        extensions: &[
            "c", "h", "cc", "cpp", "hpp", "cs", "go", "java", "js", "kt", "lua", "php", "pl", "py", "rb",
            "rs", "sh", "swift", "ts", "zig",
        ],
        ..Toolchain::default()
    })
}
