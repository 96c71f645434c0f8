//! The default policy, the list of repositories and their checks, and the figures of what became of failures.

use pitcrew_sim::{
    fleet::TOKEN,
    forge::{Fault, File, JobSpec, RunSpec},
};
use serde_json::{Value, json};

use crate::harness::*;

on_both_forges!(the_default_policy_serves_and_a_check_says_what_is_in_the_way);

async fn the_default_policy_serves_and_a_check_says_what_is_in_the_way(kind: Kind) {
    let mut shop = Shop::at(kind, good_model()).await;
    shop.set("PITCREW_TOOLCHAINS", "false");
    shop.commit_to_main(&[File::deleted(".pitcrew.yaml")]).await;
    let own = stock(shop.forge(), "acme/own").await.unwrap();
    let files = [
        File::text(".pitcrew.yaml", "version: 1\nmode: push_branch\ncommit: {signOff: true}\n"),
        File::text("test.sh", "echo \"no $SHELF\"; exit 3"),
    ];
    own.commit("main", "Choose", &files).await.unwrap();
    let (_, listed) = shop.cli(&["repos"]).await;
    assert!(
        listed.lines().any(|line| line.contains("acme/shop")
            && line.contains("never")
            && line.contains("1 of 1")
            && line.contains("no policy")),
        "{listed}"
    );

    std::fs::write(shop.dir().join("default.yaml"), "version: 1\nmdoe: observe\n").unwrap();
    shop.set("PITCREW_DEFAULT_POLICY", "default.yaml");
    assert_has(shop.cli(&["repos"]).await.1, "default.yaml:2:");
    let default = "\u{feff}version: 1\r\nvariables: {SHELF: top}\r\ncommit: {subject: 'ci: {title}'}\r\n";
    std::fs::write(shop.dir().join("default.yaml"), default).unwrap();
    assert_has(shop.cli(&["policy", "check"]).await.1, "ci: {title}");
    shop.set("PITCREW_MODES", "pr_mr");
    assert_ended(&shop.run_repair().await, "published", "opened");
    assert_eq!(shop.fix().title, "ci: add the two amounts");

    let (is_ready, said) = shop.cli(&["repos", "check", "acme/*"]).await;
    assert!(
        !is_ready
            && said.contains("acme/shop: ready")
            && said.contains("acme/own: not ready")
            && said.contains("no top"),
        "{said}"
    );
    assert_has(shop.cli(&["repos"]).await.1, "exit 3");
    let server = shop.server().await;
    let rows = server.get("/v1/repositories").await.unwrap().1["items"].take();
    let gist = |row: &Value| {
        json!([row["policy_source"], row["mode"], row["last_webhook_at"].is_string(), row["check_state"]])
    };
    assert_eq!(
        [gist(&rows[0]), gist(&rows[1])],
        [json!(["own", "pr_mr", false, "not_ready"]), json!(["default", "pr_mr", true, "ready"])]
    );
    assert_has(rows[0]["policy"].as_str().unwrap(), "ci: {title}");
    let first = server.get("/v1/repositories?limit=1").await.unwrap().1;
    let second = server.get(&format!("/v1/repositories?limit=1&before={}", first["next"])).await.unwrap().1;
    assert_eq!(
        (&first["items"][0], &second["items"][0], &second["next"]),
        (&rows[0], &rows[1], &Value::Null)
    );

    own.commit("main", "Mend", &[File::text("test.sh", "true")]).await.unwrap();
    assert_eq!(server.post("/v1/repositories/check?repo=acme/nothing", json!({})).await.unwrap().0, 404);
    assert_eq!(server.post("/v1/repositories/check?repo=acme/own", json!({})).await.unwrap().0, 202);
    shop.wait_for("SELECT check_state FROM ops.repositories", &["ready", "ready"]).await;
}

#[tokio::test]
async fn the_insights_count_what_became_of_each_failure() {
    let mut shop = Shop::new(good_model()).await;
    shop.add_to_policy("ignoredJobs: [docs]").await;
    shop.run_repair().await;
    let merged = shop.repo.merge_pull_request(shop.fix().number).await.unwrap();
    shop.tell(&merged).await;
    shop.repair_run(&shop.break_branch("second").await).await;
    shop.tell(&shop.repo.close_pull_request(shop.fix().number)).await;
    let sha = shop.repo.commit("third", "Write", &[]).await.unwrap();
    shop.repair_run(&shop.repo.add_run(RunSpec::of_jobs(
        "third",
        &sha,
        vec![JobSpec::failed("docs", CI_LOG)],
    )))
    .await;
    let log = "FAILED tests/test_cart.py::test_total - assert 1 == 2\n";
    let flaky = shop
        .repo
        .add_run(RunSpec { run_name: Some("=SUM(1)".into()), ..RunSpec::failed("third", &sha, log) });
    let id = shop.deliver(&flaky.event()).await;
    pitcrew_sim::fleet::until("the rerun", async || flaky.awaits_rerun().then_some(())).await.unwrap();
    flaky.finish_rerun("success");
    shop.send(&flaky.event()).await;
    assert_eq!(shop.end_of(id).await.state, "flaky");

    let spent: f64 = shop.column("SELECT sum(cost_usd) FROM ops.spend").await[0].parse().unwrap();
    let server = shop.server().await;
    let insights = server.get("/v1/insights?days=7&repo=ACME/shop").await.unwrap().1;
    let figures = [
        "failures",
        "replayed",
        "reproduced",
        "proposed",
        "merged",
        "declined",
        "without_model",
        "turned_green",
    ];
    assert_eq!(json!(figures.map(|name| &insights["total"][name])), json!([4, 3, 2, 2, 1, 1, 1, 2]));
    assert!(
        insights["total"]["cost_usd"] == spent
            && spent > 0.0
            && insights["median_red_seconds"].as_f64() > Some(0.0)
    );
    assert_eq!(
        insights["skips"],
        json!([{"cause": "ignored", "times": 1, "cure": "Take it out of ignoredWorkflows or ignoredJobs."}])
    );
    assert_eq!(insights["flakes"][0]["name"], "tests/test_cart.py::test_total");
    let csv = async |query: &str| {
        http()
            .get(server.url(&format!("/v1/insights.csv?{query}")))
            .bearer_auth(TOKEN)
            .send()
            .await
            .unwrap()
            .text()
            .await
            .unwrap()
    };
    assert_has(csv("").await, r#""github","acme/shop",4,3,2,2,1,1,1,2,"#);
    assert_has(csv("table=flakes").await, r#""job","'=SUM(1) / test",1"#);
    assert_eq!(csv("table=skips&repo=acme/other").await, "\"cause\",\"cure\",\"times\"\n");
    crate::openapi::assert_answers_fit_their_schemas(server, "1").await;
}

#[tokio::test]
async fn a_glob_finds_new_repositories_and_a_refused_survey_is_told() {
    let mut shop = Shop::new(good_model()).await;
    shop.set("PITCREW_TOOLCHAINS", "false");
    assert!(shop.cli(&["repos"]).await.0);
    stock(shop.forge(), "acme/new").await.unwrap();
    assert_has(shop.cli(&["repos", "check", "acme/n*"]).await.1, "acme/new: ready");

    for arguments in [&["repos", "--refresh"][..], &["repos", "--refresh", "check", "acme/new"]] {
        shop.forge().inject("GET", "/installation/repositories", Fault::Before(403));
        let (is_whole, said) = shop.cli(arguments).await;
        assert!(!is_whole && said.contains("on github was not refreshed"), "{said}");
    }
}
