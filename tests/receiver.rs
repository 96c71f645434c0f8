//! The GitHub receiver and the health checks.

use std::{fs, path::PathBuf};

use serde_json::{Value, json};

use crate::harness::*;

async fn receiver() -> Shop {
    let mut shop = Shop::new(good_model()).await;
    shop.only_receive().await;
    shop
}

#[tokio::test]
async fn storing_a_failure_reads_none_of_its_branchs_other_repairs() {
    let shop = Shop::new(good_model()).await;
    let mut transaction = shop.db.begin().await.unwrap();
    let store = "SELECT pitcrew.receive_failures('{github}', ARRAY[n::text], '{workflow_run}', '{body}', '{acme/shop}',
                     '{main}', ARRAY[md5(n::text)], '{1}', '{1}', '{repair}', '{0}', '{2}', '{5}', '{acme/shop}', '{4}')
                 FROM generate_series(1, 300) n";
    sqlx::query(store).execute(&mut *transaction).await.unwrap();
    let read = "SELECT sum(seq_tup_read + idx_tup_fetch)::bigint FROM pg_stat_xact_user_tables WHERE relname = 'repairs'";
    let read: i64 = sqlx::query_scalar(read).fetch_one(&mut *transaction).await.unwrap();
    assert!(read <= 900, "{read} rows were read for 300 failures");
}

#[tokio::test]
async fn listing_repositories_reads_one_repair_of_each() {
    let shop = Shop::new(good_model()).await;
    let store = "SELECT pitcrew.receive_failures('{github}', ARRAY[n::text], '{workflow_run}', '{body}',
                     ARRAY[(ARRAY['acme/shop', 'acme/shop-2', 'acme/shop/web'])[n % 3 + 1]], ARRAY['branch-' || n % 50],
                     ARRAY[md5(n::text)], '{1}', '{1}', '{repair}', '{0}', '{2}', '{5}', '{acme/shop}', '{4}')
                 FROM generate_series(1, 900) n";
    execute(&shop.db, store).await;
    let mut connection = shop.db.acquire().await.unwrap().detach();
    let list = "BEGIN; CREATE TEMP VIEW read AS
                    SELECT seq_tup_read + idx_tup_fetch AS rows FROM pg_stat_xact_user_tables WHERE relname = 'repairs';
                CREATE TEMP TABLE earlier AS TABLE read;
                CREATE TEMP TABLE listed AS SELECT pitcrew.repaired_repos() AS repo";
    sqlx::raw_sql(list).execute(&mut connection).await.unwrap();
    let result = "SELECT (SELECT string_agg(repo, ' ') FROM listed), (TABLE read) - (TABLE earlier)";
    let (listed, read): (String, i64) = sqlx::query_as(result).fetch_one(&mut connection).await.unwrap();
    assert_eq!(listed, "acme/shop acme/shop-2 acme/shop/web");
    assert!(read < 10, "{read} rows were read");
}

#[tokio::test]
async fn a_bad_signature_gets_401_and_stores_nothing() {
    let mut shop = receiver().await;
    let good = shop.push_broken_commit().await.event();
    let at = good.headers.iter().position(|(name, _)| name == "x-hub-signature-256").unwrap();
    let (right, wrong) = (&good.headers[at].1, &good.with_bad_signature().headers[at].1);
    for signature in [wrong, "", "sha256=", &right[..39], &right[7..]] {
        let mut delivery = good.clone();
        delivery.headers[at].1 = signature.into();
        let (status, answer) = shop.send(&delivery).await;
        assert_eq!((status, &answer["error"]), (401, &json!("invalid_signature")));
        let logged = shop.server().await.wait_for_log(answer["error_id"].as_str().unwrap()).await.unwrap();
        assert_eq!(logged["status"], 401);
        assert_eq!(logged["span"]["route"], "/webhooks/github");
    }
    let unsigned = http()
        .post(shop.server().await.webhook_url(Kind::GitHub))
        .body(good.body.clone())
        .send()
        .await
        .unwrap();
    assert_eq!(unsigned.status(), 401);

    shop.set("GITHUB_WEBHOOK_SECRET", "");
    shop.only_receive().await;
    assert_eq!(shop.send(&good).await.0, 401);
    assert!(shop.column("SELECT id FROM ops.deliveries UNION ALL SELECT id FROM ops.jobs").await.is_empty());
}

