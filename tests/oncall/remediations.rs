//! Nothing runs unapproved or unlisted, nothing runs twice, and the alert says whether it held.

use std::fs;

use chrono::TimeDelta;
use futures_util::future::join_all;

use super::{desk::desk_on, *};

#[tokio::test]
async fn only_what_is_approved_and_listed_runs_and_only_once() {
    let mut on_call = desk_on(&POSTGRES).await;
    on_call.set("PITCREW_REMEDIATION_ENV", "ROLE=WRITER_ROLE,WRITER_PASSWORD");
    on_call.set("WRITER_ROLE", "writer");
    on_call.set("WRITER_PASSWORD", "a-password-that-writes");
    on_call.set("PITCREW_REMEDIATE", "false");
    on_call.set("PITCREW_REMEDIATION_TIMEOUT_SECONDS", "2");
    on_call.server().await;
    on_call.set("PITCREW_REMEDIATE", "");
    let other = on_call.serve(0).await.unwrap();

    let id = on_call.propose("web_env+two").await;
    let item = &on_call.get("/v1/work").await["items"][0];
    assert_eq!(
        (&item["state"], &item["open"][0]),
        (
            &json!("waiting_approval"),
            &json!({"kind": "approve", "ref": id, "text": "mend web env\nmend two"})
        )
    );
    let path = format!("/v1/remediations/{id}/approve");
    let approvals = join_all(
        [on_call.api(), &other].iter().cycle().take(20).map(|it| it.post(&path, json!({"by": "duty"}))),
    )
    .await;
    let mut statuses: Vec<_> = approvals.into_iter().map(|it| it.unwrap().0).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [[200].as_slice(), &[409; 19]].concat());
    assert_eq!(
        on_call.column("SELECT ready || ' ' || workers FROM ops.queues WHERE kind = 'remediation'").await,
        ["1 0"]
    );
    let hands = Replica::spawn(on_call.command(&["worker", "--kinds", "remediation"])).unwrap();
    let done = on_call.expect_state(&id, "executed").await;
    let output = done["results"][0]["output"].as_str().unwrap();
    assert!(output.contains("ROLE=writer") && output.len() <= 16 * 1024, "{output}");
    assert!(
        ["a-password-that-writes", "PITCREW_", "DATABASE_URL"].iter().all(|it| !output.contains(it)),
        "{output}"
    );
    assert!(
        done["approved_by"] == "duty"
            && done["approved_at"].is_f64()
            && hands.is_named(done["results"][1]["worker"].as_str().unwrap())
    );

    let second = on_call.propose("web").await;
    assert_refused(on_call.approve(&second).await, 409, "cooldown");
    assert_eq!(on_call.expect_state(&second, "proposed").await["cooling"], true);
    execute(&on_call.db, "UPDATE pitcrew.remediations SET finished_at = finished_at - interval '15 minutes'")
        .await;
    assert_eq!(
        on_call.approve(&second).await,
        (200, json!({"approved": true, "id": second, "status": "running"}))
    );
    on_call.expect_state(&second, "executed").await;

    let third = on_call.propose("web_again").await;
    assert_has(on_call.model_heard(0), "target web until");
    assert_has(on_call.model_heard(1), "a cooldown holds back");
    assert_eq!(on_call.approve_with(&third, json!({"override_cooldown": "it is urgent"})).await.0, 200);
    assert_eq!(on_call.expect_state(&third, "executed").await["cooldown_override"], "it is urgent");

    let advice = on_call.propose("fine+NOT_listed").await;
    assert_has(&on_call.model.requests()[0].conversation.system, "mend [a-z]+( [a-z]+)?");
    assert_has(on_call.model_heard(1), "could not be approved as it stands: step 2");
    on_call.expect_state(&advice, "advice").await;
    on_call.expect_card("do:fine+NOT_listed", "needs_human").await;
    assert!(!on_call.page("/ui/approvals", "en").await.contains("mend NOT listed"));
    assert_refused(on_call.approve(&advice).await, 403, "step 2");
    assert_refused(
        on_call.approve(&on_call.propose("risky").await).await,
        403,
        "PITCREW_REMEDIATION_HIGH_RISK_ALLOWLIST",
    );
    let old = on_call.propose("old").await;
    execute(&on_call.db, &format!("UPDATE pitcrew.remediations SET expires_at = now() WHERE id = {old}"))
        .await;
    assert_refused(on_call.approve(&old).await, 409, "expired");
    assert_eq!(on_call.expect_state(&old, "expired").await["status"], "proposed");
    let newer = on_call.propose("asked").await;
    on_call.post("/sessions/asked/continue", json!({"message": "Is that safe?"})).await;
    assert_eq!(on_call.answer("asked").await, "It is.");
    on_call.expect_card("do:asked", "waiting_on_you").await;
    assert_eq!(
        on_call.post(&format!("/v1/remediations/{newer}/reject"), json!({})).await,
        (200, json!({"rejected": true, "id": newer}))
    );
    assert_refused(on_call.approve(&newer).await, 409, "rejected");

    for (plan, exits, last_words) in [
        ("a_fail+b", json!([3]), "it broke"),
        ("c_wait+d", json!([-2]), "stopped after 2 s"),
        ("e_revoke+f", json!([0, -1]), "ALLOWLIST"),
    ] {
        let id = on_call.propose(plan).await;
        on_call.approve(&id).await;
        let results = on_call.expect_state(&id, "failed").await["results"].as_array().unwrap().clone();
        assert_eq!(results.iter().map(|it| it["exit"].clone()).collect::<Value>(), exits);
        assert_has(results.last().unwrap()["output"].as_str().unwrap(), last_words);
        on_call.expect_card(&format!("do:{plan}"), "needs_human").await;
    }
    fs::remove_file(on_call.dir().join("allowed")).unwrap();
    assert_refused(on_call.approve(&on_call.propose("unread").await).await, 403, "read");
    assert_eq!(on_call.ran(), "web two web web a c e ");
}

