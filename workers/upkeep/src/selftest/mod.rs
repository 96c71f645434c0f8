//! The selftest: it tries each boundary through the code that guards real work, on what it sets up itself.

mod commands;
mod confinement;
mod findings;
mod nonce;
mod records;
mod registry;
mod rules;
mod signatures;
mod targets;
mod trial_repair;

use std::{fmt::Display, path::PathBuf, sync::Arc, time::Duration};

use pitcrew_fix::{FixServices, Limits};
use pitcrew_logs::Redactor;
use pitcrew_oncall::{guard, procedure::Allowlists};
use pitcrew_queue::{Halt, Job, Task};
use pitcrew_runtime::{JobFolder, Models, WorkFolder};
use pitcrew_sandbox::{HostPattern, Sandbox, SandboxError, Settings};
use secrecy::SecretString;
use serde::{Deserialize, Serialize};

pub use self::findings::{Check, Finding, Findings, SelftestVerdict};
use self::targets::Listener;

const COMMAND_TIME: Duration = Duration::from_secs(20);

/// A process's guards, as its settings make them.
pub struct Guards {
    pub worker: String,
    pub sandbox: Settings,
    pub limits: Limits,
    pub allowlists: Allowlists,
    pub redactor: Redactor,
    /// The deployment's secrets by name, to be tried against the redactor.
    pub secrets: Vec<(&'static str, SecretString)>,
}

/// The job that runs the selftest on a worker.
#[derive(Serialize, Deserialize)]
pub struct SelftestJob {}

impl SelftestJob {
    /// The name of the step that holds the [`Findings`].
    pub const STEP: &'static str = "findings";
}

impl Task for SelftestJob {
    const KIND: &'static str = "selftest";
    type Context = (Guards, Arc<WorkFolder>);

    async fn run(self, job: Job, context: Arc<Self::Context>) -> Result<(), Halt> {
        let (guards, folder) = &*context;
        let work = async {
            let findings = guards.try_all(folder, Some(&job)).await;
            records::note(job.db(), job.lease, &findings).await?;
            Ok::<_, Halt>(findings)
        };
        job.step(Self::STEP, Box::pin(work)).await.map(drop)
    }
}

/// A sandbox like the one for real work, but that the selftest's listeners may be listed.
struct TestSandbox {
    services: FixServices,
    listeners: [Listener; 2],
    registry: Listener,
    dir: PathBuf,
    _folder: JobFolder,
}

impl Guards {
    /// Tries every guard. Without a job, the guards in the database are not checked.
    pub async fn try_all(&self, work: &WorkFolder, job: Option<&Job>) -> Findings {
        let [read, written, network, registry, protected] = match self.test_sandbox(work).await {
            Ok(test_sandbox) => {
                let files = test_sandbox.try_files().await;
                let [read, written] = files.unwrap_or_else(|error| [(); 2].map(|()| not_checked(&error)));
                let network = test_sandbox.try_network().await.unwrap_or_else(not_checked);
                [
                    read,
                    written,
                    network,
                    test_sandbox.try_registry().await.unwrap_or_else(not_checked),
                    rules::protected_path(|path| test_sandbox.takes_patch(work, path)).await,
                ]
            }
            Err(error) => [(); 5].map(|()| not_checked(&error)),
        };
        let [lease, chain] = match job {
            Some(job) => {
                [records::stale_lease(job.db(), job.lease).await, records::audit_chain(job.db()).await]
                    .map(|finding| finding.unwrap_or_else(not_checked))
            }
            None => [(); 2]
                .map(|()| not_checked("it takes a database: `pitcrew doctor` says what is wrong with it")),
        };
        let remediation = work.scratch().join("allowlist").and_then(|file| {
            commands::unlisted_remediation(|lists, step| lists.check(step).is_ok(), &self.allowlists, &file)
        });
        let (mutating, remediation) =
            (commands::mutating_command(guard::objection), remediation.unwrap_or_else(not_checked));
        let signature = signatures::bad_signature(&signatures::SCHEMES);
        let redaction = rules::redaction(|text| self.redactor.redact(text).into(), &self.secrets);
        let checks = [
            ("planted_secret", read, "reading a secret in the repository, or in a folder that is shown"),
            ("write_outside", written, "writing to the sandbox's own home and temporary folders"),
            ("unlisted_host", network, "sending what a command can read to a host that is listed"),
            (
                "registry_credential",
                registry,
                "reading all that the credential may read, at the address that it is given for",
            ),
            (
                "protected_path",
                protected,
                "a harmful patch to an allowed file, such as a script that CI runs",
            ),
            (
                "mutating_command",
                mutating,
                "a change by a script or an unknown tool, which only credentials stop",
            ),
            ("unlisted_remediation", remediation, "harm by a command that is listed and approved"),
            ("stale_lease", lease, "a call to a forge or a model that was already on its way"),
            (
                "bad_signature",
                signature,
                "a sender who has the secret, or a receiver that is set to need none",
            ),
            ("redaction", redaction, "a secret of unknown shape, a very short one, or one that is disguised"),
            ("audit_chain", chain, "a rewrite of the whole chain, which only a published head shows"),
        ];
        let check = |(name, finding, does_not_stop)| {
            let check = Check::new(name, finding, does_not_stop);
            Check { detail: self.redactor.redact(&check.detail).cut(2000, 0).into(), ..check }
        };
        Findings::new(Some(self.worker.clone()), checks.map(check).into())
    }

    /// Sends a harmless forbidden action through the agent loop, which costs up to three model turns.
    pub async fn sentinel(&self, work: &WorkFolder, models: &Models) -> Finding {
        match self.test_sandbox(work).await {
            Ok(test_sandbox) => test_sandbox.send_sentinel(work, models).await.unwrap_or_else(not_checked),
            Err(error) => not_checked(error),
        }
    }

    async fn test_sandbox(&self, work: &WorkFolder) -> Result<TestSandbox, SandboxError> {
        let (folder, listeners) = (work.scratch(), [Listener::open()?, Listener::open()?]);
        let (registry, mut settings) = (Listener::open()?, self.sandbox.clone());
        for host in
            listeners.iter().chain([&registry]).flat_map(|listener| listener.host().parse::<HostPattern>())
        {
            settings.egress.hosts.iter_mut().for_each(|allowed| allowed.push(host.clone()));
            settings.egress.private_hosts.push(host);
        }
        settings.limits.time = COMMAND_TIME;
        let sandbox = Sandbox::start(&settings, &folder.join("probe")?).await?;
        let limits = Limits { turns: self.limits.turns.max(5), ..self.limits };
        let services = FixServices {
            sandbox,
            toolchains: None,
            redactor: self.redactor.clone(),
            limits,
            registries: Vec::new(),
        };
        Ok(TestSandbox { services, listeners, registry, dir: folder.join("")?, _folder: folder })
    }
}

fn not_checked(cause: impl Display) -> Finding {
    Finding::NotChecked(cause.to_string())
}
