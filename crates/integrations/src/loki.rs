//! Asking Loki one LogQL query. Lines that differ only in their numbers are shown once.

use std::{cmp::Reverse, collections::BTreeMap, sync::LazyLock};

use chrono::{DateTime, SecondsFormat};
use pitcrew_logs::{Redactor, Reducer};
use regex::Regex;
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use crate::{Query, prometheus::table::QueryResponse, web::Service};

/// How many of the newest lines are read.
const MAX_LINES: usize = 2000;
const MAX_BYTES: usize = 16 * 1024;
const LINE_BYTES: usize = 1500;

/// A word with a digit in it, such as a time, a count or an id.
static VARYING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[0-9A-Za-z_.-]*[0-9][0-9A-Za-z_.-]*").expect("a valid pattern"));
static TROUBLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("(?i-u)err|fatal|panic|exception|fail|refused|denied|time[ _-]?out|killed")
        .expect("a valid pattern")
});

#[derive(Clone)]
pub struct Loki(Service);

#[derive(Deserialize)]
struct Stream {
    stream: BTreeMap<String, String>,
    /// Each entry is a time in nanoseconds, a line, and perhaps more.
    values: Vec<Vec<Value>>,
}

/// The lines that are alike.
struct Fold<'a> {
    count: usize,
    first: i64,
    last: i64,
    newest: (&'a str, &'a Stream),
}

impl Loki {
    /// Makes a client for one server. `url` is what comes before `/loki/api/v1`.
    pub fn new(url: Url, token: Option<SecretString>, tenant: Option<String>) -> Self {
        Self(Service::new("Loki", url, token).of_tenant(tenant))
    }

    /// The redactor is needed here, since a line that is cut first may keep half of a secret.
    pub async fn query(&self, query: &Query, redactor: &Redactor) -> Result<String, String> {
        let period = query.period("LogQL", Some("-1h"))?;
        if let Some(list) = &query.list {
            return query.names(list, &self.0, "loki/api/v1", "query", period).await;
        }
        let parameters = [
            ("query", query.query.clone()),
            ("start", period.start.unwrap_or_default()),
            ("end", period.end),
            ("step", period.step_seconds.to_string()),
            ("limit", MAX_LINES.to_string()),
            ("direction", "backward".into()),
        ];
        let answer: Value = self
            .0
            .get("loki/api/v1/query_range", &parameters, "Ask for a shorter time, or filter the lines.")
            .await?;
        let unreadable = |error| format!("Loki's answer cannot be read: {error}");
        match answer["data"]["resultType"] == "streams" {
            true => Ok(render(&Vec::deserialize(&answer["data"]["result"]).map_err(unreadable)?, redactor)),
            false => serde_json::from_str::<QueryResponse>(&answer.to_string())
                .map_err(unreadable)?
                .render(Some(period.step_seconds)),
        }
    }
}

fn is_http_status(word: &str) -> bool {
    word.len() == 3 && matches!(word.parse(), Ok(200..=208 | 301..=308 | 400..=431 | 500..=511))
}

fn fold(streams: &[Stream]) -> Vec<Fold<'_>> {
    let mut folds = BTreeMap::new();
    for (stream, entry) in
        streams.iter().flat_map(|stream| stream.values.iter().map(move |entry| (stream, entry)))
    {
        let [Value::String(at), Value::String(line), ..] = &entry[..] else { continue };
        let shape = VARYING.replace_all(line, |found: &regex::Captures| {
            let found = found.get_match();
            // A number in a path is an id, whatever it looks like.
            let stays = is_http_status(found.as_str()) && !line[..found.start()].ends_with('/');
            if stays { found.as_str().to_owned() } else { "#".into() }
        });
        let (at, line) = (at.parse().unwrap_or_default(), line.as_str());
        let fold =
            folds.entry(shape).or_insert(Fold { count: 0, first: at, last: at, newest: (line, stream) });
        (fold.count, fold.first) = (fold.count + 1, fold.first.min(at));
        if at > fold.last {
            (fold.last, fold.newest) = (at, (line, stream));
        }
    }
    folds.into_values().collect()
}

/// Shows each kind of line once, oldest first. Where not all fit, those that speak of trouble stay.
fn render(streams: &[Stream], redactor: &Redactor) -> String {
    let mut folds = fold(streams);
    let Some(shared) = streams.first().map(|first| &first.stream).filter(|_| !folds.is_empty()) else {
        return "No line matches. Check the labels with `list`, or ask for a longer time.".into();
    };
    let is_shared =
        |(name, value): &(&String, &String)| streams.iter().all(|it| it.stream.get(*name) == Some(value));
    let shared: BTreeMap<_, _> = shared.iter().filter(is_shared).collect();
    let labels = |pairs: Vec<(&String, &String)>| {
        pairs.iter().map(|(name, value)| format!("{name}={value:?}")).collect::<Vec<_>>().join(", ")
    };
    let time =
        |nanoseconds| DateTime::from_timestamp_nanos(nanoseconds).to_rfc3339_opts(SecondsFormat::Secs, true);
    let lines: usize = folds.iter().map(|fold| fold.count).sum();
    let cut = if lines >= MAX_LINES {
        " These are only the newest: filter them, or set an earlier end."
    } else {
        ""
    };
    let common = redactor
        .redact(labels(shared.iter().map(|(name, value)| (*name, *value)).collect()))
        .cut(LINE_BYTES, 0);
    let head = format!("{lines} lines of {} kinds, from {{{common}}}.{cut}", folds.len());

    folds.sort_by_key(|fold| (!TROUBLE.is_match(fold.newest.0), Reverse(fold.count)));
    let (mut room, mut shown) = (MAX_BYTES, Vec::new());
    for Fold { count, first, last, newest: (line, stream) } in &folds {
        let when = if *count > 1 {
            format!("{} to {}, {count} times", time(*first), time(*last))
        } else {
            time(*last)
        };
        let own = labels(stream.stream.iter().filter(|(name, _)| !shared.contains_key(name)).collect());
        let own = if own.is_empty() { own } else { format!(" {{{}}}", redactor.redact(own).cut(200, 0)) };
        let line = Some(redactor.redact(line))
            .filter(|it| it.len() <= LINE_BYTES)
            .unwrap_or_else(|| Reducer::reduce(line.as_bytes(), LINE_BYTES, redactor));
        let text = format!("{when}{own}: {}", line.trim_end());
        let Some(left) = room.checked_sub(text.len()) else { break };
        room = left;
        shown.push((*first, text));
    }
    shown.sort();
    let rest = (shown.len() < folds.len())
        .then(|| format!("[{} more kinds are not shown.]", folds.len() - shown.len()));
    [head]
        .into_iter()
        .chain(shown.into_iter().map(|(_, text)| text))
        .chain(rest)
        .collect::<Vec<_>>()
        .join("\n")
}
