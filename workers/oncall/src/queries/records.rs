//! Applies a rule to runs: one read, the rule, and one write that is refused if the runs have changed meanwhile.

use std::collections::BTreeMap;

use chrono::Utc;
use pitcrew_queue::{Db, Job, JobId, Lease, column, has_sqlstate, retry_on_outage};
use pitcrew_store::{RemediationId, RunId};
use sqlx::types::Json;

use crate::rules::{
    Episode, NewTurn, Opening, RunRecord,
    alerts::{Arrival, Known},
};

/// How a run is named.
#[derive(Clone, Copy)]
pub enum Which<'a> {
    Id(RunId),
    Key(&'a str),
    OfRemediation(RemediationId),
}

async fn read(db: &Db, which: Which<'_>) -> sqlx::Result<Option<RunRecord>> {
    let (id, key, remediation) = match which {
        Which::Id(id) => (Some(id.0), None, None),
        Which::Key(key) => (None, Some(key), None),
        Which::OfRemediation(id) => (None, None, Some(id.0)),
    };
    let record = sqlx::query_scalar!(
        r#"SELECT pitcrew.run_record(r, $3) AS "record!: Json<RunRecord>" FROM pitcrew.runs r
           WHERE id = coalesce($1, (SELECT id FROM pitcrew.runs WHERE session_key = $2),
                               (SELECT run_id FROM pitcrew.remediations WHERE id = $3))"#,
        id,
        key,
        remediation,
    );
    Ok(record.fetch_optional(db).await?.map(|record| record.0))
}

/// Writes runs, and fills in their ids. Returns false, with nothing written, if what was read has changed.
async fn save(
    db: &Db,
    lease: Option<Lease>,
    runs: &mut [&mut RunRecord],
    topic_versions: &BTreeMap<String, i64>,
    ended_unseen: &[Episode],
) -> sqlx::Result<bool> {
    let saved = sqlx::query!(
        r#"SELECT id AS "id!", session_key AS "session_key!", last_turn AS "last_turn!"
           FROM pitcrew.save_runs($1, $2, $3, $4, $5)"#,
        Json(&*runs) as _,
        Json(topic_versions) as _,
        Json(ended_unseen) as _,
        lease.map(|lease| lease.job.0),
        lease.map(|lease| lease.token),
    );
    let saved = match saved.fetch_all(db).await {
        Err(error) if has_sqlstate(&error, "PC002") => return Ok(false),
        saved => saved?,
    };
    for (run, saved) in runs.iter_mut().zip(saved) {
        (run.id, run.session_key, run.last_turn) =
            (Some(RunId(saved.id)), saved.session_key, Some(JobId(saved.last_turn)));
    }
    Ok(true)
}

/// Applies a rule to one run. Returns the rule's answer and the run as it is now, or `None` if there is no such run.
pub async fn change<T>(
    db: &Db,
    lease: Option<Lease>,
    which: Which<'_>,
    rule: impl Fn(&mut RunRecord) -> T,
) -> sqlx::Result<Option<(T, RunRecord)>> {
    loop {
        let Some(before) = read(db, which).await? else { return Ok(None) };
        let mut run = before.clone();
        let answer = rule(&mut run);
        run.settle();
        if run == before || save(db, lease, &mut [&mut run], &BTreeMap::new(), &[]).await? {
            return Ok(Some((answer, run)));
        }
    }
}

/// Applies a rule under a job's lease, and waits for a database that is away. The rule must be safe to repeat.
pub async fn change_for<T>(
    job: &Job,
    which: Which<'_>,
    rule: impl Fn(&mut RunRecord) -> T,
) -> sqlx::Result<Option<(T, RunRecord)>> {
    retry_on_outage(|| change(job.db(), Some(job.lease), which, &rule)).await
}

/// Starts a run unless its key has one, and returns that run's newest turn.
pub async fn open(db: &Db, opening: Opening, turn: NewTurn) -> sqlx::Result<Option<JobId>> {
    let mut run = RunRecord::open(opening, turn, Utc::now());
    loop {
        if let Some(known) = read(db, Which::Key(&run.session_key)).await? {
            return Ok(known.last_turn);
        } else if save(db, None, &mut [&mut run], &BTreeMap::new(), &[]).await? {
            return Ok(run.last_turn);
        }
    }
}

/// What is looked up for an event, beside its alert.
#[derive(Clone, Copy, Default)]
pub struct EventKeys<'a> {
    /// The key of the run that it would start.
    pub run: Option<&'a str>,
    pub delivery: Option<&'a str>,
    /// The event's own id, where its alert's fingerprint is another.
    pub id: Option<&'a str>,
    pub is_recovery: bool,
}

/// Applies a rule to all that an arrival concerns. Returns the rule's answer and the runs as they are now.
pub async fn receive<T>(
    db: &Db,
    arrival: &Arrival<'_>,
    event: EventKeys<'_>,
    rule: impl Fn(&mut Known) -> T,
) -> sqlx::Result<(T, Vec<RunRecord>)> {
    let mut fingerprints = column(&arrival.alerts, |alert| alert.fingerprint.as_str());
    fingerprints.extend(event.id);
    let starts = column(&arrival.alerts, |alert| alert.starts_at);
    let mut topics = column(&arrival.alerts, |alert| alert.subject.topic.as_str());
    topics.sort_unstable();
    topics.dedup();
    let source =
        if arrival.origin.is_event() { arrival.source.clone() } else { format!("{}:", arrival.origin) };
    loop {
        let Json(mut known) = sqlx::query_file_scalar!(
            "sql/known_alerts.sql",
            &fingerprints as _,
            &starts as _,
            source,
            &topics as _,
            arrival.window.as_seconds_f64(),
            event.run,
            event.delivery,
            event.is_recovery,
        )
        .fetch_one(db)
        .await?;
        let before = known.runs.clone();
        let answer = rule(&mut known);
        let runs = known.runs.iter_mut().enumerate();
        let mut changed: Vec<_> =
            runs.filter(|(place, run)| before.get(*place) != Some(run)).map(|(_, run)| run).collect();
        if (changed.is_empty() && known.ended_unseen.is_empty())
            || save(db, None, &mut changed, &known.topic_versions, &known.ended_unseen).await?
        {
            return Ok((answer, known.runs));
        }
    }
}
