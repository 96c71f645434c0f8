//! The patch arrives byte for byte, also when another worker has to rebuild it.

use pitcrew_sim::{forge::File, model::Turn};
use serde_json::json;

use crate::harness::*;

const CHANGES: &str = r#"cd src
mv old-name new-name
rm doomed
chmod +x tool
ln -s total.sh link
rm was-link; echo file > was-link
rm was-file; mkdir was-file; echo inner > was-file/inner
rm -r was-dir; ln -s /etc was-dir
printf '\0\1\377' >> image.bin
printf 'one\r\nthree \r\nno end' > crlf.txt
echo odd > $'-a b\n"c"\t*é\xff'
: > empty
mkdir ../build; echo ignored > ../build/out"#;

#[tokio::test]
async fn every_kind_of_change_survives_a_resume() {
    let mut shop = Shop::new(vec![edit(), bash(CHANGES), bash("cat src/was-file/inner"), publish()]).await;
    shop.set("PITCREW_LEASE_SECONDS", "3");
    shop.commit_to_main(&[
        File::text("src/old-name", "a file that moves\n"),
        File::text("src/doomed", "x"),
        File::text("src/tool", "#!/bin/sh\n"),
        File::symlink("src/was-link", "tool"),
        File::text("src/was-file", "x"),
        File::text("src/was-dir/passwd", "x"),
        File::bytes("src/image.bin", b"\x89PNG\0"),
        File::text("src/crlf.txt", "one\r\ntwo\r\n"),
    ])
    .await;
    shop.only_receive().await;
    let (first, gate) = (shop.worker(1).await.unwrap(), shop.model.hold(2));
    let id = shop.start_repair().await;
    gate.reached().await;
    drop((first, gate));
    let _second = shop.worker(1).await.unwrap();
    let pull = shop.expect_pull_request(&shop.end_of(id).await).await;

    assert_has(
        shop.model_heard(3),
        "ignored files, files outside the repository and running processes are gone.]\n\nexit 0\ninner",
    );
    let listing =
        shop.repo.git(&["ls-tree", "-r", "--format=%(objectmode) %(path)", &pull.head, "src", "build"]).await;
    assert_eq!(
        String::from_utf8(listing.unwrap()).unwrap().lines().collect::<Vec<_>>(),
        [
            r#"100644 "src/-a b\n\"c\"\t*\303\251\377""#,
            "100644 src/crlf.txt",
            "100644 src/empty",
            "100644 src/image.bin",
            "120000 src/link",
            "100644 src/new-name",
            "100755 src/tool",
            "100644 src/total.sh",
            "120000 src/was-dir",
            "100644 src/was-file/inner",
            "100644 src/was-link",
        ]
    );
    for (path, bytes) in [
        ("image.bin", &b"\x89PNG\0\0\x01\xff"[..]),
        ("crlf.txt", b"one\r\nthree \r\nno end"),
        ("link", b"total.sh"),
    ] {
        assert_eq!(shop.repo.read(&pull.head, &format!("src/{path}")).await.unwrap(), bytes);
    }
}

#[tokio::test]
async fn what_builds_leave_behind_is_no_part_of_the_patch() {
    let mut shop = Shop::new(vec![bash("cat deps/lib && sh check.sh"), edit(), publish()]).await;
    let setup = "mkdir deps; echo installed > deps/lib; echo >> src/lock";
    let check = "date +%N > 'src/report [1].txt'; sh test.sh";
    shop.commit_to_main(&[File::text("src/lock", "v1"), File::text("check.sh", check)]).await;
    shop.set_policy(&format!("{}setupCommands: ['{setup}']", POLICY.replace("test.sh", "check.sh"))).await;
    let repair = shop.run_repair().await;

    let pull = shop.expect_pull_request(&repair).await;
    assert_has(shop.model_heard(1), "installed");
    assert_has(&pull.body, "src/lock` | ✅ exit 0 | ✅ exit 0 |");
    assert_eq!(
        shop.repo.git(&["diff", "--name-only", "feature", &pull.head]).await.unwrap(),
        b"src/total.sh\n"
    );
}

#[tokio::test]
async fn any_branch_name_works() {
    let mut shop = Shop::new(good_model()).await;
    let long = format!("{0}/{0}", "long".repeat(50));
    for branch in
        ["-rf", "a/b.c/d", "fix#1&x=%2F+y", "修复", "$(touch);`x`'\"|<b>", "@octo", "heads/main", &long]
    {
        let run = shop.break_branch(branch).await;
        assert_ended(&shop.repair_run(&run).await, "published", "opened");
        let pull = shop.repo.pull_requests().into_iter().max_by_key(|pull| pull.number).unwrap();
        assert_eq!(pull.base, branch);
        assert!(!pull.body.contains("@octo") && !pull.body.contains("#1"));
    }
}

#[tokio::test]
async fn a_file_that_git_would_renormalise_stays_out_of_the_patch() {
    let mut shop = Shop::new(vec![bash("touch run.bat"), edit(), publish()]).await;
    shop.commit_to_main(&[
        File::text("run.bat", "echo\r\n"),
        File::text(".gitattributes", "*.bat text eol=crlf\n"),
    ])
    .await;
    let repair = shop.run_repair().await;
    let pull = shop.expect_pull_request(&repair).await;
    assert_eq!(shop.repo.read(&pull.head, "run.bat").await.unwrap(), b"echo\r\n");
}

#[tokio::test]
async fn the_models_checks_build_first_and_leave_nothing_but_what_it_writes() {
    let snapshot = Turn::call("write_file", json!({"path": "src/snapshot", "content": "5"}));
    let mut shop =
        Shop::new(vec![edit(), Turn::call("run_repo_checks", json!({})), snapshot, publish()]).await;
    let check = "echo seen > src/snapshot; . ./built; [ $(total 2 3) = 5 ] && echo > src/coverage";
    shop.commit_to_main(&[File::text("check.sh", check)]).await;
    shop.set_policy(&format!(
        "{}setupCommands: [cp src/total.sh built]",
        POLICY.replace("test.sh", "check.sh")
    ))
    .await;
    let repair = shop.run_repair().await;

    let pull = shop.expect_pull_request(&repair).await;
    assert_has(shop.model_heard(2), "$ sh check.sh\nexit 0");
    assert_eq!(
        shop.repo.git(&["diff", "--name-only", "feature", &pull.head]).await.unwrap(),
        b"src/snapshot\nsrc/total.sh\n"
    );
}
