//! A pull request whose failure has to do with its base branch, or with the merge queue.

use pitcrew_sim::forge::{File, JobSpec, Person, Run, RunSpec};

use crate::harness::*;

on_both_forges!(
    a_broken_main_gets_one_fix_and_its_pull_requests_one_line,
    a_failure_of_the_merge_alone_is_repaired_on_the_merge,
    a_fix_joins_the_queue_and_a_failure_there_is_told_to_its_author,
);

async fn red_pull_request(shop: &Shop, branch: &str, log: &str) -> (Run, u64) {
    let sha = shop.repo.commit(branch, "Add notes", &[File::text("src/notes", branch)]).await.unwrap();
    let number = shop.repo.open_pull_request(branch, "main").await.unwrap();
    (shop.repo.add_run(RunSpec::failed(branch, sha, log)), number)
}

async fn a_broken_main_gets_one_fix_and_its_pull_requests_one_line(kind: Kind) {
    let mut shop = Shop::at(kind, good_model()).await;
    let (main, gate) = (shop.break_branch("main").await, shop.model.hold(0));
    let mut waiting = Vec::new();
    for branch in ["a", "b", "c"] {
        let (run, number) = red_pull_request(&shop, branch, CI_LOG).await;
        waiting.push((shop.deliver(&run.event()).await, number));
    }
    gate.reached().await;
    assert_eq!(shop.send(&main.event()).await.1["reason"], "repair_already_in_progress");
    shop.wait_for(
        "SELECT count(*) FROM ops.repairs WHERE reason LIKE 'waiting for repair % of main%'",
        &["3"],
    )
    .await;
    drop(gate);
    for (id, number) in waiting.clone() {
        assert_ended(&shop.end_of(id).await, "skipped", "main has the same failure");
        let comment = shop.comment_on(number);
        assert_has(comment.body.lines().next().unwrap(), &format!("Its fix is {}", shop.fix().html_url));
        assert_eq!(comment.versions.len(), 1);
    }
    assert_eq!(
        (shop.repo.pull_requests().len(), &*shop.fix().base, shop.turns_answered()),
        (4, "main", vec![0, 1])
    );
    assert_eq!(shop.column("SELECT count(*) FROM ops.steps WHERE name = 'reproduce'").await, ["1"]);

    // Its CI had started before the fix was merged.
    let (late, number) = red_pull_request(&shop, "late", CI_LOG).await;
    let (other, _) =
        red_pull_request(&shop, "other", "Run sh test.sh\nFAIL: the discount is missing\n").await;
    let merged = shop.repo.merge_pull_request(shop.fix().number).await.unwrap();
    shop.tell(&merged).await;
    shop.repair_run(&late).await;
    assert_has(shop.comment_on(number).body, "has fixed it there, so update this branch");
    assert_ne!(shop.repair_run(&other).await.state, "skipped");
    let request = shop.repo.comment(waiting[0].1, Person::Writer, "/pitcrew");
    shop.tell(&request).await;
    assert_eq!(shop.fix().base, "a");
}

async fn a_failure_of_the_merge_alone_is_repaired_on_the_merge(kind: Kind) {
    let mut shop = Shop::at(kind, vec![bash("sed -i s/old_name/new_name/ src/use.sh"), publish()]).await;
    let script = "for file in src/*.sh; do . $file; done\n";
    shop.commit_to_main(&[
        File::text("test.sh", format!("set -e\n{script}")),
        File::text("src/a.sh", "old_name() { :; }\n"),
    ])
    .await;
    let own = shop.repo.commit("feature", "Use it", &[File::text("src/use.sh", "old_name\n")]).await.unwrap();
    let number = shop.repo.open_pull_request("feature", "main").await.unwrap();
    shop.commit_to_main(&[File::text("src/a.sh", "new_name() { :; }\n")]).await;
    shop.add_to_policy("mode: push_branch").await;
    let job =
        JobSpec::ran(kind, "test", &[("sh test.sh", "test.sh: 1: src/use.sh: old_name: not found", 127)]);
    let spec = RunSpec::of_jobs("feature", shop.repo.trial_merge(number).await.unwrap(), vec![job]);
    let repair = shop.repair_run(&shop.repo.add_run(RunSpec { pull_request: Some(number), ..spec })).await;

    assert_ended(&repair, "published", "only on the merge with main");
    let fix = shop.fix();
    assert_has(&fix.body, "**This patch is proven:**");
    let parents = shop
        .repo
        .git(&["rev-parse", &format!("{}^^1", fix.head), &format!("{}^^2", fix.head)])
        .await
        .unwrap();
    assert_eq!(
        String::from_utf8(parents).unwrap(),
        format!("{own}\n{}\n", shop.repo.head("main").await.unwrap())
    );
    assert_eq!(shop.repo.head("feature").await.unwrap(), own);

    shop.tell(&shop.repo.comment(number, Person::Writer, "/pitcrew apply")).await;
    assert_eq!(shop.repo.read("feature", "src/use.sh").await.unwrap(), b"new_name\n");
}

async fn a_fix_joins_the_queue_and_a_failure_there_is_told_to_its_author(kind: Kind) {
    let mut shop = Shop::at(kind, good_model()).await;
    shop.add_to_policy("mode: auto_merge").await;
    shop.repo.require_merge_queue();
    let (_, number) = red_pull_request(&shop, "queued", "").await;
    let repair = shop.repair_run(&shop.repo.fail_in_queue(number, CI_LOG).await.unwrap()).await;
    assert_ended(&repair, "skipped", "failed in the merge queue");
    assert_has(shop.comment_on(number).body, "FAIL: total 2 3 is -1");
    assert!(shop.repo.pushes().is_empty() && shop.model.requests().is_empty());

    let repair = shop.repair_run(&shop.break_branch("main").await).await;
    let fix = shop.fix();
    shop.ci_says(&fix.head, "success").await;
    assert_ended(&shop.state(&repair).await, "verified", "has joined the merge queue");
    assert!(shop.repo.is_queued(fix.number) && shop.repo.merges().is_empty());

    shop.tell(&shop.repo.fail_in_queue(fix.number, CI_LOG).await.unwrap().event()).await;
    shop.ci_says(&fix.head, "success").await;
    assert!(!shop.repo.is_queued(fix.number));
    assert!(!shop.state(&repair).await.reason.contains("has joined"));
}
