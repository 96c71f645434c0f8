//! Pitcrew's one comment on a pull request or commit, edited in place.
//!
//! The database says what it should be. Whoever has written to the forge looks there again afterwards, so
//! a worker that froze and wakes up puts right what it has just done.

use std::sync::Arc;

use pitcrew_forge::{Comment, CommentTarget, ForgeError, Project};
use pitcrew_queue::{Db, Halt, JobId, Lease};

use crate::{
    queries::comments::{self, Place, Wanted},
    repo_client::RepoClient,
    stop::Stop,
};

impl RepoClient<'_> {
    /// Writes the comment and returns its address, unless a newer job than `author_job` has written it.
    pub async fn write_comment(
        &self,
        target: CommentTarget,
        author_job: JobId,
        text: &str,
    ) -> Result<Option<String>, Stop> {
        let place = Place {
            provider: self.repo_ref.provider.as_str(),
            repo: self.repo_ref.repo.to_string(),
            target: match &target {
                CommentTarget::PullRequest(number) => number.to_string(),
                CommentTarget::Commit(sha) => sha.to_string(),
            },
        };
        let (db, lease) = (self.job.db().clone(), self.job.lease);
        let Some(wanted) =
            comments::want(&db, lease, &place, author_job, &self.redactor().redact(text)).await?
        else {
            return Ok(None);
        };
        let board =
            CommentWriter { forge: Arc::clone(self.forge_for_effect().await?), db, lease, place, target };
        // A task of its own outlives a job that is stopped in the middle of it.
        tokio::spawn(board.write(wanted)).await.map_err(|error| Halt::Retry(error.to_string()))?
    }

    /// Writes a comment that is not worth a repair's failure, as on a locked or deleted pull request.
    pub async fn try_comment(&self, pull_request: u64, author_job: JobId, text: &str) -> Result<(), Stop> {
        let cause = match self.write_comment(CommentTarget::PullRequest(pull_request), author_job, text).await
        {
            Err(Stop::Halt(Halt::Fail(cause))) => cause,
            Err(Stop::End(end)) => end.reason,
            said => return said.map(drop),
        };
        tracing::warn!(job = self.job.id().0, cause, "could not comment on the pull request");
        Ok(())
    }
}

/// Writes Pitcrew's one comment on a pull request or commit.
struct CommentWriter {
    forge: Arc<dyn Project>,
    db: Db,
    lease: Lease,
    place: Place,
    target: CommentTarget,
}

impl CommentWriter {
    async fn write(self, mut wanted: Wanted) -> Result<Option<String>, Stop> {
        loop {
            let ending = format!("<!-- pitcrew {} -->", wanted.marker);
            let body = format!("{}\n\n{ending}", wanted.body);
            let is_edited = match &wanted.comment_id {
                Some(id) => match self.forge.edit_comment(&self.target, id, &body).await {
                    Err(ForgeError::Gone(_)) => false,
                    edited => edited.map(|()| true)?,
                },
                None => false,
            };
            if !is_edited {
                self.post(&wanted, &body, &ending).await?;
            }
            match comments::wanted(&self.db, &self.place).await? {
                Some(now) if now.body != wanted.body => wanted = now,
                now => return Ok(now.and_then(|now| now.url)),
            }
        }
    }

    async fn post(&self, wanted: &Wanted, body: &str, ending: &str) -> Result<(), Stop> {
        let found = if wanted.is_new { None } else { self.keep_one(ending).await? };
        let posted = match found {
            Some(found) => self.forge.edit_comment(&self.target, &found.id, body).await.map(|()| found),
            None => self.forge.post_comment(&self.target, body).await,
        };
        let locate = async |comment: &Comment| {
            let replaced = wanted.comment_id.as_deref();
            comments::locate(&self.db, self.lease, &self.place, replaced, &comment.id, &comment.url).await
        };
        if let Ok(comment) = &posted
            && locate(comment).await.is_ok()
            && self.recorded().await?.as_ref() == Some(&comment.id)
            && wanted.is_new
        {
            return Ok(());
        }
        // The call may have taken effect although it failed, or beside another worker's.
        let kept = self.keep_one(ending).await?;
        Ok(locate(&kept.map_or(posted, Ok)?).await?)
    }

    async fn recorded(&self) -> Result<Option<String>, Stop> {
        Ok(comments::wanted(&self.db, &self.place).await?.and_then(|wanted| wanted.comment_id))
    }

    /// Of the comments with this ending, keeps the recorded one or else the first. Those of other authors
    /// only quote it.
    async fn keep_one(&self, ending: &str) -> Result<Option<Comment>, Stop> {
        let mut marked = self.forge.comments(&self.target).await?;
        marked.retain(|comment| comment.body.trim_end().lines().last() == Some(ending));
        let Some(author) = marked.first().map(|first| first.author.clone()) else { return Ok(None) };
        marked.retain(|comment| comment.author == author);
        let recorded = self.recorded().await?;
        let kept = marked.remove(marked.iter().position(|it| Some(&it.id) == recorded.as_ref()).unwrap_or(0));
        for double in marked {
            self.forge.delete_comment(&self.target, &double.id).await?;
        }
        Ok(Some(kept))
    }
}
