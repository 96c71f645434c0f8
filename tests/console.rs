//! The console, who may use it, and the API behind its buttons.

mod browser;
mod guidance;
mod scene;

use pitcrew_sim::{
    fleet::{Replica, TOKEN},
    forge::{File, RunSpec},
};
use reqwest::{Method, RequestBuilder, redirect::Policy};
use serde_json::{Value, json};

use crate::harness::*;

async fn create_token(shop: &Shop, name: &str, role: &str) -> String {
    let (created, token) = shop.cli(&["token", "create", name, "--role", role]).await;
    assert!(created, "{token}");
    token.trim().into()
}

/// With these headers and no others, and following no redirect.
fn request(server: &Replica, method: Method, path: &str, headers: &[(&str, &str)]) -> RequestBuilder {
    let client =
        reqwest::Client::builder().no_proxy().redirect(Policy::none()).tls_certs_only([]).build().unwrap();
    headers
        .iter()
        .fold(client.request(method, server.url(path)), |it, (name, value)| it.header(*name, *value))
}

async fn status(server: &Replica, method: Method, path: &str, headers: &[(&str, &str)]) -> u16 {
    request(server, method, path, headers).send().await.unwrap().status().as_u16()
}

async fn page(server: &Replica, path: &str) -> String {
    let response = request(server, Method::GET, path, &[]).bearer_auth(TOKEN).send().await.unwrap();
    assert_eq!(response.status(), 200, "{path}");
    assert_has(response.headers()["content-security-policy"].to_str().unwrap(), "default-src 'none'");
    response.text().await.unwrap()
}

/// Where it leads, and its `Set-Cookie`.
async fn sign_in(server: &Replica, form: &str, headers: &[(&str, &str)]) -> (String, String) {
    let response =
        request(server, Method::POST, "/ui/sign-in", headers).body(form.to_owned()).send().await.unwrap();
    let header = |name| response.headers().get(name).map_or("", |it| it.to_str().unwrap()).to_owned();
    (header("location"), header("set-cookie"))
}

async fn cookie_for(server: &Replica, token: &str) -> String {
    sign_in(server, &format!("token={token}"), &[]).await.1.split(';').next().unwrap().into()
}

#[tokio::test]
async fn a_sign_in_holds_on_every_replica_until_it_or_its_token_ends() {
    let mut shop = Shop::new(good_model()).await;
    shop.set("PITCREW_PUBLIC_URL", "https://pitcrew.example.com");
    let (one, other) = tokio::try_join!(shop.serve(0), shop.serve(0)).unwrap();
    let (viewer, operator) =
        tokio::join!(create_token(&shop, "reader", "viewer"), create_token(&shop, "on-call", "operator"));
    for (name, refusal) in [("reader", "already"), ("operator", "deployment's own"), ("a\nb", "1 to 100")] {
        assert_has(shop.cli(&["token", "create", name]).await.1, refusal);
    }
    let stored = shop.column("SELECT t::text FROM pitcrew.tokens t").await.concat()
        + &shop.cli(&["token", "list"]).await.1;
    assert!(stored.contains("on-call  operator") && !stored.contains(&viewer[20..]), "{stored}");

    assert_eq!(status(&one, Method::GET, "/ui/fleet", &[]).await, 401);
    assert_eq!(status(&one, Method::GET, "/ui/fleet", &[("accept", "text/html")]).await, 303);
    let refused = sign_in(&one, "token=wrong&next=/ui/fleet", &[]).await;
    assert_eq!(refused, ("/ui/sign-in?next=%2Fui%2Ffleet&failed=1".into(), String::new()));
    let (next, set) = sign_in(&one, &format!("token={TOKEN}&next=//example.com"), &[]).await;
    assert!(
        next == "/ui" && set.ends_with("; HttpOnly; SameSite=Lax") && !set.contains(TOKEN),
        "{next} {set}"
    );
    let behind_https =
        sign_in(&one, &format!("token={TOKEN}"), &[("origin", "https://pitcrew.example.com")]).await;
    assert_has(behind_https.1, "; Secure");
    assert_eq!(sign_in(&one, &format!("token={TOKEN}"), &[("sec-fetch-site", "cross-site")]).await.1, "");

    let (own, named) = (cookie_for(&one, TOKEN).await, cookie_for(&one, &operator).await);
    let (reader, bearer) = (cookie_for(&one, &viewer).await, format!("Bearer {viewer}"));
    let (basic, home) = ("Basic eDp0aGUtZmxlZXRzLW93bi10b2tlbg==", other.url(""));
    let pauses: [(&[_], _); 9] = [
        (&[("cookie", &*named), ("sec-fetch-site", "same-origin")], 200),
        (&[("cookie", &*own), ("origin", &*home)], 200),
        (&[("authorization", basic)], 200),
        (&[("cookie", &*own), ("sec-fetch-site", "same-site")], 403),
        (&[("cookie", &*own), ("origin", "null")], 403),
        (&[("authorization", basic), ("origin", "http://example.com")], 403),
        (&[("cookie", &*reader)], 403),
        (&[("authorization", &*bearer)], 403),
        (&[("cookie", "pitcrew_session=guess")], 401),
    ];
    for (headers, expected) in pauses {
        assert_eq!(
            status(&other, Method::POST, "/v1/queues/sweep/pause", headers).await,
            expected,
            "{headers:?}"
        );
    }
    assert_eq!(
        status(&other, Method::POST, "/webhooks/alertmanager", &[("authorization", &bearer)]).await,
        403
    );
    let read = request(&other, Method::GET, "/ui/fleet", &[("cookie", &reader)])
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    assert!(read.contains("Paused") && !read.contains("data-api"), "{read}");

    assert!(shop.cli(&["token", "revoke", "reader"]).await.0);
    let leaving = cookie_for(&one, TOKEN).await;
    assert_eq!(status(&one, Method::POST, "/ui/sign-out", &[("cookie", &leaving)]).await, 303);
    shop.set("PITCREW_TOKEN", "the-token-after-a-change");
    let changed = shop.serve(0).await.unwrap();
    for (server, header, expected) in [
        (&other, ("cookie", &*reader), 401),
        (&other, ("authorization", &*bearer), 401),
        (&other, ("cookie", &*leaving), 401),
        (&other, ("cookie", &*own), 200),
        (&changed, ("cookie", &*own), 401),
        (&changed, ("cookie", &*named), 200),
    ] {
        assert_eq!(status(server, Method::GET, "/ui/help", &[header]).await, expected, "{header:?}");
    }
    execute(&shop.db, "UPDATE pitcrew.sign_ins SET expires_at = now()").await;
    assert_eq!(status(&changed, Method::GET, "/ui/help", &[("cookie", &named)]).await, 401);
}

