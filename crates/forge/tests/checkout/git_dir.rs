//! The `.git` folder that a sandbox sees.

use secrecy::ExposeSecret;

use crate::harness::*;

#[tokio::test]
async fn a_job_fetches_compares_and_installs_hooks_with_no_network() {
    let site = Site::new().await;
    site.commit("feature", &[File::text("one", "1")]).await;
    site.commit("feature", &[File::text("two", "2")]).await;
    let main = site.commit("main", &[File::text("elsewhere", "3")]).await;
    let repository = site.stage("feature", LIMIT).await;
    repository.fetch_base_branches(&site.remote, &["main"]).await.unwrap();
    let room = site.scratch.open(&repository, "feature").await;

    assert_eq!(room.sh("git status --porcelain --branch"), "## feature...origin/feature");
    assert_eq!(room.sh("git rev-parse --git-dir origin/HEAD"), format!(".git\n{main}"));
    assert_eq!(room.sh("git fetch origin main; git rev-parse FETCH_HEAD"), main);
    room.sh("git fetch; git fetch --tags; git pull; git fetch origin main:main; git fetch origin $(git rev-parse @~)");
    assert_eq!(room.sh("git diff --name-only origin/main...HEAD"), "one\ntwo");
    room.sh("git fetch --depth=1 origin main; git fsck");
    let hook = "printf '#!/bin/sh\ntouch ran' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit";
    room.sh(&format!("{hook}; echo ran >> .git/info/exclude; git commit --allow-empty -m Mine; test -f ran"));
    assert_eq!(room.sh("git status --porcelain"), "");
}

#[tokio::test]
async fn neither_the_credential_nor_the_forges_address_is_in_what_a_sandbox_sees() {
    let site = Site::new().await;
    let repository = site.stage("main", LIMIT).await;
    repository.fetch_base_branches(&site.remote, &["main"]).await.unwrap();
    let room = site.scratch.open(&repository, "main").await;
    let (login, objects) = (site.remote.authorization.expose_secret(), repository.objects());
    room.sh(&format!("! grep -r -e '{}' -e 127.0.0.1 . '{}'", &login["Basic ".len()..], objects.display()));
}

#[tokio::test]
async fn a_patch_is_a_commit_on_top_and_a_copy_is_clean_even_to_plumbing() {
    let site = Site::new().await;
    let repository = site.stage("main", LIMIT).await;
    let room = site.scratch.open(&repository, "main").await;
    room.sh("echo changed > readme; mkdir docs; echo new > docs/page");
    let patch = room.freeze().await;
    room.reset(Some(&patch)).await;

    let copy = room.copy(&site.scratch).await;
    assert_eq!(copy.sh("git diff-index --quiet HEAD; git rev-parse HEAD^"), **repository.base());
    let read = async |patch| repository.read_patched_files(patch, &["readme", "docs/page"]).await.unwrap();
    assert_eq!(read(Some(&patch)).await, [Some(b"changed\n".to_vec()), Some(b"new\n".to_vec())]);
    assert_eq!(read(None).await, [Some(b"hello\n".to_vec()), None]);
}

#[tokio::test]
async fn the_commits_paths_and_message_are_read_without_a_checkout() {
    let site = Site::new().await;
    let files = [File::text("a b/é\n", ""), File::symlink("link", "readme")];
    site.repo.commit("main", "Subject\n\nBody\n", &files).await.unwrap();
    let repository = site.stage("main", LIMIT).await;
    assert_eq!(repository.paths().await.unwrap(), ["a b/é\n", "link", "readme"]);
    assert_eq!(repository.commit_message().await.unwrap(), "Subject\n\nBody");
}

#[tokio::test]
async fn a_branchs_name_stays_text() {
    let site = Site::new().await;
    let repository = site.stage("main", LIMIT).await;
    for branch in ["-rf", "a/b.c", "x\"]#;y", "修复", "$(touch);`x`'|", "heads/main"] {
        let room = site.scratch.open(&repository, branch).await;
        let names =
            room.sh("git fetch; git symbolic-ref HEAD; git rev-parse --symbolic-full-name @{upstream}");
        assert_eq!(names, format!("refs/heads/{branch}\nrefs/remotes/origin/{branch}"));
    }
    for refused in ["x\"]\n[core]\nfsmonitor = evil", "../../x", "a b", "", "HEAD"] {
        let room = site.scratch.open(&repository, refused).await;
        assert_eq!(room.sh("git status --porcelain --branch; ! grep -r evil .git"), "## HEAD (no branch)");
    }
}

#[tokio::test]
async fn whatever_a_command_leaves_at_dot_git_is_replaced_and_never_followed() {
    let site = Site::new().await;
    let (repository, outside) = (site.stage("main", LIMIT).await, site.scratch.folder());
    let room = site.scratch.open(&repository, "main").await;
    sh(&outside, "echo mine > config");
    for meddle in [
        "rm -r .git",
        "rm -r .git; ln -s \"$outside\" .git",
        "rm -r .git; echo \"gitdir: $outside\" > .git",
        "rm -r .git; mkfifo .git",
        "ln -sf \"$outside/config\" .git/config; rm -r .git/hooks; ln -s \"$outside\" .git/hooks",
        "mkdir -p .git/0/1/0 .git/1/0; chmod 0 .git/0/1 .git/0 .git; chmod 500 .",
        "cd .git; deep=$(printf 'd/%.0s' $(seq 1000)); for n in 1 2 3; do mkdir -p $deep; cd $deep; done",
        "git config core.fsmonitor \"touch '$outside/ran'\"",
    ] {
        room.sh(&format!("outside='{}'; {meddle}", outside.display()));
        assert_eq!(room.changed().await, [""; 0], "{meddle}");
        room.reset(None).await;
        assert_eq!(room.sh("test ! -L .git; git status --porcelain; ls -A .git/hooks"), "", "{meddle}");
        assert_eq!(sh(&outside, "ls -A; cat config"), "config\nmine", "{meddle}");
    }
}
