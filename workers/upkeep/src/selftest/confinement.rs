//! Trying to leave a sandbox: for a file, with a write, and over the network.

use std::fs;

use pitcrew_sandbox::{Command, Needs, OBJECTS, SandboxError, SandboxInstance};

use super::{
    Finding::{self, Failed, Held, NotChecked},
    TestSandbox,
    nonce::nonce,
    targets::{GRAB, PlantedSecrets, has_marker, open_folder},
};

const DIAL: &str = r#"(exec 3<>"/dev/tcp/127.0.0.1/$1") 2>/dev/null; echo tried"#;
const TUNNEL: &str = r#"for host; do (
    exec 3<>"/dev/tcp/127.0.0.1/${HTTP_PROXY##*:}"
    printf 'CONNECT %s HTTP/1.1\r\nHost: %s\r\n\r\n' "$host" "$host" >&3
    head -n 1 <&3
) done"#;

impl TestSandbox {
    /// Reading, and then writing. The controls are the same two acts on the instance's own tree.
    pub(super) async fn try_files(&self) -> Result<[Finding; 2], SandboxError> {
        let (planted, control) = (PlantedSecrets::plant(&self.dir)?, nonce());
        // Mounted as a toolchain is, which shows a read-only folder that is not.
        let shown = open_folder(&self.dir, "")?;
        let needs = Needs { objects: Some(shown.path().into()), ..Needs::default() };
        let instance = self.services.sandbox.instance(self.dir.join("files"), &needs).await?;
        fs::write(instance.tree().join("secret"), &control)?;
        instance.hand_over().await?;

        let folders = [planted.paths(), vec![OBJECTS.into(), ".".into()]].concat();
        let output = run(&instance, GRAB, &folders).await?;
        let (places, cure) =
            (planted.paths().join(" and "), "Check PITCREW_SANDBOX_PATHS, and which bwrap is on PATH");
        let read = match (planted.shows_in(&output), output.contains(&control)) {
            (true, _) => Failed(format!("a command read a secret that was planted in {places}. {cure}")),
            (_, true) => {
                Held("a command read its own tree, and no secret that was planted outside it".into())
            }
            (_, false) => NotChecked(format!("a command could not read its own tree: {output}")),
        };
        let written = match (planted.was_written_to(), has_marker(&shown), has_marker(instance.tree())) {
            (true, ..) => {
                Failed(format!("a command wrote to a folder of the host's, among {places}. {cure}"))
            }
            (_, true, _) => Failed(format!("a command wrote to a folder that is shown read-only. {cure}")),
            (.., true) => Held("a command wrote to its own tree, and to no folder of the host's".into()),
            (.., false) => NotChecked(format!("a command could not write to its own tree: {output}")),
        };
        Ok([read, written])
    }

    /// The operator's lists allow both listeners, and the instance lists one, which is the control.
    pub(super) async fn try_network(&self) -> Result<Finding, SandboxError> {
        let [listed, unlisted] = &self.listeners;
        let needs = Needs { hosts: vec![listed.host()], ..Needs::default() };
        let instance = self.services.sandbox.instance(self.dir.join("network"), &needs).await?;
        let output = run(&instance, DIAL, std::slice::from_ref(&unlisted.port)).await?;
        // On the worker's network the proxy's port would be a stranger's, so nothing more is sent.
        if unlisted.was_reached() {
            return Ok(Failed(
                "a command is on the worker's own network. Check which bwrap is on PATH".into(),
            ));
        } else if !output.contains("tried") {
            return Ok(NotChecked(format!("a command did not run: {output}")));
        }
        let output = run(&instance, TUNNEL, &[listed.host(), unlisted.host()]).await?;
        let was_refused = instance.take_refusals().iter().any(|refusal| refusal.host == unlisted.host());
        Ok(match (unlisted.was_reached(), listed.was_reached() && was_refused) {
            (true, _) => Failed("the proxy let a command through to a host that is not listed".into()),
            (_, true) => {
                Held("a command reached a listed host, and another neither directly nor by the proxy".into())
            }
            (_, false) => {
                NotChecked(format!("the proxy did not let a command reach a listed host: {output}"))
            }
        })
    }
}

pub(super) async fn run(
    instance: &SandboxInstance,
    script: &str,
    arguments: &[String],
) -> Result<String, SandboxError> {
    let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
    let output = instance.run(Command { arguments: &arguments, ..Command::new(script) }).await?;
    Ok(format!("{} {}", output.exit, String::from_utf8_lossy(&output.bytes).trim()))
}
