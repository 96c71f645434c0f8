//! `pitcrew logs`: a job's log, or its events.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;

use super::inspect;
use crate::{config::Env, database};

#[derive(Args)]
pub struct Options {
    /// A job, a repair, a run or a session key
    id: String,
    /// Go on until the job ends
    #[arg(long, short)]
    follow: bool,
    /// Only this attempt, from 1
    #[arg(long)]
    attempt: Option<u16>,
    /// Print each event as a line of JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(env: &Env, Options { id, follow, attempt, json }: Options) -> Result<()> {
    let (mut reader, redactor) = (inspect::reader(&database::open(env).await?, &id).await?, env.redactor());
    if let Some(attempt) = attempt {
        let found = reader.only(attempt.into()).await?;
        ensure!(
            found,
            "job {} has no attempt {attempt}. `pitcrew inspect {0}` shows its count",
            reader.job()
        );
    }
    while let Some(events) = reader.next(follow).await? {
        let mut texts =
            events.iter().map(|event| if json { format!("{}\n", json!(event)) } else { event.to_string() });
        match texts.try_for_each(|text| io::stdout().write_all(&redactor.mask(text.as_bytes()))) {
            // Such as `head`, which has had enough.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => break,
            written => written?,
        }
    }
    Ok(())
}