#[tokio::test]
async fn bad_bodies_get_their_status_and_cause() {
    let mut shop = Shop::new(good_model()).await;
    shop.set("PITCREW_MAX_WEBHOOK_BYTES", "30000");
    let deep = format!(r#"{{"repository": {}}}"#, "[".repeat(9000));
    for (event, body, status, message) in [
        ("workflow_run", "{\"action\":", 400, "not a GitHub payload"),
        ("ping", "[]", 400, "not a JSON object"),
        ("ping", &deep, 400, "recursion limit"),
        ("check_suite", "{}", 400, "no `check_suite`"),
        ("", "{}", 400, "X-GitHub-Event"),
        (
            "ping",
            &" ".repeat(30_001),
            413,
            "limit of 30000 bytes. Send less, or raise PITCREW_MAX_WEBHOOK_BYTES",
        ),
    ] {
        let answer = shop.send(&shop.forge().delivery(event, body)).await;
        assert_eq!(answer.0, status, "{answer:?}");
        assert_has(answer.1["message"].as_str().unwrap(), message);
    }
    assert!(shop.column("SELECT id FROM ops.deliveries").await.is_empty());
}

#[tokio::test]
async fn a_ping_is_stored_once_and_a_form_is_read() {
    let mut shop = receiver().await;
    let ping = shop.forge().delivery("ping", r#"{"zen": "a \u0000 b", "repository": null}"#);
    assert_eq!(
        shop.send(&ping).await,
        (200, json!({"ok": true, "ignored": true, "reason": "ping", "repair_id": null}))
    );
    assert_eq!(shop.send(&ping).await.1["reason"], "duplicate_delivery");

    let json = shop.push_broken_commit().await.event().body;
    let form: String = url::form_urlencoded::byte_serialize(&json).collect();
    shop.deliver(&shop.forge().delivery("workflow_run", format!("payload={form}"))).await;
    assert_eq!(shop.column("SELECT state FROM ops.deliveries ORDER BY id").await, ["ignored", "accepted"]);
    assert!(shop.forge().requests().is_empty(), "a receiver calls nobody");
    for route in ["/healthz", "/readyz"] {
        assert_eq!(http().get(shop.server().await.url(route)).send().await.unwrap().status(), 200);
    }
}

#[tokio::test]
#[ignore = "needs the public payloads in PITCREW_TEST_DATA"]
async fn githubs_own_examples_get_the_right_answer() {
    let dir = PathBuf::from(std::env::var_os("PITCREW_TEST_DATA").unwrap()).join("webhooks/github");
    let mut shop = receiver().await;
    let mut failures = 0;
    for file in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
        let (name, body) = (file.file_name().unwrap().to_str().unwrap(), fs::read(&file).unwrap());
        let event = name.split('.').next().unwrap();
        let reason = match event {
            "ping" => "ping",
            "workflow_run" | "check_suite" if name.contains(".completed") => "non_failure_completion",
            "workflow_run" => "not_completed",
            "pull_request" => "pull_request_closed",
            "issue_comment" => "no_command",
            _ => "unsupported_event",
        };
        let (status, answer) = shop.send(&shop.forge().delivery(event, body.clone())).await;
        assert_eq!((status, &answer["reason"]), (200, &json!(reason)), "{name}");

        if reason == "non_failure_completion" {
            failures += 1;
            let mut payload: Value = serde_json::from_slice(&body).unwrap();
            payload[event]["conclusion"] = "failure".into();
            payload[event]["head_sha"] = failures.to_string().repeat(40).into();
            payload[event]["brand_new"] = json!({"field": [null]});
            shop.deliver(&shop.forge().delivery(event, payload.to_string())).await;
        }
    }
    assert_eq!(failures, 3);
}

#[tokio::test]
async fn deliveries_that_share_a_commit_each_get_their_own_answer() {
    let shop = receiver().await;
    let mut deliveries = Vec::new();
    for n in 0..20 {
        let run = shop.break_branch(&format!("branch-{n}")).await;
        deliveries.extend([run.event(), run.check_suite_event(), shop.forge().delivery("ping", "{}")]);
    }
    let url = shop.server.as_ref().unwrap().webhook_url(Kind::GitHub);
    let answers =
        futures_util::future::try_join_all(deliveries.iter().map(|it| it.send(&url))).await.unwrap();
    for (n, three) in answers.chunks(3).enumerate() {
        let id =
            shop.column(&format!("SELECT id FROM ops.repairs WHERE branch = 'branch-{n}'")).await.concat();
        assert!(
            three[..2].iter().all(|(_, answer)| answer["repair_id"].as_i64() == id.parse().ok()),
            "{three:?}"
        );
        assert_eq!((three[0].0 + three[1].0, &three[2].1["reason"]), (202 + 200, &json!("ping")));
    }
}

on_both_forges!(hootlines_routes_answer_with_its_statuses);

async fn hootlines_routes_answer_with_its_statuses(kind: Kind) {
    let mut shop = Shop::at(kind, good_model()).await;
    let (run, gate) = (shop.push_broken_commit().await, shop.model.hold(0));
    let url = shop.server().await.url(&format!("/eve/v1/ci/{}", kind.name()));
    let first = run.event();
    let (status, answer) = first.send(&url).await.unwrap();
    assert_eq!((status, &answer["accepted"], &answer["attempt"]), (200, &json!(true), &json!(1)));
    for (delivery, status, field, value) in [
        (run.event(), 202, "reason", "repair_already_in_progress"),
        (first.clone(), 200, "reason", "duplicate_delivery"),
        (first.with_bad_signature(), 401, "error", "invalid_signature"),
    ] {
        let answer = delivery.send(&url).await.unwrap();
        assert_eq!((answer.0, &answer.1[field]), (status, &json!(value)));
    }
    drop(gate);
    shop.quiet().await;
    let head = shop.fix().head;
    let green =
        shop.repo.add_run(pitcrew_sim::forge::RunSpec::passed(&head, shop.repo.head(&head).await.unwrap()));
    let (status, answer) = green.event().send(&url).await.unwrap();
    assert_eq!((status, &answer["action"]), (200, &json!("success_followup")));
    assert_eq!(http().get(shop.server().await.url("/eve/v1/health")).send().await.unwrap().status(), 200);
}
