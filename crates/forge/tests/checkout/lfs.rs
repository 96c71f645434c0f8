//! Git LFS files: their content, its limits, and where the credential goes.

use std::sync::{Arc, Mutex};

use axum::{
    Json,
    extract::Request,
    response::{IntoResponse, Redirect},
};
use pitcrew_forge::git::{Extras, Remote};
use secrecy::ExposeSecret;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::harness::*;

const LFS: Extras = Extras { history: false, tags: false, submodules: false, lfs: true };

/// A site whose `main` has these LFS files in `assets`.
async fn site_with(files: &[(&str, &str)]) -> Site {
    let (site, mut changes) =
        (Site::new().await, vec![File::text("assets/.gitattributes", "*.bin filter=lfs -text\r\n")]);
    for (name, content) in files {
        changes.push(site.repo.lfs_file(&format!("assets/{name}"), content).await.unwrap());
    }
    site.commit("main", &changes).await;
    site
}

#[tokio::test]
async fn lfs_files_have_their_content_and_look_unchanged() {
    let site = site_with(&[("a.bin", "first"), ("deep/b c.bin", "second"), ("pointer.txt", "unused")]).await;
    site.commit("main", &[File::text("assets/plain.bin", "no pointer")]).await;
    let repository = site.stage("main", LIMIT).await;
    let early = site.scratch.open(&repository, "main").await;
    assert_eq!(early.unfetched().await, ["assets/a.bin", "assets/deep/b c.bin"]);
    assert_sentences(&repository.fetch_extras(&site.remote, LFS).await.unwrap(), &[]);
    early.reset(None).await;

    let room = site.scratch.open(&repository, "main").await;
    for room in [early, room.copy(&site.scratch).await, room] {
        let script =
            "git lfs pull >&2; git reset -q --hard; git status --porcelain; cat assets/a.bin assets/deep/*";
        assert_eq!(room.sh(script), "firstsecond");
        assert_eq!(room.sh("head -c 7 assets/pointer.txt"), "version");
        assert_eq!(room.changed().await, [""; 0]);
        assert_eq!(room.unfetched().await, [""; 0]);
        room.sh("echo -n wrong > assets/a.bin; touch -d @1 assets/deep/*");
        room.reset(None).await;
        assert_eq!(room.sh("cat assets/a.bin; stat -c %Y assets/deep/*"), "first1");
    }
}

#[tokio::test]
async fn more_files_than_one_request_takes_all_come() {
    let names: Vec<_> = (0..130).map(|n| format!("{n}.bin")).collect();
    let site = site_with(&names.iter().map(|name| (name.as_str(), name.as_str())).collect::<Vec<_>>()).await;
    let repository = site.stage("main", LIMIT).await;
    assert_sentences(&repository.fetch_extras(&site.remote, LFS).await.unwrap(), &[]);
    assert_eq!(site.scratch.open(&repository, "main").await.sh("cat assets/* | grep -o .bin | wc -l"), "130");
}

#[tokio::test]
async fn a_patch_that_replaces_a_pointer_wins_over_its_content() {
    let site = site_with(&[("a.bin", "first")]).await;
    let repository = site.stage("main", LIMIT).await;
    let room = site.scratch.open(&repository, "main").await;
    room.sh("echo mine > assets/a.bin");
    let patch = room.freeze().await;
    repository.fetch_extras(&site.remote, LFS).await.unwrap();
    room.reset(None).await;

    room.reset(Some(&patch)).await;
    assert_eq!(
        room.sh("cat assets/a.bin; echo again > assets/a.bin; git status --porcelain"),
        "mine\n M assets/a.bin"
    );
    room.reset(None).await;
    assert_eq!(room.sh("cat assets/a.bin"), "first");
}

