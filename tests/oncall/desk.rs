//! A desk at which remediations are proposed, approved and run.

use std::{fs, os::unix::fs::PermissionsExt};

use super::*;

/// `mend NAME [then]` leaves a line in the file `ran`. It can then fail, wait for the file `go`, hang with a child in
/// another session, or empty the allowlist.
const MEND: &str = r#"#!/bin/sh
cd "$(dirname "$0")"; echo "$1" >> ran
case $2 in
  fail) echo "it broke"; exit 3;;
  wait) while [ ! -e go ] && [ -e mend ]; do sleep 0.02; done; echo finished;;
  hide) setsid sh -c 'echo $$ > child; exec sleep 600' & sleep 600;;
  revoke) : > allowed;;
  env) env; yes | head -c 1000000;;
esac
"#;

/// The model proposes what the alert's name or the question lists: steps are separated by `+`, and words by `_`.
pub async fn desk_on(postgres: &Postgres) -> OnCall {
    let mut on_call = OnCall::on(postgres, |it| {
        if it.last_input.contains("Is that safe?") {
            return Turn::text("It is.");
        }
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
    pub async fn proposal(&self, title: &str) -> String {
        let query = format!(
            "SELECT m.id FROM ops.remediations m JOIN ops.runs r ON r.job_id = m.turn_id WHERE title = '{title}'"
        );
        until(title, async || self.column(&query).await.pop()).await.unwrap()
    }

    pub async fn propose(&self, plan: &str) -> String {
        self.begin(plan, &format!("do:{plan}")).await;
        self.proposal(&format!("do:{plan}")).await
    }

    pub async fn approve(&self, id: &str) -> (u16, Value) {
        self.approve_with(id, json!({"note": "go"})).await
    }

    pub async fn approve_with(&self, id: &str, body: Value) -> (u16, Value) {
        let token = self.duty.get_or_init(async || self.token("duty", "operator").await.unwrap()).await;
        self.api()
            .ask_with(token, "POST", &format!("/v1/remediations/{id}/approve"), Some(body))
            .await
            .unwrap()
    }

    /// Lets the time of every watch run out.
    pub async fn end_watches(&self) {
        execute(
            &self.db,
            "UPDATE pitcrew.remediations SET watch_until = now() RETURNING pitcrew.wake(ARRAY[watch_job])",
        )
        .await;
    }

    pub async fn expect_state(&self, id: &str, state: &str) -> Value {
        self.wait_for(
            &format!("SELECT concat_ws(' ', state, outcome) FROM ops.remediations WHERE id = {id}"),
            &[state],
        )
        .await;
        self.get(&format!("/v1/remediations/{id}")).await
    }

    pub fn ran(&self) -> String {
        fs::read_to_string(self.dir().join("ran")).unwrap_or_default().replace('\n', " ")
    }

    pub async fn until_it_ran(&self, names: &str) {
        until(names, async || (self.ran() == names).then_some(())).await.unwrap();
    }
}