#[tokio::test]
async fn an_operator_finds_out_why_and_steers_through_the_api() {
    let leak = bash("echo 'token=ghp_0123456789abcdefghijABCDEFGHIJ012345'").thinking("private reasoning");
    let mut shop = Shop::new(vec![leak, edit(), publish()]).await;
    shop.set("PITCREW_RETURN_SECRET", "tiny");
    let server = shop.serve(2).await.unwrap();
    let (get, post) = (
        async |path: &str| server.get(path).await.unwrap(),
        async |path: &str| server.post(path, json!({})).await.unwrap(),
    );
    assert_has(page(&server, "/ui").await, "<li id=\"set-up-webhook\" aria-current=\"step\">");
    let settings = page(&server, "/ui/settings").await;
    assert_has(&settings, "<code>3,15,0.3</code>");
    for secret in [TOKEN, "tiny", &shop.model.api_key(), &shop.database_url] {
        assert!(!settings.contains(secret), "{secret}");
    }

    shop.set_policy("version: 2\n").await;
    let run = shop.push_broken_commit().await;
    let skipped = server.start_repair(&run.event()).await.unwrap();
    shop.end_of(skipped).await;
    let delivery = &get("/v1/deliveries?state=skipped&q=SHOP").await.1["items"][0];
    assert_has(delivery["reason"].as_str().unwrap(), "version");
    let sha = shop.repo.head("feature").await.unwrap();
    assert_has(page(&server, &format!("/ui?q={}", &sha[..8])).await, &format!("/ui/repairs/{skipped}"));
    assert!(!page(&server, "/ui?q=feature&kind=run").await.contains("/ui/repairs/"));

    shop.commit_to_main(&[File::text(".pitcrew.yaml", POLICY)]).await;
    assert_eq!(post("/v1/queues/repair/pause").await.1["changed"], true);
    assert_has(page(&server, "/ui").await, "id=\"paused\"");
    assert_has(page(&server, "/ui/jobs?kind=repair").await, "skipped: ");
    let replay = format!("/v1/deliveries/{}/replay", delivery["id"]);
    let (status, replayed) = post(&replay).await;
    assert_eq!(status, 202, "{replayed}");
    let id = replayed["repair_id"].as_i64().unwrap();
    assert_eq!(post(&replay).await.1["reason"], "duplicate_delivery");
    assert_has(post(&format!("/v1/jobs/{id}/retry")).await.1["detail"].to_string(), "is ready, and only");
    assert_eq!(get("/v1/repairs?state=queued").await.1["items"][0]["id"], id);
    assert_eq!(post(&format!("/v1/jobs/{id}/cancel")).await.0, 200);
    assert_eq!(get("/v1/jobs?state=cancelled").await.1["items"][0]["id"], id);
    assert_eq!(post(&format!("/v1/jobs/{id}/retry")).await.0, 200);
    assert_eq!(post("/v1/queues/repair/resume").await.1["changed"], true);
    let asked = format!("replay operator Delivery {}", delivery["id"]);
    assert_eq!(
        shop.operations().await,
        [
            "pause operator repair",
            asked.as_str(),
            asked.as_str(),
            format!("cancel operator Job {id}").as_str(),
            format!("retry operator Job {id}").as_str(),
            "resume operator repair",
        ]
    );
    shop.end_of(id).await;

    let shown = get(&format!("/v1/repairs/{id}")).await.1;
    let (transcript, text) =
        (&shown["transcript"], shown.to_string() + &page(&server, &format!("/ui/repairs/{id}")).await);
    assert_eq!(
        [&transcript["proof"][0]["before"]["exit"], &transcript["proof"][0]["after"]["exit"]],
        ["exit 1", "exit 0"]
    );
    assert_eq!(transcript["diff"]["files"][0]["lines"][2]["text"], FIXED.trim());
    assert!(
        text.contains("[REDACTED]") && !text.contains("ghp_0123") && !text.contains("private reasoning"),
        "{text}"
    );
    let log = format!("/v1/jobs/{id}/log?attempt=1");
    assert_has(&text, &log);
    assert_has(
        request(&server, Method::GET, &log, &[])
            .bearer_auth(TOKEN)
            .send()
            .await
            .unwrap()
            .text()
            .await
            .unwrap(),
        "publish_fix",
    );
    crate::openapi::assert_answers_fit_their_schemas(&server, &id.to_string()).await;
    assert_eq!(get("/v1/spend?days=2").await.1["repos"][0]["turns"], 3);
    assert_has(get("/v1/spend?days=99999").await.1.to_string(), "from 1 to 366");

    let green = shop.repo.add_run(RunSpec::passed("main", shop.repo.head("main").await.unwrap())).event();
    green.send(server.webhook_url(green.kind)).await.unwrap();
    assert_has(page(&server, "/ui/deliveries?q=MAIN").await, "main · github");
    let ignored = get("/v1/deliveries?state=ignored").await.1["items"][0]["id"].clone();
    assert_eq!(post(&format!("/v1/deliveries/{ignored}/replay")).await.1["reason"], "non_failure_completion");
    for (path, expected) in [
        ("/v1/jobs?state=asleep", 400),
        ("/v1/jobs?limit=0", 400),
        ("/v1/jobs/x", 404),
        ("/v1/repairs/999", 404),
    ] {
        assert_eq!(get(path).await.0, expected, "{path}");
    }
    assert_eq!(post("/v1/queues/nothing/pause").await.0, 404);
}