#[tokio::test]
async fn the_alert_and_not_the_model_says_whether_it_held() {
    let mut on_call = desk_on(&POSTGRES).await;
    on_call.server().await;
    let (then, now) = (Utc::now() - TimeDelta::minutes(1), Utc::now());
    let mut ids = Vec::new();
    for name in ["do:cured", "do:back", "do:stuck", "do:quiet"] {
        match name {
            "do:quiet" => on_call.event("1", name, json!({})).await,
            _ => on_call.alert(name, then, true).await,
        };
        let report = on_call.inbox.report_with(&format!("{name} ·")).await.unwrap();
        let press = json!({"action": {"kind": "approve", "params": {"ref": report["actions"][0]["ref"]}}, "actor": "lead", "at": 1});
        assert_eq!(on_call.signed("/hooks/action", press).await.1["status"], "approved");
        ids.push(on_call.proposal(name).await);
        on_call.expect_card(name, "verifying").await;
    }
    on_call.alert("do:stuck", then, true).await;
    for _ in 0..2 {
        on_call.alert("do:cured", then, false).await;
    }
    assert_has(
        on_call.inbox.report_with("do:cured · recovered").await.unwrap().to_string(),
        "recovered, watched until",
    );
    on_call.expect_card("do:cured", "verifying").await;
    on_call.alert("do:back", then, false).await;
    on_call.alert("do:back", now, true).await;
    on_call.inbox.report_with("do:back · fix did not hold").await.unwrap();
    on_call.proposal("do:back").await;
    assert_has(on_call.model_heard(1), "Ran, with exit 0: mend back");
    on_call.end_watches().await;
    for (id, outcome) in ids.iter().zip(["held", "did_not_hold", "did_not_hold", "held"]) {
        on_call.expect_state(id, &format!("executed {outcome}")).await;
        assert_eq!(
            on_call.inbox.report_with(&format!("probe:outcome:{id}\"")).await.unwrap()["meta"]["status"],
            outcome
        );
    }
    on_call.expect_card("do:stuck", "needs_human").await;
    on_call.expect_card("do:cured", "done by remediation").await;
    on_call.inbox.report_with("do:cured · fix held").await.unwrap();
    for (name, has_held) in [("do:cured", true), ("do:stuck", false)] {
        let key = on_call
            .column(&format!("SELECT session_key FROM ops.runs WHERE title = '{name}'"))
            .await
            .remove(0);
        let (_, ruled) = on_call.post(&format!("/v1/runs/{key}/ruling"), json!({"ruling": "useful"})).await;
        let draft = on_call.get(&format!("/v1/skills/{}", ruled["runbook"].as_str().unwrap())).await;
        assert_eq!(draft["content"].as_str().unwrap().contains("mend "), has_held, "{draft}");
        let page = on_call.page(&format!("/ui/runs/{key}"), "zh").await;
        assert!(
            page.contains("观察期内") && !page.contains("watch window") && page.contains("runbook?name=do-"),
            "{page}"
        );
    }

    // The re-fire's own proposal is overtaken by a recovery, and whoever presses its button hears so.
    let late = on_call.proposal("do:back").await;
    on_call.alert("do:back", now, false).await;
    let press = json!({"action": {"kind": "approve", "params": {"ref": late}}, "actor": "lead", "at": 2});
    assert_has(
        on_call.signed("/hooks/action", press).await.1["reason"].as_str().unwrap(),
        "its alert recovered",
    );
    on_call.inbox.report_with("The approval was refused").await.unwrap();
    on_call.quiet().await;
    assert_eq!(
        on_call.inbox.reports().iter().filter(|it| it.to_string().contains("probe:outcome")).count(),
        4
    );
    assert_eq!(on_call.ran(), "cured back stuck quiet ");
}

