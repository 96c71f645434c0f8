//! `pitcrew ci`, and `pitcrew fix` and `init` on top of it.

use std::{fs, path::Path, process::Command};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::*;

const WORKFLOW: &str = r#"on: [push, pull_request]
jobs:
  test:
    runs-on: ${{ matrix.os }}
    strategy:
      matrix:
        os: [windows-latest, ubuntu-latest]
    steps:
      - run: test "$(cat answer)" = 42
  tools:
    runs-on: ubuntu-latest
    steps:
      - run: no-such-tool
  generated:
    runs-on: ubuntu-latest
    steps:
      - run: cp answer copy && git diff --exit-code
"#;

fn project(answer: &str) -> TempDir {
    let dir = tempfile::tempdir().unwrap();
    fs::create_dir_all(dir.path().join("shop/.github/workflows")).unwrap();
    for (path, text) in [
        (".github/workflows/ci.yml", WORKFLOW),
        (
            ".github/workflows/nightly.yml",
            "on: workflow_dispatch\njobs: {slow: {runs-on: ubuntu-latest, steps: [run: ls]}}",
        ),
        ("answer", answer),
        ("copy", "42\n"),
    ] {
        fs::write(dir.path().join("shop").join(path), text).unwrap();
    }
    dir
}

/// The exit code, each JSON value that it printed, and its standard error.
fn pitcrew(dir: &Path, arguments: &[&str]) -> (i32, Vec<Value>, String) {
    let mut command = Command::new(*BINARY);
    command.env_clear().env("PATH", std::env::var("PATH").unwrap()).env("PITCREW_DATA_DIR", dir.join("data"));
    let output = command.args(arguments).current_dir(dir.join("shop")).output().unwrap();
    let values =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter().map_while(Result::ok).collect();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), values, said)
}

fn states(lines: &[Value]) -> Vec<String> {
    lines
        .iter()
        .map(|line| format!("{} {}", line["name"].as_str().unwrap(), line["state"].as_str().unwrap()))
        .collect()
}

#[test]
fn the_list_holds_each_leg_that_a_push_starts() {
    let (code, lines, _) = pitcrew(project("42\n").path(), &["ci", "list", "--json"]);
    assert_eq!(code, 0);
    assert_eq!(
        states(&lines),
        [
            "test (windows-latest) cannot_run",
            "test (ubuntu-latest) replayable",
            "tools replayable",
            "generated replayable"
        ]
    );
    assert_eq!(
        (&lines[0]["workflow"], &lines[0]["job"]),
        (&json!(".github/workflows/ci.yml"), &json!("test"))
    );
    assert_has(lines[0]["reason"].as_str().unwrap(), "Windows");
}

#[test]
fn a_run_says_what_passed_what_failed_and_what_could_not_run() {
    let (code, lines, _) = pitcrew(project("42\n").path(), &["ci", "run", "--json"]);
    assert_eq!(
        (code, states(&lines)),
        (0, ["test (ubuntu-latest) passed", "tools cannot_run", "generated passed"].map(String::from).into())
    );

    let dir = project("41\n");
    for (job, code, state) in [
        ("test", 1, "test (ubuntu-latest) failed"),
        ("test (windows-latest)", 2, "test (windows-latest) cannot_run"),
    ] {
        let (exit, lines, _) = pitcrew(dir.path(), &["ci", "run", "--job", job, "--json"]);
        assert_eq!((exit, states(&lines)), (code, vec![state.to_owned()]));
    }
    assert_has(pitcrew(dir.path(), &["ci", "run", "--job", "tset"]).2, "there is no job \"tset\"");
}

/// The line for a project whose only job has these steps.
fn run_steps(commands: &[&str]) -> Value {
    let dir = project("");
    let steps: Vec<_> = commands.iter().map(|command| json!({"run": command})).collect();
    let workflow = json!({"on": "push", "jobs": {"test": {"runs-on": "ubuntu-latest", "steps": steps}}});
    fs::write(dir.path().join("shop/.github/workflows/ci.yml"), workflow.to_string()).unwrap();
    pitcrew(dir.path(), &["ci", "run", "--json"]).1.remove(0)
}

#[test]
fn a_background_process_lives_until_the_job_ends() {
    let line = run_steps(&["sleep 600 & echo $! > pid", "kill -0 $(cat pid)", "exit 7"]);
    assert_eq!(line["reason"], "`Run exit 7` failed (exit 7).");
}

#[test]
fn a_system_package_that_nothing_stands_in_for_is_named() {
    let line = run_steps(&["more=libother-dev; sudo apt-get install -y bash libunknown-dev $more", "ls"]);
    assert_eq!(line["state"], "passed");
    assert_eq!(line["reason"], "These system packages were left out: libunknown-dev, libother-dev.");
}

#[test]
fn only_a_step_that_needs_root_is_left_out_when_it_fails() {
    assert_eq!(run_steps(&["echo UTC > /etc/timezone", "rm /etc/apt/none", "ls"])["state"], "passed");
    assert_eq!(run_steps(&["ls", "apt-get install libunknown-dev && false"])["state"], "cannot_run");
}

#[test]
fn an_old_commit_that_fails_only_with_newer_packages_says_so() {
    let (dir, workflow) = (
        project(""),
        r#"{on: push, jobs: {test: {runs-on: ubuntu-latest, steps: [run: 'test "$PIP_UPLOADED_PRIOR_TO" = 2020-01-02T03:04:05Z']}}}"#,
    );
    let shop = dir.path().join("shop");
    fs::write(shop.join(".github/workflows/ci.yml"), workflow).unwrap();
    let commit = "touch setup.py; git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm Old";
    let mut shell = Command::new("sh");
    shell.args(["-ec", commit]).env("GIT_COMMITTER_DATE", "2020-01-02T03:04:05Z").current_dir(&shop);
    assert!(shell.status().unwrap().success());

    let (_, lines, _) = pitcrew(dir.path(), &["ci", "run", "--json"]);
    assert_eq!(states(&lines), ["test passed"]);
    assert_has(lines[0]["reason"].as_str().unwrap(), "2020-01-02, and fails with today's");

    fs::write(shop.join("answer"), "uncommitted").unwrap();
    assert_eq!(states(&pitcrew(dir.path(), &["ci", "run", "--json"]).1), ["test failed"]);
}

#[test]
fn fix_replays_the_job_and_says_whether_its_patch_is_proven() {
    let dir = project("41\n");
    let (code, findings, said) = pitcrew(dir.path(), &["fix", "--job", "generated", "--json"]);
    assert_eq!(
        (code, &findings[0]["proven"], &findings[0]["rung"]),
        (0, &json!(true), &json!("tool_fixer")),
        "{said}"
    );
    assert_has(findings[0]["patch"].as_str().unwrap(), "-42\n+41");

    let (code, findings, _) = pitcrew(dir.path(), &["fix", "--job", "tools", "--json"]);
    assert_eq!((code, &findings[0]["proven"]), (1, &json!(false)));
    assert_has(findings[0]["reason"].as_str().unwrap(), "no-such-tool: command not found");
}

#[test]
fn init_writes_the_short_policy_and_says_which_jobs_can_be_replayed() {
    let dir = project("42\n");
    let (_, _, said) = pitcrew(dir.path(), &["init"]);
    assert_has(&said, "replayable");
    assert_has(&said, "Windows");
    let policy = fs::read_to_string(dir.path().join("shop/.pitcrew.yaml")).unwrap();
    assert_eq!(policy.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>(), ["version: 1"]);
}
