//! Finding what no webhook told: GitHub sends none twice, and GitLab disables a hook that fails.

use std::{collections::BTreeSet, sync::Arc};

use chrono::{DateTime, TimeDelta, Utc};
use pitcrew_forge::{Event, Failure, Forge, RepoRef};
use pitcrew_queue::{Halt, Job, Task};
use pitcrew_store::{Delivery, rate_limits};
use serde::{Deserialize, Serialize};

use crate::{
    queries::{deliveries::Intake, follow_ups, repairs, repositories, sweeps},
    repair::RepairJob,
    repo_client::{ForgeContext, RepoClient, settle},
    stop::Stop,
};

/// How far back a sweep looks, which is as long as GitHub keeps deliveries. An older failure no longer
/// matters.
const MEMORY: TimeDelta = TimeDelta::days(3);
/// How much two sweeps overlap, for clocks that differ and for the webhooks that the last sweep left time to
/// arrive.
const OVERLAP: TimeDelta = TimeDelta::minutes(2);
const GRACE: TimeDelta = TimeDelta::seconds(30);
/// GitLab records a project's activity at most once an hour, and a pipeline ends long after its push.
const ACTIVITY_LAG: TimeDelta = TimeDelta::hours(6);

/// The periodic job that looks for missed webhooks.
#[derive(Serialize, Deserialize)]
pub struct SweepJob {}

impl Task for SweepJob {
    const KIND: &'static str = "sweep";
    type Context = ForgeContext;

    /// A forge that fails is swept from the same point next time, so this job does not fail with it.
    async fn run(self, job: Job, context: Arc<ForgeContext>) -> Result<(), Halt> {
        repositories::note_webhooks(job.db(), job.lease).await?;
        for forge in &context.forges {
            let provider = forge.provider().as_str();
            let (sweeps::Span { last, now }, scope) =
                (sweeps::span(job.db(), provider).await?, format!("sweep:{provider}"));
            // What failed before Pitcrew first ran was not missed.
            let swept = match last {
                Some(_) if rate_limits::remaining(job.db(), &scope).await?.is_some() => continue,
                Some(last) => {
                    Sweeper { job: &job, context: &context, forge: &**forge, now }
                        .run(last.max(now - MEMORY))
                        .await
                }
                None => Ok(now),
            };
            match swept {
                Ok(reached) => sweeps::record(job.db(), job.lease, provider, reached).await?,
                Err(stop) => {
                    let cause = settle(&job, &context.redactor, &scope, stop)
                        .await
                        .map_or_else(|halt| halt.to_string(), |end| end.reason);
                    tracing::warn!(provider, cause, "could not look for missed webhooks");
                }
            }
        }
        Ok(())
    }
}

struct Sweeper<'a> {
    job: &'a Job,
    context: &'a ForgeContext,
    forge: &'a dyn Forge,
    now: DateTime<Utc>,
}

