//! One running `pitcrew` process, and its log.

use std::{
    io::{BufRead, BufReader},
    os::unix::process::CommandExt,
    process::{Child, Command, ExitStatus, Stdio},
};

use anyhow::{Context, Result, anyhow};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tokio::{sync::watch, time::timeout};

use super::waiting::{PATIENCE, until};
use crate::forge::{Delivery, Kind};

/// A running `pitcrew`, which is killed when this is dropped.
pub struct Replica {
    child: Child,
    log: watch::Receiver<Vec<String>>,
}

impl Replica {
    pub fn spawn(mut command: Command) -> Result<Self> {
        let mut child = command.process_group(0).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
        let stderr = BufReader::new(child.stderr.take().context("standard error is piped")?);
        let (lines, log) = watch::channel(Vec::new());
        std::thread::spawn(move || {
            stderr.lines().map_while(Result::ok).for_each(|line| lines.send_modify(|log| log.push(line)))
        });
        Ok(Self { child, log })
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Whether `ops.jobs.worker` or `ops.steps.worker` names this process.
    pub fn is_named(&self, worker: &str) -> bool {
        worker.ends_with(&format!(":{}", self.pid()))
    }

    pub fn log(&self) -> String {
        self.log.borrow().join("\n")
    }

    /// The first line of its log that holds `text`.
    pub async fn wait_for_log(&self, text: &str) -> Result<Value> {
        let mut log = self.log.clone();
        let seen =
            timeout(PATIENCE, log.wait_for(|lines| lines.iter().any(|line| line.contains(text)))).await;
        drop(seen);
        self.find(text).ok_or_else(|| anyhow!("pitcrew never logged {text:?}:\n{}", self.log()))
    }

    fn find(&self, text: &str) -> Option<Value> {
        let log = self.log.borrow();
        let line = log.iter().find(|line| line.contains(text))?;
        Some(serde_json::from_str(line).unwrap_or_else(|_| line.as_str().into()))
    }

    /// The address of one of a server's routes.
    pub fn url(&self, path: &str) -> String {
        let listening = self.find("listening").unwrap_or_default();
        format!("{}{path}", listening["url"].as_str().unwrap_or("http://127.0.0.1:0"))
    }

    /// Asks a route with the token, and returns the status and the JSON.
    pub async fn get(&self, path: &str) -> Result<(u16, Value)> {
        self.ask("GET", path, None).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Result<(u16, Value)> {
        self.ask("POST", path, Some(body)).await
    }

    pub async fn ask(&self, method: &str, path: &str, body: Option<Value>) -> Result<(u16, Value)> {
        self.ask_with(TOKEN, method, path, body).await
    }

    pub async fn ask_with(
        &self,
        token: &str,
        method: &str,
        path: &str,
        body: Option<Value>,
    ) -> Result<(u16, Value)> {
        let mut request = crate::http().request(method.parse()?, self.url(path)).bearer_auth(token);
        if let Some(body) = body {
            request = request.json(&body);
        }
        let response = request.send().await?;
        Ok((response.status().as_u16(), response.json().await?))
    }

    pub fn webhook_url(&self, kind: Kind) -> String {
        self.url(&format!("/webhooks/{}", kind.name()))
    }

    /// Sends a delivery that should start a repair, and returns the repair's id.
    pub async fn start_repair(&self, delivery: &Delivery) -> Result<i64> {
        let (status, answer) = delivery.send(self.webhook_url(delivery.kind)).await?;
        answer["repair_id"].as_i64().filter(|_| status == 202).with_context(|| format!("{status} {answer}"))
    }

    pub fn signal(&self, signal: Signal) -> Result<()> {
        Ok(kill_process(Pid::from_child(&self.child), signal)?)
    }

    pub async fn exit(&mut self) -> Result<ExitStatus> {
        until("pitcrew to exit", async || self.child.try_wait().ok()?).await
    }

    /// Returns the process's resident memory.
    pub fn memory_bytes(&self) -> Result<u64> {
        self.status_bytes("VmRSS:")
    }

    /// Returns the part of its resident memory that is no file's, such as the program's own.
    pub fn own_memory_bytes(&self) -> Result<u64> {
        self.status_bytes("RssAnon:")
    }

    /// Returns the most that has been resident so far.
    pub fn peak_memory_bytes(&self) -> Result<u64> {
        self.status_bytes("VmHWM:")
    }

    fn status_bytes(&self, field: &str) -> Result<u64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.pid()))?;
        let line =
            status.lines().find_map(|line| line.strip_prefix(field)).context("the process has ended")?;
        Ok(line.trim_end_matches("kB").trim().parse::<u64>()? * 1024)
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("--- log of pitcrew {} ---\n{}", self.pid(), self.log());
        }
    }
}

/// Every fleet's `PITCREW_TOKEN`.
pub const TOKEN: &str = "the-fleets-own-token";
