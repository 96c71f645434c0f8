//! First policies, drafted from small repositories.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

use super::*;

fn repository(files: &[(&str, &str)]) -> TempDir {
    let dir = TempDir::new().unwrap();
    for (path, text) in files {
        let path = dir.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    dir
}

fn drafted(files: &[(&str, &str)]) -> (Draft, Policy) {
    let draft = draft(repository(files).path()).unwrap();
    let Parsed { policy, warnings } = parse(&draft.yaml).unwrap();
    assert_eq!(warnings, []);
    (draft, policy)
}

#[test]
fn a_cargo_workspace_beside_go() {
    let (draft, policy) = drafted(&[
        ("Cargo.toml", "[workspace]\n"),
        ("Cargo.lock", "[[package]]\nsource = \"git+https://example.com/a\"\n"),
        ("crates/a/src/lib.rs", ""),
        ("target/debug/out.rs", ""),
        ("go.mod", "module example.com/a\n"),
        ("main.go", ""),
        ("odd \"name\": \n/a.go", ""),
        ("Makefile", "test:\n"),
    ]);
    assert_eq!(draft.found, ["Cargo", "Go"]);
    assert_eq!(policy.verification_commands, ["cargo test --workspace --locked", "go test ./..."]);
    assert_eq!(policy.allowed_file_globs.patterns(), ["*.go", "crates/**", "odd \"name\": \n/**"]);
    assert_eq!(draft.notes.len(), 1);
    assert!(draft.notes[0].contains("`sandboxNetworkAllow` opens every public host"));
}

#[test]
fn the_lock_file_names_the_node_tool() {
    let package = r#"{"scripts": {"test": "jest", "lint": "eslint ."}, "devDependencies": {"jest": "1"}}"#;
    for (lock, install, checks) in [
        ("package-lock.json", "npm ci", ["npm run lint", "npm test"]),
        ("pnpm-lock.yaml", "pnpm install --frozen-lockfile", ["pnpm run lint", "pnpm test"]),
        ("yarn.lock", "yarn install --frozen-lockfile", ["yarn run lint", "yarn test"]),
    ] {
        let (_, policy) = drafted(&[("package.json", package), (lock, ""), ("lib/a.ts", "")]);
        assert_eq!(policy.setup_commands, [install]);
        assert_eq!(policy.verification_commands, checks);
    }
}

#[test]
fn make_steps_in_when_npm_has_only_its_placeholder() {
    let (draft, policy) = drafted(&[
        ("package.json", r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#),
        ("Makefile", "check := 1\n# check: later\nall test: a.c\n\techo check: done\n"),
        ("a.c", ""),
    ]);
    assert_eq!(draft.found, ["Make"]);
    assert_eq!(policy.verification_commands, ["make test"]);
    assert_eq!(policy.allowed_file_globs.patterns(), ["*.c"]);
}

#[test]
fn python_gets_the_runner_that_finds_its_tests() {
    let command = |files: &[(&str, &str)]| drafted(files).1.verification_commands.concat();
    assert_eq!(command(&[("tests/test_a.py", "import unittest")]), "python3 -m unittest discover -s tests");
    assert_eq!(command(&[("test_a.py", "def test_a(): pass")]), ".venv/bin/python -m pytest");
    assert_eq!(
        command(&[("pyproject.toml", "[tool.pytest.ini_options]"), ("src/a/b.py", "")]),
        "PYTHONPATH=src .venv/bin/python -m pytest"
    );
    let (_, policy) = drafted(&[("requirements.txt", "flask\n"), ("test_a.py", "")]);
    assert_eq!(policy.setup_commands[1], ".venv/bin/python -m pip install -r requirements.txt");
    assert_eq!(policy.verification_commands, [".venv/bin/python -m unittest discover"]);
}

#[test]
fn the_default_branch_comes_from_git() {
    let dir = repository(&[("go.mod", "")]);
    let git = |arguments: &[&str]| {
        let status = Command::new("git").current_dir(&dir).env_remove("GIT_DIR").args(arguments).status();
        assert!(status.unwrap().success());
    };
    let branch =
        || parse(draft(dir.path()).unwrap().yaml).unwrap().policy.allowed_branches.patterns().concat();
    assert_eq!(branch(), "main");
    git(&["init", "--quiet", "--initial-branch=1.0"]);
    assert_eq!(branch(), "1.0");
    git(&["symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/trunk"]);
    assert_eq!(branch(), "trunk");
}

#[test]
fn an_unknown_project_gets_a_policy_to_start_from() {
    let message = draft(repository(&[("README.md", "")]).path()).unwrap_err().to_string();
    let (explanation, example) = message.split_once("\n\n").unwrap();
    assert!(explanation.contains("Looked for Cargo.toml"));
    assert_eq!(warnings(example), [""; 0]);
}
