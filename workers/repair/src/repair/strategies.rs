//! The ways to a fix, cheapest first: a known patch, the tool's own fixer, the policy's `fixCommands`, the model.

use std::time::Duration;

use pitcrew_fix::{Evidence, Fix, FixDescription, FixEngine, FixStrategy, ModelResult, Reproduction, Spend};
use pitcrew_forge::git::{Fit, Patch};
use pitcrew_queue::{Halt, JobId};
use pitcrew_runtime::RepairStep;
use serde::{Deserialize, Serialize};

use super::{attempt::Repair, dependency_bot::DependencyBot, status_comment::StatusComment};
use crate::{
    queries::{patches, repairs::Outcome},
    stop::{End, Stop},
};

/// The leader wakes those that wait, so this only covers one that went to sleep at that very moment.
const LOOK_AGAIN: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
struct KnownPatch {
    patch: Patch,
    #[serde(rename = "account")]
    description: FixDescription,
}

impl Repair<'_> {
    pub(super) async fn find_fix(
        &self,
        engine: &mut FixEngine<'_>,
        status: &mut StatusComment,
        evidence: &Evidence,
        before: &Reproduction,
        reran: bool,
    ) -> Result<(ModelResult, Spend), Stop> {
        let (job, free) = (self.client.job, |fix| Ok((ModelResult::Fix(Box::new(fix)), Spend::default())));
        // Without a failure here, nothing would show that a patch from elsewhere fits.
        // A fork neither gives a patch to the repository's own branches, nor is shown one of theirs.
        let shares = self.payload.is_plain() && !self.payload.is_fork() && before.checks.show_the_failure();
        if shares
            && let Some(fix) =
                job.step(RepairStep::KnownPatches, self.reuse(engine, before, &[])).await?.settle(status)
        {
            return free(fix);
        }
        let mut partial_fix = None;
        if self.payload.instruction().is_none() && engine.has_fixers_for(before) {
            status.tried.push("the failed tool's own fixer");
            let result = engine.run_fixers(before).await?;
            if let Some(fix) = result.fix {
                return free(fix);
            }
            partial_fix = result.partial_fix;
        }
        if self.payload.instruction().is_none() && engine.has_fix_commands_for(before) {
            status.tried.push("the policy's `fixCommands`");
            if let Some(fix) = engine.run_fix_commands(before).await? {
                return free(fix);
            }
        }

        if shares
            && let Some(fix) = job
                .step(RepairStep::Lead, self.lead_or_reuse(engine, before, &status.tried_patches))
                .await?
                .settle(status)
        {
            return free(fix);
        }

        status.tried.extend(self.context.models.as_ref().map(|_| "the model"));
        let (answer, spend) =
            match (engine.ask_model(evidence, before, reran).await.map_err(Stop::from), partial_fix) {
                // A fix for some of the failed jobs is better than none.
                (Ok((ModelResult::Comment(_), spend)), Some(fix)) => {
                    return Ok((ModelResult::Fix(Box::new(fix)), spend));
                }
                (Err(Stop::End(End { outcome: Outcome::Unfixed | Outcome::Skipped, .. })), Some(fix)) => {
                    return Ok((ModelResult::Fix(Box::new(fix)), engine.spend().clone()));
                }
                (answer, _) => answer?,
            };
        if let ModelResult::Fix(fix) = &answer
            && shares
            && fix.verified.weakenings().is_empty()
        {
            let known =
                KnownPatch { patch: fix.verified.patch().clone(), description: fix.description.clone() };
            let known = serde_json::to_string(&known).map_err(|error| Halt::Fail(error.to_string()))?;
            job.step("share", async { Ok::<_, Stop>(patches::remember(job.db(), job.lease, &known).await?) })
                .await?;
        }
        Ok((answer, spend))
    }

    /// Snoozes while another repair asks the model about the same failure. Without a fix, this one leads.
    async fn lead_or_reuse(
        &self,
        engine: &mut FixEngine<'_>,
        before: &Reproduction,
        tried: &[JobId],
    ) -> Result<Reuse, Stop> {
        let job = self.client.job;
        let leader = patches::take_lead(job.db(), job.lease, self.context.services.limits.time * 2).await?;
        // After that, so that no patch is missed which the last leader left as it went.
        let reuse = self.reuse(engine, before, tried).await?;
        match &reuse.fix {
            Some(_) => patches::give_up_lead(job.db(), job.lease).await?,
            None if leader != job.id() => {
                return Err(Halt::Snooze(
                    LOOK_AGAIN,
                    format!("waiting for repair {leader}, which has the same failure"),
                )
                .into());
            }
            None => {}
        }
        Ok(reuse)
    }

    async fn reuse(
        &self,
        engine: &mut FixEngine<'_>,
        before: &Reproduction,
        except: &[JobId],
    ) -> Result<Reuse, Stop> {
        let (job, mut tried) = (self.client.job, Vec::new());
        // A bot's rebase may bring other changes to the files that the patch touches.
        let fit = DependencyBot::of(self.branch()).map_or(Fit::SameFiles, |_| Fit::SameLines);
        for id in patches::known(job.db(), job.id()).await?.into_iter().filter(|id| !except.contains(id)) {
            tried.push(id);
            let known =
                patches::read(job.db(), id).await?.and_then(|known| serde_json::from_str(&known).ok());
            let Some(KnownPatch { patch, description }) = known else { continue };
            // A patch that did not fit is not verified again each time that a waiting repair wakes.
            let mut verified = None;
            let verify = async {
                verified = engine.reuse(&patch, fit, before).await?;
                Ok::<_, Stop>(verified.is_some())
            };
            if job.step(&format!("patch of repair {id}"), verify).await? && verified.is_none() {
                verified = engine.reuse(&patch, fit, before).await?;
            }
            if let Some(verified) = verified {
                return Ok(Reuse {
                    tried,
                    fix: Some(Fix { verified, description, strategy: FixStrategy::KnownPatch }),
                });
            }
        }
        Ok(Reuse { tried, fix: None })
    }
}

#[derive(Serialize, Deserialize)]
struct Reuse {
    tried: Vec<JobId>,
    fix: Option<Fix>,
}

impl Reuse {
    fn settle(self, status: &mut StatusComment) -> Option<Fix> {
        if status.tried_patches.is_empty() && !self.tried.is_empty() {
            status.tried.push("a patch that fixed the same failure before");
        }
        status.tried_patches.extend(self.tried);
        self.fix
    }
}
