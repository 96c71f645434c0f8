//! Base branches, the merge base, history and tags.

use axum::{
    body::{Body, to_bytes},
    extract::Request,
    response::IntoResponse,
};
use futures_util::{StreamExt, stream};
use pitcrew_forge::{
    Author,
    git::{Extras, Remote, Repository},
};

use crate::harness::*;

const HISTORY: Extras = Extras { history: true, tags: false, submodules: false, lfs: false };
const TAGS: Extras = Extras { history: false, tags: true, ..HISTORY };

async fn merge_base(site: &Site, repository: &Repository, branches: &[&str]) -> Option<String> {
    repository.fetch_base_branches(&site.remote, branches).await.unwrap().map(|sha| sha.to_string())
}

#[tokio::test]
async fn a_distant_merge_base_is_found_without_the_whole_history() {
    let site = Site::new().await;
    site.grow("main", 400);
    let fork = site.commit("release", &[File::text("version", "1")]).await;
    sh(&site.repo.git_dir(), "git branch feature release");
    site.grow("feature", 40);
    site.grow("release", 100);
    let repository = site.stage("feature", LIMIT).await;

    assert_eq!(merge_base(&site, &repository, &["gone", "*", "release", "main"]).await, Some(fork));
    repository.default_branch_files(&site.remote, &["readme"]).await.unwrap();
    let room = site.scratch.open(&repository, "feature").await;
    assert_eq!(
        room.sh("git rev-list --count origin/release..; git symbolic-ref --short refs/remotes/origin/HEAD"),
        "40\norigin/main"
    );
    assert_eq!(room.sh("git rev-list --count HEAD; git fetch --unshallow; git fsck"), "256");
}

#[tokio::test]
async fn a_near_merge_base_is_found_by_the_first_try() {
    let site = Site::new().await;
    site.grow("main", 400);
    let fork = site.commit("main", &[File::text("version", "1")]).await;
    sh(&site.repo.git_dir(), "git branch feature main");
    site.grow("feature", 3);
    site.grow("main", 3);
    let repository = site.stage("feature", LIMIT).await;

    assert_eq!(merge_base(&site, &repository, &["main"]).await, Some(fork));
    assert_eq!(site.scratch.open(&repository, "feature").await.sh("git rev-list --count HEAD"), "32");
}

#[tokio::test]
async fn a_merge_of_two_commits_with_one_parent_fetches_no_more_than_that() {
    let site = Site::new().await;
    site.grow("main", 40);
    site.commit("feature", &[File::text("one", "1")]).await;
    let other = site.commit("main", &[File::text("two", "2")]).await.try_into().unwrap();
    let repository = site.stage("feature", LIMIT).await;

    let merged = repository.merge(&site.remote, &other, "Merge", &Author::default(), 0).await.unwrap();
    let room = site.scratch.open(&merged, "feature").await;
    assert_eq!(room.sh("cat one two; echo; git rev-list --count HEAD"), "12\n4");
}

#[tokio::test]
async fn a_commit_on_the_branch_itself_is_compared_with_its_parent() {
    let site = Site::new().await;
    let root = site.stage("main", LIMIT).await;
    let parent = site.commit("main", &[File::text("one", "1")]).await;
    site.commit("main", &[File::text("two", "2")]).await;
    let repository = site.stage("main", LIMIT).await;
    site.grow("main", 10);

    assert_eq!(merge_base(&site, &repository, &["main", "main"]).await, Some(parent));
    let room = site.scratch.open(&repository, "main").await;
    assert_eq!(room.sh("git diff --name-only HEAD~1; git rev-list HEAD...origin/main"), "two");
    assert_eq!(merge_base(&site, &root, &["main"]).await, None);
}

#[tokio::test]
async fn a_branch_that_is_missing_unrelated_or_too_large_gives_no_merge_base() {
    let site = Site::new().await;
    site.commit("feature", &[File::text("one", "1")]).await;
    site.commit("heavy", &[File::bytes("blob", noise("heavy", 200_000))]).await;
    sh(&site.repo.git_dir(), "git branch orphan $(git commit-tree -m Orphan main^{tree})");
    for branch in ["gone", "orphan", "heavy"] {
        let repository = site.stage("feature", 100_000).await;
        assert_eq!(merge_base(&site, &repository, &[branch]).await, None, "{branch}");
        let room = site.scratch.open(&repository, "feature").await;
        room.sh("git fsck; ! git rev-parse --verify --quiet origin/heavy");
        assert!(merge_base(&site, &repository, &["main"]).await.is_some(), "{branch}");
    }
}

#[tokio::test]
async fn the_history_stays_whole_and_gives_a_version() {
    let site = Site::new().await;
    sh(&site.repo.git_dir(), "git tag -a v1.0 -m One main");
    site.grow("main", 5);
    site.commit("feature", &[File::text("one", "1")]).await;
    let repository = site.stage("feature", LIMIT).await;
    for _ in 0..2 {
        assert_sentences(&repository.fetch_extras(&site.remote, HISTORY).await.unwrap(), &[]);
    }
    merge_base(&site, &repository, &["main"]).await;
    repository.default_branch_files(&site.remote, &["readme"]).await.unwrap();

    let room = site.scratch.open(&repository, "feature").await;
    assert_eq!(
        room.sh("git describe | cut -d- -f1,2; git rev-parse --is-shallow-repository"),
        "v1.0-6\nfalse"
    );
}

