//! Tests a store that several workers share.

use std::sync::Arc;

use futures_util::future::join_all;
use pitcrew_sim::conda::Package;
use serde_json::json;
use tokio::sync::Notify;

use crate::channel::Channel;

/// Serves three versions of jq, of which the store has room for two.
async fn channel_with_small_store() -> Channel {
    let packages =
        ["1", "2", "3"].map(|version| Package::new("jq", version).file("bin/jq", &"x".repeat(10_000)));
    let mut channel = Channel::with(packages).await;
    channel.settings.max_bytes = 25_000;
    channel
}

fn stored_versions(channel: &Channel) -> Vec<String> {
    channel.names_in("finished").iter().filter_map(|id| id.split('-').nth(1).map(str::to_owned)).collect()
}

#[tokio::test]
async fn workers_that_ask_at_once_fetch_once() {
    let channel = Channel::with([Package::program("jq", "1.7")]).await;
    join_all(["1", "1", "1.7", "latest"].map(|version| channel.provide("jq", version))).await;
    assert_eq!(channel.requests_for("jq-1.7-0.conda"), 1);
    assert_eq!(channel.requests_for("repodata.json.zst"), 2);
}

/// Stops a worker in the middle of a download, where it can tidy nothing.
async fn abandon_draft(channel: &Channel) {
    channel.publish(Package::program("cmake", "3").with("depends", json!(["zlib"])));
    channel.publish(Package::program("zlib", "1"));
    let arrived = Arc::new(Notify::new());
    channel.served().stall = Some(("zlib-1-0.conda".to_owned(), arrived.clone()));
    tokio::select! {
        _ = channel.provide("cmake", "3") => panic!("the download did not stall"),
        () = arrived.notified() => {}
    }
    assert_eq!((channel.names_in("drafts").len(), channel.names_in("finished").len()), (1, 0));
}

#[tokio::test]
async fn an_abandoned_draft_is_begun_again() {
    let channel = Channel::with([]).await;
    abandon_draft(&channel).await;
    let (folder, _) = channel.prefix(&channel.provide("cmake", "3").await);
    assert!(folder.join("bin/zlib").exists());
}

#[tokio::test]
async fn an_abandoned_draft_goes_with_the_next_fetch() {
    let channel = Channel::with([Package::program("jq", "1.7")]).await;
    abandon_draft(&channel).await;
    channel.provide("jq", "1").await;
    assert_eq!(channel.names_in("drafts"), [""; 0]);
}

#[tokio::test]
async fn the_least_recently_used_is_evicted_and_can_come_back() {
    let channel = channel_with_small_store().await;
    for version in ["1", "2", "1", "3"] {
        channel.provide("jq", version).await;
    }
    assert_eq!(stored_versions(&channel), ["1", "3"]);
    channel.provide("jq", "2").await;
    assert_eq!(stored_versions(&channel), ["2", "3"]);
}

#[tokio::test]
async fn a_toolchain_in_use_is_not_evicted() {
    let channel = channel_with_small_store().await;
    let _in_use = channel.provide("jq", "1").await;
    channel.provide("jq", "2").await;
    channel.provide("jq", "3").await;
    assert_eq!(stored_versions(&channel), ["1", "3"]);
}

#[tokio::test]
async fn a_toolchain_larger_than_the_store_is_refused() {
    let mut channel = channel_with_small_store().await;
    channel.settings.max_bytes = 5_000;
    assert!(channel.refusal("jq", "1").await.contains("raise PITCREW_TOOLCHAIN_MIB"));
}
