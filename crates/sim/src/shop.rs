//! The smallest project that can break and be repaired, with checks that take no time, and a model's lines for it.

use anyhow::Result;
use serde_json::json;

use crate::{
    conda::Package,
    forge::{FakeForge, File, JobSpec, Kind, Repo, Run, RunSpec},
    model::Turn,
};

pub const POLICY: &str =
    "version: 1\nallowedBranches: ['**']\nallowedFileGlobs: ['src/**']\nverificationCommands: [sh test.sh]\n";
pub const WORKFLOW: &str = "name: CI\non: [push, pull_request]\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n      \
                            - uses: actions/checkout@v4\n      - run: sh test.sh\n";
pub const BROKEN: &str = "total() { echo $(($1 - $2)); }\n";
pub const FIXED: &str = "total() { echo $(($1 + $2)); }\n";
const TEST: &str =
    ". src/total.sh\n[ \"$(total 2 3)\" = 5 ] || { echo \"FAIL: total 2 3 is $(total 2 3)\"; exit 1; }\n";
pub const CI_LOG: &str =
    "Run sh test.sh\nFAIL: total 2 3 is -1\n##[error]Process completed with exit code 1.\n";

pub fn bash(command: &str) -> Turn {
    Turn::call("bash", json!({"command": command}))
}

pub fn edit() -> Turn {
    Turn::call("edit_file", json!({"path": "src/total.sh", "old_string": "$1 - $2", "new_string": "$1 + $2"}))
}

pub fn publish() -> Turn {
    Turn::call("publish_fix", json!({"summary": "Add the two amounts.", "cause": "`total` subtracted."}))
}

pub fn good_model() -> Vec<Turn> {
    vec![edit(), publish()]
}

/// A repository whose `main` is green and has a policy.
pub async fn stock(forge: &FakeForge, name: &str) -> Result<Repo> {
    let repo = forge.create_repo(name).await?;
    let mut files = vec![
        File::text(".pitcrew.yaml", POLICY),
        File::text(".gitignore", "build/\n"),
        File::text(".github/workflows/ci.yml", WORKFLOW),
        File::text("src/total.sh", FIXED),
        File::text("test.sh", TEST),
    ];
    if forge.kind() == Kind::GitLab {
        files.push(File::text(".gitlab-ci.yml", "test:\n  script: sh test.sh\n"));
    }
    repo.commit("main", "Open the shop", &files).await?;
    Ok(repo)
}

/// Pushes the fault to a branch, and fails a run on it. The message names the branch, so each gets its own commit.
pub async fn break_branch(repo: &Repo, branch: &str) -> Result<Run> {
    let sha = repo.commit(branch, &format!("Break {branch}"), &[File::text("src/total.sh", BROKEN)]).await?;
    Ok(repo.add_run(RunSpec::failed(branch, sha, CI_LOG)))
}

/// A Node.js package of this version, whose `node` is a shell. So `node test.sh` works only where it was fetched.
pub fn node(version: &str) -> Package {
    Package::new("nodejs", version).file("bin/node", "#!/bin/sh\nexec sh \"$@\"\n")
}

/// The definition of a job `test` that runs `node test.sh` with this version of Node.js.
pub fn node_job(kind: Kind, version: &str) -> File {
    match kind {
        Kind::GitHub => {
            let steps = format!(
                "uses: actions/setup-node@v4\n        with: {{node-version: {version}}}\n      - run: node"
            );
            File::text(".github/workflows/ci.yml", WORKFLOW.replace("run: sh", &steps))
        }
        Kind::GitLab => {
            File::text(".gitlab-ci.yml", format!("test:\n  image: node:{version}\n  script: node test.sh\n"))
        }
    }
}

/// What CI says of that job on the broken shop.
pub fn failed_node_job(kind: Kind) -> JobSpec {
    JobSpec::ran(kind, "test", &[("node test.sh", "FAIL: total 2 3 is -1", 1)])
}
