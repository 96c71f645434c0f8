//! People ask: with a comment, and from the shell.

use pitcrew_sim::{
    forge::{File, Person, RunSpec},
    model::FakeModel,
};

use crate::harness::*;

on_both_forges!(
    a_comment_starts_a_repair_on_their_pull_request_and_continues_ours,
    only_a_writer_is_heard_and_under_the_same_checks,
    the_shell_asks_with_a_runs_address,
);

/// It writes a note when it is asked to, and otherwise fixes the fault.
async fn obliging_shop(kind: Kind) -> Shop {
    let model = FakeModel::start(|talk| match talk.turn {
        0 if talk.first_message.contains("leave a note") => bash("echo note >> src/note"),
        0 if talk.first_message.contains("change CI") => bash("echo off > .gitlab-ci.yml"),
        0 => edit(),
        _ => publish(),
    });
    Shop::open(kind, &POSTGRES, model.await.unwrap()).await
}

async fn a_comment_starts_a_repair_on_their_pull_request_and_continues_ours(kind: Kind) {
    let mut shop = obliging_shop(kind).await;
    shop.add_to_policy("maxAttemptsPerSha: 1").await;
    let (_, theirs) = shop.broken_pull_request().await;
    shop.repo.set_draft(theirs, true);
    let request = shop.repo.comment(theirs, Person::Writer, "/pitcrew");
    shop.tell(&request).await;
    let fix = shop.fix();
    assert_has(shop.comment_on(theirs).body, &fix.html_url);
    assert_eq!(shop.tell(&request).await["reason"], "duplicate_delivery");

    for number in [fix.number, theirs] {
        shop.tell(&shop.repo.comment(number, Person::Writer, "Thanks.\n/pitcrew leave a note")).await;
    }
    assert_eq!(shop.repo.read(&fix.head, "src/note").await.unwrap(), b"note\nnote\n");
    assert_eq!((shop.repo.pull_requests().len(), shop.repo.pushes().len()), (2, 3));
    let deliveries =
        "SELECT r.state FROM ops.deliveries d JOIN ops.repairs r ON r.id = d.repair_id ORDER BY d.id";
    assert_eq!(shop.column(deliveries).await, ["continued", "continued", "published"]);
}

async fn only_a_writer_is_heard_and_under_the_same_checks(kind: Kind) {
    let mut shop = obliging_shop(kind).await;
    let (_, number) = shop.broken_pull_request().await;
    for person in [Person::Reader, Person::Stranger] {
        shop.tell(&shop.repo.comment(number, person, "/pitcrew fix it")).await;
    }
    assert_eq!(
        shop.tell(&shop.repo.comment(number, Person::Writer, "> /pitcrew fix it")).await["reason"],
        "no_command"
    );
    assert_eq!(
        shop.column("SELECT count(*) FROM ops.deliveries WHERE reason LIKE '%no write access%'").await,
        ["2"]
    );
    assert_eq!((shop.forge().writes(), shop.model.requests().len()), (0, 0));

    shop.tell(&shop.repo.comment(number, Person::Writer, "/pitcrew change CI")).await;
    assert_has(shop.comment_on(number).body, "is a protected path");
    shop.set_policy(&POLICY.replace("['**']", "[main]")).await;
    shop.tell(&shop.repo.comment(number, Person::Writer, "/pitcrew")).await;
    assert_has(shop.comment_on(number).body, "branch feature is not allowed");
    assert!(shop.repo.pushes().is_empty());
}

async fn the_shell_asks_with_a_runs_address(kind: Kind) {
    let shop = obliging_shop(kind).await;
    assert!(shop.cli(&["migrate"]).await.0);
    let sha = shop.repo.commit("sound", "Fine", &[File::text("fine", "")]).await.unwrap();
    let green = shop.repo.add_run(RunSpec::passed("sound", sha));
    for (url, cause) in [
        (green.url(), "no failure that can be repaired"),
        ("https://example.com/a/b/actions/runs/1".into(), "is no run on a forge"),
    ] {
        let (succeeded, said) = shop.cli(&["repair", &url]).await;
        assert!(!succeeded && said.contains(cause), "{said}");
    }

    let (succeeded, said) = shop.cli(&["repair", &shop.push_broken_commit().await.url()]).await;
    assert!(succeeded && said.contains("turn 1.1 edit_file"), "{said}");
    assert_has(said, &format!("is published: opened {}", shop.fix().html_url));
}
