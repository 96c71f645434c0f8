//! The part of a chaos run that happens in Slack: each press and reply comes three times, and must count once.

use std::{collections::HashSet, time::Duration};

use anyhow::Result;
use futures_util::future::try_join_all;
use pitcrew_sim::{
    fleet::Fleet,
    slack::{FakeSlack, ON_CALL, Payload},
};
use tokio::sync::watch;

use crate::figures::{Report, Target};

/// Approves an alert's procedure with its button, and replies in its thread. `earlier` messages came before the alert.
pub async fn approve_and_reply(
    slack: &FakeSlack,
    earlier: usize,
    alert: &str,
    addresses: &watch::Receiver<Vec<String>>,
) -> Result<()> {
    let procedure = slack.message_since(earlier, &[&format!("mark {alert} 1"), "[Approve]"]).await?;
    let reply = slack.say(&procedure.channel, Some(procedure.thread()), ON_CALL, "Is that safe?");
    for payload in [slack.press(&procedure, "Approve", ON_CALL)?, reply] {
        try_join_all([0, 1, 2].map(|first| deliver(&payload, addresses, first))).await?;
    }
    Ok(())
}

async fn deliver(payload: &Payload, addresses: &watch::Receiver<Vec<String>>, first: usize) -> Result<()> {
    for turn in first..300 {
        let url = addresses.borrow().iter().cycle().nth(turn % 8).cloned().unwrap_or_default();
        if payload.post(&url).await.is_ok_and(|status| status == 200) {
            return Ok(());
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    anyhow::bail!("no receiver acknowledged what Slack sent")
}

/// `worked` is the number of alerts that were approved and replied to in Slack.
pub async fn check(fleet: &Fleet, slack: &FakeSlack, worked: usize, report: &mut Report) -> Result<()> {
    let counts = "SELECT (SELECT count(*) FROM ops.remediations WHERE approved_by LIKE 'slack:%'),
                         count(*), count(DISTINCT run_id), (SELECT count(*) FROM pitcrew.slack_posts)
                  FROM ops.run_turns WHERE cause = 'follow_up'";
    let (approved, replies, replied_to, recorded): (i64, i64, i64, i64) =
        sqlx::query_as(counts).fetch_one(&fleet.db).await?;
    let reports: Vec<String> = sqlx::query_scalar("SELECT run_id || ':report:' || key FROM ops.reports")
        .fetch_all(&fleet.db)
        .await?;
    let (messages, worked) = (slack.messages(), worked as i64);
    let posted: HashSet<_> =
        messages.iter().filter_map(|it| it.body["metadata"]["event_payload"]["key"].as_str()).collect();
    report.add("presses in Slack, and as many replies, each sent three times", worked as f64, "", None);
    report.add("messages in Slack's threads", recorded as f64, "", None);
    report.add(
        "of those, posted again by a worker that was taken for dead",
        (messages.len() - posted.len()) as f64,
        "",
        None,
    );
    for (name, value) in [
        ("presses or replies lost", (worked - approved).abs() + (worked - replied_to).abs()),
        ("replies acted on twice", replies - replied_to),
        (
            "reports missing from their thread",
            reports.iter().filter(|key| !posted.contains(key.as_str())).count() as i64,
        ),
    ] {
        report.add(name, value as f64, "", Some(Target::AtMost(0.0)));
    }
    Ok(())
}
