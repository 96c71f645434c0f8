//! An approved command outlives its worker and the database, keeps its time limit, and is never run again.

use std::{fs, path::Path};

use rustix::process::{Pid, Signal, kill_process};

use super::{desk::desk_on, *};

#[tokio::test]
async fn a_command_goes_on_when_its_worker_is_stopped_or_killed() {
    let mut on_call = desk_on(&POSTGRES).await;
    on_call.set("PITCREW_SHUTDOWN_GRACE_SECONDS", "0");
    on_call.only_receive().await;
    let mut ran = String::new();
    for (name, signal) in [("stopped", Signal::TERM), ("killed", Signal::KILL)] {
        let mut doomed = on_call.worker(1).await.unwrap();
        let id = on_call.propose(&format!("{name}_wait+after_{name}")).await;
        on_call.approve(&id).await;
        ran += &format!("{name} ");
        on_call.until_it_ran(&ran).await;
        doomed.signal(signal).unwrap();
        doomed.exit().await.unwrap();
        fs::write(on_call.dir().join("go"), "").unwrap();
        let _heir = on_call.worker(1).await.unwrap();
        assert_eq!(on_call.expect_state(&id, "executed").await["results"][0]["output"], "finished\n");
        ran += "after ";
        assert_eq!(on_call.ran(), ran);
        fs::remove_file(on_call.dir().join("go")).unwrap();
        on_call.quiet().await;
    }
}

/// Waits for the child that `mend NAME hide` starts, and returns its id.
async fn hidden_child(on_call: &OnCall) -> i32 {
    let read = async || fs::read_to_string(on_call.dir().join("child")).ok()?.trim().parse().ok();
    until("the command's child", read).await.unwrap()
}

/// Returns a process's state and its parent.
fn status_of(process: i32) -> Option<(String, i32)> {
    let stat = fs::read_to_string(Path::new("/proc").join(process.to_string()).join("stat")).ok()?;
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    Some((fields.next()?.into(), fields.next()?.parse().ok()?))
}

#[tokio::test]
async fn with_no_worker_left_the_time_limit_still_ends_a_command_and_its_children() {
    let mut on_call = desk_on(&POSTGRES).await;
    on_call.set("PITCREW_REMEDIATION_TIMEOUT_SECONDS", "2");
    on_call.only_receive().await;
    let doomed = on_call.worker(1).await.unwrap();
    let id = on_call.propose("one_hide+two").await;
    on_call.approve(&id).await;
    let child = hidden_child(&on_call).await;
    drop(doomed);
    until("its child to be killed", async || {
        status_of(child).is_none_or(|(state, _)| state == "Z").then_some(())
    })
    .await
    .unwrap();
    let _heir = on_call.worker(1).await.unwrap();
    assert_eq!(on_call.expect_state(&id, "failed").await["results"][0]["exit"], -2);
    assert_eq!(on_call.ran(), "one ");
}

#[tokio::test]
async fn a_command_that_dies_with_its_machine_is_not_run_again() {
    let mut on_call = desk_on(&POSTGRES).await;
    on_call.only_receive().await;
    let doomed = on_call.worker(1).await.unwrap();
    let id = on_call.propose("one+two_hide+three").await;
    on_call.approve(&id).await;
    let child = hidden_child(&on_call).await;
    let command = status_of(child).unwrap().1;
    let supervisor = status_of(command).unwrap().1;
    drop(doomed);
    kill_process(Pid::from_raw(supervisor).unwrap(), Signal::KILL).unwrap();
    for group in [command, child] {
        rustix::process::kill_process_group(Pid::from_raw(group).unwrap(), Signal::KILL).unwrap();
    }

    let _heir = on_call.worker(1).await.unwrap();
    let stopped = on_call.expect_state(&id, "outcome_unknown").await;
    assert_has(stopped["reason"].as_str().unwrap(), "during step 2, which is not run again");
    assert_eq!(
        json!([stopped["status"], stopped["results"][0]["exit"], stopped["results"][1]["exit"]]),
        json!(["failed", 0, null])
    );
    on_call.expect_card("do:one+two_hide+three", "needs_human").await;
    assert_has(&on_call.column("SELECT message FROM ops.alarms").await[0], "needs a person");
    on_call.quiet().await;
    assert_eq!(on_call.ran(), "one two ");
    on_call.post("/v1/runs/one+two_hide+three/ruling", json!({"ruling": "useless"})).await;
    on_call.expect_card("do:one+two_hide+three", "done by ruling").await;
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
    postgres.resume().unwrap();
    assert_eq!(on_call.expect_state(&id, "executed").await["results"][0]["output"], "finished\n");
    assert_eq!(on_call.ran(), "one two ");
}
