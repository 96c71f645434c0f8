//! The main job, end to end.

use pitcrew_sim::{
    forge::{CommentTarget, File, RunSpec},
    model::{Turn, Wire},
};
use serde_json::json;

use crate::harness::*;

on_both_forges!(
    a_red_pipeline_becomes_a_proven_pull_request,
    green_here_is_rerun_once_and_then_flaky_or_unproven,
    the_model_may_ask_for_one_rerun,
    a_comment_goes_to_the_pull_request_or_else_the_commit,
    model_text_cannot_mention_close_or_overflow,
    secrets_and_bad_bytes_reach_no_row_log_model_or_pull_request,
);

async fn a_red_pipeline_becomes_a_proven_pull_request(kind: Kind) {
    for wire in [Wire::Anthropic, Wire::OpenAi] {
        let mut shop = Shop::at(
            kind,
            vec![
                Turn::call("read_file", json!({"path": "src/total.sh"}))
                    .and_call("get_failure_context", json!({}))
                    .thinking("Hm."),
                edit().saying("Found it."),
                Turn::call("run_repo_checks", json!({})),
                publish(),
            ],
        )
        .await;
        let settings = shop.model.env(wire);
        shop.set_all(settings);
        let repair = shop.run_repair().await;

        let pull = shop.expect_pull_request(&repair).await;
        let sha = shop.repo.head("feature").await.unwrap();
        assert_eq!((&*pull.base, &*pull.title), ("feature", "Fix CI: Add the two amounts"));
        assert_eq!(pull.head, format!("pitcrew/fix/feature/{}", &sha[..12]));
        for part in [
            "**This patch is proven:**",
            "## Cause\n\n`total` subtracted.",
            "FAIL: total 2 3 is -1",
            "- `src/total.sh` (+1 −1)",
            "| `sh test.sh` | ❌ exit 1 | ✅ exit 0 |",
            "Cost: $0.0152 (4 turns of `scripted`, 5000 tokens).",
        ] {
            assert_has(&pull.body, part);
        }
        assert_has(&shop.model.requests()[0].conversation.first_message, "FAIL: total 2 3 is -1");
        assert_has(shop.model_heard(1), BROKEN);
        assert_has(shop.model_heard(3), "exit 0");
        let row = "SELECT concat_ws(' ', provider, repo, sha, pull_request_url, proven, model_turns) FROM ops.repairs";
        assert_eq!(
            shop.column(row).await,
            [format!("{} acme/shop {sha} {} t 4", kind.name(), pull.html_url)]
        );
        let tokens = "SELECT DISTINCT (input_tokens, cache_read_tokens, output_tokens) FROM ops.model_turns";
        assert_eq!(shop.column(tokens).await, ["(1000,200,50)"]);
    }
}

#[tokio::test]
async fn both_events_of_several_workflows_make_one_pull_request() {
    let mut shop = Shop::new(good_model()).await;
    let first = shop.push_broken_commit().await;
    let sha = shop.repo.head("feature").await.unwrap();
    let lint = shop.repo.add_run(RunSpec {
        workflow: "Lint".into(),
        ..RunSpec::failed("feature", &sha, "error: lint is unhappy")
    });
    let gate = shop.model.hold(0);
    let id = shop.deliver(&first.check_suite_event()).await;
    gate.reached().await;
    for delivery in [first.event(), lint.event()] {
        let (status, answer) = shop.send(&delivery).await;
        assert_eq!(
            (status, &answer["reason"], &answer["repair_id"]),
            (200, &json!("repair_already_in_progress"), &json!(id))
        );
    }
    drop(gate);
    shop.expect_pull_request(&shop.end_of(id).await).await;
    assert_has(&shop.model.requests()[0].conversation.first_message, "lint is unhappy");

    let late =
        shop.repo.add_run(RunSpec { workflow: "Slow".into(), ..RunSpec::failed("feature", &sha, CI_LOG) });
    assert_eq!(shop.send(&late.event()).await.1["reason"], "pull_request_already_opened");
    assert_eq!(shop.column("SELECT id FROM ops.repairs").await, [id.to_string()]);
}

