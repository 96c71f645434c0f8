//! CI definitions, from listing their jobs to working out each step, and jobs' logs. No step is run.
//!
//! The input is a definition, an expression of either forge, or a log. After a NUL comes a second file, which the
//! definition may include, call or use as an action. After another comes what each step leaves for later ones,
//! whose lines are also paths of the repository.

#![no_main]

use libfuzzer_sys::fuzz_target;
use pitcrew_ci::{
    Action, Dialect, Files, Places, Plan, StepOutcome, Trigger, TriggerKind,
    log::{JobLogReader, MAX_OUTPUT_BYTES},
};
use serde_json::json;

const WORKFLOW: &str = ".github/workflows/ci.yml";
const GITHUB_FILES: [&str; 3] = [".github/workflows/called.yml", "local/action.yml", ".tool-versions"];
const GITLAB_FILES: [&str; 2] = ["ci/common.yml", "ci/jobs/unit.yml"];

fuzz_target!(|input: &[u8]| {
    let mut parts = input.splitn(3, |byte| *byte == 0);
    let [first, second, results] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let (text, results) = (String::from_utf8_lossy(first), String::from_utf8_lossy(results));
    let read = |dialect, definition: &[u8]| read_definition(dialect, definition, second, &results);
    if text.starts_with("${{") {
        let steps = json!([{"id": "a", "run": "true"}, {"run": text}, {"if": text, "run": "true"}]);
        let job = json!({"name": text, "runs-on": "ubuntu-latest", "steps": steps});
        read(Dialect::GithubActions, json!({"on": "push", "jobs": {"a": job}}).to_string().as_bytes());
    } else if text.starts_with(['$', '(']) {
        let job = json!({"script": "true", "rules": [{"if": text}], "variables": {"A": text}});
        read(Dialect::GitlabCi, json!({"a": job}).to_string().as_bytes());
    } else if text.contains("##[") {
        read_log(Dialect::GithubActions, input);
    } else if text.contains("section_start") {
        read_log(Dialect::GitlabCi, input);
    } else if text.contains("jobs:") {
        read(Dialect::GithubActions, first);
    } else {
        read(Dialect::GitlabCi, first);
    }
});

fn read_definition(dialect: Dialect, definition: &[u8], second: &[u8], results: &str) {
    let (root, others) = match dialect {
        Dialect::GithubActions => (WORKFLOW, &GITHUB_FILES[..]),
        Dialect::GitlabCi => (".gitlab-ci.yml", &GITLAB_FILES[..]),
    };
    let mut files = Files::new(results.lines().take(4).map(String::from));
    files.load(root.into(), Some(definition.into()));
    for path in others.iter().filter(|_| !second.is_empty()) {
        files.load((*path).into(), Some(second.into()));
    }
    let trigger = Trigger {
        kind: [TriggerKind::Any, TriggerKind::Push, TriggerKind::PullRequest][definition.len() % 3].clone(),
        repository: "acme/shop".into(),
        server_url: "https://forge.example".into(),
        branch: "feature/one".into(),
        default_branch: "main".into(),
        base_branch: Some("main".into()),
        pull_request: Some(7),
        sha: "0123456789abcdef0123456789abcdef01234567".into(),
        commit_message: format!("It's \"$(quoted)\"\n\n{results}"),
        ..Trigger::default()
    };

    let listing = pitcrew_ci::list(dialect, &files, &trigger);
    listing.definition_files.contains("ci/other.yml");
    if dialect == Dialect::GithubActions {
        pitcrew_ci::starts(dialect, Some(root), "a", &files, &trigger);
    }
    for job in listing.jobs.iter().take(4) {
        assert!(listing.find(Some(&job.workflow), &job.name).is_some(), "a job is not found by its own name");
        listing.rerun_risk(job);
        if let Ok(plan) = &job.plan {
            replay(plan, &files, results);
        }
    }
}

/// A replay that never ends is a hang, which the fuzzer reports.
fn replay(plan: &Plan, files: &Files, results: &str) {
    let mut replay = plan.start(&Places { workspace: "/workspace".into(), runner: "/runner".into() });
    while let Some(step) = replay.next(files) {
        replay.finish(match step.action {
            Action::Run(script) => {
                assert!(!script.program().contains('\0'), "no program can hold a NUL");
                let passed = !script.text.contains("false");
                StepOutcome::Ran { passed, results: vec![results.into(); script.result_files.len()] }
            }
            Action::Provide(_) => StepOutcome::Provided {
                version: "1.2.3".into(),
                path: vec!["/tools".into()],
                variables: Vec::new(),
            },
            Action::LeaveOut(_) => StepOutcome::NotRun,
        });
    }
}

fn read_log(dialect: Dialect, log: &[u8]) {
    let [whole, in_pieces] = [usize::MAX, 1 + log.len() % 13].map(|size| {
        let mut reader = JobLogReader::new(dialect);
        log.chunks(size).for_each(|piece| reader.push(piece));
        reader.finish()
    });
    assert_eq!(whole, in_pieces, "the size of the pieces changes what is read");
    assert!(whole.failed_steps.iter().all(|step| step.output.len() <= MAX_OUTPUT_BYTES));
}
