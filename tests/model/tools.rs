//! What the model is told, and what its tools give it.

use pitcrew_sim::forge::{File, JobSpec, RunSpec};

use super::*;

#[tokio::test]
async fn the_first_message_has_what_an_engineer_would_read_first() {
    let mut shop = Shop::new(
        [
            vec![bash("git log --format=%s; git diff --stat origin/main...; git blame -s test.sh")],
            good_model(),
        ]
        .concat(),
    )
    .await;
    shop.set_policy("version: 1\n").await;
    let lock = (0..3000).map(|line| format!("package {line}\n")).collect::<String>();
    shop.repo
        .commit(
            "feature",
            "Subtract the discount",
            &[File::text("Cargo.lock", lock), File::text("src/total.sh", BROKEN)],
        )
        .await
        .unwrap();
    let sha = shop
        .repo
        .commit("feature", "Explain the discount", &[File::text("README.md", "Discounts.\n")])
        .await
        .unwrap();
    let number = shop.repo.open_pull_request("feature", "main").await.unwrap();
    shop.repo.add_run(RunSpec::passed("main", shop.repo.head("main").await.unwrap()));
    let failed = |name| JobSpec::ran(Kind::GitHub, name, &[("sh test.sh", "FAIL: total 2 3 is -1\n", 1)]);
    let jobs = vec![failed("test"), failed("test again"), JobSpec::passed("lint")];
    let run =
        shop.repo.add_run(RunSpec { pull_request: Some(number), ..RunSpec::of_jobs("feature", sha, jobs) });
    assert_published(&shop.repair_run(&run).await);

    let first = shop.model_heard(0);
    let mut rest = first.as_str();
    for part in [
        "FAIL: total 2 3 is -1",
        "with the same log as 1",
        "These jobs passed: lint",
        "Nothing fails on main.",
        "this runs it again:\nsh test.sh",
        "runs-on: ubuntu-latest",
        "You have 50 turns, 10 dollars",
        "The pull request (data)",
        "Explain the discount",
        "Subtract the discount",
        "src/total.sh +1 -1\nCargo.lock +3000 -0",
        "+total() { echo $(($1 - $2)); }",
        "+package 0",
    ] {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("{part:?} is not in its place:\n{first}")).1;
    }
    assert!(first.len() < 24_000);
    for part in [
        "Explain the discount\nSubtract the discount\nPrepare\nOpen the shop",
        "3 files changed",
        "1) . src/total.sh",
    ] {
        assert_has(shop.model_heard(1), part);
    }
}

#[tokio::test]
async fn a_checks_cause_survives_in_a_long_output_and_all_of_it_can_be_searched() {
    let script = [
        bash("grep -rh 'step 12345 ' /tmp/checks"),
        Turn::call("run_failed_step", json!({})),
        edit(),
        Turn::call("run_failed_step", json!({})),
        publish(),
    ];
    let mut shop = Shop::new(script.into()).await;
    let noise = |from, to| format!("seq -f 'step %g of the build is done' {from} {to}");
    let test = format!(
        ". src/total.sh\n{}\n[ $(total 2 3) = 5 ] || echo 'error: the total is wrong'\n{}\n[ $(total 2 3) = 5 ]\n",
        noise(1, 9000),
        noise(9001, 18000)
    );
    shop.commit_to_main(&[File::text("test.sh", test)]).await;
    let sha = shop.repo.commit("feature", "Break", &[File::text("src/total.sh", BROKEN)]).await.unwrap();
    let run =
        shop.repo.add_run(RunSpec::failed("feature", sha, "Run sh test.sh\nerror: the total is wrong\n"));
    assert_published(&shop.repair_run(&run).await);

    assert_has(
        shop.model_heard(0).split_once("run here on that commit").unwrap().1,
        "error: the total is wrong",
    );
    assert!(!shop.model_heard(0).contains("step 12345 "));
    assert_has(shop.model_heard(1), "step 12345 of the build");
    assert_has(shop.model_heard(2), "error: the total is wrong");
    assert!(!shop.model_heard(4).contains("error: the total"));
}

#[tokio::test]
async fn files_are_numbered_edits_show_their_place_and_a_hang_is_cut_off() {
    let script = [
        Turn::call("read_file", json!({"path": "test.sh", "limit": "1"})),
        Turn::call("bash", json!({"command": "sleep 600", "timeout": 1})),
        edit(),
        publish(),
    ];
    let mut shop = Shop::new(script.into()).await;
    assert_published(&shop.run_repair().await);
    assert_eq!(
        shop.model_heard(1),
        "1\t. src/total.sh\n[Lines 1 to 1 of 2. For more, read on with offset 2.]"
    );
    assert_has(shop.model_heard(2), "stopped after 1 s");
    assert_has(shop.model_heard(3), &format!("It now reads:\n1\t{FIXED}"));
}

#[tokio::test]
async fn at_a_limit_the_patch_so_far_is_checked_and_offered_for_review() {
    let wanderer = |conversation: &pitcrew_sim::model::Conversation| match conversation.turn {
        0 => edit(),
        turn => bash(&format!("echo {turn}")),
    };
    let mut shop = Shop::on(&POSTGRES, FakeModel::start(wanderer).await.unwrap()).await;
    shop.add_to_policy("mode: push_branch").await;
    shop.set("PITCREW_MAX_TURNS", "6");
    let repair = shop.run_repair().await;
    assert_has(shop.expect_pull_request(&repair).await.body, "did not finish within 6 turns");
    assert_has(shop.model_heard(5), "Turns left: 1");
}

#[tokio::test]
async fn the_same_call_is_a_loop_only_if_its_answer_is_the_same_and_is_warned_of() {
    let mut shop = Shop::new([vec![bash("date +%N"); 8], vec![bash("true"); 4], good_model()].concat()).await;
    assert_published(&shop.run_repair().await);
    let warned: Vec<_> =
        (1..=12).filter(|turn| shop.model_heard(*turn).contains("keep making the same calls")).collect();
    assert_eq!(warned, [12]);
}

#[tokio::test]
async fn a_large_patch_is_not_stored_again_with_each_edit() {
    let edits = (0..12).map(|number| bash(&format!("echo {number} >> src/notes.txt")));
    let script = [bash("head -c 750000 /dev/urandom | od -An -tx1 -v > src/table.txt")]
        .into_iter()
        .chain(edits)
        .chain([Turn::refusal()]);
    let mut shop = Shop::new(script.collect()).await;
    shop.run_repair().await;
    let sizes = "SELECT (count(*) FILTER (WHERE bytes > 1000000), count(*) FILTER (WHERE bytes < 10000))
                 FROM (SELECT length(result::text) AS bytes FROM pitcrew.job_steps WHERE name LIKE '%bash') calls";
    assert_eq!(shop.column(sizes).await, ["(1,12)"]);
}
