//! Bringing a thread in line with its run or repair. Each message is posted once, and edited when its content changes.

use std::{num::NonZeroU16, sync::Arc};

use chrono::{DateTime, Utc};
use pitcrew_queue::{Halt, Job, NewJob, Task, enqueue};
use pitcrew_store::audit;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    SlackContext, add_footnote,
    client::refused,
    posts::{self, Post, Surroundings},
};
use crate::{
    alerts::hash,
    queries::threads::{self, Thread},
};

/// The type of the metadata by which a message is found again.
const MARK: &str = "pitcrew_post";
/// The most pages in which a message is looked for.
const MAX_PAGES: usize = 10;

/// The job that `pitcrew.update_thread` adds. One thread has one such job, or one report's, at a time.
#[derive(Serialize, Deserialize)]
pub struct ThreadJob {
    /// The run or the repair.
    id: i64,
}

impl Task for ThreadJob {
    const KIND: &'static str = "thread";
    type Context = SlackContext;

    async fn run(self, job: Job, context: Arc<SlackContext>) -> Result<(), Halt> {
        update(&job, &context, self.id).await
    }
}

pub(crate) async fn update(job: &Job, context: &SlackContext, id: i64) -> Result<(), Halt> {
    let (db, Some(mut thread)) = (job.db(), threads::get(job.db(), id).await?) else { return Ok(()) };
    let around =
        Surroundings { public_url: context.public_url.as_deref(), approvers: &context.rules.approvers };
    let (wanted, changes_at) = match thread.run_id {
        Some(run) => threads::run_story(db, run)
            .await?
            .map(|story| (posts::of_run(&story, around), story.card.until))
            .unwrap_or_default(),
        None => (
            threads::repair_story(db, id)
                .await?
                .map(|story| posts::of_repair(&story, around))
                .unwrap_or_default(),
            None,
        ),
    };
    let (sent, mut edits) = (threads::posts(db, id).await?, Vec::new());
    for Post { key, mut body } in wanted {
        let (digest, known) = (hash(&body.to_string()), sent.iter().find(|it| it.key == key));
        if known.is_some_and(|it| it.digest.as_ref() == Some(&digest)) {
            continue;
        } else if key.starts_with(posts::REPORT) {
            audit::head(db)
                .await?
                .iter()
                .for_each(|head| add_footnote(&mut body, &format!("Audit head: {head}")));
        }
        body["metadata"] = json!({"event_type": MARK, "event_payload": {"key": format!("{id}:{key}")}});
        let ts = match known {
            Some(known) if known.ts.is_none() => {
                find(job, context, &thread, &body["metadata"], known.began_at).await?
            }
            known => known.and_then(|it| it.ts.clone()),
        };
        body["channel"] = thread.channel.as_str().into();
        if let Some(ts) = ts {
            thread.thread_ts.get_or_insert_with(|| ts.clone());
            edits.push((key, digest, ts, body));
            continue;
        }
        threads::begin_post(db, job.lease, id, &key).await?;
        thread.thread_ts.iter().for_each(|ts| body["thread_ts"] = ts.as_str().into());
        let answer = context.client.call_for(job, "chat.postMessage", &body).await?.map_err(refused)?;
        let ts = answer["ts"].as_str().unwrap_or_default();
        // The channel may have been given by its name.
        thread.channel = answer["channel"].as_str().unwrap_or(&thread.channel).into();
        thread.thread_ts.get_or_insert_with(|| ts.into());
        threads::end_post(db, job.lease, &thread, &key, ts, &digest).await?;
    }
    // Slack allows far fewer edits than posts, so those must not hold up a report.
    for (key, digest, ts, mut body) in edits {
        body["ts"] = ts.as_str().into();
        match context.client.call_for(job, "chat.update", &body).await? {
            Err(error) if !["message_not_found", "edit_window_closed"].contains(&error.as_str()) => {
                return Err(refused(error));
            }
            _ => threads::end_post(db, job.lease, &thread, &key, &ts, &digest).await?,
        }
    }
    if let Some(at) = changes_at {
        let (concurrency, unique_key) =
            (Some((format!("thread:{id}"), NonZeroU16::MIN)), Some(format!("{id}:{at}")));
        enqueue(db, &NewJob { run_at: Some(at), concurrency, unique_key, ..NewJob::of(&ThreadJob { id }) })
            .await?;
    }
    Ok(())
}

/// Looks for a message that was sent, and whose answer was lost.
async fn find(
    job: &Job,
    context: &SlackContext,
    thread: &Thread,
    mark: &Value,
    began_at: DateTime<Utc>,
) -> Result<Option<String>, Halt> {
    let oldest = (began_at.timestamp() - 60).to_string();
    let mut query =
        json!({"channel": thread.channel, "oldest": oldest, "limit": 200, "include_all_metadata": true});
    let method = thread.thread_ts.as_ref().map_or("conversations.history", |ts| {
        query["ts"] = ts.as_str().into();
        "conversations.replies"
    });
    for _ in 0..MAX_PAGES {
        // Where it cannot be looked up, a message is better sent twice than never.
        let Ok(page) = context.client.call_for(job, method, &query).await? else { break };
        let mut messages = page["messages"].as_array().into_iter().flatten();
        if let Some(found) = messages.find(|message| message["metadata"] == *mark) {
            return Ok(found["ts"].as_str().map(Into::into));
        }
        let Some(cursor) = page["response_metadata"]["next_cursor"].as_str().filter(|it| !it.is_empty())
        else {
            break;
        };
        query["cursor"] = cursor.into();
    }
    Ok(None)
}