impl Sweeper<'_> {
    /// Goes on from where the last sweep got to, and returns the time up to which nothing is missed now.
    async fn run(&self, last: DateTime<Utc>) -> Result<DateTime<Utc>, Stop> {
        let (db, provider) = (self.job.db(), self.forge.provider());
        let Some(missed) = self.forge.missed_deliveries(last - OVERLAP).await? else {
            return self.sweep_repos(last).await;
        };
        for delivery in missed {
            if !sweeps::has_delivery(db, provider.as_str(), &delivery.guid).await? {
                self.job.check_lease().await?;
                self.forge.redeliver(delivery.id).await?;
                tracing::info!(delivery = delivery.guid, "asked for a missed webhook again");
            }
        }
        Ok(self.now)
    }

    /// Each repository keeps its own place, so neither one that fails nor a crash or a rate limit sets the others back.
    async fn sweep_repos(&self, last: DateTime<Utc>) -> Result<DateTime<Utc>, Stop> {
        let (job, mut reached) = (self.job, self.now);
        for (swept_at, repo_ref) in self.repos(last).await? {
            // An earlier attempt has got past this one.
            if swept_at >= job.created_at {
                reached = reached.min(swept_at);
                continue;
            }
            let client = RepoClient::open(job, self.context, repo_ref)?;
            match self.sweep_repo(&client, swept_at - OVERLAP).await {
                // It is gone, has no policy, or keeps us out. That is no reason to leave the others.
                Ok(()) | Err(Stop::End(_) | Stop::Halt(Halt::Fail(_))) => {
                    sweeps::record_repo(job.db(), job.lease, &client.repo_ref, self.now).await?;
                    job.note_progress().await?;
                }
                Err(Stop::Outage(cause) | Stop::Halt(Halt::Retry(cause))) => {
                    let (repo, cause) =
                        (&*client.repo_ref.repo, String::from(client.redactor().redact(cause)));
                    tracing::warn!(repo, cause, "could not look for a repository's missed webhooks");
                    reached = reached.min(swept_at);
                }
                Err(stop) => return Err(client.settle(stop).await.map_or_else(Stop::Halt, Stop::End)),
            }
        }
        Ok(reached)
    }

    /// Lists the repositories that may have missed a webhook, with how far each is swept. The furthest behind is first.
    async fn repos(&self, last: DateTime<Utc>) -> Result<Vec<(DateTime<Utc>, RepoRef)>, Stop> {
        let (db, provider) = (self.job.db(), self.forge.provider());
        let mut names: BTreeSet<_> = sweeps::recent_repos(db, provider.as_str()).await?.into_iter().collect();
        names.extend(
            self.forge.active_repos(last - OVERLAP - ACTIVITY_LAG).await?.iter().map(ToString::to_string),
        );
        let ahead = sweeps::repos_ahead(db, provider.as_str()).await?;
        let with_place = |name: String| {
            let swept_at = ahead.get(&name).map_or(last, |at| last.max(*at));
            Some((swept_at, RepoRef { provider, repo: name.try_into().ok()?, installation: None }))
        };
        let mut repos: Vec<_> = names.into_iter().filter_map(with_place).collect();
        repos.retain(|(_, repo_ref)| self.context.rules.serves(repo_ref));
        repos.sort_by_key(|(swept_at, _)| *swept_at);
        Ok(repos)
    }

    async fn sweep_repo(&self, client: &RepoClient<'_>, since: DateTime<Utc>) -> Result<(), Stop> {
        let (job, provider, rules) = (self.job, client.repo_ref.provider.as_str(), &self.context.rules);
        let period = rules.sweep_period.and_then(|period| TimeDelta::from_std(period).ok());
        let until = self.now - period.map_or(GRACE, |period| GRACE.min(period / 2));
        let mut changed = BTreeSet::new();
        for event in client.forge().await?.ended_runs(since, until).await? {
            match event {
                Event::Failed(failure) => self.report(client, failure).await?,
                Event::Changed { branch, .. } => _ = changed.insert(branch),
                Event::ForkFailed(_) | Event::Requested(_) | Event::Ignored { .. } => {}
            }
        }
        for branch in changed {
            follow_ups::notice(job.db(), job.lease, provider, &client.repo_ref.repo, &branch).await?;
        }
        Ok(())
    }

    /// Stores the delivery that should have come, unless it did.
    async fn report(&self, client: &RepoClient<'_>, mut failure: Failure) -> Result<(), Stop> {
        let (db, provider) = (self.job.db(), client.repo_ref.provider.as_str());
        let Some(pipeline) = &mut failure.pipeline else { return Ok(()) };
        let id = format!("sweep-{}-{}", pipeline.id, pipeline.attempt);
        let subject = client.subject(&failure.branch, &failure.sha);
        if sweeps::has_delivery(db, provider, &id).await?
            || repairs::is_handled(db, subject, pipeline.id, pipeline.attempt).await?
        {
            return Ok(());
        }
        // The credentials reach repositories that have no webhook, and have not asked for this.
        let (policy, file) = client.policy_and_file().await?;
        let has_asked =
            file.is_some() || repositories::has_had_webhook(db, provider, &client.repo_ref.repo).await?;
        if !has_asked || !policy.repairs_trigger(pipeline.trigger.as_deref()) {
            return Ok(());
        }
        pipeline.redact(|text| client.redactor().redact(text).into());
        let delivery = Delivery { provider, id, event: "sweep".into(), body: Vec::new() };
        let failed = RepairJob::new(failure).delivered(delivery, self.context.rules.per_repo);
        self.job.check_lease().await?;
        let receipt = Intake::new(db)
            .receive(failed)
            .await
            .map_err(|error| Halt::Retry(format!("database: {error}")))?;
        tracing::info!(
            repo = &*client.repo_ref.repo,
            job = receipt.repair_id.map(|id| id.0),
            reason = receipt.reason,
            "found a failure that no webhook reported"
        );
        Ok(())
    }
}
