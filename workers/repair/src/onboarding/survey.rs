//! The periodic look at every repository that the credentials reach.

use std::sync::Arc;

use pitcrew_forge::Forge;
use pitcrew_queue::{Halt, Job, Task};
use serde::{Deserialize, Serialize};

use super::look::look;
use crate::{
    queries::repositories,
    repo_client::{ForgeContext, RepoClient, settle},
    stop::Stop,
};

#[derive(Serialize, Deserialize)]
pub struct SurveyJob {}

impl SurveyJob {
    /// The start of the name of each step that holds why a forge's repositories could not be listed.
    pub const REFUSAL: &str = "not listed: ";
}

impl Task for SurveyJob {
    const KIND: &'static str = "survey";
    type Context = ForgeContext;

    async fn run(self, job: Job, context: Arc<ForgeContext>) -> Result<(), Halt> {
        repositories::note_webhooks(job.db(), job.lease).await?;
        for forge in &context.forges {
            if let Err(stop) = Box::pin(survey(&job, &context, &**forge)).await {
                let provider = forge.provider().as_str();
                // One forge's refusal is no reason to leave the other, or to try again before the next survey.
                match settle(&job, &context.redactor, &format!("survey:{provider}"), stop).await {
                    Ok(crate::stop::End { reason: cause, .. }) | Err(Halt::Fail(cause)) => {
                        tracing::warn!(provider, cause, "could not list the repositories");
                        job.step(&format!("{}{provider}", Self::REFUSAL), async { Ok::<_, Halt>(cause) })
                            .await?;
                    }
                    Err(halt) => return Err(halt),
                }
            }
        }
        Ok(())
    }
}

async fn survey(job: &Job, context: &ForgeContext, forge: &dyn Forge) -> Result<(), Stop> {
    let began = job.step("begin", async { Ok::<_, Stop>(chrono::Utc::now()) }).await?;
    for repo_ref in forge.repos().await? {
        let (surveyed_at, sha) = repositories::last_look(job.db(), &repo_ref)
            .await?
            .map(|it| (it.surveyed_at, it.sha))
            .unwrap_or_default();
        // An earlier attempt has got past this one.
        if surveyed_at.is_some_and(|at| at >= began) {
            continue;
        }
        let (client, folder) = (RepoClient::open(job, context, repo_ref)?, context.folder.scratch());
        match look(&client, &folder, sha.as_deref()).await {
            Ok(_) => job.note_progress().await?,
            Err(stop) => drop(client.settle(stop).await?),
        }
    }
    Ok(repositories::forget_unseen(job.db(), job.lease, forge.provider().as_str(), job.created_at).await?)
}
