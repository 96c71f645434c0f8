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
async fn desk_on(postgres: &Postgres) -> Desk {
    let mut desk = Desk::on(postgres, |it| {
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
    let dir = desk.dir().to_owned();
    fs::write(dir.join("mend"), MEND).unwrap();
    fs::set_permissions(dir.join("mend"), fs::Permissions::from_mode(0o755)).unwrap();
    fs::write(dir.join("allowed"), "# Ours\r\nmend [a-z]+( [a-z]+)?\r\n").unwrap();
    desk.set("PATH", format!("{}:{}", dir.display(), std::env::var("PATH").unwrap()));
    desk.set("HOOKPROBE_REMEDIATION_ALLOWLIST", "allowed");
    desk
}

impl Desk {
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
    let mut desk = desk_on(&POSTGRES).await;
    desk.set("PITCREW_REMEDIATION_ENV", "ROLE=WRITER_ROLE,WRITER_PASSWORD");
    desk.set("WRITER_ROLE", "writer");
    desk.set("WRITER_PASSWORD", "a-password-that-writes");
    desk.set("PITCREW_REMEDIATE", "false");
    desk.set("PITCREW_REMEDIATION_TIMEOUT_SECONDS", "2");
    desk.server().await;
    desk.set("PITCREW_REMEDIATE", "");
    let other = desk.serve(0).await.unwrap();

    let id = desk.propose("web_env+two").await;
    let item = &desk.get("/v1/work").await["items"][0];
    assert_eq!(
        (&item["state"], &item["open"][0]),
        (
            &json!("waiting_approval"),
            &json!({"kind": "approve", "ref": id, "text": "mend web env\nmend two"})
        )
    );
    let path = format!("/v1/remediations/{id}/approve");
    let approvals = join_all(
        [desk.api(), &other].iter().cycle().take(20).map(|it| it.post(&path, json!({"by": "duty"}))),
    )
    .await;
    let mut statuses: Vec<_> = approvals.into_iter().map(|it| it.unwrap().0).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [[200].as_slice(), &[409; 19]].concat());
    assert_eq!(
        desk.column("SELECT ready || ' ' || workers FROM ops.queues WHERE kind = 'remediation'").await,
        ["1 0"]
    );
    let hands = Replica::spawn(desk.command(&["worker", "--kinds", "remediation"])).unwrap();
    let done = desk.expect_state(&id, "executed").await;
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

    let second = desk.propose("web").await;
    assert_refused(desk.approve(&second).await, 409, "cooldown");
    assert_eq!(desk.expect_state(&second, "proposed").await["cooling"], true);
    execute(&desk.db, "UPDATE pitcrew.remediations SET finished_at = finished_at - interval '15 minutes'")
        .await;
    assert_eq!(
        desk.approve(&second).await,
        (200, json!({"approved": true, "id": second, "status": "running"}))
    );
    desk.expect_state(&second, "executed").await;

    assert_refused(desk.approve(&desk.propose("fine+NOT_listed").await).await, 403, "step 2");
    assert_refused(
        desk.approve(&desk.propose("risky").await).await,
        403,
        "PITCREW_REMEDIATION_HIGH_RISK_ALLOWLIST",
    );
    let old = desk.propose("old").await;
    execute(&desk.db, &format!("UPDATE pitcrew.remediations SET expires_at = now() WHERE id = {old}")).await;
    assert_refused(desk.approve(&old).await, 409, "expired");
    assert_eq!(desk.expect_state(&old, "expired").await["status"], "proposed");
    let stale = desk.propose("stale").await;
    desk.post("/sessions/stale/continue", json!({"message": "Sure?"})).await;
    assert_refused(desk.approve(&stale).await, 409, "took another turn");
    let newer = desk.proposal("do:stale").await;
    assert_eq!(
        desk.post(&format!("/v1/remediations/{newer}/reject"), json!({})).await,
        (200, json!({"rejected": true, "id": newer}))
    );
    assert_refused(desk.approve(&newer).await, 409, "rejected");

    for (plan, exits, last_words) in [
        ("a_fail+b", json!([3]), "it broke"),
        ("c_wait+d", json!([-2]), "stopped after 2 s"),
        ("e_revoke+f", json!([0, -1]), "ALLOWLIST"),
    ] {
        let id = desk.propose(plan).await;
        desk.approve(&id).await;
        let results = desk.expect_state(&id, "failed").await["results"].as_array().unwrap().clone();
        assert_eq!(results.iter().map(|it| it["exit"].clone()).collect::<Value>(), exits);
        assert_has(results.last().unwrap()["output"].as_str().unwrap(), last_words);
        desk.expect_card(&format!("do:{plan}"), "needs_human").await;
    }
    fs::remove_file(desk.dir().join("allowed")).unwrap();
    assert_refused(desk.approve(&desk.propose("unread").await).await, 403, "read");
    assert_eq!(desk.ran(), "web two web a c e ");
}

#[tokio::test]
async fn the_alert_and_not_the_model_says_whether_it_held() {
    let mut desk = desk_on(&POSTGRES).await;
    desk.server().await;
    let (then, now) = (Utc::now() - TimeDelta::minutes(1), Utc::now());
    let mut ids = Vec::new();
    for name in ["do:cured", "do:back", "do:stuck", "do:quiet"] {
        match name {
            "do:quiet" => desk.event("1", name, json!({})).await,
            _ => desk.alert(name, then, true).await,
        };
        let report = desk.inbox.report_with(&format!("{name} ·")).await.unwrap();
        let press = json!({"action": {"kind": "approve", "params": {"ref": report["actions"][0]["ref"]}}, "actor": "lead", "at": 1});
        assert_eq!(desk.signed("/hooks/action", press).await.1["status"], "approved");
        ids.push(desk.proposal(name).await);
        desk.expect_card(name, "verifying").await;
    }
    desk.alert("do:stuck", then, true).await;
    for _ in 0..2 {
        desk.alert("do:cured", then, false).await;
    }
    desk.expect_card("do:cured", "done by remediation").await;
    desk.alert("do:cured", now, true).await;
    desk.alert("do:back", now, true).await;
    execute(&desk.db, "UPDATE pitcrew.remediations SET finished_at = finished_at - interval '1 hour'; SELECT ops.retry(id) FROM ops.jobs WHERE kind = 'watch'").await;
    for (id, outcome) in ids.iter().zip(["held", "did_not_hold", "did_not_hold", "held"]) {
        desk.expect_state(id, &format!("executed {outcome}")).await;
        assert_eq!(
            desk.inbox.report_with(&format!("probe:outcome:{id}\"")).await.unwrap()["meta"]["status"],
            outcome
        );
    }
    desk.expect_card("do:stuck", "needs_human").await;

    // The re-fire's own proposal is overtaken by a recovery, and whoever presses its button hears so.
    let late = desk.proposal("do:back").await;
    desk.alert("do:back", now, false).await;
    let press = json!({"action": {"kind": "approve", "params": {"ref": late}}, "actor": "lead", "at": 2});
    assert_has(
        desk.signed("/hooks/action", press).await.1["reason"].as_str().unwrap(),
        "its alert recovered",
    );
    desk.inbox.report_with("The approval was refused").await.unwrap();
    desk.quiet().await;
    assert_eq!(desk.inbox.reports().iter().filter(|it| it.to_string().contains("probe:outcome")).count(), 4);
    assert_eq!(desk.ran(), "cured back stuck quiet ");
}

#[tokio::test]
async fn a_command_whose_worker_dies_is_not_run_again() {
    let mut desk = desk_on(&POSTGRES).await;
    desk.only_receive().await;
    let doomed = desk.worker(1).await.unwrap();
    let id = desk.propose("one+two_wait+three").await;
    desk.approve(&id).await;
    desk.until_it_ran("one two ").await;
    drop(doomed);
    let _heir = desk.worker(1).await.unwrap();
    let stopped = desk.expect_state(&id, "outcome_unknown").await;
    assert_has(stopped["reason"].as_str().unwrap(), "during step 2, which is not run again");
    assert_eq!(
        json!([stopped["status"], stopped["results"][0]["exit"], stopped["results"][1]["exit"]]),
        json!(["failed", 0, null])
    );
    desk.expect_card("do:one+two_wait+three", "needs_human").await;
    assert_has(&desk.column("SELECT message FROM ops.alarms").await[0], "needs a person");
    desk.quiet().await;
    assert_eq!(desk.ran(), "one two ");
    desk.post("/v1/runs/one+two_wait+three/ruling", json!({"ruling": "useless"})).await;
    desk.expect_card("do:one+two_wait+three", "done by ruling").await;
}

#[tokio::test]
async fn a_command_that_outlives_the_database_still_records_its_result() {
    let postgres = Postgres::start(&BINARY).unwrap();
    let mut desk = desk_on(&postgres).await;
    desk.set("PITCREW_LEASE_SECONDS", "3");
    desk.server().await;
    let id = desk.propose("one_wait+two").await;
    desk.approve(&id).await;
    desk.until_it_ran("one ").await;
    postgres.crash().await.unwrap();
    desk.api().wait_for_log("stopping this worker's jobs").await.unwrap();
    fs::write(desk.dir().join("go"), "").unwrap();
    desk.api().wait_for_log("command ended").await.unwrap();
    postgres.resume().unwrap();
    assert_eq!(desk.expect_state(&id, "executed").await["results"][0]["output"], "finished\n");
    assert_eq!(desk.ran(), "one two ");
}

#[tokio::test]
async fn old_news_neither_starts_a_command_nor_vouches_for_one() {
    let mut desk = desk_on(&POSTGRES).await;
    desk.server().await;
    let (then, now) = (Utc::now() - TimeDelta::minutes(1), Utc::now());
    execute(&desk.db, "SELECT ops.pause('remediation')").await;
    desk.alert("do:late", then, true).await;
    let late = desk.proposal("do:late").await;
    desk.approve(&late).await;
    desk.alert("do:late", then, false).await;
    desk.alert("do:late", now, true).await;
    execute(&desk.db, "SELECT ops.resume('remediation')").await;
    desk.expect_state(&late, "superseded").await;

    let recovery = || desk.event("r1", "do:twice", json!({"is_recovery": true}));
    desk.event("1", "do:twice", json!({})).await;
    desk.proposal("do:twice").await;
    recovery().await;
    desk.event("2", "do:twice", json!({})).await;
    let id = desk.proposal("do:twice").await;
    desk.approve(&id).await;
    desk.expect_state(&id, "executed verifying").await;
    assert_eq!(recovery().await["status"], "verified");
    desk.event("2", "do:twice", json!({})).await;
    desk.expect_state(&id, "executed verifying").await;
    desk.event("2", "do:twice", json!({"body": "it still hurts"})).await;
    desk.expect_state(&id, "executed did_not_hold").await;
    assert_eq!(desk.ran(), "twice ");

    let press = |prompt| json!({"action": {"kind": "followup", "params": {"prompt": prompt}}, "event_id": "1", "actor": "anyone"});
    assert_eq!(desk.signed("/hooks/action", press(json!("Say anything"))).await.1["status"], "skipped");
    let button = desk.inbox.report_with("do:twice").await.unwrap()["actions"]
        .as_array()
        .unwrap()
        .iter()
        .find_map(|it| it.get("prompt").cloned());
    assert_eq!(desk.signed("/hooks/action", press(button.unwrap())).await.1["status"], "accepted");
}

#[tokio::test]
async fn the_job_list_tells_of_each_and_a_cancelled_one_is_not_retried() {
    let mut desk = desk_on(&POSTGRES).await;
    desk.server().await;
    assert!(desk.cli(&["jobs", "pause", "remediation"]).await.0);
    let id = desk.propose("cache").await;
    desk.approve(&id).await;
    let job = desk.column("SELECT id FROM ops.jobs WHERE kind = 'remediation'").await.remove(0);
    assert!(desk.cli(&["jobs", "cancel", &job]).await.0);
    let (retried, said) = desk.cli(&["jobs", "retry", &job]).await;
    assert!(!retried);
    assert_has(said, "a remediation that has ended");
    for (kind, result) in [("run", "completed: "), ("remediation", "failed: ")] {
        let listed = desk.cli(&["jobs", "--kind", kind]).await.1;
        assert!(listed.contains("do:cache") && listed.contains(result), "{listed}");
    }
}

#[tokio::test]
async fn the_console_warns_beside_an_unverified_procedure_and_keeps_a_runbook() {
    let mut desk = Desk::new(|_| {
        let steps = json!([{"action": "Restart", "command": "mend web", "risk": "low"}]);
        Turn::text(&format!("Down.\n## Evidence\n`$ uptime`\n```remediation\n{steps}\n```"))
    })
    .await;
    desk.server().await;
    let page = async |path: &str| {
        let request = http().get(desk.api().url(path)).bearer_auth(pitcrew_sim::fleet::TOKEN);
        request.send().await.unwrap().text().await.unwrap()
    };
    desk.alert("DiskFull", Utc::now(), true).await;
    let id = desk.proposal("DiskFull").await;
    assert_has(page("/ui/approvals").await, "Its report failed the evidence check");
    assert_eq!(desk.post(&format!("/v1/remediations/{id}/reject"), json!({})).await.0, 200);
    let board = page("/ui?state=needs_human").await;
    assert!(board.contains("Unverified") && board.contains("Rejected"), "{board}");
    assert_eq!(desk.get("/v1/deliveries?q=diskfull").await["items"][0]["about"], "DiskFull");

    for (content, status) in [("First", 200), ("Second", 409)] {
        let request = http().put(desk.api().url("/v1/skills/disk")).bearer_auth(pitcrew_sim::fleet::TOKEN);
        let answer = request.json(&json!({"content": content, "only": "new"})).send().await.unwrap();
        assert_eq!(answer.status(), status);
    }
    assert_has(page("/ui/knowledge").await, "First");
}