#[tokio::test]
async fn pages_reach_all_of_a_sparse_history_and_samples_count_a_job_once() {
    let shop = Shop::new(good_model()).await;
    let server = shop.serve(0).await.unwrap();
    let history = "BEGIN;
        INSERT INTO pitcrew.finished_jobs (id, run_at, created_at, started_at, finished_at, state, attempt, priority, max_failures, kind, payload)
        SELECT n * 30000, now() - interval '37 s', now(), now() - interval '30 s', now() - interval '20 s', 'done', 1, 2, 1,
               CASE WHEN n IN (1, 2, 3, 12) THEN 'sweep' ELSE 'alarm' END, '{}' FROM generate_series(1, 12) n;
        UPDATE pitcrew.queue_history_mark SET counted_until = now() - interval '1 min'; COMMIT";
    execute(&shop.db, history).await;
    let (mut found, mut next) = (Vec::new(), json!(i64::MAX));
    while !next.is_null() {
        let page: Value = server.get(&format!("/v1/jobs?kind=sweep&limit=2&before={next}")).await.unwrap().1;
        found
            .extend(page["items"].as_array().unwrap().iter().map(|job| job["id"].as_i64().unwrap() / 30_000));
        next = page["next"].clone();
    }
    assert_eq!(found, [12, 3, 2, 1]);

    let repairs = "INSERT INTO pitcrew.repairs (id, provider, repo, branch, sha, finished_at, outcome, reason)
        SELECT n, 'github', 'acme/shop', CASE WHEN n IN (7, 6000, 40999) THEN 'Needle' ELSE 'hay' END, '', now(), 'merged', ''
        FROM generate_series(1, 41000) n; ANALYZE pitcrew.repairs";
    execute(&shop.db, repairs).await;
    let first = page(&server, "/ui?q=needle").await;
    assert!(
        first.contains("card-40999") && first.contains("card-6000") && !first.contains("card-7"),
        "{first}"
    );
    assert_has(first, "before=999");
    assert_has(page(&server, "/ui?q=needle&before=999").await, "card-7");

    let db =
        pitcrew_queue::Db::connect(shop.database_url.parse().unwrap(), Default::default()).await.unwrap();
    let sample = || pitcrew_store::fleet::sample(&db, 0.0);
    tokio::try_join!(sample(), sample()).unwrap();
    sample().await.unwrap();
    let sampled = "SELECT (kind, wait_seconds, finished) FROM pitcrew.queue_history ORDER BY kind";
    shop.wait_for(sampled, &["(alarm,7,8)", "(sweep,7,4)"]).await;
    let charts = page(&server, "/ui/fleet?kind=sweep").await;
    assert!(charts.contains("Throughput, peak 4") && charts.contains("Wait, peak 7.0 s"), "{charts}");
}
