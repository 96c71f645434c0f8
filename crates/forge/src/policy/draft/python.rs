//! Recognises a Python project, its test runner and its dependencies.

use super::{Repository, Toolchain};

const REQUIREMENTS: [&str; 3] = ["requirements.txt", "requirements-dev.txt", "requirements-test.txt"];
const CONFIGURATION: [&str; 4] = ["pyproject.toml", "setup.py", "setup.cfg", "tox.ini"];
const MAX_TESTS_READ: usize = 50;

pub(super) fn python(repository: &Repository) -> Option<Toolchain> {
    let tests: Vec<&str> = repository.files().filter(|path| is_test(path)).collect();
    let configured = CONFIGURATION.iter().chain(&["pytest.ini"]).any(|name| repository.has(name));
    let has_requirements = REQUIREMENTS.iter().any(|name| repository.has(name));
    // Projects in other languages keep a requirements file for their docs, or a tested script.
    let is_python = configured
        || has_requirements && repository.files().any(|path| path.ends_with(".py"))
        || tests.iter().any(|path| matches!(path.split_once('/'), None | Some(("tests" | "test", _))));
    if !is_python {
        return None;
    }

    let pytest = uses_pytest(repository, &tests);
    let mut packages: Vec<String> = REQUIREMENTS
        .iter()
        .filter(|name| {
            repository.text(name).lines().any(|line| !line.trim().is_empty() && !line.starts_with('#'))
        })
        .map(|name| format!("-r {name}"))
        .collect();
    if packages.is_empty() && declares_dependencies(repository) {
        packages.push("-e .".into());
    }
    packages.extend(pytest.then(|| "pytest".into()));
    let needs_downloads = !packages.is_empty();
    let mut setup = Vec::new();
    if needs_downloads {
        // The system's packages stay in view, so that pip needs no network for what is installed.
        setup.push("python3 -m venv --system-site-packages .venv".into());
        setup.push(format!(".venv/bin/python -m pip install {}", packages.join(" ")));
    }

    let src_layout = repository.files().any(|path| path.starts_with("src/") && path.ends_with(".py"))
        && !repository.has("src/__init__.py");
    let environment = if src_layout { "PYTHONPATH=src " } else { "" };
    let interpreter = if needs_downloads { ".venv/bin/python" } else { "python3" };
    let runner = if pytest { "pytest".into() } else { unittest(repository, &tests) };
    let note = tests.is_empty().then_some("No Python tests were found. Check `verificationCommands`.");
    Some(Toolchain {
        name: "Python",
        setup,
        verification: vec![format!("{environment}{interpreter} -m {runner}")],
        extensions: &["py"],
        needs_downloads,
        note,
    })
}

fn is_test(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.starts_with("test") && name.ends_with(".py") || name.ends_with("_test.py")
}

fn uses_pytest(repository: &Repository, tests: &[&str]) -> bool {
    // unittest would pass over a test that is a bare function.
    let needs_pytest = |line: &str| {
        ["import pytest", "from pytest", "def test_"].iter().any(|start| line.starts_with(start))
    };
    repository.has("pytest.ini")
        || repository.files().any(|path| path.ends_with("conftest.py"))
        || CONFIGURATION.iter().chain(&REQUIREMENTS).any(|name| repository.text(name).contains("pytest"))
        || tests.iter().take(MAX_TESTS_READ).any(|path| repository.text(path).lines().any(needs_pytest))
}

fn declares_dependencies(repository: &Repository) -> bool {
    let declares = |line: &str| {
        let line = line.replace(' ', "");
        line.starts_with("dependencies=[") && !line.starts_with("dependencies=[]")
            || line == "[tool.poetry.dependencies]"
    };
    repository.text("pyproject.toml").lines().any(declares)
        || ["setup.py", "setup.cfg"].iter().any(|name| repository.text(name).contains("install_requires"))
}

/// Discovery enters only packages and takes only `test*.py`, unless it is told otherwise.
fn unittest(repository: &Repository, tests: &[&str]) -> String {
    let mut command = String::from("unittest discover");
    let plain_folder = ["tests", "test"].into_iter().find(|folder| {
        tests.iter().any(|path| path.starts_with(&format!("{folder}/")))
            && !repository.has(&format!("{folder}/__init__.py"))
    });
    command.extend(plain_folder.map(|folder| format!(" -s {folder}")));
    if tests.iter().any(|path| path.ends_with("_test.py")) {
        command.push_str(" -p '*test*.py'");
    }
    command
}