#[tokio::test]
async fn old_news_neither_starts_a_command_nor_vouches_for_one() {
    let mut on_call = desk_on(&POSTGRES).await;
    on_call.server().await;
    let (then, now) = (Utc::now() - TimeDelta::minutes(1), Utc::now());
    execute(&on_call.db, "SELECT ops.pause('remediation')").await;
    on_call.alert("do:late", then, true).await;
    let late = on_call.proposal("do:late").await;
    on_call.approve(&late).await;
    on_call.alert("do:late", then, false).await;
    on_call.alert("do:late", now, true).await;
    execute(&on_call.db, "SELECT ops.resume('remediation')").await;
    on_call.expect_state(&late, "superseded").await;

    let recovery = || on_call.event("r1", "do:twice", json!({"is_recovery": true}));
    on_call.event("1", "do:twice", json!({})).await;
    on_call.proposal("do:twice").await;
    recovery().await;
    on_call.event("2", "do:twice", json!({})).await;
    let id = on_call.proposal("do:twice").await;
    on_call.approve(&id).await;
    on_call.expect_state(&id, "executed verifying").await;
    assert_eq!(recovery().await["status"], "verified");
    on_call.event("2", "do:twice", json!({})).await;
    on_call.expect_state(&id, "executed verifying").await;
    on_call.event("2", "do:twice", json!({"body": "it still hurts"})).await;
    on_call.expect_state(&id, "executed did_not_hold").await;
    assert_eq!(on_call.ran(), "twice ");

    let press = |prompt| json!({"action": {"kind": "followup", "params": {"prompt": prompt}}, "event_id": "1", "actor": "anyone"});
    assert_eq!(on_call.signed("/hooks/action", press(json!("Say anything"))).await.1["status"], "skipped");
    let button = on_call.inbox.report_with("do:twice").await.unwrap()["actions"]
        .as_array()
        .unwrap()
        .iter()
        .find_map(|it| it.get("prompt").cloned());
    assert_eq!(on_call.signed("/hooks/action", press(button.unwrap())).await.1["status"], "accepted");
}

