//! The repair's job, from admission to its recorded outcome.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use pitcrew_fix::{Evidence, FixEngine, FixInput, ModelResult, Proof, Provenance, Reproduction, Spend};
use pitcrew_queue::{Halt, Job, Task};
use pitcrew_runtime::{RepairStep, disk_space};
use tokio::sync::OnceCell;

use super::{
    admit::{Admitted, skip_unless_joined},
    attempt::{Repair, RepairContext},
    base_branch::ADMIT,
    payload::RepairJob,
    report::Report,
    status_comment::{StatusComment, UnpublishedPatch},
};
use crate::{
    queries::repairs::{self, Note, Outcome, SkipCause, SkipKind},
    repo_client::RepoClient,
    stop::{End, Stop},
};

/// The least time that an attempt gets, in which it can replay the stored steps.
const REPLAY_TIME: Duration = Duration::from_secs(30);

impl Task for RepairJob {
    const KIND: &'static str = "repair";
    type Context = RepairContext;

    async fn run(self, job: Job, context: Arc<RepairContext>) -> Result<(), Halt> {
        let Some(begun) = repairs::begin(job.db(), job.lease).await? else { return Ok(()) };
        let client = RepoClient::open(&job, &context.forges, self.failure.repo_ref.clone())?;
        let mut is_resumed = true;
        let admit = async {
            is_resumed = false;
            self.admit(&client, &context).await
        };
        let (end, first_look) = match job.step(ADMIT, Box::pin(admit)).await {
            Ok(Admitted::Deferred { defers_to }) => {
                let stop = defers_to.wait_and_tell(&client).await.map_or_else(|stop| stop, Stop::End);
                (client.settle(stop).await?, None)
            }
            Ok(Admitted::Own(mut admission)) => {
                // The operator may have changed the rules since.
                context.forges.rules.cap(&client.repo_ref, &mut admission.policy);
                let (folder, repository) = (context.forges.folder.for_job(job.lease), OnceCell::new());
                let repair = Repair {
                    client: &client,
                    context: &context,
                    payload: &self,
                    admission: *admission,
                    is_resumed,
                    current_policy: OnceCell::new(),
                    is_still_wanted: OnceCell::new(),
                    repository,
                    origin: OnceCell::new(),
                    merged_with: begun.merged_with.and_then(|head| head.try_into().ok()),
                    style: OnceCell::new(),
                    config_path: OnceLock::new(),
                    folder,
                };
                let end = Box::pin(repair.carry_out()).await?;
                let is_followed = matches!(end.outcome, Outcome::Published | Outcome::Pushed);
                (end, is_followed.then(|| context.forges.rules.first_pass_delay(repair.policy())))
            }
            Err(stop) => {
                let end = client.settle(stop).await?;
                if let Err(stop) = self.comment_on_refusal(&client, &end).await {
                    client.settle(stop).await?;
                }
                (end, None)
            }
        };
        repairs::finish(job.db(), job.lease, &end, first_look, None).await?;
        let End { outcome, reason, .. } = end;
        let (job, repo, state) =
            (job.id(), &*self.failure.repo_ref.repo, format!("{outcome:?}").to_lowercase());
        match outcome {
            Outcome::Unfixed => tracing::warn!(job = job.0, repo, state, reason, "repair ended"),
            _ => tracing::info!(job = job.0, repo, state, reason, "repair ended"),
        }
        Ok(())
    }
}

