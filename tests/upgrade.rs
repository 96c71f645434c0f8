//! This release takes over a database that an earlier one wrote. `upgrade/README.md` says what is in it.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
};

use pitcrew_sim::model::{Conversation, Turn};
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use crate::{harness::*, oncall::OnCall};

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
async fn upgraded() -> OnCall {
    let mut on_call = OnCall::new(conclude).await;
    on_call.use_empty_database(&POSTGRES).await.unwrap();
    // The dump will outlive every period of retention.
    for setting in
        ["PITCREW_RETENTION_DAYS", "PITCREW_DELIVERY_RETENTION_DAYS", "PITCREW_AUDIT_RETENTION_DAYS"]
    {
        on_call.set(setting, "0");
    }
    restore_database(&on_call).await;
    restore_forge(&on_call).await;
    on_call.only_receive().await;
    on_call
}

/// The turns, from 0, that the model was asked for in the conversations that `is_wanted` picks.
fn turns_asked(on_call: &OnCall, is_wanted: impl Fn(&Conversation) -> bool) -> Vec<usize> {
    let conversations = on_call.model.requests().into_iter().map(|request| request.conversation);
    conversations.filter(is_wanted).map(|conversation| conversation.turn).collect()
}

async fn expect_intact_audit_chain(on_call: &OnCall) {
    let verdict = on_call.get(&format!("/v1/audit/verify?head={AUDIT_HEAD}")).await;
    assert_eq!(verdict["state"], "intact", "{verdict}");
}

#[tokio::test]
async fn finished_work_and_knowledge_are_kept() {
    let on_call = upgraded().await;
    let repair = "SELECT concat_ws(' ', state, model_turns) FROM ops.repairs WHERE branch = 'finished'";
    assert_eq!(on_call.column(repair).await, ["verified 2"]);
    assert_has(on_call.answer("answered").await, "exit 0\n42");
    let remediation =
        "SELECT concat_ws(' ', session_key, state, steps -> 0 ->> 'command') FROM ops.remediations";
    assert_eq!(on_call.column(remediation).await, ["proposed proposed mend cache"]);
    assert_has(on_call.get("/v1/memory").await["content"].as_str().unwrap(), "Fridays are busy.");
    assert_has(on_call.get("/v1/skills/queues").await["content"].as_str().unwrap(), "Look at the depth.");
    expect_intact_audit_chain(&on_call).await;
}

#[tokio::test]
async fn an_interrupted_repair_and_run_go_on_from_their_stored_turn() {
    let on_call = upgraded().await;
    let id =
        on_call.column("SELECT id FROM ops.repairs WHERE branch = 'interrupted'").await[0].parse().unwrap();
    let _worker = on_call.worker(2).await.unwrap();

    assert_ended(&on_call.end_of(id).await, "published", "opened");
    let fix = on_call.fix();
    assert_eq!(fix.base, "interrupted");
    // Only the stored turn holds this edit.
    let mended = on_call.repo.read(&fix.head, "src/total.sh").await.unwrap();
    assert_eq!(String::from_utf8(mended).unwrap(), format!("{FIXED}# interrupted\n"));
    assert_eq!(turns_asked(&on_call, is_repair), [1]);

    let answer = on_call.answer("interrupted").await;
    assert_has(&answer, "It went on.");
    assert_has(&answer, "exit 0\n42");
    assert_eq!(
        on_call.column("SELECT verified FROM ops.runs WHERE session_key = 'interrupted'").await,
        ["true"]
    );
    assert_eq!(turns_asked(&on_call, |conversation| !is_repair(conversation)), [1]);

    // This release's entries are linked to the earlier one's.
    let sealed = format!("SELECT outcome FROM pitcrew.audit WHERE job_id = {id} AND action = 'repair'");
    on_call.wait_for(&sealed, &["published"]).await;
    expect_intact_audit_chain(&on_call).await;
}