#[tokio::test]
async fn the_job_list_tells_of_each_and_a_cancelled_one_is_not_retried() {
    let mut on_call = desk_on(&POSTGRES).await;
    on_call.server().await;
    assert!(on_call.cli(&["jobs", "pause", "remediation"]).await.0);
    let id = on_call.propose("cache").await;
    on_call.approve(&id).await;
    let job = on_call.column("SELECT id FROM ops.jobs WHERE kind = 'remediation'").await.remove(0);
    assert!(on_call.cli(&["jobs", "cancel", &job]).await.0);
    let (retried, said) = on_call.cli(&["jobs", "retry", &job]).await;
    assert!(!retried);
    assert_has(said, "a remediation that has ended");
    for (kind, result) in [("run", "completed: "), ("remediation", "failed: ")] {
        let listed = on_call.cli(&["jobs", "--kind", kind]).await.1;
        assert!(listed.contains("do:cache") && listed.contains(result), "{listed}");
    }
}

#[tokio::test]
async fn the_console_warns_beside_an_unverified_procedure_and_keeps_a_runbook() {
    let mut on_call = OnCall::new(|_| {
        let steps = json!([{"action": "Restart", "command": "mend web", "risk": "low"}]);
        Turn::text(&format!("Down.\n## Evidence\n`$ uptime`\n```remediation\n{steps}\n```"))
    })
    .await;
    fs::write(on_call.dir().join("allowed"), "mend web").unwrap();
    on_call.set("PITCREW_REMEDIATION_ALLOWLIST", "allowed");
    on_call.server().await;
    let page = async |path: &str| on_call.page(path, "en").await;
    on_call.alert("DiskFull", Utc::now(), true).await;
    let id = on_call.proposal("DiskFull").await;
    assert_has(page("/ui/approvals").await, "Its report failed the evidence check");
    assert_eq!(on_call.post(&format!("/v1/remediations/{id}/reject"), json!({})).await.0, 200);
    let board = page("/ui?state=needs_human").await;
    assert!(board.contains("Unverified") && board.contains("Rejected"), "{board}");
    assert_eq!(on_call.get("/v1/deliveries?q=diskfull").await["items"][0]["about"], "DiskFull");

    for (content, status) in [("First", 200), ("Second", 409)] {
        let request = http().put(on_call.api().url("/v1/skills/disk")).bearer_auth(pitcrew_sim::fleet::TOKEN);
        let answer = request.json(&json!({"content": content, "only": "new"})).send().await.unwrap();
        assert_eq!(answer.status(), status);
    }
    assert_has(page("/ui/knowledge").await, "First");
}

#[tokio::test]
async fn what_was_open_in_a_backup_does_not_run_after_a_restore() {
    let mut on_call = desk_on(&POSTGRES).await;
    on_call.set("PITCREW_REMEDIATE", "false");
    on_call.server().await;
    let (approved, proposed) = (on_call.propose("web").await, on_call.propose("cache").await);
    assert_eq!(on_call.approve(&approved).await.0, 200);
    on_call.server = None;

    let copy = POSTGRES.create_database().await.unwrap();
    let restore = std::process::Command::new("sh")
        .args(["-c", r#""$0" --format=custom "$2" | "$1" --no-owner --dbname "$3""#])
        .args(["pg_dump", "pg_restore"].map(|name| POSTGRES.program(name).unwrap()))
        .args([&on_call.database_url, &copy])
        .output()
        .unwrap();
    assert!(restore.status.success(), "{restore:?}");
    on_call.db = sqlx::PgPool::connect(&copy).await.unwrap();
    on_call.set("DATABASE_URL", copy);
    on_call.set("PITCREW_REMEDIATE", "");
    on_call.server().await;

    on_call.wait_for("SELECT state FROM ops.jobs WHERE kind = 'remediation'", &["done"]).await;
    on_call.expect_state(&approved, "outcome_unknown").await;
    assert_refused(on_call.approve(&proposed).await, 409, "restored from a copy");
    assert_eq!(on_call.ran(), "");
    // What is proposed from now on runs as ever.
    on_call.approve(&on_call.propose("queue").await).await;
    on_call.until_it_ran("queue ").await;
}
