//! What only GitLab has: its signatures, its kinds of pipeline, and its payloads.

use std::{fs, path::PathBuf};

use pitcrew_sim::forge::{File, JobSpec, RunSpec};
use serde_json::{Value, json};

use crate::harness::*;

async fn shop() -> Shop {
    Shop::at(Kind::GitLab, good_model()).await
}

#[tokio::test]
async fn a_bad_or_stale_signature_gets_401() {
    let mut shop = shop().await;
    let good = shop.push_broken_commit().await.event();
    let at = |offset| {
        shop.forge().delivery_at(&good.event, good.body.clone(), chrono::Utc::now().timestamp() + offset)
    };
    for delivery in [good.with_bad_signature(), at(-400), at(400), good.with_secret_token()] {
        let (status, answer) = shop.send(&delivery).await;
        assert_eq!((status, &answer["error"]), (401, &json!("invalid_signature")));
    }
    assert!(shop.column("SELECT id FROM ops.deliveries").await.is_empty());
}

#[tokio::test]
async fn the_secret_token_counts_only_where_the_policy_allows_it() {
    let mut shop = shop().await;
    let settings = shop.forge().token_env();
    shop.set_all(settings);
    let delivery = shop.push_broken_commit().await.event().with_secret_token();
    let id = shop.deliver(&delivery).await;
    assert_ended(&shop.end_of(id).await, "skipped", "allowGitlabSecretTokenFallback");
    assert_eq!(shop.forge().writes(), 0);

    shop.add_to_policy("allowGitlabSecretTokenFallback: true").await;
    let id = shop.deliver(&delivery).await;
    shop.expect_pull_request(&shop.end_of(id).await).await;
}

#[tokio::test]
async fn a_trial_merge_in_a_subgroup_is_repaired_at_its_source() {
    let mut shop = shop().await;
    shop.repo = stock(shop.forge(), "acme/retail/shop").await.unwrap();
    let (branch_run, number) = shop.broken_pull_request().await;
    shop.commit_to_main(&[File::text("newer", "on main alone")]).await;
    let (head, merge) =
        (shop.repo.head("feature").await.unwrap(), shop.repo.trial_merge(number).await.unwrap());
    let run = shop
        .repo
        .add_run(RunSpec { pull_request: Some(number), ..RunSpec::failed("feature", merge, CI_LOG) });
    let repair = shop.repair_run(&run).await;

    let fix = shop.expect_pull_request(&repair).await;
    assert_eq!((&*fix.base, shop.repo.read(&fix.head, "newer").await), ("feature", None));
    assert_eq!(
        shop.column("SELECT repo || ' ' || sha FROM ops.repairs").await,
        [format!("acme/retail/shop {head}")]
    );
    assert_eq!(shop.send(&branch_run.event()).await.1["reason"], "pull_request_already_opened");
}

#[tokio::test]
async fn a_red_child_counts_and_a_job_that_may_fail_does_not() {
    let mut shop = shop().await;
    shop.add_to_policy("mode: auto_merge").await;
    let sha = shop.repo.commit("feature", "Break", &[File::text("src/total.sh", BROKEN)]).await.unwrap();
    let parent = shop.repo.add_run(RunSpec::passed("feature", &sha));
    let jobs = vec![
        JobSpec { allow_failure: true, ..JobSpec::failed("audit", "error: only advice") },
        JobSpec::failed("test", format!("in the child\n{CI_LOG}")),
    ];
    let child =
        shop.repo.add_run(RunSpec { parent: Some(parent.id()), jobs, ..RunSpec::failed("feature", sha, "") });
    let repair = shop.repair_run(&child).await;
    let brief = &shop.model.requests()[0].conversation.first_message;
    assert!(brief.contains("in the child") && !brief.contains("only advice"), "{brief}");

    let head = shop.fix().head;
    let sha = shop.repo.head(&head).await.unwrap();
    let parent = shop.repo.add_run(RunSpec::passed(&head, &sha));
    let child = shop.repo.add_run(RunSpec {
        parent: Some(parent.id()),
        conclusion: "running".into(),
        ..RunSpec::passed(&head, sha)
    });
    shop.tell(&parent.event()).await;
    assert!(shop.repo.merges().is_empty(), "the child is still running");
    child.finish("success");
    shop.tell(&child.event()).await;
    assert_ended(&shop.state(&repair).await, "merged", "CI is green");
}

#[tokio::test]
#[ignore = "needs the public payloads in PITCREW_TEST_DATA"]
async fn gitlabs_own_examples_get_the_right_answer() {
    let dir = PathBuf::from(std::env::var_os("PITCREW_TEST_DATA").unwrap()).join("webhooks/gitlab");
    let mut shop = shop().await;
    shop.only_receive().await;
    for (file, event, reason) in [
        ("pipeline.success.json", "Pipeline Hook", "non_failure_completion"),
        ("job.json", "Job Hook", "unsupported_event"),
        ("merge_request.json", "Merge Request Hook", "unsupported_event"),
        ("note.merge_request.json", "Note Hook", "no_command"),
    ] {
        let (status, answer) =
            shop.send(&shop.forge().delivery(event, fs::read(dir.join(file)).unwrap())).await;
        assert_eq!((status, &answer["reason"]), (200, &json!(reason)), "{file}");
    }

    let mut payload: Value =
        serde_json::from_slice(&fs::read(dir.join("pipeline.success.json")).unwrap()).unwrap();
    payload["object_attributes"]["status"] = "failed".into();
    payload["object_attributes"]["source"] = "brand_new".into();
    for field in ["user", "commit", "builds", "source_pipeline"] {
        payload[field] = Value::Null;
    }
    shop.deliver(&shop.forge().delivery("Pipeline Hook", payload.to_string())).await;
    assert_eq!(shop.column("SELECT repo FROM ops.repairs").await, ["gitlab-org/gitlab-test"]);
    let stored = shop.column("SELECT encode(body, 'escape') FROM pitcrew.deliveries").await.concat();
    assert!(
        stored.contains("NESTOR_PROD_ENVIRONMENT") && !stored.contains("us-west-1"),
        "a variable's value was stored"
    );
}
