//! Drafts a first policy from what a repository holds, for `pitcrew init`.

mod python;
mod repository;
mod toolchains;

use std::io;
use std::path::Path;

use repository::Repository;

const MINIMAL: &str = "\
version: 1
allowedBranches: [main]
allowedFileGlobs: [\"src/**\"]
verificationCommands: [./run-tests.sh]";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Draft {
    pub yaml: String,
    /// The toolchains that the commands came from.
    pub found: Vec<&'static str>,
    /// What a person should see to before relying on the draft.
    pub notes: Vec<String>,
}

/// What one toolchain adds to a draft.
#[derive(Default)]
struct Toolchain {
    name: &'static str,
    setup: Vec<String>,
    verification: Vec<String>,
    /// The extensions of its source files.
    extensions: &'static [&'static str],
    needs_downloads: bool,
    note: Option<&'static str>,
}

pub fn draft(dir: &Path) -> io::Result<Draft> {
    let repository = Repository::read(dir)?;
    let mut toolchains: Vec<Toolchain> =
        [toolchains::cargo, toolchains::node, python::python, toolchains::go]
            .iter()
            .filter_map(|detect| detect(&repository))
            .collect();
    if toolchains.is_empty() {
        toolchains.extend(toolchains::make(&repository));
    }
    if toolchains.is_empty() {
        return Err(nothing_recognised(dir));
    }

    let mut notes: Vec<_> =
        toolchains.iter().filter_map(|toolchain| toolchain.note.map(String::from)).collect();
    // Which registry or mirror a project uses, only a download shows.
    let mut hosts = Vec::new();
    if toolchains.iter().any(|toolchain| toolchain.needs_downloads) {
        hosts.push("*".to_owned());
        notes.push(
            "The dependencies must be downloaded, so `sandboxNetworkAllow` opens every public host. Narrow it: with \
             the list empty, `pitcrew fix` names the hosts to add."
                .into(),
        );
    }
    let extensions: Vec<_> = toolchains.iter().flat_map(|toolchain| toolchain.extensions).copied().collect();
    let mut globs = repository.source_globs(&extensions);
    if globs.is_empty() {
        globs.push("src/**".into());
        notes.push("No source files were found, so `allowedFileGlobs` is a guess. Check it.".into());
    }
    let setup: Vec<_> = toolchains.iter().flat_map(|toolchain| toolchain.setup.clone()).collect();
    let verification: Vec<_> =
        toolchains.iter().flat_map(|toolchain| toolchain.verification.clone()).collect();

    let yaml = [
        "# Pitcrew reads this file from the default branch. Test edits with `pitcrew policy check`.\nversion: 1\n".into(),
        list("A red pipeline on these branches starts a repair.", "allowedBranches", &[repository.default_branch()]),
        list("A fix may change only these files. Remove the tests from this list to keep them as they are.", "allowedFileGlobs", &globs),
        list("The hosts that the sandbox may reach. \"*\" is every public one: name your registry's instead.", "sandboxNetworkAllow", &hosts),
        list("Run first. What they download is kept for the next repair.", "setupCommands", &setup),
        list("A fix is published only if each of these exits with 0.", "verificationCommands", &verification),
    ]
    .concat();
    Ok(Draft { yaml, found: toolchains.iter().map(|toolchain| toolchain.name).collect(), notes })
}

fn nothing_recognised(dir: &Path) -> io::Error {
    let message = format!(
        "found no way to test `{}`. Looked for Cargo.toml, a valid package.json with a test, lint, typecheck or \
         build script, a Python project or tests, go.mod, and a Makefile with a test or check target. \
         Write .pitcrew.yaml by hand, starting from this:\n\n{MINIMAL}",
        dir.display()
    );
    io::Error::new(io::ErrorKind::NotFound, message)
}

fn list(comment: &str, key: &str, items: &[String]) -> String {
    if items.is_empty() {
        return String::new();
    }
    let items: String = items.iter().map(|item| format!("  - {}\n", double_quoted(item))).collect();
    format!("\n# {comment}\n{key}:\n{items}")
}

/// Branches and folders can be called `true`, `1.0` or worse, so everything is quoted.
fn double_quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c == ' ' || c.is_ascii_graphic() || c.is_alphanumeric() => c.to_string(),
        _ => format!("\\U{:08X}", u32::from(c)),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
