//! A service that a stale lock file really breaks: its alert is investigated, approved, remediated and seen to recover.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Result, ensure};
use axum::{Router, http::StatusCode, routing::get};
use chrono::Utc;
use pitcrew_sim::{
    alerting::notification,
    fleet::{Fleet, Replica, until},
    http,
    model::{Conversation, Turn},
};
use serde_json::{Value, json};
use tokio::{net::TcpListener, time::Instant};

use super::pause::wait_for_enter;

const ALERT: &str = "CheckoutDown";

/// It knows only what the alert and its commands tell it.
pub fn script(conversation: &Conversation) -> Turn {
    let word =
        |text: &str, ending| text.split_whitespace().find(|word| word.ends_with(ending)).map(String::from);
    let probe = format!("curl -si {}", word(&conversation.first_message, "/health").unwrap_or_default());
    let turn = match (conversation.turn, word(&conversation.last_input, ".lock")) {
        (0, _) => Turn::call("bash", json!({"command": probe})),
        (1, Some(lock)) => {
            let step = json!([{"action": "Remove the stale lock", "command": format!("rm {lock}"), "target": "checkout", "risk": "low"}]);
            Turn::text(&format!(
                "## Summary\nCheckout answers 503 to every request, because a process that has ended left its lock behind.\n\n\
                 ## Cause\nThe service takes `{lock}` for each order, and finds it taken.\n\n\
                 ## Evidence\n- `$ {probe}` gave 503, and named the lock.\n\n\
                 ## Unknowns\nWhy that process ended.\n\n## Procedure\n```remediation\n{step}\n```"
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
    lock: PathBuf,
}

fn take_an_order(lock: &Path) -> (StatusCode, String) {
    match File::create_new(lock).and_then(|_| fs::remove_file(lock)) {
        Ok(()) => (StatusCode::OK, "ok\n".into()),
        Err(error) => {
            let holder = fs::read_to_string(lock).unwrap_or_default();
            let outcome = if Path::new("/proc").join(&holder).exists() { "is running" } else { "has ended" };
            let cause = format!(
                "cannot take {} ({error}). Its holder, process {holder}, {outcome}.\n",
                lock.display()
            );
            (
                StatusCode::SERVICE_UNAVAILABLE,
                format!("{cause}The runbook's cure for that is `rm` with the lock's path.\n"),
            )
        }
    }
}

impl Service {
    /// Lets the fleet's runs reach it, and its remediations remove its lock.
    pub async fn start(fleet: &mut Fleet) -> Result<Self> {
        let (listener, lock) = (TcpListener::bind("127.0.0.1:0").await?, fleet.dir().join("checkout.lock"));
        let (address, held) = (listener.local_addr()?, lock.clone());
        let routes = Router::new().route("/health", get(async move || take_an_order(&held)));
        tokio::spawn(axum::serve(listener, routes).into_future());
        fs::write(fleet.dir().join("allowlist"), format!("rm {}\n", regex::escape(&lock.to_string_lossy())))?;
        fleet.set("PITCREW_REMEDIATION_ALLOWLIST", "allowlist");
        fleet.set("PITCREW_REMEDIATION_VERIFY_SECONDS", "3");
        fleet.set("PITCREW_RUN_HOSTS", address.to_string());
        Ok(Self { health: format!("http://{address}/health"), lock })
    }

    async fn status(&self) -> Result<u16> {
        Ok(http().get(&self.health).send().await?.status().as_u16())
    }

    pub async fn show(&self, fleet: &Fleet, server: &Replica) -> Result<()> {
        let crashed =
            tokio::process::Command::new("sh").args(["-c", r#"printf $$ > "$0""#]).arg(&self.lock).status();
        ensure!(crashed.await?.success() && self.status().await? == 503, "the service should be broken");
        println!(
            "\nA process of the checkout service ended and left its lock. {} answers 503.\n",
            self.health
        );

        let sender = fleet.token("monitor", "sender").await?;
        let (started, starts_at) = (Instant::now(), Utc::now());
        let say =
            |who: &str, what: String| println!("{:5.1}s  {who:8}  {what}", started.elapsed().as_secs_f64());
        let tell = async |is_firing| {
            let mut alert = notification(ALERT, starts_at, is_firing);
            alert["alerts"][0]["annotations"] =
                json!({"summary": format!("The probe of {} fails", self.health)});
            server
                .ask_with(&sender, "POST", "/webhooks/alertmanager", Some(alert))
                .await
                .map(|(_, answer)| answer["groups"][0].clone())
        };
        let key = tell(true).await?["session_key"].as_str().unwrap_or_default().to_owned();
        say("monitor", format!("{ALERT} fires"));
        let report = loop {
            match server.get(&format!("/sessions/{key}/final")).await?.1["text"].take() {
                Value::String(text) => break text,
                _ => tokio::time::sleep(Duration::from_millis(20)).await,
            }
        };
        let run = server.get(&format!("/v1/runs/{key}")).await?.1;
        say("run", format!("reported; evidence verified: {}\n\n{report}\n", run["verified"]));

        let proposal = server.get("/v1/remediations").await?.1["proposals"][0].take();
        let Some(id) = proposal["id"].as_str() else {
            println!("The model proposed no procedure, so the service stays broken.");
            return Ok(());
        };
        let by = if wait_for_enter("Nothing runs until a person approves it. Press Enter to approve.").await {
            "you"
        } else {
            "the demo"
        };
        let (status, answer) =
            server.post(&format!("/v1/remediations/{id}/approve"), json!({"by": by})).await?;
        if status != 200 {
            println!("The approval was refused, so the service stays broken: {}", answer["detail"]);
            return Ok(());
        }
        say("approval", format!("remediation {id} was approved by {by}"));
        let ended = async || {
            let reason = sqlx::query_scalar(
                "SELECT state || ': ' || reason FROM ops.remediations WHERE finished_at IS NOT NULL",
            );
            reason.fetch_optional(&fleet.db).await.ok()?
        };
        say("worker", until("the remediation to end", ended).await?);
        ensure!(self.status().await? == 200, "the service did not recover");
        tell(false).await?;
        say("monitor", format!("the service answers 200, and {ALERT} is resolved"));
        let card = async || {
            let card = "SELECT state, coalesce('verified by ' || verified_by, reason) FROM ops.board WHERE kind = 'run'";
            sqlx::query_as::<_, (String, String)>(card).fetch_one(&fleet.db).await
        };
        let (state, reason) = card().await?;
        say("board", format!("{state}: {reason}"));
        let (state, reason) =
            until("the watch to end", async || card().await.ok().filter(|it| it.0 != "verifying")).await?;
        say("board", format!("{state}, {reason}"));
        Ok(())
    }
}
