//! Submodules: where they may come from, and how they look in a checkout.

use std::sync::{Arc, Mutex};

use axum::{body::to_bytes, extract::Request, response::IntoResponse};
use pitcrew_forge::git::{Extras, Repository};
use pitcrew_sim::forge::Repo;
use secrecy::ExposeSecret;

use crate::harness::*;

const SUBMODULES: Extras = Extras { history: false, tags: false, submodules: true, lfs: false };

async fn library(site: &Site, name: &str, files: &[File]) -> Repo {
    let repo = site.forge.create_repo(&format!("acme/{name}")).await.unwrap();
    repo.commit("main", "Start", &[&[File::text("code", name)], files].concat()).await.unwrap();
    repo
}

/// Commits submodules to a branch, each given as its path, its URL and the repository whose head it pins.
async fn link(repo: &Repo, branch: &str, links: &[(&str, &str, &Repo)]) {
    let (mut sections, mut script) = ("\u{feff}".to_owned(), String::new());
    for (path, url, target) in links {
        sections += &format!("[submodule \"{path}\"]\r\n\tpath = {path}\r\n\turl = {url}\r\n");
        script += &format!(
            "git update-index --add --cacheinfo 160000,{},{path};",
            target.head("main").await.unwrap()
        );
    }
    repo.commit(branch, "Declare", &[File::text(".gitmodules", sections.trim_end())]).await.unwrap();
    let commit = format!(
        "git update-ref refs/heads/{branch} $(git commit-tree -p {branch} -m Link $(git write-tree))"
    );
    sh(&repo.git_dir(), &format!("git read-tree {branch}; {script} {commit}"));
}

async fn fetch(site: &Site, repository: &Repository) -> Vec<String> {
    repository.fetch_extras(&site.remote, SUBMODULES).await.unwrap()
}

#[tokio::test]
async fn submodules_are_checked_out_at_every_level_and_in_copies() {
    let site = Site::new().await;
    let (outer, inner) = (library(&site, "outer", &[]).await, library(&site, "inner", &[]).await);
    link(&outer, "main", &[("deep", "../inner", &inner)]).await;
    let links =
        [("vendor/outer", "../outer.git", &outer), ("inner", "git@127.0.0.1:gitlab/acme/inner.git", &inner)];
    link(&site.repo, "main", &links).await;
    let repository = site.stage("main", LIMIT).await;
    let early = site.scratch.open(&repository, "main").await;
    assert_eq!(early.unfetched().await, ["inner", "vendor/outer"]);
    for _ in 0..2 {
        assert_sentences(&fetch(&site, &repository).await, &[]);
    }
    assert_eq!(early.unfetched().await, ["inner", "vendor/outer"]);
    early.reset(None).await;

    let room = site.scratch.open(&repository, "main").await;
    for room in [early, room.copy(&site.scratch).await, room] {
        assert_eq!(room.sh("cat vendor/outer/code vendor/outer/deep/code inner/code"), "outerinnerinner");
        assert_eq!(room.sh("git submodule status --recursive | grep -c '^ '"), "3");
        room.sh("git submodule sync --recursive; git submodule update --init --recursive --force --depth=1; git fetch");
        assert_eq!(room.sh("git status --porcelain"), "");
        assert_eq!(room.unfetched().await, [""; 0]);

        assert_eq!(
            room.sh("echo x | tee vendor/outer/deep/code inner/new > readme; git diff --name-only"),
            "readme\nvendor/outer"
        );
        assert_eq!(room.changed().await, ["readme"]);
        room.reset(None).await;
        assert_eq!(room.sh("cat vendor/outer/deep/code"), "inner");
    }
}

#[tokio::test]
async fn a_branch_reads_public_repositories_and_those_that_the_default_branch_names() {
    let mut site = Site::new().await;
    let (known, secret) = (library(&site, "known", &[]).await, library(&site, "secret", &[]).await);
    let public = library(&site, "public", &[]).await;
    link(&public, "main", &[("smuggled", "../secret", &secret)]).await;
    link(&site.repo, "main", &[("known", "../known", &known)]).await;
    let on_disk = known.git_dir();
    let elsewhere = format!("{}/acme/known.git", site.forge.server_url());
    let links = [
        ("known", "../secret", &secret),
        ("moved", "../known.git", &known),
        ("other-server", &elsewhere, &known),
        ("path", on_disk.to_str().unwrap(), &known),
        ("public", "../public", &public),
    ];
    link(&site.repo, "feature", &links).await;
    let authorized = make_public(&mut site, "/acme/public.git/").await;
    let repository = site.stage("feature", LIMIT).await;

    let refused = "secret.git is not public, and the default branch's .gitmodules does not name it.";
    let foreign = "its URL names no repository on the forge's own host.";
    assert_sentences(&fetch(&site, &repository).await, &[refused, foreign, foreign, refused]);
    let room = site.scratch.open(&repository, "feature").await;
    assert_eq!(room.sh("cat */code"), "knownpublic");
    assert_eq!(room.unfetched().await, ["known", "other-server", "path", "public/smuggled"]);
    assert!(
        authorized
            .lock()
            .unwrap()
            .iter()
            .all(|path| path.contains("/shop.git/") || path.contains("/known.git/"))
    );
}

