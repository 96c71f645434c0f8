//! The alerts of a chaos run: each is investigated, approved three times at once, remediated and resolved.

use std::{collections::HashSet, fs, os::unix::fs::PermissionsExt, sync::Arc, time::Duration};

use anyhow::Result;
use chrono::Utc;
use futures_util::future::try_join_all;
use pitcrew_sim::{
    alerting::notification,
    fleet::{Fleet, TOKEN},
    http,
    inbox::Inbox,
    model::{Conversation, Turn},
    shop,
    slack::FakeSlack,
};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::verdict::expect_none;
use crate::figures::{Report, Target};

const PREFIX: &str = "case-alert-";
/// Leaves a line that no database had a part in, and takes long enough for a fault to land in it.
const MARK: &str = "#!/bin/sh\necho \"$1 $2\" >> \"$(dirname \"$0\")/marks\"; sleep 0.2\n";

/// Ends the watch of every fix whose alert has recovered. The window is longer than any fault, and is not waited out.
pub async fn end_watches(fleet: &Fleet) -> Result<()> {
    let end = "UPDATE pitcrew.remediations SET watch_until = now() WHERE outcome = 'verifying' AND quiet_since IS NOT NULL
               RETURNING pitcrew.wake(ARRAY[watch_job])";
    Ok(sqlx::query(end).execute(&fleet.db).await.map(drop)?)
}

/// `None` for a repair's conversation.
pub fn script(conversation: &Conversation) -> Option<Turn> {
    let name = conversation.first_message.split_whitespace().find(|word| word.starts_with(PREFIX))?;
    let steps =
        [1, 2].map(|n| json!({"action": "mark", "command": format!("mark {name} {n}"), "target": name}));
    Some(match conversation.turn {
        0 => shop::bash("echo up"),
        2.. => Turn::text("It is safe.\n## Evidence\n`$ echo up`"),
        _ => Turn::text(&format!(
            "Found.\n## Evidence\n`$ echo up`\n## Procedure\n```remediation\n{}\n```",
            json!(steps)
        )),
    })
}

pub fn prepare(fleet: &mut Fleet) -> Result<Arc<Inbox>> {
    let (dir, inbox) = (fleet.dir().to_owned(), Inbox::start()?);
    fs::create_dir(dir.join("bin"))?;
    fs::write(dir.join("bin/mark"), MARK)?;
    fs::set_permissions(dir.join("bin/mark"), fs::Permissions::from_mode(0o755))?;
    fs::write(dir.join("allowlist"), format!("mark {PREFIX}[0-9]+ [12]\n"))?;
    fleet.set("PATH", format!("{}:{}/bin", std::env::var("PATH")?, dir.display()));
    fleet.set("PITCREW_REMEDIATION_ALLOWLIST", "allowlist");
    fleet.set("PITCREW_REMEDIATION_TIMEOUT_SECONDS", "5");
    fleet.set_all(inbox.env());
    Ok(Arc::new(inbox))
}

