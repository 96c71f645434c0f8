//! Another CI's commit statuses, which have no log.

use pitcrew_sim::forge::File;

use crate::harness::*;

on_both_forges!(a_failed_status_is_repaired_and_proven_once_it_is_green_on_the_fix);

async fn a_failed_status_is_repaired_and_proven_once_it_is_green_on_the_fix(kind: Kind) {
    let mut shop = Shop::at(kind, good_model()).await;
    let fail = async |shop: &mut Shop, branch: &str, text: &str| {
        let sha = shop.repo.commit(branch, branch, &[File::text("src/total.sh", text)]).await.unwrap();
        let id = shop.deliver(&shop.repo.set_status(&sha, "jenkins", "failure")).await;
        shop.end_of(id).await
    };
    shop.set_policy("version: 1\n").await;
    assert_ended(&fail(&mut shop, "early", BROKEN).await, "skipped", "give the policy verificationCommands");
    shop.add_to_policy("mode: auto_merge").await;
    assert_ended(&fail(&mut shop, "sound", FIXED).await, "skipped", "verificationCommands pass here");
    assert!(shop.model.requests().is_empty());

    let repair = fail(&mut shop, "feature", BROKEN).await;
    assert_ended(&repair, "published", "unproven, since the commit status jenkins");
    let (sha, proven) = (
        shop.repo.head(&shop.fix().head).await.unwrap(),
        format!("SELECT (state, proven) FROM ops.repairs WHERE id = {}", repair.id),
    );
    shop.tell(&shop.repo.set_status(&sha, "coverage", "success")).await;
    assert_eq!(shop.column(&proven).await, ["(published,f)"]);
    shop.tell(&shop.repo.set_status(&sha, "jenkins", "success")).await;
    assert_eq!(shop.column(&proven).await, ["(merged,t)"]);
}
