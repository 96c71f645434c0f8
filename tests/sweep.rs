//! Failures that arrived while Pitcrew was down.

use pitcrew_sim::forge::{File, RunSpec};

use crate::harness::*;

on_both_forges!(a_failure_and_a_green_fix_that_no_webhook_told_of_are_found);

async fn a_failure_and_a_green_fix_that_no_webhook_told_of_are_found(kind: Kind) {
    sweep(Shop::at(kind, good_model()).await).await;
}

#[tokio::test]
async fn a_plain_github_token_asks_the_repositories() {
    let mut shop = Shop::new(good_model()).await;
    let settings = shop.forge().token_env();
    shop.set_all(settings);
    sweep(shop).await;
}

async fn sweep(mut shop: Shop) {
    shop.set("PITCREW_SWEEP_SECONDS", "1");
    shop.add_to_policy("mode: auto_merge").await;
    shop.server().await;
    shop.wait_for("SELECT count(*) FROM pitcrew.sweeps", &["1"]).await;
    shop.server = None;

    let stranger = shop.forge().create_repo("acme/no-policy").await.unwrap();
    let sha = stranger.commit("main", "Start", &[File::text("a", "")]).await.unwrap();
    stranger.add_run(RunSpec::failed("main", sha, CI_LOG));
    let run = shop.push_broken_commit().await;
    shop.forge().miss(&run.event());
    let url = shop.server().await.webhook_url(run.event().kind);
    shop.forge().set_hook_url(url);
    shop.wait_for("SELECT state FROM ops.repairs", &["published"]).await;

    let head = shop.fix().head;
    shop.forge()
        .miss(&shop.repo.add_run(RunSpec::passed(&head, shop.repo.head(&head).await.unwrap())).event());
    shop.wait_for("SELECT state FROM ops.repairs", &["merged"]).await;
    let swept = shop.column("SELECT swept_at FROM pitcrew.sweeps").await.concat();
    shop.wait_for(
        &format!("SELECT swept_at > '{swept}'::timestamptz + '1.5 s' FROM pitcrew.sweeps"),
        &["true"],
    )
    .await;
    assert_eq!(shop.column("SELECT max(times_received) FROM ops.deliveries").await, ["1"]);
    assert_eq!((shop.column("SELECT id FROM ops.repairs").await.len(), shop.repo.merges().len()), (1, 1));
}