/// With `slack`, the approval is given there. What it gives up on, the verdict counts.
pub async fn live_through(
    n: u64,
    inbox: Arc<Inbox>,
    slack: Option<Arc<FakeSlack>>,
    sender: String,
    addresses: watch::Receiver<Vec<String>>,
) -> Result<()> {
    let (name, starts_at) = (format!("{PREFIX}{n}"), Utc::now());
    let slack = slack.map(|slack| (slack.message_count(), slack));
    thrice(&addresses, &sender, "/webhooks/alertmanager", notification(&name, starts_at, true)).await?;
    let report = inbox.report_with(&format!("{name} ")).await?;
    let path = format!("/v1/remediations/{}", report["actions"][0]["ref"].as_str().unwrap_or("0"));
    match slack {
        Some((earlier, slack)) => super::slack::approve_and_reply(&slack, earlier, &name, &addresses).await?,
        None => thrice(&addresses, TOKEN, &format!("{path}/approve"), json!({})).await?,
    }
    for _ in 0..400 {
        if !matches!(
            call(&addresses, TOKEN, 0, &path, None).await?["status"].as_str(),
            Some("proposed" | "running")
        ) {
            break;
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    thrice(&addresses, &sender, "/webhooks/alertmanager", notification(&name, starts_at, false)).await
}

async fn thrice(
    addresses: &watch::Receiver<Vec<String>>,
    token: &str,
    path: &str,
    body: Value,
) -> Result<()> {
    try_join_all([0, 1, 2].map(|first| call(addresses, token, first, path, Some(&body)))).await.map(drop)
}

/// Asks one receiver after another until one has an answer other than 503.
async fn call(
    addresses: &watch::Receiver<Vec<String>>,
    token: &str,
    first: usize,
    path: &str,
    body: Option<&Value>,
) -> Result<Value> {
    for turn in first..300 {
        let url = addresses.borrow().iter().cycle().nth(turn % 8).cloned().unwrap_or_default() + path;
        let request = body.map_or_else(|| http().get(&url), |body| http().post(&url).json(body));
        if let Ok(response) = request.bearer_auth(token).send().await
            && response.status() != 503
            && let (status, Ok(answer)) = (response.status(), response.json().await)
        {
            // A second approval may be refused, but no notification.
            let is_refused =
                status.is_server_error() || path.starts_with("/webhooks") && !status.is_success();
            anyhow::ensure!(!is_refused, "{path} was answered with {status}: {answer}");
            return Ok(answer);
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    anyhow::bail!("no receiver answered {path}")
}

/// An alert's run and its remediation, as the database has them.
#[derive(sqlx::FromRow)]
struct Run {
    name: String,
    /// The remediation's state and outcome.
    state: String,
    report_id: String,
    /// The id of the report on how the remediation ended.
    ending_id: String,
    /// How many of its commands are recorded as successful.
    recorded: i64,
    /// Describes a run that did not end verified, recovered and with a remediation.
    oddity: Option<String>,
}

pub async fn check(fleet: &Fleet, inbox: &Inbox, alerts: usize, report: &mut Report) -> Result<()> {
    let rows = "SELECT r.title AS name, concat_ws(' ', m.state, m.outcome) AS state, 'turn:' || r.id AS report_id,
                       CASE m.state WHEN 'executed' THEN 'outcome:' || m.id ELSE format('remediation:%s:%s', m.id, m.state) END AS ending_id,
                       (SELECT count(*) FROM jsonb_array_elements(m.results) it WHERE it->>'exit' = '0') AS recorded,
                       CASE WHEN r.verified IS NOT TRUE OR r.recovered_at IS NULL OR m.id IS NULL THEN format(
                           '%s (%s), verified %L, recovered at %L, with remediation %L', r.state, r.reason, r.verified, r.recovered_at, m.id) END AS oddity
                FROM ops.runs r LEFT JOIN ops.remediations m ON m.run_id = r.id";
    let rows: Vec<Run> = sqlx::query_as(rows).fetch_all(&fleet.db).await?;
    let runs: i64 = sqlx::query_scalar("SELECT count(*) FROM ops.run_turns WHERE cause <> 'follow_up'")
        .fetch_one(&fleet.db)
        .await?;
    let marks = fs::read_to_string(fleet.dir().join("bin/marks")).unwrap_or_default();
    let (ran, letters) = (marks.lines().collect::<HashSet<_>>(), inbox.reports());
    let arrived: HashSet<_> =
        letters.iter().filter_map(|letter| letter["meta"]["report_id"].as_str()).collect();
    let in_slack = json!(inbox.slack()).to_string();

    let titles: HashSet<_> = rows.iter().map(|row| &row.name).collect();
    let without_run = (0..alerts).map(|n| format!("{PREFIX}{n}")).filter(|name| !titles.contains(name));
    let mut lost: Vec<_> = without_run.map(|name| format!("{name} has no run")).collect();
    let mut misrecorded = Vec::new();
    for Run { name, state, report_id, ending_id, recorded, oddity } in &rows {
        if let Some(oddity) = oddity {
            lost.push(format!("The run of {name} is {oddity}"));
            continue;
        }
        let missing = [report_id, ending_id].into_iter().filter(|id| !arrived.contains(id.as_str()));
        lost.extend(missing.map(|id| format!("Report {id} of {name} did not reach the return URL")));
        lost.extend(
            (!in_slack.contains(&format!("{name} "))).then(|| format!("No report of {name} reached Slack")),
        );
        let steps = [1, 2].map(|n| ran.contains(&*format!("{name} {n}")));
        let unrecorded = steps.iter().filter(|ran| **ran).count() as i64 - recorded;
        let is_right = match state.as_str() {
            "executed held" => steps == [true, true] && unrecorded == 0,
            "outcome_unknown" => steps != [false, true] && (0..=1).contains(&unrecorded),
            // A result that came after its worker was given up on.
            "failed" => steps != [false, true] && unrecorded == 0,
            _ => false,
        };
        misrecorded.extend((!is_right).then(|| {
            format!("The remediation of {name} is {state} with {recorded} results, and ran {steps:?}")
        }));
    }
    let with = |state: &str| rows.iter().filter(|row| row.state == state).count() as f64;
    report.add("alerts, each sent, approved and resolved three times", alerts as f64, "", None);
    report.add("remediations that were executed and held", with("executed held"), "", None);
    report.add("remediations stopped as outcome unknown", with("outcome_unknown"), "", None);
    report.add("remediations stopped by a lost lease, with their result known", with("failed"), "", None);
    report.add("reports sent again, with the same id", (letters.len() - arrived.len()) as f64, "", None);
    expect_none(report, "reports or outcomes lost", lost);
    expect_none(report, "remediations whose record differs from what ran", misrecorded);
    for (name, value) in [
        ("alerts with more than one run or turn", (runs as usize).saturating_sub(alerts)),
        ("commands run twice", marks.lines().count() - ran.len()),
    ] {
        report.add(name, value as f64, "", Some(Target::AtMost(0.0)));
    }
    Ok(())
}
