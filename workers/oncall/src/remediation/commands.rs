//! The commands that were started on this host. Each has an order file, which its supervisor keeps locked, and then
//! a result file. Any worker with the same data folder can therefore wait for one, and record its result.

use std::{
    fs::{self, File},
    io::{self, Seek},
    os::unix::fs::DirBuilderExt,
    path::PathBuf,
    process::Stdio,
    sync::Arc,
    time::Duration,
};

use pitcrew_fix::OutputLimiter;
use pitcrew_queue::{Db, retry_on_outage};
use pitcrew_sandbox::{Exit, Output};

use super::{
    rules::RemediationContext,
    supervisor::{Order, RawResult, SUPERVISOR_ARGUMENT},
};
use crate::{
    queries::records::{self, Which},
    rules::commands::{CommandId, Ran},
};

const OUTPUT_BYTES: usize = 16 * 1024;
const LOOK_PERIOD: Duration = Duration::from_millis(20);
const SWEEP_PERIOD: Duration = Duration::from_secs(2);

/// What this host knows of a command.
pub(super) enum Found {
    Ended(Ran),
    Running,
    /// Its supervisor has died without a result, as when the host or the container was restarted.
    Lost,
    /// It was started elsewhere, or its result has been recorded.
    Nothing,
}

impl RemediationContext {
    fn file(&self, CommandId { remediation, number, lease }: CommandId, kind: &str) -> PathBuf {
        self.folder.join(format!("{remediation}-{number}-{lease}.{kind}"))
    }

    /// Lists the commands that have an order file.
    fn known(&self) -> Vec<CommandId> {
        let read = |entry: fs::DirEntry| {
            let name = entry.file_name();
            let mut parts = name.to_str()?.strip_suffix(".order")?.split('-');
            let (remediation, number) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
            Some(CommandId { remediation, number, lease: parts.next()?.parse().ok()? })
        };
        fs::read_dir(&self.folder).into_iter().flatten().flatten().filter_map(read).collect()
    }

    /// Starts a command under a supervisor of its own.
    pub(super) fn start(&self, id: CommandId, arguments: Vec<String>) -> io::Result<()> {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        let unfinished = self.file(id, "draft");
        let mut order = File::options().read(true).write(true).create_new(true).open(&unfinished)?;
        order.lock()?;
        let keep = OutputLimiter { redactor: &self.redactor, bytes: OUTPUT_BYTES }.to_capture();
        let result_file = std::path::absolute(self.file(id, "result"))?;
        serde_json::to_writer(&order, &Order { arguments, timeout: self.rules.timeout, keep, result_file })?;
        order.rewind()?;
        fs::rename(unfinished, self.file(id, "order"))?;
        // The lock goes with the open file. This path is the running binary even after an upgrade has replaced it.
        let mut supervisor = tokio::process::Command::new("/proc/self/exe");
        supervisor
            .arg0("pitcrew")
            .arg(SUPERVISOR_ARGUMENT)
            .env_clear()
            .envs(self.environment.iter().cloned());
        supervisor.stdin(order).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(drop)
    }

    fn look(&self, id: CommandId) -> Found {
        // The lock is tried first, since a supervisor lets go of it only after it has written the result.
        let is_running =
            File::open(self.file(id, "order")).ok().map(|order| order.try_lock_shared().is_err());
        let result =
            fs::read(self.file(id, "result")).ok().and_then(|json| serde_json::from_slice(&json).ok());
        match (result, is_running) {
            (Some(RawResult { exit, ms, bytes, cut }), _) => {
                let shown = OutputLimiter { redactor: &self.redactor, bytes: OUTPUT_BYTES };
                Found::Ended(Ran {
                    exit,
                    ms,
                    output: shown.fit(Output { exit: Exit::Code(exit), bytes, cut }).into(),
                })
            }
            (None, Some(true)) => Found::Running,
            (None, Some(false)) if self.file(id, "order").exists() => Found::Lost,
            (None, _) => Found::Nothing,
        }
    }

    /// Waits for as long as the command runs on this host.
    pub(super) async fn wait_for(&self, id: CommandId) -> Found {
        loop {
            match self.look(id) {
                Found::Running => tokio::time::sleep(LOOK_PERIOD).await,
                found => return found,
            }
        }
    }

    /// Records a command's result, or with `None` that it is lost. That needs no lease, since only this host knows.
    pub(super) async fn record(&self, db: &Db, id: CommandId, ran: Option<&Ran>) -> sqlx::Result<()> {
        let rule = |run: &mut crate::rules::RunRecord| match ran {
            Some(ran) => run.finish_command(id, ran),
            None => run.lose_command(id.remediation, id.number),
        };
        retry_on_outage(|| records::change(db, None, Which::OfRemediation(id.remediation), rule)).await?;
        tracing::info!(
            remediation = id.remediation.0,
            step = id.number,
            exit = ran.map(|it| it.exit),
            "command ended"
        );
        ["order", "result"].into_iter().for_each(|kind| drop(fs::remove_file(self.file(id, kind))));
        Ok(())
    }

    /// Records the results that no job is left to record, now and every few seconds.
    pub async fn keep_recording(self: Arc<Self>, db: Db) {
        loop {
            for id in self.known() {
                let recorded = match self.look(id) {
                    Found::Ended(ran) => self.record(&db, id, Some(&ran)).await,
                    Found::Lost => self.record(&db, id, None).await,
                    Found::Running | Found::Nothing => Ok(()),
                };
                if let Err(error) = recorded {
                    tracing::warn!(remediation = id.remediation.0, %error, "could not record a command's result");
                }
            }
            tokio::time::sleep(SWEEP_PERIOD).await;
        }
    }

    /// Waits until no command runs on this host, and records their results.
    pub async fn see_commands_out(&self, db: &Db) -> sqlx::Result<()> {
        for id in self.known() {
            if let Found::Ended(ran) = self.wait_for(id).await {
                self.record(db, id, Some(&ran)).await?;
            }
        }
        Ok(())
    }
}
