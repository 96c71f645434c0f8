//! People use the console in Chromium. The scripts of tests/browser do the clicking, and ask here for what
//! only the fleet can do.

use std::{path::Path, process::Stdio};

use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::Command,
};

use super::{
    create_token,
    scene::{MARKUP, REASONING, Scene, alert},
};

#[tokio::test]
async fn people_sign_in_watch_approve_and_retry() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/browser");
    let installed = Path::new(env!("CARGO_TARGET_TMPDIR")).join("browser");
    let mut install = Command::new(source.join("install"));
    let (status, mut scene) = tokio::join!(install.arg(&installed).status(), Scene::set());
    assert!(status.unwrap().success());

    // scripts/screenshots has the same scene photographed instead.
    let pictures = std::env::var("PITCREW_SCREENSHOTS").ok();
    let mut body = String::new();
    let markdown =
        pulldown_cmark::Parser::new_ext(&scene.pull_request.body, pulldown_cmark::Options::ENABLE_TABLES);
    pulldown_cmark::html::push_html(&mut body, markdown);
    let stage = json!({
        "pullRequest": {"title": scene.pull_request.title, "body": body},
        "url": scene.shop.server().await.url(""),
        "token": create_token(&scene.shop, "on-call", "operator").await,
        "repair": scene.repair, "run": scene.run, "markup": MARKUP, "reasoning": REASONING, "pictures": pictures,
    });
    let mut node = Command::new("node");
    node.arg(installed.join(if pictures.is_some() { "screenshots.mjs" } else { "walk.mjs" }))
        .arg(stage.to_string());
    let mut node = node.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let (mut cues, mut answers) =
        (BufReader::new(node.stdout.take().unwrap()).lines(), node.stdin.take().unwrap());

    let mut held = Vec::new();
    while let Some(line) = cues.next_line().await.unwrap() {
        let answer: Value = match line.split_once(' ').unwrap() {
            ("hold", branch) => {
                scene.settle().await;
                held.push(scene.shop.model.hold(1));
                let id = scene.marked_repair(branch).await;
                held[0].reached().await;
                id.into()
            }
            ("release", _) => held.drain(..).count().into(),
            ("kill", branch) => {
                scene.settle().await;
                scene.dead_repair(branch).await.into()
            }
            ("alert", title) => alert(&mut scene.shop, title, json!({})).await.into(),
            _ => panic!("{line}"),
        };
        answers.write_all(format!("{answer}\n").as_bytes()).await.unwrap();
    }
    assert!(node.wait().await.unwrap().success(), "{}", scene.worker.log());
    if pictures.is_none() {
        let approved =
            "SELECT concat_ws(' ', approved_by, note, results->0->>'command') FROM ops.remediations
                        WHERE state = 'executed' ORDER BY id";
        scene.shop.wait_for(approved, &["on-call desktop echo desktop", "on-call phone echo phone"]).await;
    }
}