#[tokio::test]
async fn a_history_that_came_whole_with_the_base_branch_still_gets_its_tags() {
    let site = Site::new().await;
    sh(&site.repo.git_dir(), "git tag -a v1.0 -m One main");
    site.commit("feature", &[File::text("one", "1")]).await;
    site.grow("feature", 3);
    let repository = site.stage("feature", LIMIT).await;
    merge_base(&site, &repository, &["main"]).await;
    repository.fetch_extras(&site.remote, HISTORY).await.unwrap();
    assert_eq!(site.scratch.open(&repository, "feature").await.sh("git describe --abbrev=0"), "v1.0");
}

#[tokio::test]
async fn a_job_that_deepens_its_own_clone_may_do_so() {
    let site = Site::new().await;
    sh(&site.repo.git_dir(), "git tag v1.0 main");
    site.commit("main", &[File::text("version.sh", "git fetch --prune --unshallow --tags")]).await;
    let repository = site.stage("main", LIMIT).await;
    repository.fetch_extras(&site.remote, HISTORY).await.unwrap();
    let room = site.scratch.open(&repository, "main").await;
    let answers =
        room.sh("sh version.sh; git describe --tags --abbrev=0; git rev-parse --is-shallow-repository");
    assert_eq!(answers, "v1.0\nfalse");
}

#[tokio::test]
async fn tags_come_without_cutting_what_is_here() {
    let site = Site::new().await;
    site.commit("feature", &[File::text("one", "1")]).await;
    site.commit("feature", &[File::text("two", "2")]).await;
    let repository = site.stage("feature", LIMIT).await;
    assert_sentences(&repository.fetch_extras(&site.remote, TAGS).await.unwrap(), &[]);
    merge_base(&site, &repository, &["main"]).await;
    site.commit("old", &[File::text("three", "3")]).await;
    sh(&site.repo.git_dir(), "git tag -a near -m Near feature~1; git tag far old");

    assert_sentences(&repository.fetch_extras(&site.remote, TAGS).await.unwrap(), &[]);
    let room = site.scratch.open(&repository, "feature").await;
    assert_eq!(room.sh("git fetch --tags; git tag; git rev-list --count HEAD"), "far\nnear\n3");
}

#[tokio::test]
async fn a_history_past_the_limit_is_named_and_leaves_the_commit_usable() {
    let site = Site::new().await;
    site.commit("main", &[File::bytes("blob", noise("old", 200_000))]).await;
    sh(&site.repo.git_dir(), "git tag old main");
    site.commit("main", &[File::deleted("blob")]).await;
    let repository = site.stage("main", 100_000).await;

    let sentences = repository.fetch_extras(&site.remote, Extras { tags: true, ..HISTORY }).await.unwrap();
    assert_sentences(
        &sentences,
        &["The history could not be fetched", "100000 bytes, which `maxSnapshotBytes`"],
    );
    let room = site.scratch.open(&repository, "main").await;
    assert_eq!(room.sh("git fsck; git tag; git rev-list --count --all"), "1");
}

#[tokio::test]
async fn a_fetch_that_is_stopped_midway_leaves_nothing_in_the_way_of_the_next() {
    const SENT_BYTES: usize = 400_000;
    let site = Site::new().await;
    site.commit("feature", &[File::text("one", "1")]).await;
    site.commit("heavy", &[File::bytes("blob", noise("heavy", 2 * SENT_BYTES))]).await;
    let repository = site.stage("feature", 100_000).await;
    let (forge, client) = (site.forge.server_url(), reqwest::Client::builder().no_proxy().build().unwrap());
    let stalling = serve(move |request: Request| {
        let (head, body) = request.into_parts();
        let onward = client.request(head.method, format!("{forge}{}", head.uri)).headers(head.headers);
        async move {
            let answer = onward.body(to_bytes(body, usize::MAX).await.unwrap()).send().await.unwrap();
            let (headers, bytes) = (answer.headers().clone(), answer.bytes().await.unwrap());
            if bytes.len() <= SENT_BYTES {
                return (headers, bytes).into_response();
            }
            let start = stream::iter([Ok::<_, std::io::Error>(bytes.slice(..SENT_BYTES))]);
            (headers, Body::from_stream(start.chain(stream::pending()))).into_response()
        }
    });
    let url = format!("{}/acme/shop.git", stalling.await);
    let remote =
        Remote { url, authorization: site.remote.authorization.clone(), client: pitcrew_sim::http() };

    assert_eq!(repository.fetch_base_branches(&remote, &["heavy"]).await.unwrap(), None);
    assert_eq!(sh(&repository.objects(), "find . -size +50k"), "");
    assert_eq!(merge_base(&site, &repository, &["main"]).await, site.repo.head("main").await);
}

#[tokio::test]
async fn the_forge_names_its_default_branch() {
    let site = Site::new().await;
    sh(&site.repo.git_dir(), "git branch -m main trunk/one");
    assert_eq!(site.remote.default_branch().await.unwrap().as_deref(), Some("trunk/one"));
}