/// Puts a server before the forge that lets anyone read one repository. Returns the paths that got a credential.
async fn make_public(site: &mut Site, public: &'static str) -> Arc<Mutex<Vec<String>>> {
    let (forge, authorized) = (site.forge.server_url(), Arc::new(Mutex::new(Vec::new())));
    let (login, seen) = (site.remote.authorization.expose_secret().to_owned(), authorized.clone());
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let front = serve(move |request: Request| {
        let (mut head, body) = request.into_parts();
        seen.lock().unwrap().extend(head.headers.get("authorization").map(|_| head.uri.to_string()));
        if head.uri.path().starts_with(public) {
            head.headers.insert("authorization", login.parse().unwrap());
        }
        let onward = client.request(head.method, format!("{forge}{}", head.uri)).headers(head.headers);
        async move {
            let answer = onward.body(to_bytes(body, usize::MAX).await.unwrap()).send().await.unwrap();
            (answer.status(), answer.headers().clone(), answer.bytes().await.unwrap()).into_response()
        }
    });
    site.remote.url = format!("{}/acme/shop.git", front.await);
    authorized
}

#[tokio::test]
async fn submodules_share_one_limit_and_each_miss_has_its_reason() {
    let site = Site::new().await;
    let first = library(&site, "first", &[File::bytes("blob", noise("first", 60_000))]).await;
    let second = library(&site, "second", &[File::bytes("blob", noise("second", 60_000))]).await;
    let links = [
        ("a", "../first", &first),
        ("b", "../second", &second),
        ("c", "../first", &second),
        ("d", "../none", &first),
    ];
    link(&site.repo, "main", &links).await;
    let repository = site.stage("main", 100_000).await;
    for _ in 0..2 {
        let reasons =
            ["b could not be fetched: that would pass the limit", "no longer has the commit", "may not read"];
        assert_sentences(&fetch(&site, &repository).await, &reasons);
    }
    assert_eq!(site.scratch.open(&repository, "main").await.unfetched().await, ["b", "c", "d"]);

    site.commit("main", &[File::text(".gitmodules", "[submodule")]).await;
    let repository = site.stage("main", LIMIT).await;
    assert_sentences(&fetch(&site, &repository).await, &[".gitmodules cannot be read"; 4]);
}

#[tokio::test]
async fn nothing_that_a_command_leaves_at_a_submodule_is_entered_or_followed() {
    let site = Site::new().await;
    let lib = library(&site, "lib", &[File::text("src/file", "")]).await;
    link(&site.repo, "main", &[("vendor/lib", "../lib", &lib), ("absent", "../none", &lib)]).await;
    let (repository, outside) = (site.stage("main", LIMIT).await, site.scratch.folder());
    fetch(&site, &repository).await;
    let room = site.scratch.open(&repository, "main").await;
    for meddle in [
        "rm -r vendor",
        "rm -r vendor/lib absent; ln -s \"$outside\" vendor/lib; ln -s \"$outside\" absent",
        "rm -r vendor/lib/src vendor/lib/.git; ln -s \"$outside\" vendor/lib/src; ln -s \"$outside\" vendor/lib/.git",
        "rm vendor/lib/.git/{HEAD,config,packed-refs}; mkfifo vendor/lib/.git/{HEAD,config,packed-refs}",
        "echo 'gitdir: ../.git/modules/absent' > absent/.git",
        "rm -r vendor; ln -s \"$outside\" vendor",
    ] {
        room.sh(&format!("outside='{}'; {meddle}", outside.display()));
        // A link in place of the folder above a submodule is a change, which the policy judges.
        assert!(room.changed().await.is_empty() || meddle.ends_with(" vendor"), "{meddle}");
        room.reset(None).await;
        assert_eq!(
            room.sh("git status --porcelain; cat vendor/lib/code vendor/lib/src/file"),
            "lib",
            "{meddle}"
        );
        assert!(is_empty(&outside), "{meddle}");
    }
}

#[tokio::test]
async fn a_submodules_lfs_files_come_too() {
    let site = Site::new().await;
    let lib = library(&site, "lib", &[File::text(".gitattributes", "*.bin filter=lfs")]).await;
    lib.commit("main", "Add", &[lib.lfs_file("data.bin", "content").await.unwrap()]).await.unwrap();
    link(&site.repo, "main", &[("lib", "../lib", &lib)]).await;
    let repository = site.stage("main", LIMIT).await;
    fetch(&site, &repository).await;
    let room = site.scratch.open(&repository, "main").await;
    assert_eq!(room.unfetched().await, ["lib/data.bin"]);

    repository.fetch_extras(&site.remote, Extras { lfs: true, ..SUBMODULES }).await.unwrap();
    room.reset(None).await;
    assert_eq!(room.sh("git status --porcelain; cat lib/data.bin"), "content");
}
