//! A failure in a merge queue or train. Its branch is the forge's own and is about to go, so the queued pull
//! request's author gets the cause.

use pitcrew_fix::{Checks, Evidence};
use pitcrew_forge::markdown::{code, shorten};
use pitcrew_policy::{Mode, Policy};

use super::{admit::skip_unless_joined, job_logs::LogReader, payload::RepairJob, report::failure_output};
use crate::{
    queries::{
        follow_ups,
        repairs::{self, SkipCause, SkipKind},
    },
    stop::{End, Stop},
};

impl RepairJob {
    /// Ends the repair of a failure in a merge queue, once its author has been told.
    pub(super) async fn check_not_queued(&self, reader: &LogReader<'_>, policy: &Policy) -> Result<(), Stop> {
        let (client, job) = (reader.client, reader.client.job);
        let forge = client.forge().await?;
        let Some(number) = forge.queued_pull_request(&self.failure).await? else { return Ok(()) };
        let (pull_request, failures) =
            (forge.pull_request(number).await?, repairs::failures(job.db(), job.id()).await?);
        self.check_opt_outs(policy, &pull_request)?;
        let pipelines = self.failed_pipelines(client, &self.failure.sha, failures).await?;
        let evidence = Evidence { logs: reader.skim(policy, &pipelines).await?.logs, ..Evidence::default() };
        let mut reason = format!("{} failed in the merge queue, where nothing is repaired", pull_request.url);

        if let Some((pipeline, log)) =
            pipelines.first().zip(evidence.logs.first()).filter(|_| policy.mode != Mode::Observe)
        {
            let (name, url) =
                (code(&shorten(&log.label(), 200)), forge.pipeline_url(pipeline, &self.failure.sha));
            let output = failure_output(&Checks::default(), &evidence, client.redactor()).unwrap_or_default();
            let (base, noun) = (
                code(&shorten(&pull_request.base, 200)),
                client.repo_ref.provider.platform().pull_request_noun(),
            );
            let text = format!(
                "**This failed in the merge queue:** [{name}]({url}). It was tested with {base} and with what was queued before \
                 it. Update this {noun} from {base}, and if it then fails, Pitcrew will repair it.\n\n{output}"
            );
            client.try_comment(number, job.id(), &text).await?;
            reason += ". Its author has the cause";
        }
        let for_fix = format!("{} failed in the merge queue, so a person must merge it", pull_request.url);
        follow_ups::note_left_queue(job.db(), job.lease, number, &for_fix).await?;
        Err(skip_unless_joined(
            client,
            End::skipped(SkipKind::Moot, reason).because(SkipCause::MergeQueue),
            failures,
        )
        .await?)
    }
}
