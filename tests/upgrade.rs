//! This release takes over a database that an earlier one wrote. `upgrade/README.md` says what is in it.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
};

use pitcrew_sim::model::{Conversation, Turn};
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use crate::{harness::*, oncall::Desk};

/// The audit chain's head in the dump. A migration that rewrote the chain would no longer lead to it.
const AUDIT_HEAD: &str = "10:d2efbc7b31ead4e2850a00ce6a2e906dd82ab8363f73b2e74a211337ea4dc30e";

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/upgrade").join(name)
}

fn is_repair(conversation: &Conversation) -> bool {
    conversation.tools.iter().any(|tool| tool == "publish_fix")
}

/// The model's last turn, which is all that the interrupted repair and run still need.
fn conclude(conversation: &Conversation) -> Turn {
    if is_repair(conversation) {
        return publish();
    }
    let output = &conversation.last_input;
    Turn::text(&format!("## Summary\nIt went on.\n## Evidence\n`$ echo $((6 * 7))`: {output}"))
}

async fn restore_database(shop: &Shop) {
    // The dump changes its connection's settings, so that connection is not one of the pool's.
    let mut connection = PgConnection::connect(&shop.database_url).await.unwrap();
    let dump = fs::read_to_string(fixture("schema-13.sql")).unwrap();
    sqlx::raw_sql(AssertSqlSafe(dump)).execute(&mut connection).await.unwrap();
    connection.close().await.unwrap();
    // A proposal lasts a day, and the dump is older.
    execute(&shop.db, "UPDATE pitcrew.remediations SET expires_at = now() + interval '24 hours'").await;
    // A Postgres that started after the killed worker's last heartbeat would grant it one more lease.
    execute(&shop.db, "UPDATE pitcrew.workers SET lease = interval '0', expires_at = now()").await;
}

async fn restore_forge(shop: &Shop) {
    // Without --force, git would keep the `main` that every new shop has.
    let import = Command::new("git")
        .arg("--git-dir")
        .arg(shop.repo.git_dir())
        .args(["fast-import", "--quiet", "--force"])
        .stdin(File::open(fixture("schema-13.git")).unwrap())
        .output()
        .unwrap();
    assert!(import.status.success(), "{import:?}");
    let fix_branch = shop.column("SELECT fix_branch FROM ops.repairs WHERE branch = 'finished'").await;
    shop.repo.open_pull_request(&fix_branch[0], "finished").await.unwrap();
}

/// The restored deployment, with a server that has migrated its database and runs no jobs.
async fn upgraded() -> Desk {
    let mut desk = Desk::new(conclude).await;
    // The dump will outlive every period of retention.
    for setting in
        ["PITCREW_RETENTION_DAYS", "PITCREW_DELIVERY_RETENTION_DAYS", "PITCREW_AUDIT_RETENTION_DAYS"]
    {
        desk.set(setting, "0");
    }
    restore_database(&desk).await;
    restore_forge(&desk).await;
    desk.only_receive().await;
    desk
}

/// The turns, from 0, that the model was asked for in the conversations that `is_wanted` picks.
fn turns_asked(desk: &Desk, is_wanted: impl Fn(&Conversation) -> bool) -> Vec<usize> {
    let conversations = desk.model.requests().into_iter().map(|request| request.conversation);
    conversations.filter(is_wanted).map(|conversation| conversation.turn).collect()
}

async fn expect_intact_audit_chain(desk: &Desk) {
    let verdict = desk.get(&format!("/v1/audit/verify?head={AUDIT_HEAD}")).await;
    assert_eq!(verdict["state"], "intact", "{verdict}");
}

#[tokio::test]
async fn finished_work_and_knowledge_are_kept() {
    let desk = upgraded().await;
    let repair = "SELECT concat_ws(' ', state, model_turns) FROM ops.repairs WHERE branch = 'finished'";
    assert_eq!(desk.column(repair).await, ["verified 2"]);
    assert_has(desk.answer("answered").await, "exit 0\n42");
    let remediation =
        "SELECT concat_ws(' ', session_key, state, steps -> 0 ->> 'command') FROM ops.remediations";
    assert_eq!(desk.column(remediation).await, ["proposed proposed mend cache"]);
    assert_has(desk.get("/v1/memory").await["content"].as_str().unwrap(), "Fridays are busy.");
    assert_has(desk.get("/v1/skills/queues").await["content"].as_str().unwrap(), "Look at the depth.");
    expect_intact_audit_chain(&desk).await;
}

#[tokio::test]
async fn an_interrupted_repair_and_run_go_on_from_their_stored_turn() {
    let desk = upgraded().await;
    let id = desk.column("SELECT id FROM ops.repairs WHERE branch = 'interrupted'").await[0].parse().unwrap();
    let _worker = desk.worker(2).await.unwrap();

    assert_ended(&desk.end_of(id).await, "published", "opened");
    let fix = desk.fix();
    assert_eq!(fix.base, "interrupted");
    // Only the stored turn holds this edit.
    let mended = desk.repo.read(&fix.head, "src/total.sh").await.unwrap();
    assert_eq!(String::from_utf8(mended).unwrap(), format!("{FIXED}# interrupted\n"));
    assert_eq!(turns_asked(&desk, is_repair), [1]);

    let answer = desk.answer("interrupted").await;
    assert_has(&answer, "It went on.");
    assert_has(&answer, "exit 0\n42");
    assert_eq!(
        desk.column("SELECT verified FROM ops.runs WHERE session_key = 'interrupted'").await,
        ["true"]
    );
    assert_eq!(turns_asked(&desk, |conversation| !is_repair(conversation)), [1]);

    // This release's entries are linked to the earlier one's.
    let sealed = format!("SELECT outcome FROM pitcrew.audit WHERE job_id = {id} AND action = 'repair'");
    desk.wait_for(&sealed, &["published"]).await;
    expect_intact_audit_chain(&desk).await;
}
