//! What a job's events and steps add up to. For a run, those of all its turns.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use pitcrew_queue::Db;
use pitcrew_runtime::StepKey;
use pitcrew_store::{
    events::{Event, Reader},
    ops,
};
use serde::Serialize;

/// A job that is retried for days has more than anyone reads.
const MAX_FAILURES: usize = 100;

#[derive(Default, Serialize)]
pub struct Digest {
    event_counts: BTreeMap<String, usize>,
    tool_order: Vec<String>,
    finish_reasons: Vec<String>,
    /// The tokens that were used, or `None` if no turn reported any.
    tokens: Option<Tokens>,
    /// The newest failures.
    failures: Vec<Failure>,
    /// The model's last words.
    last_message: Option<String>,
}

#[derive(Default, Serialize)]
struct Tokens {
    input: i64,
    output: i64,
    cache_read: i64,
    cache_write: i64,
}

#[derive(Serialize)]
struct Failure {
    attempt: i32,
    /// The tool call, if it was one.
    step: Option<String>,
    message: String,
}

impl Digest {
    pub async fn read(db: &Db, mut reader: Reader, message_chars: usize) -> Result<Self> {
        let (mut digest, mut jobs) = (Self::default(), BTreeSet::new());
        while let Some(events) = reader.next(false).await? {
            jobs.extend(events.iter().map(|event| event.id.job));
            events.iter().for_each(|event| digest.add(event, message_chars));
        }
        // From what outlives the log.
        for job in jobs {
            let tool = |step: ops::Step| StepKey::from(step.name.as_str()).tool().map(str::to_owned);
            digest.tool_order.extend(ops::steps(db, job).await?.into_iter().filter_map(tool));
            for turn in ops::model_turns(db, job).await?.iter().filter(|turn| turn.input_tokens.is_some()) {
                let tokens = digest.tokens.get_or_insert_default();
                tokens.input += turn.input_tokens.unwrap_or(0);
                tokens.output += turn.output_tokens.unwrap_or(0);
                tokens.cache_read += turn.cache_read_tokens.unwrap_or(0);
                tokens.cache_write += turn.cache_write_tokens.unwrap_or(0);
            }
        }
        Ok(digest)
    }

    fn add(&mut self, event: &Event, message_chars: usize) {
        *self.event_counts.entry(event.kind.clone()).or_default() += 1;
        let cut = |name| match event.field(name).char_indices().nth(message_chars) {
            Some((end, _)) => format!("{}…", &event.field(name)[..end]),
            None => event.field(name).to_owned(),
        };
        let attempt = event.attempt;
        if event.kind == "error" {
            self.failures.push(Failure { attempt, step: None, message: cut("message") });
        } else if event.data["is_error"] == true {
            self.failures.push(Failure {
                attempt,
                step: Some(event.field("step").into()),
                message: cut("text"),
            });
        } else if event.data["finish_reason"].is_string() {
            self.finish_reasons.push(event.field("finish_reason").into());
            if !event.field("text").trim().is_empty() {
                self.last_message = Some(cut("text"));
            }
        }
        self.failures.drain(..self.failures.len().saturating_sub(MAX_FAILURES));
    }

    /// Rows of a name and a value. A text of several lines takes a row for each.
    pub fn facts(self) -> Vec<[String; 2]> {
        let counts: Vec<_> =
            self.event_counts.iter().map(|(kind, count)| format!("{count} {kind}")).collect();
        let tokens = self.tokens.map(|Tokens { input, output, cache_read, cache_write }| {
            format!(
                "{} in ({cache_read} of them from the cache), {output} out",
                input + cache_read + cache_write
            )
        });
        let mut facts = vec![
            ("Events", counts.join(", ")),
            ("Tools", self.tool_order.join(", ")),
            ("Finish reasons", self.finish_reasons.join(", ")),
            ("Tokens", tokens.unwrap_or_default()),
        ];
        facts.extend(self.failures.into_iter().map(|Failure { attempt, step, message }| {
            ("Failure", format!("{}: {message}", step.unwrap_or_else(|| format!("attempt {attempt}"))))
        }));
        facts.push(("Last message", self.last_message.unwrap_or_default()));
        let mut rows = Vec::new();
        for (mut name, text) in facts {
            rows.extend(
                text.lines().map(|line| [std::mem::take(&mut name).to_owned(), line.replace('\r', " ")]),
            );
        }
        rows
    }
}
