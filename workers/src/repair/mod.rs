//! A repair: a failed pipeline becomes a proven pull request, or ends with the reason why not.

mod admit;
mod collect;
mod ladder;
mod news;
mod order;
mod outside;
mod publish;
mod push;
mod report;
mod rerun;

use std::{sync::Arc, time::Duration};

use pitcrew_forge::{
    CommitSha, Failure,
    git::Repository,
    policy::{Mode, Policy},
};
use pitcrew_logs::Redactor;
use pitcrew_queue::{Halt, Job, Task};
use pitcrew_store::{
    repairs::{self, Note, Outcome},
    spend::Payer,
};
use tokio::sync::OnceCell;

use self::admit::Admission;
pub(crate) use self::{order::Continuation, report::safe_prose};
pub use self::{
    order::{Ask, RepairJob},
    publish::observed_patch,
};
use crate::{
    Budget, Models,
    folders::JobFolder,
    mend::{Answer, Case, Evidence, Journal, Mender, Reproduction, Spend, Toolkit},
    site::{ForgeContext, Site},
    stop::{End, Stop},
};

const REPLAY_TIME: Duration = Duration::from_secs(30);

pub struct RepairContext {
    pub forges: Arc<ForgeContext>,
    pub models: Option<Models>,
    pub budget: Budget,
    pub kit: Toolkit,
}

impl Task for RepairJob {
    const KIND: &'static str = "repair";
    type Context = RepairContext;

    async fn run(self, job: Job, context: Arc<RepairContext>) -> Result<(), Halt> {
        if !repairs::begin(job.db(), job.lease).await? {
            return Ok(());
        }
        let site = Site::open(&job, &context.forges, self.failure.home.clone())?;
        let mut is_resumed = true;
        let admit = async {
            is_resumed = false;
            self.admit(&site, &context).await
        };
        let (end, first_look) = match job.step("admit", Box::pin(admit)).await {
            Ok(mut admission) => {
                // The operator may have changed the rules since.
                context.forges.rules.cap(&site.home, &mut admission.policy);
                let (folder, repository) = (context.forges.folder.for_job(job.lease), OnceCell::new());
                let repair = Repair {
                    site: &site,
                    context: &context,
                    order: &self,
                    admission,
                    is_resumed,
                    repository,
                    folder,
                };
                let end = Box::pin(repair.carry_out()).await?;
                let is_followed = matches!(end.outcome, Outcome::Published | Outcome::Pushed);
                (
                    end,
                    is_followed.then(|| crate::follow_up::first_look(&context.forges.rules, repair.policy())),
                )
            }
            Err(stop) => {
                let end = site.settle(stop).await?;
                if let Err(stop) = self.tell_why_not(&site, &end).await {
                    site.settle(stop).await?;
                }
                (end, None)
            }
        };
        let End { outcome, reason, .. } = end;
        repairs::finish(job.db(), job.lease, outcome, &reason, first_look, None).await?;
        let (job, repo, state) = (job.id(), &*self.failure.home.repo, format!("{outcome:?}").to_lowercase());
        match outcome {
            Outcome::Unfixed => tracing::warn!(job, repo, state, reason, "repair ended"),
            _ => tracing::info!(job, repo, state, reason, "repair ended"),
        }
        Ok(())
    }
}

/// One attempt of an admitted repair's job.
struct Repair<'a> {
    site: &'a Site<'a>,
    context: &'a RepairContext,
    order: &'a RepairJob,
    admission: Admission,
    /// An earlier attempt read the policy, perhaps days ago.
    is_resumed: bool,
    /// Staged when first needed: an attempt that only replays and waits fetches nothing.
    repository: OnceCell<Repository>,
    folder: JobFolder,
}

impl Repair<'_> {
    async fn carry_out(&self) -> Result<End, Halt> {
        let mut story = news::Story::default();
        let stop = self.work(&mut story).await.map_or_else(|stop| stop, Stop::End);
        let end = self.site.settle(stop).await?;
        if let Err(stop) = self.tell_the_end(&story, &end).await {
            self.site.settle(stop).await?;
        }
        Ok(end)
    }

    async fn work(&self, story: &mut news::Story) -> Result<End, Stop> {
        let (job, limit) = (self.site.job, self.context.kit.limits.time);
        let mut evidence = job.step("collect", self.collect()).await?;
        self.tell_of_the_start(story, &evidence).await?;

        // Replaying must always fit, or a fix that was verified at the last moment would be thrown away.
        let time_left = limit.saturating_sub(job.worked_before().await?).max(limit.min(REPLAY_TIME));
        let found = tokio::time::timeout(time_left, Box::pin(self.find_answer(story, &mut evidence))).await;
        let (before, answer, spend) = found.map_err(|_| {
            Stop::unfixed(format!(
                "no fix within {} s of work (PITCREW_REPAIR_TIMEOUT_SECONDS)",
                limit.as_secs()
            ))
        })??;
        match answer {
            Answer::Fix(fix) => {
                let report = report::Report {
                    repair: self,
                    evidence: &evidence,
                    before: &before.checks,
                    fix: &fix,
                    spend: &spend,
                };
                self.publish(report).await
            }
            Answer::Comment(findings) => self.share_findings(&findings).await,
        }
    }

    async fn find_answer(
        &self,
        story: &mut news::Story,
        evidence: &mut Evidence,
    ) -> Result<(Reproduction, Answer, Spend), Stop> {
        let owner = format!("{}:{}", self.site.home.provider, self.site.home.repo);
        let mut mender = Mender::new(Case {
            kit: &self.context.kit,
            policy: self.policy(),
            folder: &self.folder,
            journal: Journal::Job(self.site.job),
            outside: self,
            owner: &owner,
            is_unpatched: self.order.continues.is_none(),
            branch: self.branch(),
        });
        let mut reran = evidence.infrastructure_fault().is_some() && self.rerun_and_collect(evidence).await?;
        let mut before = mender.reproduce(evidence).await?;
        if before.checks.passed() && self.order.is_plain() {
            reran = reran || self.rerun_and_collect(evidence).await?;
            self.check_cause(evidence, reran)?;
        }
        self.site.job.step("weigh", self.weigh(&before.fingerprint(evidence))).await?;
        self.tell_the_cause(story, evidence, &before.checks).await?;
        let (answer, spend) = self.climb(&mut mender, story, evidence, &before, reran).await?;
        if matches!(answer, Answer::Fix(_)) {
            mender.confirm(&mut before).await?;
        }
        Ok((before, answer, spend))
    }

    fn policy(&self) -> &Policy {
        &self.admission.policy
    }

    fn only_observes(&self) -> bool {
        self.policy().mode == Mode::Observe
    }

    /// The branch and the commit that are staged.
    fn branch(&self) -> &str {
        &self.order.failure.branch
    }

    fn sha(&self) -> &CommitSha {
        &self.admission.sha
    }

    fn failure(&self) -> Failure {
        Failure { sha: self.sha().clone(), ..self.order.failure.clone() }
    }

    fn redactor(&self) -> &Redactor {
        self.site.redactor()
    }

    async fn note(&self, note: Note<'_>) -> Result<(), Stop> {
        note_for(self.site, note).await
    }
}

async fn note_for(site: &Site<'_>, note: Note<'_>) -> Result<(), Stop> {
    match repairs::note(site.job.db(), site.job.lease, &note).await? {
        true => Ok(()),
        false => Err(Halt::Snooze(Duration::ZERO, "the repair was called off".into()).into()),
    }
}

fn payer<'a>(site: &'a Site<'_>) -> Payer<'a> {
    Payer { provider: site.home.provider.as_str(), repo: &site.home.repo }
}
