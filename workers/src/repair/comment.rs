//! Leaving the model's findings as a comment, once, when it has no fix to offer.

use std::sync::Arc;

use pitcrew_forge::{
    CommentTarget, ForgeError, Project,
    markdown::{one_line, shorten},
};
use pitcrew_queue::Halt;
use pitcrew_store::repairs::Outcome;

use super::{End, Repair, Stop, report::safe_prose};

impl Repair {
    pub(super) async fn comment(&self, findings: &str) -> Result<End, Stop> {
        let (job, failure) = (&self.job, &self.failure);
        // Settled first, so that a repeat looks for its marker where it would have left it.
        let find_target = async {
            let open =
                self.forge().await?.pull_requests_from(&failure.branch).await?.into_iter().find(|it| it.open);
            Ok::<_, Stop>(open.map_or(CommentTarget::Commit(failure.sha.clone()), |it| {
                CommentTarget::PullRequest(it.number)
            }))
        };
        let target = job.step("comment target", find_target).await?;

        let marker = format!("<!-- pitcrew repair {} {} -->", job.id(), failure.sha);
        let body = format!(
            "Pitcrew looked into the failure of {} and has no fix to offer. The model's findings, which no check \
             has confirmed:\n\n{}\n\n{marker}",
            failure.sha,
            safe_prose(findings)
        );
        let post = async {
            let forge = self.forge().await?;
            if let Some(url) = keep_one(&**forge, &target, &marker).await? {
                return Ok(url);
            }
            job.check_lease().await?;
            // A worker that froze just here posts a second comment when it wakes. As a task of its own,
            // this outlives the job's end and removes it again.
            let posting = tokio::spawn(post(Arc::clone(forge), target.clone(), body, marker.clone()));
            Ok::<_, Stop>(posting.await.map_err(|error| Halt::Retry(error.to_string()))??)
        };
        let url = job.step("comment", post).await?;
        Ok(End::new(
            Outcome::Commented,
            format!("no fix; the model explained in {url}: {}", shorten(&one_line(findings), 500)),
        ))
    }
}

async fn post(
    forge: Arc<dyn Project>,
    target: CommentTarget,
    body: String,
    marker: String,
) -> Result<String, ForgeError> {
    let posted = forge.post_comment(&target, &body).await;
    let kept = keep_one(&*forge, &target, &marker).await?;
    kept.map_or_else(|| posted.map(|comment| comment.url), Ok)
}

/// Returns the address of the first comment with the marker, and removes its author's later ones.
async fn keep_one(
    forge: &dyn Project,
    target: &CommentTarget,
    marker: &str,
) -> Result<Option<String>, ForgeError> {
    let mut marked = forge.comments(target).await?;
    marked.retain(|comment| comment.body.trim_end().ends_with(marker));
    marked.sort_by_key(|comment| comment.id);
    let Some((first, later)) = marked.split_first() else { return Ok(None) };
    for double in later.iter().filter(|comment| comment.author == first.author) {
        forge.delete_comment(target, double.id).await?;
    }
    Ok(Some(first.url.clone()))
}
