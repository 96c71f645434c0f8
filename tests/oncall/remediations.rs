//! Nothing runs unapproved or unlisted, nothing runs twice, and the alert says whether it held.

use std::{fs, os::unix::fs::PermissionsExt};

use chrono::TimeDelta;
use futures_util::future::join_all;

use super::*;

/// `mend NAME [then]` leaves a line in the file `ran`. It can fail, wait for the file `go`, or empty the allowlist.
const MEND: &str = r#"#!/bin/sh
cd "$(dirname "$0")"; echo "$1" >> ran
case $2 in
  fail) echo "it broke"; exit 3;;
  wait) while [ ! -e go ] && [ -e mend ]; do sleep 0.02; done; echo finished;;
  revoke) : > allowed;;
  env) env; yes | head -c 1000000;;
esac
"#;

/// The model proposes what the alert's name or the question lists: steps are separated by `+`, and words by `_`.
async fn desk_on(postgres: &Postgres) -> OnCall {
    let mut on_call = OnCall::on(postgres, |it| {
        let plan = it.first_message.split_whitespace().find_map(|word| word.strip_prefix("do:")).unwrap();
        let steps: Vec<_> = plan.split('+').map(|step| format!("mend {}", step.replace('_', " "))).collect();
        let turn = proposing(
            plan.split(['_', '+']).next().unwrap(),
            &steps.iter().map(String::as_str).collect::<Vec<_>>(),
        );
        let risky = json!([{"action": "wipe", "command": "mend risky", "risk": "high"}]);
        if plan == "risky" { Turn::text(&format!("Wipe it.\n```remediation\n{risky}\n```")) } else { turn }
    })
    .await;
    let dir = on_call.dir().to_owned();
    fs::write(dir.join("mend"), MEND).unwrap();
    fs::set_permissions(dir.join("mend"), fs::Permissions::from_mode(0o755)).unwrap();
    fs::write(dir.join("allowed"), "# Ours\r\nmend [a-z]+( [a-z]+)?\r\n").unwrap();
    on_call.set("PATH", format!("{}:{}", dir.display(), std::env::var("PATH").unwrap()));
    on_call.set("HOOKPROBE_REMEDIATION_ALLOWLIST", "allowed");
    on_call
}

impl OnCall {
    /// The id of the newest proposal of the run with that title, once it has one.
    async fn proposal(&self, title: &str) -> String {
        let query = format!(
            "SELECT m.id FROM ops.remediations m JOIN ops.runs r ON r.job_id = m.turn_id WHERE title = '{title}'"
        );
        until(title, async || self.column(&query).await.pop()).await.unwrap()
    }

    async fn propose(&self, plan: &str) -> String {
        self.begin(plan, &format!("do:{plan}")).await;
        self.proposal(&format!("do:{plan}")).await
    }

    async fn approve(&self, id: &str) -> (u16, Value) {
        self.post(&format!("/v1/remediations/{id}/approve"), json!({"by": "duty", "note": "go"})).await
    }

    async fn expect_state(&self, id: &str, state: &str) -> Value {
        self.wait_for(
            &format!("SELECT concat_ws(' ', state, outcome) FROM ops.remediations WHERE id = {id}"),
            &[state],
        )
        .await;
        self.get(&format!("/v1/remediations/{id}")).await
    }

    fn ran(&self) -> String {
        fs::read_to_string(self.dir().join("ran")).unwrap_or_default().replace('\n', " ")
    }

    async fn until_it_ran(&self, names: &str) {
        until(names, async || (self.ran() == names).then_some(())).await.unwrap();
    }
}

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

    assert_refused(on_call.approve(&on_call.propose("fine+NOT_listed").await).await, 403, "step 2");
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
    let stale = on_call.propose("stale").await;
    on_call.post("/sessions/stale/continue", json!({"message": "Sure?"})).await;
    assert_refused(on_call.approve(&stale).await, 409, "took another turn");
    let newer = on_call.proposal("do:stale").await;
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
    assert_eq!(on_call.ran(), "web two web a c e ");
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
    on_call.expect_card("do:cured", "done by remediation").await;
    on_call.alert("do:cured", now, true).await;
    on_call.alert("do:back", now, true).await;
    execute(&on_call.db, "UPDATE pitcrew.remediations SET finished_at = finished_at - interval '1 hour'; SELECT ops.retry(id) FROM ops.jobs WHERE kind = 'watch'").await;
    for (id, outcome) in ids.iter().zip(["held", "did_not_hold", "did_not_hold", "held"]) {
        on_call.expect_state(id, &format!("executed {outcome}")).await;
        assert_eq!(
            on_call.inbox.report_with(&format!("probe:outcome:{id}\"")).await.unwrap()["meta"]["status"],
            outcome
        );
    }
    on_call.expect_card("do:stuck", "needs_human").await;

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
async fn a_command_whose_worker_dies_is_not_run_again() {
    let mut on_call = desk_on(&POSTGRES).await;
    on_call.only_receive().await;
    let doomed = on_call.worker(1).await.unwrap();
    let id = on_call.propose("one+two_wait+three").await;
    on_call.approve(&id).await;
    on_call.until_it_ran("one two ").await;
    drop(doomed);
    let _heir = on_call.worker(1).await.unwrap();
    let stopped = on_call.expect_state(&id, "outcome_unknown").await;
    assert_has(stopped["reason"].as_str().unwrap(), "during step 2, which is not run again");
    assert_eq!(
        json!([stopped["status"], stopped["results"][0]["exit"], stopped["results"][1]["exit"]]),
        json!(["failed", 0, null])
    );
    on_call.expect_card("do:one+two_wait+three", "needs_human").await;
    assert_has(&on_call.column("SELECT message FROM ops.alarms").await[0], "needs a person");
    on_call.quiet().await;
    assert_eq!(on_call.ran(), "one two ");
    on_call.post("/v1/runs/one+two_wait+three/ruling", json!({"ruling": "useless"})).await;
    on_call.expect_card("do:one+two_wait+three", "done by ruling").await;
}

#[tokio::test]
async fn a_command_that_outlives_the_database_still_records_its_result() {
    let postgres = Postgres::start(&BINARY).unwrap();
    let mut on_call = desk_on(&postgres).await;
    on_call.set("PITCREW_LEASE_SECONDS", "3");
    on_call.server().await;
    let id = on_call.propose("one_wait+two").await;
    on_call.approve(&id).await;
    on_call.until_it_ran("one ").await;
    postgres.crash().await.unwrap();
    on_call.api().wait_for_log("stopping this worker's jobs").await.unwrap();
    fs::write(on_call.dir().join("go"), "").unwrap();
    on_call.api().wait_for_log("command ended").await.unwrap();
    postgres.resume().unwrap();
    assert_eq!(on_call.expect_state(&id, "executed").await["results"][0]["output"], "finished\n");
    assert_eq!(on_call.ran(), "one two ");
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
    on_call.server().await;
    let page = async |path: &str| {
        let request = http().get(on_call.api().url(path)).bearer_auth(pitcrew_sim::fleet::TOKEN);
        request.send().await.unwrap().text().await.unwrap()
    };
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