#[tokio::test]
async fn another_cis_check_suite_is_repaired_from_its_summary() {
    let mut shop = Shop::new(good_model()).await;
    let sha = shop.repo.commit("feature", "Break", &[File::text("src/total.sh", BROKEN)]).await.unwrap();
    let delivery = shop.repo.add_external_check("feature", &sha, "build", "total is off by six");
    let id = shop.deliver(&delivery).await;
    shop.expect_pull_request(&shop.end_of(id).await).await;
    assert_has(&shop.model.requests()[0].conversation.first_message, "total is off by six");
}

async fn green_here_is_rerun_once_and_then_flaky_or_unproven(kind: Kind) {
    for conclusion in ["success", "failure"] {
        let mut shop = Shop::at(kind, vec![bash("echo note > src/note"), publish()]).await;
        let sha = shop.repo.head("main").await.unwrap();
        let run = shop.repo.add_run(RunSpec::failed("main", sha, CI_LOG));
        let id = shop.deliver(&run.event()).await;
        shop.wait_for("SELECT reason FROM ops.repairs", &["waiting for the rerun of the pipeline"]).await;
        run.finish_rerun(conclusion);
        shop.send(&run.event()).await;
        let repair = shop.end_of(id).await;

        assert_eq!(run.attempt(), 2);
        if conclusion == "success" {
            assert_ended(&repair, "flaky", "passed when it was rerun");
            assert!(shop.model.requests().is_empty());
        } else {
            assert_ended(&repair, "published", "unproven");
            assert_has(&shop.repo.pull_requests()[0].body, "**This patch is unproven,**");
        }
    }
}

async fn the_model_may_ask_for_one_rerun(kind: Kind) {
    let rerun = || Turn::call("rerun_pipeline", json!({"reason": "It looks like chance."}));
    let mut shop = Shop::at(kind, vec![rerun(), rerun(), edit(), publish()]).await;
    let run = shop.push_broken_commit().await;
    let id = shop.deliver(&run.event()).await;
    shop.wait_for("SELECT state FROM ops.repairs", &["waiting"]).await;
    run.finish_rerun("failure");
    shop.send(&run.event()).await;

    shop.expect_pull_request(&shop.end_of(id).await).await;
    assert_has(shop.model_heard(1), "failed again");
    assert_has(shop.model_heard(2), "its one rerun");
    assert_eq!((run.attempt(), shop.turns_answered()), (2, vec![0, 1, 2, 3]));
}

async fn a_comment_goes_to_the_pull_request_or_else_the_commit(kind: Kind) {
    for with_pull_request in [true, false] {
        let mut shop = Shop::at(
            kind,
            vec![Turn::call("post_provider_comment", json!({"body": "@team must set a secret."}))],
        )
        .await;
        let run = shop.push_broken_commit().await;
        let target = match with_pull_request {
            true => CommentTarget::Issue(shop.repo.open_pull_request("feature", "main").await.unwrap()),
            false => CommentTarget::Commit(shop.repo.head("feature").await.unwrap()),
        };
        let route = match (kind, with_pull_request) {
            (Kind::GitHub, _) => "/comments",
            (Kind::GitLab, true) => "/notes",
            (Kind::GitLab, false) => "/discussions",
        };
        shop.forge().inject("POST", route, pitcrew_sim::forge::Fault::After(502));
        assert_ended(&shop.repair_run(&run).await, "commented", "must set a secret");

        let [comment] = &shop.repo.comments()[..] else { panic!("{:?}", shop.repo.comments()) };
        assert_eq!(comment.target, target);
        assert_has(&comment.body, "@\u{200b}team must set a secret.");
    }
}

