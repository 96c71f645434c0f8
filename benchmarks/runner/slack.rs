//! An alert to its report in a Slack thread, and a press to its acknowledgement, with an instant scripted model.

use std::{path::Path, time::Instant};

use anyhow::{Result, ensure};
use chrono::Utc;
use pitcrew_sim::{
    alerting::notification,
    fleet::{Fleet, Postgres, until},
    model::{FakeModel, Turn, Wire},
    shop,
    slack::{FakeSlack, ON_CALL},
};

use crate::figures::{Report, Target, median, percentile};

pub async fn measure(pitcrew: &Path, postgres: &Postgres, samples: u16, report: &mut Report) -> Result<()> {
    let model = FakeModel::start(|conversation| {
        match conversation.first_message.split_whitespace().find(|word| word.starts_with("Thread")) {
            Some(name) if conversation.turn > 0 => {
                Turn::text(&format!("## Summary\n{name} is up.\n## Evidence\n`$ echo up`"))
            }
            _ => shop::bash("echo up"),
        }
    });
    let (model, slack, mut fleet) =
        (model.await?, FakeSlack::start().await?, Fleet::new(pitcrew, postgres, &[]).await?);
    fleet.set_all(model.env(Wire::Anthropic).into_iter().chain(slack.env()));
    let (server, mut reports, mut presses) = (fleet.serve(4).await?, Vec::new(), Vec::new());
    for sample in 0..samples {
        let started = Instant::now();
        server
            .post("/webhooks/alertmanager", notification(&format!("Thread{sample}"), Utc::now(), true))
            .await?;
        let message = slack.message_with(&[&format!("Thread{sample} is up"), "[Useful]"]).await?;
        reports.push(started.elapsed().as_secs_f64() * 1e3);

        let (press, started) = (slack.press(&message, "Useful", ON_CALL)?, Instant::now());
        ensure!(press.post(&server.url("")).await? == 200, "a press was refused");
        presses.push(started.elapsed().as_secs_f64() * 1e3);
        let is_idle = "SELECT count(*) = 0 FROM ops.jobs WHERE state IN ('ready', 'running')";
        until("the fleet to be idle", async || {
            sqlx::query_scalar(is_idle).fetch_one(&fleet.db).await.ok().filter(|is_idle: &bool| *is_idle)
        })
        .await?;
    }
    report.add(
        "alert to its report in a Slack thread, median",
        median(&reports),
        "ms",
        Some(Target::AtMost(300.0)),
    );
    report.add(
        "a press in Slack to its acknowledgement, p95",
        percentile(&presses, 0.95),
        "ms",
        Some(Target::AtMost(100.0)),
    );
    Ok(())
}
