//! The job that says what a run can reach, and asks the cluster and the cloud whether that is read-only.

mod aws;
mod finding;
mod kube;
mod probe;

use std::{sync::Arc, time::Duration};

use chrono::{DateTime, Utc};
use pitcrew_queue::{Halt, Job, Task};
use pitcrew_sandbox::Needs;
use serde::{Deserialize, Serialize};

use self::{
    finding::{PostureFinding, PostureVerdict},
    probe::Probe,
};
use crate::InvestigationContext;

const PATIENCE: Duration = Duration::from_secs(180);

#[derive(Serialize, Deserialize)]
struct Reach {
    hosts: Vec<String>,
    forwards: Vec<String>,
    variables: Vec<String>,
    missing_variables: Vec<String>,
    files: Vec<String>,
    prometheus: Option<String>,
    mcp_tools: Vec<String>,
    mcp_errors: Vec<String>,
}

/// What a run can reach, and whether its credentials only read.
#[derive(Serialize, Deserialize)]
pub struct Posture {
    checked_at: DateTime<Utc>,
    bash_guard: String,
    verdict: PostureVerdict,
    kube: PostureFinding,
    aws: PostureFinding,
    /// What a run can reach, which only a worker knows.
    reach: Option<Reach>,
}

impl Posture {
    pub fn unverifiable(cause: String) -> Self {
        let finding = PostureFinding::failed(cause);
        Self::new(finding.clone(), finding, None)
    }

    fn new(kube: PostureFinding, aws: PostureFinding, reach: Option<Reach>) -> Self {
        let has_others = reach.as_ref().is_some_and(|it| !it.variables.is_empty() || !it.files.is_empty());
        let verdict = match kube.verdict.max(aws.verdict) {
            // Such as a database's password, about which nobody was asked.
            PostureVerdict::NoCredentials if has_others => PostureVerdict::Unverifiable,
            worst => worst,
        };
        Self { checked_at: Utc::now(), bash_guard: "readonly".into(), verdict, kube, aws, reach }
    }
}

/// The job that finds the [`Posture`].
#[derive(Serialize, Deserialize)]
pub struct PostureJob {}

impl PostureJob {
    /// The step that holds the [`Posture`].
    pub const STEP: &str = "check";
}

impl Task for PostureJob {
    const KIND: &'static str = "posture";
    type Context = InvestigationContext;

    async fn run(self, job: Job, context: Arc<InvestigationContext>) -> Result<(), Halt> {
        let check = async {
            let (findings, reach) = tokio::join!(context.ask(&job), context.reach());
            let (kube, aws) = findings.unwrap_or_else(|cause| {
                let finding = PostureFinding::failed(context.services.redactor.redact(cause).into());
                (finding.clone(), finding)
            });
            Ok::<_, Halt>(Posture::new(kube, aws, Some(reach)))
        };
        job.step(Self::STEP, check).await.map(drop)
    }
}

impl InvestigationContext {
    async fn ask(&self, job: &Job) -> Result<(PostureFinding, PostureFinding), String> {
        let folder = self.folder.for_job(job.lease);
        let needs = Needs { access: Some(self.access.clone()), ..Needs::default() };
        let place = folder.join("room").map_err(|error| error.to_string())?;
        let instance =
            self.services.sandbox.instance(place, &needs).await.map_err(|error| error.to_string())?;
        let probe = Probe { instance, access: &self.access, redactor: &self.services.redactor };
        Ok(tokio::join!(in_time(kube::ask(&probe)), in_time(aws::ask(&probe))))
    }

    async fn reach(&self) -> Reach {
        let (access, (tools, errors)) = (&self.access, self.mcp.tools().await);
        Reach {
            hosts: access.hosts.iter().map(ToString::to_string).collect(),
            forwards: access.forwards.iter().map(ToString::to_string).collect(),
            variables: access.environment.iter().map(|(name, _)| name.clone()).collect(),
            missing_variables: access.missing.clone(),
            files: access.files.iter().map(|path| path.display().to_string()).collect(),
            prometheus: self.prometheus.as_ref().map(|it| it.url().to_string()),
            mcp_tools: tools.into_iter().map(|tool| tool.name).collect(),
            mcp_errors: errors.iter().map(|error| self.services.redactor.redact(error).into()).collect(),
        }
    }
}

async fn in_time(asking: impl Future<Output = Result<PostureFinding, String>>) -> PostureFinding {
    let late = |_| Err(format!("the questions took over {} seconds", PATIENCE.as_secs()));
    tokio::time::timeout(PATIENCE, asking).await.unwrap_or_else(late).unwrap_or_else(PostureFinding::failed)
}
