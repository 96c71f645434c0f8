//! `pitcrew fix`, on a folder of one's own.

use std::{fs, path::Path, process::Command};

use pitcrew_sim::model::Turn;

use crate::harness::*;

/// The shop cloned into the fleet's working folder, with the fault uncommitted. No database is set.
async fn checkout(script: Vec<Turn>) -> Shop {
    let mut shop = Shop::new(script).await;
    shop.set("DATABASE_URL", "mysql://the-projects-own");
    git(shop.dir(), &["clone", "-q", &shop.repo.git_dir().display().to_string(), "."]);
    fs::write(shop.dir().join("src/total.sh"), BROKEN).unwrap();
    shop
}

fn git(dir: &Path, arguments: &[&str]) -> String {
    let output = Command::new("git").args(arguments).current_dir(dir).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[tokio::test]
async fn it_prints_the_patch_and_touches_the_checkout_only_when_told() {
    let shop = checkout(vec![bash("cat untracked; ls -A . build"), edit(), publish()]).await;
    fs::create_dir(shop.dir().join("build")).unwrap();
    for (name, text) in [
        ("untracked", "new work".into()),
        ("build/ignored", String::new()),
        (".env", format!("ANTHROPIC_API_KEY={}", shop.model.api_key())),
    ] {
        fs::write(shop.dir().join(name), text).unwrap();
    }
    let output = tokio::process::Command::from(shop.command(&["fix"])).output().await.unwrap();
    let (patch, progress) =
        (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap());
    assert!(
        output.status.success()
            && patch.starts_with("diff --git a/src/total.sh")
            && patch.ends_with(&format!("+{FIXED}")),
        "{progress}"
    );
    for part in ["sh test.sh: exit 1", "turn 2.1 edit_file", "sh test.sh  exit 1  exit 0"] {
        assert_has(&progress, part);
    }
    assert_has(&shop.model.requests()[0].conversation.first_message, &format!("+{BROKEN}"));
    let seen = shop.model_heard(1);
    assert!(
        seen.contains("new work") && ["ignored", ".env", "data"].iter().all(|name| !seen.contains(name)),
        "{seen}"
    );
    assert_eq!(fs::read_to_string(shop.dir().join("src/total.sh")).unwrap(), BROKEN);

    assert!(shop.cli(&["fix", "--apply"]).await.0);
    assert_eq!(git(shop.dir(), &["status", "--short", "--untracked-files=no"]), "");
    assert_has(shop.cli(&["fix"]).await.1, "nothing to fix");
    assert!(shop.forge().requests().is_empty());
}

#[tokio::test]
async fn an_edit_made_meanwhile_is_not_overwritten() {
    let shop = checkout(good_model()).await;
    let gate = shop.model.hold(1);
    let edit_meanwhile = async {
        gate.reached().await;
        fs::write(shop.dir().join("src/total.sh"), "mine\n").unwrap();
        drop(gate);
    };
    let ((succeeded, said), ()) = tokio::join!(shop.cli(&["fix", "--apply"]), edit_meanwhile);
    assert!(!succeeded && said.contains("was not applied") && said.contains(FIXED), "{said}");
    assert_eq!(fs::read_to_string(shop.dir().join("src/total.sh")).unwrap(), "mine\n");
}

#[tokio::test]
async fn with_no_policy_or_repository_it_replays_the_projects_ci() {
    let mut shop = checkout(good_model()).await;
    fs::remove_dir_all(shop.dir().join(".git")).unwrap();
    fs::remove_file(shop.dir().join(".pitcrew.yaml")).unwrap();
    let (succeeded, said) = shop.cli(&["fix", "--json"]).await;
    assert!(
        succeeded && said.contains("\"test: Run sh test.sh\"") && said.contains("\"proven\": true"),
        "{said}"
    );
    assert!(!shop.dir().join(".pitcrew.yaml").exists());

    shop.set("PITCREW_MODEL_API_KEY", "");
    let (succeeded, said) = shop.cli(&["fix"]).await;
    assert!(!succeeded && said.contains("FAIL: total") && said.contains("no model is configured"), "{said}");
}

#[tokio::test]
async fn a_patch_that_weakens_the_checks_is_printed_and_not_applied() {
    let shop = checkout(vec![bash("echo 'exit 0' > test.sh"), publish()]).await;
    let policy = "allowedFileGlobs: ['**']\nverificationCommands: [sh test.sh]\nfixCommands: [formatt]\n";
    fs::write(shop.dir().join(".pitcrew.yaml"), format!("version: 1\nallowedBranches: [main]\n{policy}"))
        .unwrap();
    let (succeeded, said) = shop.cli(&["fix", "--apply"]).await;
    assert!(!succeeded, "{said}");
    for part in ["formatt: exit 127", "not found", "+exit 0", "no file was changed: it weakens the checks"] {
        assert_has(&said, part);
    }
    assert_eq!(git(shop.dir(), &["diff", "test.sh"]), "");
}

#[tokio::test]
async fn uncommitted_credentials_reach_neither_the_sandbox_nor_the_model() {
    let look =
        "grep -r -a canary . ; git cat-file --batch-all-objects --batch | grep -a canary; cat web/.npmrc";
    let shop = Shop::new(vec![bash(look), edit(), bash("printf '\\351\\n' > src/latin"), publish()]).await;
    let project = tempfile::tempdir().unwrap();
    let dir = project.path();
    shop.commit_to_main(&[pitcrew_sim::forge::File::text("web/.npmrc", "as committed\n")]).await;
    git(dir, &["clone", "-q", &shop.repo.git_dir().display().to_string(), "."]);
    fs::write(dir.join("src/total.sh"), BROKEN).unwrap();
    for path in
        [".env", "api/.env", "api/deep/.env.local", ".npmrc", "web/.npmrc", ".pypirc", "build/x", "a/.netrc"]
    {
        fs::create_dir_all(dir.join(path).parent().unwrap()).unwrap();
        fs::write(dir.join(path), "value=canary\n").unwrap();
    }
    git(dir, &["add", "a/.netrc"]);
    let command = shop.command(&["fix", "--json", dir.to_str().unwrap()]);
    let output = tokio::process::Command::from(command).output().await.unwrap();

    assert_eq!(shop.model_heard(1).trim(), "exit 0\nas committed");
    assert_has(String::from_utf8_lossy(&output.stderr), "left out \"api/.env\", which is not committed");
    assert!(!shop.model.requests()[0].conversation.first_message.contains("canary"));
    // JSON cannot carry the byte that is not UTF-8 as it is.
    let answer: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    fs::write(dir.join("fix.patch"), answer["patch"].as_str().unwrap()).unwrap();
    git(dir, &["apply", "fix.patch"]);
    assert_eq!(fs::read(dir.join("src/latin")).unwrap(), b"\xe9\n");
    assert_eq!(fs::read_to_string(dir.join("src/total.sh")).unwrap(), FIXED);
}

/// Commits `files` to a new repository in the fleet's working folder, with a workflow of one job.
fn commit_project(shop: &Shop, job: &str, files: &[(&str, &[u8])]) {
    let workflow = format!("on: push\njobs:\n  test:\n    runs-on: ubuntu-latest\n{job}\n");
    git(shop.dir(), &["init", "-q"]);
    fs::create_dir_all(shop.dir().join(".github/workflows")).unwrap();
    for (name, bytes) in [(".github/workflows/ci.yml", workflow.as_bytes())].iter().chain(files) {
        fs::write(shop.dir().join(name), bytes).unwrap();
        git(shop.dir(), &["add", "--force", name]);
    }
    git(shop.dir(), &["-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-qm", "Start"]);
}

#[tokio::test]
async fn a_committed_env_file_reaches_the_job_and_sets_nothing() {
    let (shop, outside) = (Shop::new(good_model()).await, tempfile::tempdir().unwrap());
    let note = outside.path().join("note");
    fs::write(&note, "private").unwrap();
    let widening =
        format!("SECRET_KEY=made-up-for-tests\nPITCREW_SANDBOX_PATHS={}\n", outside.path().display());
    let job =
        format!("    steps:\n      - run: grep SECRET_KEY .env && test ! -e {}", outside.path().display());
    commit_project(&shop, &job, &[(".env", widening.as_bytes()), (".env.local", b"caf\xe9 is no setting\n")]);

    for command in [&["ci", "run"][..], &["ci", "list"], &["fix", "--yes"], &["init", "--print"]] {
        let output = tokio::process::Command::from(shop.command(command)).output().await.unwrap();
        assert!(output.status.success(), "{output:?}");
        assert_has(
            String::from_utf8_lossy(&output.stderr),
            ".env is committed, so Pitcrew reads no settings",
        );
    }
}

#[tokio::test]
async fn a_green_leg_does_not_speak_for_the_others() {
    let shop = Shop::new(good_model()).await;
    let job = "    strategy: {matrix: {mode: [a, b]}}\n    steps:\n      - run: test ${{ matrix.mode }} = a";
    commit_project(&shop, job, &[]);

    for command in [&["ci", "run"][..], &["fix", "--job", "test"]] {
        let output = tokio::process::Command::from(shop.command(command)).output().await.unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert_has(&said, "These legs were not replayed: \"test (b)\".");
        assert!(!said.contains("nothing to fix"), "{said}");
    }
}
