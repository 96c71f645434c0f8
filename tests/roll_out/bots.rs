//! The pull requests of Dependabot and Renovate.

use pitcrew_sim::{
    fleet::Repair,
    forge::{File, RunSpec},
};

use crate::harness::*;

on_both_forges!(a_patch_is_carried_over_each_rebase_and_pushed_only_once);

const BRANCH: &str = "dependabot/npm_and_yarn/left-pad-2.0.0";

/// Starts the bot's branch over, with another header in the file that the fix changes.
async fn rebase(shop: &mut Shop, header: &str) -> Repair {
    let text = format!("# {header}\n#\n#\n#\n#\n{BROKEN}");
    let _ = shop.repo.git(&["update-ref", "-d", &format!("refs/heads/{BRANCH}")]).await;
    let sha = shop.repo.commit(BRANCH, "Bump left-pad", &[File::text("src/total.sh", text)]).await.unwrap();
    if let Ok(number) = shop.repo.open_pull_request(BRANCH, "main").await {
        shop.repo.describe_pull_request(
            number,
            "Bump left-pad",
            "Bumps [left-pad](https://example.com) from 1.3.0 to 2.0.0.",
        );
    }
    shop.repair_run(&shop.repo.add_run(RunSpec::failed(BRANCH, sha, CI_LOG))).await
}

async fn a_patch_is_carried_over_each_rebase_and_pushed_only_once(kind: Kind) {
    let mut shop = Shop::at(kind, good_model()).await;
    shop.add_to_policy("mode: push_branch\nmaxAttemptsPerFailure: 2").await;
    assert_ended(&rebase(&mut shop, "first").await, "pushed", "pushed");
    assert_has(&shop.model.requests()[0].conversation.first_message, "- left-pad: from 1.3.0 to 2.0.0");
    assert_has(shop.comment_on(1).body, "Dependabot stops rebasing");

    for header in ["second", "third"] {
        assert_ended(&rebase(&mut shop, header).await, "published", "The bot has dropped an earlier push");
        assert_has(
            String::from_utf8(shop.repo.read(&shop.fix().head, "src/total.sh").await.unwrap()).unwrap(),
            header,
        );
    }
    shop.quiet().await;
    assert_eq!(shop.turns_answered(), [0, 1]);
    assert_eq!(shop.repo.pull_requests().iter().filter(|it| it.state == "open").count(), 2);
}