async fn model_text_cannot_mention_close_or_overflow(kind: Kind) {
    let wild = format!(
        "Fixes #1, closes acme/shop#2 @octo [skip ci] <img src=x>\n/merge\r/close\n```\n{}",
        "<&@a#1 ".repeat(30_000)
    );
    let account = json!({"summary": wild, "cause": format!("&&{}", "&".repeat(90_000)), "title": wild});
    let many = "for n in $(seq 900); do echo > src/a-file-with-a-rather-long-name-$n; done";
    let mut shop = Shop::at(kind, vec![edit(), bash(many), Turn::call("publish_fix", account)]).await;
    let repair = shop.run_repair().await;

    let pull = shop.expect_pull_request(&repair).await;
    let message =
        String::from_utf8(shop.repo.git(&["log", "-1", "--format=%B", &pull.head]).await.unwrap()).unwrap();
    for text in [&pull.body, &pull.title, &message] {
        assert!(["#1", "#2", "@octo", "@a", "[skip ci]"].iter().all(|live| !text.contains(live)), "{text}");
    }
    assert_eq!(shop.forge().quick_actions(), [""; 0]);
    assert!(pull.body.len() < 65_536 && !pull.body.contains("<img"));
    assert_has(&pull.body, "more files\n\n## Proof");
}

async fn secrets_and_bad_bytes_reach_no_row_log_model_or_pull_request(kind: Kind) {
    let mut shop = Shop::at(kind, vec![bash(r"cat notes; printf 'nul\0 bad\377'"), edit(), publish()]).await;
    let shaped = format!("ghp_{}", "x1Y2".repeat(9));
    let secrets = [
        shaped,
        shop.forge()
            .env()
            .into_iter()
            .find(|(name, _)| name.ends_with("WEBHOOK_SECRET") || name == "GITLAB_TOKEN")
            .unwrap()
            .1,
        shop.model.api_key(),
    ];
    let leak = secrets.join(" ");
    let noisy = "version: 1\nallowedBranches: ['**']\nallowedFileGlobs: [src/**]\nverificationCommands: [cat notes; sh test.sh]";
    shop.commit_to_main(&[File::text("notes", &leak), File::text(".pitcrew.yaml", noisy)]).await;
    shop.set("PITCREW_LOG_LEVEL", "trace");
    let sha = shop.repo.commit("feature", "Break", &[File::text("src/total.sh", BROKEN)]).await.unwrap();
    let run = shop.repo.add_run(RunSpec {
        workflow: leak.clone(),
        ..RunSpec::failed("feature", sha, format!("\0error {leak}"))
    });
    let repair = shop.repair_run(&run).await;

    let pull = shop.expect_pull_request(&repair).await;
    assert_has(shop.model_heard(1), "[REDACTED] [REDACTED] [REDACTED]nul bad\u{fffd}");
    let rows =
        "SELECT result FROM pitcrew.job_steps UNION ALL SELECT encode(body, 'escape') FROM pitcrew.deliveries
                UNION ALL SELECT payload::text FROM pitcrew.finished_jobs";
    let asked = shop.model.requests().iter().map(|it| it.conversation.raw.to_string()).collect();
    let tokens = shop.forge().tokens_issued().into_iter().map(|issued| issued.token);
    let places = [shop.column(rows).await.concat(), shop.server().await.log(), asked, pull.body];
    for secret in secrets.into_iter().chain(tokens) {
        assert!(places.iter().all(|place| !place.contains(&secret)), "{secret} leaked");
    }
}

#[tokio::test]
async fn a_check_that_only_ran_out_of_time_proves_nothing() {
    let mut shop = Shop::new(good_model()).await;
    shop.set("PITCREW_COMMAND_TIMEOUT_SECONDS", "2");
    shop.set_policy(&POLICY.replace("sh test.sh", "sh test.sh || sleep 600")).await;
    assert_ended(&shop.run_repair().await, "published", "unproven");
    assert_has(&shop.repo.pull_requests()[0].body, "was stopped at the time limit");
}
