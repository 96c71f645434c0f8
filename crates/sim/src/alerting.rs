//! Senders of alerts: a real Alertmanager, and the body of its webhook for those who need many.

use std::{
    fs,
    process::{Child, Command, Stdio},
};

use anyhow::{Context, Result};
use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::fleet::until;

/// One critical alert, grouped by its name, as version 4 of the webhook has it.
pub fn notification(name: &str, starts_at: DateTime<Utc>, is_firing: bool) -> Value {
    let status = if is_firing { "firing" } else { "resolved" };
    let (labels, annotations) = (
        json!({"alertname": name, "severity": "critical"}),
        json!({"summary": format!("{name} is {status}")}),
    );
    json!({
        "version": "4",
        "receiver": "pitcrew",
        "status": status,
        "groupKey": format!("{{}}:{{alertname={name:?}}}"),
        "groupLabels": {"alertname": name},
        "commonLabels": labels,
        "commonAnnotations": annotations,
        "externalURL": "http://alertmanager.example.com",
        "truncatedAlerts": 0,
        "alerts": [{
            "status": status,
            "labels": labels,
            "annotations": annotations,
            "startsAt": starts_at,
            "endsAt": if is_firing { json!("0001-01-01T00:00:00Z") } else { json!(Utc::now()) },
            "generatorURL": "http://prometheus.example.com/graph",
            "fingerprint": hex::encode(&Sha256::digest(labels.to_string())[..8]),
        }],
    })
}

/// Killed when dropped, and with the thread that started it.
pub struct Alertmanager {
    pub url: String,
    child: Child,
    _dir: TempDir,
}

impl Alertmanager {
    /// Starts an Alertmanager. It groups by alert name, and sends each group to all of these addresses,
    /// several times a second.
    pub async fn start(webhooks: &[String], token: &str) -> Result<Self> {
        let hook = |url| json!({"url": url, "http_config": {"authorization": {"credentials": token}}});
        let config = json!({
            "route": {"receiver": "pitcrew", "group_by": ["alertname"], "group_wait": "100ms", "group_interval": "300ms", "repeat_interval": "300ms"},
            "receivers": [{"name": "pitcrew", "webhook_configs": webhooks.iter().map(hook).collect::<Vec<_>>()}],
        });
        let dir = tempfile::tempdir()?;
        fs::write(dir.path().join("config.yml"), config.to_string())?;
        let (log, mut command) = (dir.path().join("log"), Command::new("/usr/bin/setpriv"));
        command.args([
            "--pdeathsig",
            "KILL",
            "prometheus-alertmanager",
            "--config.file=config.yml",
            "--storage.path=data",
        ]);
        command.args(["--web.listen-address=127.0.0.1:0", "--cluster.listen-address="]).current_dir(&dir);
        let child = command.stdin(Stdio::null()).stderr(fs::File::create(&log)?).spawn()?;
        let mut this = Self { url: String::new(), child, _dir: dir };
        let port = async || {
            let log = fs::read_to_string(&log).ok()?;
            log.lines()
                .find(|line| line.contains("Listening on"))?
                .rsplit_once("127.0.0.1:")?
                .1
                .trim()
                .parse::<u16>()
                .ok()
        };
        let port = until("Alertmanager to listen", port)
            .await
            .with_context(|| fs::read_to_string(&log).unwrap_or_default())?;
        this.url = format!("http://127.0.0.1:{port}");
        Ok(this)
    }

    /// Tells it of alerts with these labels, as Prometheus does.
    pub async fn tell(&self, alerts: &[Value], starts_at: DateTime<Utc>, is_firing: bool) -> Result<()> {
        let ends_at = Utc::now() + TimeDelta::minutes(if is_firing { 10 } else { 0 });
        let alerts: Vec<_> = alerts
            .iter()
            .map(|labels| json!({"labels": labels, "startsAt": starts_at, "endsAt": ends_at}))
            .collect();
        crate::http()
            .post(format!("{}/api/v2/alerts", self.url))
            .json(&alerts)
            .send()
            .await?
            .error_for_status()?;
        Ok(())
    }
}

impl Drop for Alertmanager {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
