//! The checks that need only this machine: settings, git, the sandbox and the disk.

use std::{ffi::OsStr, time::Duration};

use anyhow::{Context, Result, ensure};
use pitcrew_runtime::WorkFolder;
use pitcrew_sandbox::{Sandbox, SandboxError};
use tokio::{process::Command, time::timeout};

use super::{Check, namespaces::Host};
use crate::config::{Config, Env};

const OLDEST_GIT: [u32; 2] = [2, 32];
const GIB: f64 = (1 << 30) as f64;

pub fn settings(env: &Env, config: &Config) -> Vec<Check> {
    let faults = env.check().err().map(|faults| faults.to_string()).unwrap_or_default();
    let mut checks: Vec<_> = faults.lines().map(|fault| Check::failed("settings", fault)).collect();
    checks.extend(
        env.warnings()
            .into_iter()
            .chain(config.oncall.warnings())
            .map(|warning| Check::warning("settings", warning)),
    );
    let knowledge = crate::commands::knowledge::read_at_start(&env.redactor(), &config.oncall.knowledge);
    checks.extend(knowledge.err().map(|error| Check::failed("settings", format!("{error:#}"))));
    if checks.is_empty() {
        checks.push(Check::ok("settings", "all are valid"));
    }
    checks
}

pub async fn version_of(program: impl AsRef<OsStr>) -> Result<String> {
    let mut command = Command::new(program);
    let output =
        timeout(Duration::from_secs(30), command.arg("--version").kill_on_drop(true).output()).await??;
    ensure!(output.status.success(), "it ended with {}", output.status);
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}

pub async fn git() -> Check {
    let cure = "Install git 2.32 or later (Debian and Ubuntu: `apt-get install git`)";
    let look = async {
        let version =
            version_of("git").await.map_err(|error| anyhow::anyhow!("git does not run: {error}. {cure}"))?;
        let numbers = version.split([' ', '.']).filter_map(|part| part.parse::<u32>().ok());
        ensure!(numbers.take(2).ge(OLDEST_GIT), "{version} is too old. {cure}");
        Ok(version)
    };
    Check::of("git", look.await)
}

pub async fn sandbox(config: &Config, folder: &WorkFolder) -> Check {
    let settings = &config.work.sandbox;
    match (Sandbox::start(settings, &folder.path().join("probe")).await, &settings.containers) {
        (Ok(_), None) => Check::ok("sandbox", "a command ran under bubblewrap"),
        (Ok(_), Some(containers)) if containers.default_image.is_none() => Check::warning(
            "sandbox",
            "the engine answers, but no command was run: set PITCREW_SANDBOX_IMAGE, or each policy must name an image",
        ),
        (Ok(_), Some(_)) => Check::ok("sandbox", "a command ran in a container"),
        (Err(error), containers) => {
            let said = match &error {
                SandboxError::Refused(said) => said.clone(),
                other => other.to_string(),
            };
            let cure = Host::observe().cure(&said).filter(|_| containers.is_none());
            Check::failed("sandbox", cure.map_or(error.to_string(), |cure| format!("{said}. {cure}")))
        }
    }
}

/// A sandbox stops a command that would leave less than a tenth of the volume free, or 1 GiB.
pub fn disk(folder: &WorkFolder) -> Check {
    let place = folder.path().parent().unwrap_or(folder.path()).display();
    let cure = "Free some, or set PITCREW_DATA_DIR to a folder on a larger volume";
    let volume = match rustix::fs::statvfs(folder.path()).context("the volume tells no size") {
        Ok(volume) => volume,
        Err(error) => return Check::warning("disk", format!("{error:#}")),
    };
    let [free, all] =
        [volume.f_bavail, volume.f_blocks].map(|blocks| blocks as f64 * volume.f_frsize as f64 / GIB);
    let said = format!("{free:.1} GiB are free in {place}");
    if volume.f_favail < volume.f_files / 100 {
        Check::failed("disk", format!("{place} is nearly out of inodes. {cure}"))
    } else if free < (all / 10.0).min(1.0) {
        Check::failed("disk", format!("only {said}, so commands that write are stopped. {cure}"))
    } else if free < 5.0 {
        Check::warning("disk", format!("only {said}, which one large build may fill. {cure}"))
    } else {
        Check::ok("disk", said)
    }
}
