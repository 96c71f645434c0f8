//! The console says what needs a person, and offers only what would help.

use pitcrew_sim::model::ModelFault;

use super::*;

const CARDS: &str = "SELECT state FROM ops.board ORDER BY id";

#[tokio::test]
async fn refused_webhooks_are_counted_and_hold_up_the_set_up_which_outlasts_a_question() {
    let shop = Shop::new(good_model()).await;
    let server = shop.serve(0).await.unwrap();
    let forge_is_done = async || page(&server, "/ui").await.contains("id=\"set-up-forge\" class=\"done\"");
    let counts = "SELECT (route, times, accepted_since) FROM pitcrew.refused_webhooks ORDER BY route";
    assert!(forge_is_done().await);

    let webhook = shop.push_broken_commit().await.event();
    let (url, forged) = (server.webhook_url(webhook.kind), webhook.clone().with_bad_signature());
    execute(
        &shop.db,
        "INSERT INTO pitcrew.refused_webhooks VALUES ('/hooks/event', 9999, now(), '', '', true)",
    )
    .await;
    for _ in 0..40 {
        assert_eq!(forged.send(&url).await.unwrap().0, 401);
    }
    assert_eq!(status(&server, Method::POST, "/hooks/event", &[]).await, 401);
    shop.wait_for(counts, &["(/hooks/event,9999,f)", "(/webhooks/github,40,f)"]).await;
    // Each write of a row leaves a version of it.
    let versions = "SELECT max((ctid::text::point)[1])::integer < 20 FROM pitcrew.refused_webhooks";
    assert_eq!(shop.column(versions).await, ["true"]);
    assert!(!forge_is_done().await);
    for path in ["/ui", "/ui/deliveries"] {
        let shown = page(&server, path).await;
        for part in ["Refused webhooks: 40<", "9,999+", "just now", "equal to GITHUB_WEBHOOK_SECRET"] {
            assert_has(&shown, part);
        }
    }

    server.post("/hooks/agent", json!({"message": "Is it up?"})).await.unwrap();
    assert_eq!(webhook.send(&url).await.unwrap().0, 202);
    shop.wait_for(counts, &["(/hooks/event,9999,f)", "(/webhooks/github,40,t)"]).await;
    assert!(forge_is_done().await);
    let board = page(&server, "/ui").await;
    assert!(board.contains("Is it up?") && !board.contains("Refused webhooks: 40<"), "{board}");
    assert_has(page(&server, "/ui/deliveries").await, "has accepted a webhook since");
}

#[tokio::test]
async fn the_set_ups_command_runs_as_printed_and_an_error_page_keeps_the_navigation() {
    let mut shop = Shop::new(good_model()).await;
    for name in ["GITHUB_APP_ID", "GITHUB_APP_PRIVATE_KEY", "GITHUB_TOKEN"] {
        shop.set(name, "");
    }
    let server = shop.serve(0).await.unwrap();
    let set_up = page(&server, "/ui").await;
    let printed = set_up.split_once("<pre>pitcrew ").unwrap().1.split_once('<').unwrap().0;
    let arguments: Vec<_> = printed.split(' ').chain(["--port", "0", "--timeout-seconds", "1"]).collect();
    assert_has(shop.cli(&arguments).await.1, "in a browser");

    for (path, expected) in [("/ui/repairs/999", 404), ("/ui/nothing", 404), ("/ui?state=asleep", 400)] {
        let request = request(&server, Method::GET, path, &[("accept", "text/html")]).bearer_auth(TOKEN);
        let response = request.send().await.unwrap();
        assert_eq!(response.status(), expected);
        let text = response.text().await.unwrap();
        assert!(text.contains("href=\"/ui/approvals\"") && text.contains("Sign out"), "{text}");
    }
}

#[tokio::test]
async fn a_repair_needs_a_person_and_has_buttons_only_until_another_takes_its_place() {
    let mut shop = Shop::new(good_model()).await;
    shop.set("PITCREW_DAILY_BUDGET_USD", "20");
    let server = shop.serve(1).await.unwrap();
    let skip = async |run: &pitcrew_sim::forge::Run, reason| {
        let repair = shop.end_of(server.start_repair(&run.event()).await.unwrap()).await;
        assert_ended(&repair, "skipped", reason);
        repair.id
    };
    let repair_page = async |id| page(&server, &format!("/ui/repairs/{id}")).await;
    let replay_buttons = async || page(&server, "/ui/deliveries").await.matches("/replay\"").count();

    shop.set_policy("version: 1\nallowedBranches: [feature]\n").await;
    let excluded = skip(&shop.break_branch("other").await, "is not allowed").await;
    let (old, new) = (shop.push_broken_commit().await, shop.break_anew("feature").await);
    shop.commit_to_main(&[File::deleted(".pitcrew.yaml")]).await;
    let blocked = skip(&new, "no policy").await;
    shop.set_policy(POLICY).await;
    let outdated = skip(&old, "has moved on").await;
    assert_eq!(shop.column(CARDS).await, ["done", "needs_human", "done"]);
    for (id, can_ask) in [(excluded, true), (blocked, true), (outdated, false)] {
        assert_eq!(repair_page(id).await.contains("Ask again"), can_ask, "{id}");
    }
    assert_eq!(replay_buttons().await, 2);

    shop.model.inject(ModelFault::Status { code: 401, retry_after: None });
    let delivery = shop.column(&format!("SELECT id FROM ops.deliveries WHERE repair_id = {blocked}")).await;
    let replayed = server.post(&format!("/v1/deliveries/{}/replay", delivery[0]), json!({})).await.unwrap().1;
    let dead = shop.end_of(replayed["repair_id"].as_i64().unwrap()).await;
    assert_eq!(shop.column(CARDS).await, ["done", "done", "done", "needs_human"], "{dead:?}");
    let shown = repair_page(blocked).await;
    assert!(
        shown.contains(&format!("Followed by repair #{}", dead.id)) && !shown.contains("Ask again"),
        "{shown}"
    );
    assert_has(repair_page(dead.id).await, "no patch has passed");
    let retry = format!("/v1/jobs/{}/retry", dead.id);
    assert_has(repair_page(dead.id).await, &retry);
    assert_eq!(replay_buttons().await, 1);

    let sha = shop.repo.head("feature").await.unwrap();
    let again = shop.repo.add_run(RunSpec::failed("feature", sha, CI_LOG));
    let fixed = shop.end_of(server.start_repair(&again.event()).await.unwrap()).await;
    shop.wait_for(CARDS, &["done", "done", "done", "done", "verifying"]).await;
    for shown in [repair_page(dead.id).await, page(&server, "/ui/fleet").await] {
        assert!(
            shown.contains(&format!("Followed by repair #{}", fixed.id)) && !shown.contains(&retry),
            "{shown}"
        );
    }
    assert!(!page(&server, "/ui").await.contains("id=\"set-up"));

    let branch = shop.fix().head;
    let commit = shop.repo.head(&branch).await.unwrap();
    for search in [&commit[..8], &branch, "fix/feature", "fix/feature&state=verifying"] {
        assert_has(page(&server, &format!("/ui?q={search}")).await, &format!("card-{}", fixed.id));
    }
    let spent = server.get("/v1/spend?days=1").await.unwrap().1["days"][0]["cost_usd"].as_f64().unwrap();
    let spend = page(&server, "/ui/spend").await;
    assert_has(spend, &format!("<strong>${spent:.4}</strong> <span class=\"muted\">of a budget of $20.00"));
}