#[tokio::test]
async fn content_that_is_missing_wrong_or_too_large_leaves_the_pointer() {
    let large = "x".repeat(60_000);
    let files = [("fine.bin", "1"), ("gone.bin", "22"), ("long.bin", "333"), ("wrong.bin", "4444")];
    let site = site_with(&[&files[..], &[("twin-1.bin", &large), ("twin-2.bin", &large)]].concat()).await;
    sh(
        &site.repo.git_dir().join("lfs"),
        "rm $(grep -lx 22 *); echo >> $(grep -lx 333 *); sed -i s/4/5/ $(grep -lx 4444 *)",
    );
    let repository = site.stage("main", 100_000).await;

    let reasons = [
        "twin-1.bin could not be fetched: that would pass the limit of 100000 bytes",
        "twin-2.bin",
        "gone.bin could not be fetched: the forge does not have its content.",
        "long.bin could not be fetched: its content does not match its pointer.",
        "wrong.bin could not be fetched: its content does not match its pointer.",
    ];
    assert_sentences(&repository.fetch_extras(&site.remote, LFS).await.unwrap(), &reasons);
    let room = site.scratch.open(&repository, "main").await;
    assert_eq!(room.unfetched().await.len(), 5);
    assert_eq!(room.sh("grep -L ^version assets/*"), "assets/fine.bin");
}

#[tokio::test]
async fn content_is_never_written_through_a_link() {
    let site = site_with(&[("deep/a.bin", "first")]).await;
    let (repository, outside) = (site.stage("main", LIMIT).await, site.scratch.folder());
    repository.fetch_extras(&site.remote, LFS).await.unwrap();
    let room = site.scratch.open(&repository, "main").await;
    for meddle in [
        "ln -sf \"$outside/a.bin\" assets/deep/a.bin",
        "rm -r assets/deep; ln -s \"$outside\" assets/deep",
        "rm assets/deep/a.bin; mkfifo assets/deep/a.bin",
        "rm assets/deep/a.bin; mkdir -p assets/deep/a.bin/x; chmod 0 assets/deep",
    ] {
        room.sh(&format!("outside='{}'; {meddle}", outside.display()));
        room.reset(None).await;
        assert_eq!(room.sh("git status --porcelain; cat assets/deep/a.bin"), "first", "{meddle}");
        assert!(is_empty(&outside), "{meddle}");
    }
}

#[tokio::test]
async fn the_credential_goes_to_no_other_host() {
    let site = site_with(&[("echoed.bin", "echoed"), ("moved.bin", "moved"), ("signed.bin", "signed")]).await;
    let heard = Arc::new(Mutex::new(Vec::new()));
    let record = heard.clone();
    let store = serve(move |request: Request| {
        let name = request.uri().path()[1..].to_owned();
        record.lock().unwrap().push(format!("{name} {:?}", request.headers().get("authorization")));
        async { name.into_response() }
    })
    .await;
    let login = site.remote.authorization.expose_secret().to_owned();
    let forge = serve(move |request: Request| {
        let own = format!("http://{}", request.headers()["host"].to_str().unwrap());
        let offer = |host: &str, name: &str, authorization: &str| {
            let download =
                json!({"href": format!("{host}/{name}"), "header": {"Authorization": authorization}});
            json!({"oid": hex::encode(Sha256::digest(name)), "actions": {"download": download}})
        };
        let objects = [
            offer(&store, "echoed", &login),
            offer(&own, "moved", &login),
            offer(&store, "signed", "Signature"),
        ];
        std::future::ready(match request.uri().path() {
            "/moved" => Redirect::temporary(&format!("{store}/moved")).into_response(),
            _ => Json(json!({"objects": objects})).into_response(),
        })
    })
    .await;

    let repository = site.stage("main", LIMIT).await;
    let remote = Remote { url: format!("{forge}/acme/shop.git"), ..site.remote };
    assert_sentences(&repository.fetch_extras(&remote, LFS).await.unwrap(), &[]);
    let mut heard = heard.lock().unwrap();
    heard.sort();
    assert_eq!(*heard, ["echoed None", "moved None", "signed Some(\"Signature\")"]);
}
