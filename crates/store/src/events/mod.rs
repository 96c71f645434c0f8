//! Reading a job's events in order, from any point. Their text was redacted before it was stored.

mod event;

use std::time::Duration;

use pitcrew_queue::{Db, JobId, retry_on_outage};
use serde_json::json;

pub use self::event::{Event, EventId};

const PAGE: i64 = 32;
/// Readers ask, and nobody tells them: so a worker never knows of one.
const POLL: Duration = Duration::from_millis(400);

/// Holds a connection only while it reads a page.
pub struct Reader {
    db: Db,
    session: String,
    /// The job that was asked for.
    first: JobId,
    last: EventId,
    attempt: Option<i32>,
}

#[derive(Default)]
struct Page {
    events: Vec<Event>,
    rest: Rest,
}

/// What comes after a page.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Rest {
    Stored,
    /// The job is unfinished, and has told no more yet.
    Awaited,
    #[default]
    Nothing,
}

impl Reader {
    /// Opens a reader of events. `id` is that of a job or a remediation, or for all of a run's turns its id
    /// or session key.
    pub async fn open(db: &Db, id: &str) -> sqlx::Result<Option<Self>> {
        let found = sqlx::query_file_scalar!("sql/find_stream.sql", id.parse::<i64>().ok(), id);
        Ok(found.fetch_one(db).await?.map(JobId).map(|first| Self {
            db: db.clone(),
            session: id.into(),
            first,
            last: EventId { job: first, number: -1 },
            attempt: None,
        }))
    }

    pub fn job(&self) -> JobId {
        self.first
    }

    /// Goes on after that event. False if it is of another stream.
    pub async fn resume(&mut self, last: EventId) -> sqlx::Result<bool> {
        let is_own = last.job == self.first
            || self.turn_after(JobId(last.job.0.saturating_sub(1))).await? == Some(last.job);
        if is_own {
            self.last = last;
        }
        Ok(is_own)
    }

    /// Leaves out other attempts, and later turns. False if the log has nothing of this one.
    pub async fn only(&mut self, attempt: i32) -> sqlx::Result<bool> {
        self.attempt = Some(attempt);
        sqlx::query_scalar!(
            r#"SELECT EXISTS (SELECT FROM pitcrew.job_events WHERE job_id = $1 AND attempt = $2)
                   OR EXISTS (SELECT FROM ops.jobs WHERE id = $1 AND $2 BETWEEN 1 AND attempt) AS "found!""#,
            self.first.0,
            attempt
        )
        .fetch_one(&self.db)
        .await
    }

    /// The next events, or `None` at the end. With `follow` that is the job's end, and it waits through an outage.
    pub async fn next(&mut self, follow: bool) -> sqlx::Result<Option<Vec<Event>>> {
        loop {
            let (Page { events, rest }, last) = match follow {
                true => retry_on_outage(|| self.read()).await?,
                false => self.read().await?,
            };
            self.last = last;
            match rest {
                _ if !events.is_empty() => return Ok(Some(events)),
                Rest::Stored => {}
                Rest::Awaited if follow => tokio::time::sleep(POLL).await,
                Rest::Awaited | Rest::Nothing => return Ok(None),
            }
        }
    }

    /// Whether the job is over and all its events have been read.
    pub async fn is_spent(&self) -> sqlx::Result<bool> {
        let (page, _) = self.read().await?;
        Ok(page.rest == Rest::Nothing)
    }

    async fn turn_after(&self, job: JobId) -> sqlx::Result<Option<JobId>> {
        sqlx::query_scalar!(
            r#"SELECT min(job_id + 0) AS "id: JobId" FROM pitcrew.run_turns WHERE run_id = $1 AND job_id > $2"#,
            self.first.0,
            job.0
        )
        .fetch_one(&self.db)
        .await
    }

    /// A page, and the place after it. A turn is read to its end before the next.
    async fn read(&self) -> sqlx::Result<(Page, EventId)> {
        let (page, last) = self.read_job().await?;
        if page.rest == Rest::Nothing
            && self.attempt.is_none()
            && let Some(job) = self.turn_after(last.job).await?
        {
            return Ok((Page { rest: Rest::Stored, ..page }, EventId { job, number: -1 }));
        }
        Ok((page, last))
    }

    async fn read_job(&self) -> sqlx::Result<(Page, EventId)> {
        let EventId { job, number: after } = self.last;
        let rows = sqlx::query_file!("sql/read_events.sql", job.0, after, PAGE).fetch_all(&self.db).await?;
        let Some(head) = rows.first() else { return Ok((Page::default(), self.last)) };
        let event = |number, at, attempt, kind: &str, data| Event {
            kind: kind.into(),
            session: self.session.clone(),
            data,
            id: EventId { job, number },
            at,
            attempt,
        };

        let mut events = Vec::new();
        if after < 0 {
            let data = json!({"state": "ready", "reason": format!("{} {job} was added", head.job_kind)});
            events.push(event(0, head.created_at, 0, "state_change", data));
        }
        match (head.number.zip(head.at), head.finished_at) {
            (Some((number, at)), _) if number - 1 > after.max(0) => {
                let data =
                    json!({"source": "retention", "text": "Retention has deleted the log up to here."});
                events.push(event(
                    number - 1,
                    at,
                    self.attempt.or(head.attempt).unwrap_or(0),
                    "raw_output",
                    data,
                ));
            }
            // A kind that stores no events still has an end.
            (None, Some(at)) if after < 1 => {
                let data = json!({"state": head.state, "reason": head.last_error});
                events.push(event(1, at, head.attempts, "state_change", data));
            }
            _ => {}
        }
        events.extend(rows.iter().filter_map(|row| {
            let data = serde_json::from_str(row.data.as_ref()?).unwrap_or_default();
            Some(event(row.number?, row.at?, row.attempt?, row.kind.as_ref()?, data))
        }));

        let last = events.last().map_or(self.last, |event| event.id);
        let rest = match head.finished_at {
            _ if !events.is_empty() => Rest::Stored,
            None => Rest::Awaited,
            Some(_) => Rest::Nothing,
        };
        events.retain(|event| self.attempt.is_none_or(|attempt| event.attempt == attempt));
        Ok((Page { events, rest }, last))
    }
}
