//! A run's `bash`: past the guard, in a sandbox that has only what the operator gave to investigations.

use std::{collections::BTreeSet, sync::Arc};

use pitcrew_agent::ToolResult;
use pitcrew_fix::OutputLimiter;
use pitcrew_logs::{Redacted, secrets_in};
use pitcrew_sandbox::{Access, Command, Exit, Needs, SandboxError, SandboxInstance};

use super::{
    context::{TurnContext, TurnStop},
    tool_outcome::ToolOutcome,
};
use crate::guard;

/// The `bash` tool of one conversation, whose sandbox starts when it is first used.
pub(super) struct Shell<'a> {
    scope: TurnContext<'a>,
    number: u32,
    /// Made for the first command: many turns need none.
    instance: Option<SandboxInstance>,
}

impl<'a> Shell<'a> {
    pub fn new(scope: TurnContext<'a>, number: u32) -> Self {
        Self { scope, number, instance: None }
    }

    /// Runs a script, and returns so many bytes of its output with every secret hidden that the run was given.
    pub async fn run_unguarded(&mut self, script: &str, bytes: usize) -> Result<(Exit, Redacted), TurnStop> {
        let (scope, context) = (self.scope, self.scope.context);
        let instance = match self.instance.take() {
            Some(instance) => instance,
            None => {
                let folder = scope.folder.join(&format!("room-{}", self.number)).map_err(SandboxError::Io)?;
                let needs = Needs { access: Some(Arc::clone(&context.access)), ..Needs::default() };
                context.services.sandbox.instance(folder, &needs).await?
            }
        };
        let keep = OutputLimiter { redactor: &context.services.redactor, bytes }.to_capture();
        let command = Command { time: Some(context.rules.command_timeout), keep, ..Command::new(script) };
        // The files are live, so they are read on both sides of the command.
        let mut secrets = secrets_in_files(&context.access).await?;
        let output = self.instance.insert(instance).run(command).await?;
        secrets.extend(secrets_in_files(&context.access).await?);
        let redactor = &context.services.redactor.hiding(secrets.iter().map(String::as_str)).with_settings();
        Ok((output.exit, OutputLimiter { redactor, bytes }.fit(output)))
    }

    pub async fn run(&mut self, script: &str) -> Result<ToolOutcome, TurnStop> {
        let (scope, context) = (self.scope, self.scope.context);
        if let Some(objection) = guard::objection(script) {
            scope.note_gap("probe", script, "the read-only guard refused it").await?;
            return Ok(ToolOutcome::refused(objection));
        }
        let (exit, output) = self.run_unguarded(script, context.services.limits.shown_bytes).await?;

        let (mut text, mut refused_hosts) = (format!("{exit}\n{output}"), Vec::new());
        for refusal in self.instance.iter().flat_map(SandboxInstance::take_refusals).collect::<Vec<_>>() {
            scope.note_gap("egress", &refusal.host, &refusal.cure).await?;
            refused_hosts.push(context.services.redactor.redact(&refusal.host));
            text += &format!("\n[The operator has not let investigations reach {}.]", refusal.host);
        }
        for name in
            context.access.missing.iter().filter(|name| script.contains(*name) || output.contains(*name))
        {
            scope
                .note_gap(
                    "credential",
                    name,
                    "PITCREW_RUN_ENV names it, but it is absent or empty on the worker",
                )
                .await?;
            text += &format!("\n[{name} is absent or empty.]");
        }
        // A listed port always accepts, so this one was not listed, whatever listens there on the worker.
        for address in output.lines().filter_map(unreached_loopback).take(5) {
            scope.note_gap("egress", &address, "add it to PITCREW_RUN_HOSTS").await?;
            text +=
                &format!("\n[The operator has not let investigations reach {address}. It may well be up.]");
        }
        // A log that the script prints may have such lines too.
        let missing =
            output.lines().filter_map(|line| line.strip_suffix(": command not found")?.rsplit(": ").next());
        for program in missing.filter(|name| exit == Exit::Code(127) || script.contains(name)).take(5) {
            scope
                .note_gap("probe", program, "this program is not installed where the sandbox can see it")
                .await?;
        }
        Ok(ToolOutcome {
            refused_hosts,
            ..ToolOutcome::ran("bash", script.into(), ToolResult { text, is_error: !exit.passed() })
        })
    }
}

async fn secrets_in_files(access: &Arc<Access>) -> Result<BTreeSet<String>, TurnStop> {
    if access.files.is_empty() {
        return Ok(BTreeSet::new());
    }
    let access = Arc::clone(access);
    let read = move || access.small_files().flat_map(|(name, text)| secrets_in(&name, &text)).collect();
    Ok(tokio::task::spawn_blocking(read).await.map_err(|error| SandboxError::Io(error.into()))?)
}

/// Loopback goes past the proxy, so only curl's own words tell of it.
fn unreached_loopback(line: &str) -> Option<String> {
    let (host, rest) = line.strip_prefix("curl: (7) Failed to connect to ")?.split_once(" port ")?;
    let port: u16 = rest.split([' ', ':']).next()?.parse().ok()?;
    ["localhost", "127.0.0.1"].contains(&host).then(|| format!("{host}:{port}"))
}
