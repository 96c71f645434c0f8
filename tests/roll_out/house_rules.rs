//! How a fix's commit and pull request are written, and what a reviewer can say to them.

use pitcrew_sim::forge::{File, Person, RunSpec};

use crate::{harness::*, replay};

on_both_forges!(
    a_fix_follows_recent_commits_and_asks_their_author,
    the_policy_and_the_operator_may_say_otherwise,
    a_review_comment_instructs_and_apply_moves_the_authors_branch,
);

async fn commit_of_fix(shop: &Shop) -> String {
    String::from_utf8(
        shop.repo.git(&["log", "-1", "--format=%an <%ae>%n%B", &shop.fix().head]).await.unwrap(),
    )
    .unwrap()
}

async fn a_fix_follows_recent_commits_and_asks_their_author(kind: Kind) {
    let mut shop = Shop::at(kind, good_model()).await;
    for subject in ["feat(cart): add one", "chore: tidy", "docs: explain"] {
        shop.repo
            .commit("main", &format!("{subject}\n\nSigned-off-by: writer <writer@example.com>"), &[])
            .await
            .unwrap();
    }
    shop.run_repair().await;
    let account = match kind {
        Kind::GitHub => "pitcrew[bot] <2+pitcrew[bot]@users.noreply.127.0.0.1>",
        Kind::GitLab => "developer <developer@example.com>",
    };
    let commit = commit_of_fix(&shop).await;
    assert!(commit.starts_with(&format!("{account}\nfix: add the two amounts\n")), "{commit}");
    assert!(commit.trim_end().ends_with(&format!("\nSigned-off-by: {account}")), "{commit}");
    assert_eq!(
        (&*shop.fix().title, shop.repo.reviewers(shop.fix().number)),
        ("fix: add the two amounts", vec!["writer"])
    );
}

async fn the_policy_and_the_operator_may_say_otherwise(kind: Kind) {
    let mut shop = Shop::at(kind, good_model()).await;
    shop.set("PITCREW_COMMIT_AUTHOR", "Build Bot <bot@example.com>");
    shop.add_to_policy("commit: {subject: '[CI] {title}', signOff: true}\npullRequest: {labels: [ci, bot], reviewers: ['@reader']}").await;
    shop.run_repair().await;
    let (commit, number) = (commit_of_fix(&shop).await, shop.fix().number);
    assert!(commit.starts_with("Build Bot <bot@example.com>\n[CI] Add the two amounts\n"), "{commit}");
    assert_has(commit, "Signed-off-by: Build Bot <bot@example.com>");
    assert_eq!(
        (shop.repo.labels(number).join(" "), shop.repo.reviewers(number)),
        ("ci bot".into(), vec!["reader"])
    );

    shop.add_to_policy("pullRequest: {reviewers: [stranger]}").await;
    assert_ended(&shop.repair_run(&shop.break_anew("other").await).await, "published", "opened");
}

#[tokio::test]
async fn a_fix_on_which_no_workflow_would_run_says_so() {
    let mut shop = replay::shop_with("", good_model()).await;
    let workflow = format!(
        "name: CI\non:\n  pull_request: {{branches: [main]}}\njobs:\n{}",
        replay::job("test", &["sh test.sh"])
    );
    shop.commit_to_main(&[File::text(".github/workflows/ci.yml", workflow)]).await;
    for (branch, is_unstarted) in [("feature", true), ("main", false)] {
        let sha = shop.repo.commit(branch, "Break", &[File::text("src/total.sh", BROKEN)]).await.unwrap();
        let spec = RunSpec::of_jobs(branch, sha, vec![replay::failed("test", "sh test.sh", replay::FAILURE)]);
        shop.repair_run(&shop.repo.add_run(RunSpec { trigger: Some("pull_request".into()), ..spec })).await;
        assert_eq!(
            shop.fix().body.contains("CI will not run `CI / test`"),
            is_unstarted,
            "{}",
            shop.fix().body
        );
    }
}

async fn a_review_comment_instructs_and_apply_moves_the_authors_branch(kind: Kind) {
    let model = pitcrew_sim::model::FakeModel::start(|it| {
        match (it.turn, it.first_message.contains("About src/total.sh, line 1: say why")) {
            (0, true) => bash("echo '# Amounts add up.' >> src/total.sh"),
            (0, false) => edit(),
            _ => publish(),
        }
    });
    let mut shop = Shop::open(kind, &POSTGRES, model.await.unwrap()).await;
    let (run, number) = shop.broken_pull_request().await;
    let say =
        async |shop: &mut Shop, person| shop.tell(&shop.repo.comment(number, person, "/pitcrew apply")).await;
    say(&mut shop, Person::Writer).await;
    assert_has(shop.comment_on(number).body, "no fix is open for this commit");

    shop.repair_run(&run).await;
    let (fix, before) = (shop.fix(), shop.repo.head("feature").await);
    shop.tell(&shop.repo.comment_on_line(
        fix.number,
        Person::Writer,
        ("src/total.sh", 1),
        "/pitcrew say why",
    ))
    .await;
    say(&mut shop, Person::Reader).await;
    assert_eq!(shop.repo.head("feature").await, before);

    say(&mut shop, Person::Writer).await;
    assert_eq!(
        shop.repo.read("feature", "src/total.sh").await.unwrap(),
        format!("{FIXED}# Amounts add up.\n").as_bytes()
    );
    assert_has(shop.comment_on(number).body, "fix is applied");
    assert_eq!(shop.column("SELECT state FROM ops.repairs ORDER BY id").await, ["continued", "merged"]);
    assert_eq!(shop.fix().state, "merged");

    shop.repair_run(&shop.break_branch("main").await).await;
    shop.tell(&shop.repo.comment(shop.fix().number, Person::Writer, "/pitcrew apply")).await;
    assert_has(shop.comment_on(shop.fix().number).body, "the default branch takes a fix only by a merge");
}