impl Repair<'_> {
    async fn carry_out(&self) -> Result<End, Halt> {
        let mut status = StatusComment::default();
        let stop = self.work(&mut status).await.map_or_else(|stop| stop, Stop::End);
        let end = self.client.settle(stop).await?;
        let told =
            async { self.keep_patch(&status, &end).await.and(self.comment_on_end(&status, &end).await) };
        if let Err(stop) = told.await {
            self.client.settle(stop).await?;
        }
        Ok(end)
    }

    async fn work(&self, status: &mut StatusComment) -> Result<End, Stop> {
        let (job, limit) = (self.client.job, self.context.services.limits.time);
        let mut evidence = job.step(RepairStep::Collect, self.collect()).await?;
        if let Some(path) = evidence.logs.iter().find_map(|log| log.workflow.clone()) {
            self.config_path.get_or_init(|| path);
        }
        self.comment_on_start(status, &evidence).await?;
        self.tell_of_red_default_branch().await?;

        let policy = self.sandbox_policy(&evidence).await?;

        // Replaying must always fit, or a fix that was verified at the last moment would be thrown away.
        let time_left = limit.saturating_sub(job.worked_before().await?).max(limit.min(REPLAY_TIME));
        let cache_owner = self.client.cache_owner();
        let mut engine = FixEngine::new(FixInput {
            services: &self.context.services,
            policy: &policy,
            env: self,
            folder: self.folder.path(),
            cache_owner: &cache_owner,
            provenance: match self.payload.continues() {
                _ if self.payload.is_fork() => Provenance::Fork,
                Some(_) => Provenance::Patched,
                None => Provenance::Own,
            },
        })
        .within(time_left)
        .wanting_new_test(self.payload.incident().is_some());
        let search = Box::pin(self.find_answer(&mut engine, status, &mut evidence));
        let search = disk_space::while_there_is_room(self.context.forges.folder.path(), search);
        let found = tokio::time::timeout(time_left, search).await;
        status.patch = engine.draft().cloned().map(UnpublishedPatch::Unverified);
        drop(engine);
        let (before, answer, spend) = found.map_err(|_| {
            Stop::unfixed(format!(
                "no fix within {} s of work (PITCREW_REPAIR_TIMEOUT_SECONDS)",
                limit.as_secs()
            ))
        })??;
        match answer {
            ModelResult::Fix(fix) => {
                status.patch = Some(UnpublishedPatch::Verified(fix.verified.patch().clone()));
                let proof = Proof { before: &before, after: &fix.verified };
                let end = self
                    .publish(Report { repair: self, evidence: &evidence, proof, fix: &fix, spend: &spend })
                    .await?;
                if end.outcome == Outcome::Commented {
                    status.offer(fix.verified.patch().clone());
                }
                Ok(end)
            }
            ModelResult::Comment(findings) => self.share_findings(status, &findings).await,
        }
    }

    /// Opens a Slack thread, where the operator has given the repository a channel.
    async fn tell_of_red_default_branch(&self) -> Result<(), Stop> {
        let channel = self.context.channels.for_repo(&self.client.repo_ref.repo);
        if let Some(channel) = channel.filter(|_| self.payload.is_plain() && !self.only_observes())
            && self.client.default_branch().await?.as_deref() == Some(self.branch())
        {
            repairs::open_thread(self.client.job.db(), self.client.job.lease, channel).await?;
        }
        Ok(())
    }

    /// Ends the repair of commit statuses whose failure does not show here, since nothing says what to mend.
    async fn check_not_only_statuses(&self, evidence: &mut Evidence) -> Result<(), Stop> {
        let job = self.client.job;
        if !evidence.has_only_statuses() {
            return Ok(());
        }
        // A pipeline with logs may have failed since.
        let failures = repairs::failures(job.db(), job.id()).await?;
        if failures > 1 {
            *evidence = job.step(&format!("collect {failures} failures"), self.collect()).await?;
        }
        let Some(status) = evidence.statuses.first().filter(|_| evidence.has_only_statuses()) else {
            return Ok(());
        };
        let reason = format!(
            "{status} failed, but the policy's verificationCommands pass here. Make them run what it runs, or add it to ignoredWorkflows"
        );
        Err(skip_unless_joined(
            self.client,
            End::skipped(SkipKind::Excluded, reason).because(SkipCause::Status),
            failures,
        )
        .await?)
    }

    async fn find_answer(
        &self,
        engine: &mut FixEngine<'_>,
        status: &mut StatusComment,
        evidence: &mut Evidence,
    ) -> Result<(Reproduction, ModelResult, Spend), Stop> {
        let mut reran =
            evidence.infrastructure_fault().is_some() && self.rerun_and_collect(evidence).await?.is_ok();
        let mut before = engine.reproduce(evidence).await?;
        self.move_to_merge(evidence, &before).await?;
        if !before.checks.have_any_to_cure() && self.payload.is_plain() {
            // The repair may end here, and still counts as replayed.
            self.note(Note { reproduced: Some(before.checks.show_the_failure()), ..Note::default() }).await?;
            self.check_not_only_statuses(evidence).await?;
            reran = self.rule_out_flakiness(evidence, &before, reran).await?;
        }
        self.client
            .job
            .step(
                "weigh",
                self.check_attempt_limits(&before.fingerprint(evidence), before.checks.show_the_failure()),
            )
            .await?;
        self.comment_on_cause(status, evidence, &before).await?;
        let (answer, spend) = self.find_fix(engine, status, evidence, &before, reran).await?;
        if let ModelResult::Fix(fix) = &answer {
            engine.confirm(&mut before, fix, Some(evidence)).await?;
        }
        Ok((before, answer, spend))
    }
}
