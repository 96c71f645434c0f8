//! A release that really breaks a service. Its alert is investigated in Slack, where a rollback and a code fix are approved.

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use axum::{Router, http::StatusCode, routing::get};
use chrono::Utc;
use pitcrew_sim::{
    alerting::notification,
    checkout,
    fleet::{Fleet, Replica, until},
    http,
    model::{Conversation, Turn},
    slack::{FakeSlack, Message, ON_CALL},
};
use serde_json::json;
use tokio::net::TcpListener;

use super::pause::wait_for_enter;

const ALERT: &str = "CheckoutDown";

/// The lines of the model that makes the code fix.
pub fn repair_script() -> Vec<Turn> {
    vec![checkout::add_test(), checkout::mend(), checkout::publish()]
}

/// It knows only what the alert and its tools tell it.
pub fn script(conversation: &Conversation) -> Turn {
    let health = conversation.first_message.split_whitespace().find(|word| word.ends_with("/health"));
    let (probe, heard) = (format!("curl -si {}", health.unwrap_or_default()), &conversation.last_input);
    let after = |start: &str, end: char| heard.split_once(start)?.1.split(end).next();
    let turn = match (conversation.turn, after("To roll back: ", '\n'), after(" commit ", ' ')) {
        (0, ..) => Turn::call("bash", json!({"command": probe})).and_call("recent_changes", json!({})),
        (1, Some(command), Some(commit)) => {
            let step = json!([{"action": "Roll back to release 1", "command": command, "target": "checkout", "risk": "low"}]);
            Turn::text(&format!(
                "## Summary\nSince release 2, checkout fails for each amount with a leading zero. Roll it back.\n\n\
                 ## Cause\nCommit {commit} adds in the shell, which reads `08` as an octal number.\n\n\
                 ## Evidence\n- `$ {probe}` gave 500.\n- `$ recent_changes` shows that commit's deployment.\n\n\
                 ## Procedure\n```remediation\n{step}\n```\n\n{}",
                checkout::code_fix()
            ))
        }
        _ => Turn::text(
            "The demo's scripted model knows only the demo's own alert. Configure a model to ask it more.",
        ),
    };
    turn.after(Duration::from_millis(500))
}

pub struct Service {
    health: String,
    slack: FakeSlack,
}

fn rollback(releases: &Path) -> String {
    format!("ln -sf {0}/1.sh {0}/current.sh", releases.display())
}

fn take_an_order(releases: &Path) -> (StatusCode, String) {
    match Command::new("sh").args(["-c", ". ./current.sh; total 08 1"]).current_dir(releases).output() {
        Ok(output) if output.status.success() => (StatusCode::OK, "ok\n".into()),
        failed => {
            let said = failed.map_or_else(
                |error| error.to_string(),
                |output| String::from_utf8_lossy(&output.stderr).into(),
            );
            (
                StatusCode::INTERNAL_SERVER_ERROR,
                format!("release 2 cannot add 08 and 1: {said}To roll back: {}\n", rollback(releases)),
            )
        }
    }
}

fn show(message: &Message) {
    println!(
        "{}\n",
        message.text().lines().map(|line| format!("  slack | {line}")).collect::<Vec<_>>().join("\n")
    );
}

impl Service {
    /// Lets the fleet's runs reach it and read its repository, and its remediations roll it back.
    pub async fn start(fleet: &mut Fleet) -> Result<Self> {
        let (listener, releases): (_, PathBuf) =
            (TcpListener::bind("127.0.0.1:0").await?, fleet.dir().join("releases"));
        fs::create_dir(&releases)?;
        fs::write(releases.join("1.sh"), checkout::SOUND)?;
        fs::write(releases.join("2.sh"), checkout::FAULTY)?;
        symlink("2.sh", releases.join("current.sh"))?;
        fs::write(fleet.dir().join("allowlist"), regex::escape(&rollback(&releases)))?;
        let (address, slack) = (listener.local_addr()?, FakeSlack::start().await?);
        let routes = Router::new().route("/health", get(async move || take_an_order(&releases)));
        tokio::spawn(axum::serve(listener, routes).into_future());
        fleet.set("PITCREW_REMEDIATION_ALLOWLIST", "allowlist");
        fleet.set("PITCREW_REMEDIATION_VERIFY_SECONDS", "3");
        fleet.set("PITCREW_RUN_HOSTS", address.to_string());
        fleet.set("PITCREW_ALERT_REPOS", format!("alertname=Checkout* {}", checkout::NAME));
        fleet.set_all(slack.env());
        Ok(Self { health: format!("http://{address}/health"), slack })
    }

    async fn status(&self) -> Result<u16> {
        Ok(http().get(&self.health).send().await?.status().as_u16())
    }

    /// Presses a button of the thread, if the model's report has led to one with this label.
    async fn press(&self, server: &Replica, label: &str) -> Result<bool> {
        let Some(message) =
            self.slack.messages().into_iter().find(|it| it.text().contains(&format!("[{label}]")))
        else {
            println!("The model proposed nothing with a button \"{label}\".");
            return Ok(false);
        };
        if !wait_for_enter(&format!("Nothing happens until a person approves. Press Enter for \"{label}\"."))
            .await
        {
            println!("The demo presses \"{label}\".\n");
        }
        Ok(self.slack.press(&message, label, ON_CALL)?.post(&server.url("")).await? == 200)
    }

    pub async fn show(&self, fleet: &Fleet, server: &Replica) -> Result<()> {
        let repo = checkout::stock(fleet.forge(), "version: 1\n").await?;
        ensure!(self.status().await? == 500, "the service should be broken");
        println!(
            "\nRelease 2 of {} passed CI and was deployed. Now {} answers 500, and {ALERT} fires.\n",
            checkout::NAME,
            self.health
        );
        let (sender, starts_at) = (fleet.token("monitor", "sender").await?, Utc::now());
        let tell = async |is_firing| {
            let mut alert = notification(ALERT, starts_at, is_firing);
            alert["alerts"][0]["annotations"] =
                json!({"summary": format!("The probe of {} fails", self.health)});
            server.ask_with(&sender, "POST", "/webhooks/alertmanager", Some(alert)).await
        };
        // A real model may take its time.
        let wait_until = async |query: &'static str| {
            while !sqlx::query_scalar(query).fetch_one(&fleet.db).await? {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
            anyhow::Ok(())
        };
        tell(true).await?;
        wait_until("SELECT count(*) > 0 FROM ops.reports WHERE state <> 'pending'").await?;
        self.slack.messages().iter().for_each(show);

        if self.press(server, "Approve").await? {
            show(&self.slack.message_with(&["Step 1 ran"]).await?);
            until("the service to recover", async || {
                self.status().await.ok().filter(|status| *status == 200)
            })
            .await?;
            println!("The service answers 200, and {ALERT} is resolved.\n");
            tell(false).await?;
            show(&self.slack.message_with(&["The fix "]).await?);
        }
        if self.press(server, "Open a pull request").await? {
            wait_until("SELECT count(*) > 0 FROM ops.code_fixes WHERE repair_state NOT IN ('queued', 'running', 'waiting')").await?;
            let pull = repo
                .pull_requests()
                .pop()
                .context("the repair ended with no pull request. The console says why")?;
            show(&self.slack.message_with(&["awaits review"]).await?);
            println!(
                "Pull request #{} in {}: {}\n{}",
                pull.number,
                checkout::NAME,
                pull.title,
                pull.body.trim().lines().next().unwrap_or_default()
            );
        }
        Ok(())
    }
}
