//! Walking the chain. The hashes are worked out here, since whoever can edit a row can edit a function too.

use std::{fmt, str::FromStr};

use futures_util::TryStreamExt;
use pitcrew_queue::Db;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use sqlx::{Connection, Executor, Row, postgres::PgRow};

/// One snapshot, so that sealing and retention may go on meanwhile.
const BEGIN: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL enable_sort = off;
                     SET LOCAL jit = off; SET LOCAL idle_in_transaction_session_timeout = '30s'";
/// The columns in the order in which they are hashed, and then the hash.
const ENTRIES: &str = "SELECT seq, at, job_id, session, actor, kind, action, outcome, detail, hash
                       FROM pitcrew.audit ORDER BY seq";
const KIND: usize = 5;
const DETAIL: usize = 8;
const HASH: usize = 9;

/// An entry's number and hash, which stand for it and for all before it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Head {
    seq: i64,
    hash: Vec<u8>,
}

impl fmt::Display for Head {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.seq, hex::encode(&self.hash))
    }
}

impl FromStr for Head {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (seq, hash) = text.trim().trim_matches('`').split_once(':')?;
            let head = Self { seq: seq.parse().ok()?, hash: hex::decode(hash).ok()? };
            (head.seq > 0 && head.hash.len() == 32).then_some(head)
        };
        parse().ok_or("a head is a number, a colon and 64 hex digits, as a pull request or a report shows it")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Intact,
    Broken,
    /// Nothing is wrong with the chain, but it does not vouch for all that was asked.
    Unchained,
}

#[derive(Debug, Serialize)]
pub struct ChainCheck {
    pub state: State,
    pub intact: bool,
    /// The number of sealed entries that were checked.
    pub checked: u64,
    /// Entries that wait for the sealer.
    pub unchained: i64,
    /// The first entry that is wrong or missing.
    pub broken_at: Option<i64>,
    pub head: Option<String>,
    pub detail: String,
}

/// Verifies the chain. With a head that was published, it also shows that the chain was neither cut nor
/// rewritten up to there.
pub async fn verify(db: &Db, published: Option<&Head>) -> sqlx::Result<ChainCheck> {
    let mut connection = db.dedicated().await?;
    connection.execute(BEGIN).await?;
    let ends = sqlx::query!(
        r#"SELECT base_seq AS "base_seq?", base_hash AS "base_hash?", head_seq AS "head_seq?", head_hash AS "head_hash?",
                  waiting AS "waiting!", overdue AS "overdue!", expiries
           FROM (SELECT count(*) AS waiting, count(*) FILTER (WHERE at < now() - interval '1 minute') AS overdue,
                        array_agg(detail) FILTER (WHERE kind = 'retention') AS expiries
                 FROM pitcrew.audit_inbox) inbox
           LEFT JOIN pitcrew.audit_ends ON true"#
    )
    .fetch_one(&mut connection)
    .await?;
    let end = |seq: Option<i64>, hash: Option<Vec<u8>>| seq.zip(hash).map(|(seq, hash)| Head { seq, hash });
    let (base, head) =
        (end(ends.base_seq, ends.base_hash).unwrap_or_default(), end(ends.head_seq, ends.head_hash));

    let (mut walk, expiry) =
        (Walk { last: base.clone(), published, checked: 0, fault: None }, base.to_string());
    let mut is_vouched_for = base.seq == 0 || ends.expiries.is_some_and(|all| all.contains(&expiry));
    walk.compare();
    let mut rows = sqlx::query(ENTRIES).fetch(&mut connection);
    while let Some(row) = rows.try_next().await? {
        walk.follow(&row)?;
        is_vouched_for |=
            bytes(&row, KIND)? == Some(b"retention") && bytes(&row, DETAIL)? == Some(expiry.as_bytes());
    }
    drop(rows);
    connection.execute("ROLLBACK").await?;
    connection.close().await?;

    if !is_vouched_for {
        walk.fault(base.seq, "and those before it are gone, and retention has no record of deleting them");
    }
    walk.end_at(head.as_ref());
    let Walk { last, checked, fault, .. } = walk;
    let (state, detail) = match (&fault, published) {
        (Some((seq, fault)), _) => (State::Broken, format!("entry {seq} {fault}")),
        _ if ends.overdue > 0 => {
            let cure = "Start `pitcrew serve` or `pitcrew worker`, or read their logs";
            (
                State::Unchained,
                format!("entries have waited over a minute to be sealed ({} of them). {cure}", ends.overdue),
            )
        }
        _ if last.seq == 0 => (State::Unchained, "nothing has been sealed yet".into()),
        (_, Some(given)) if given.seq < base.seq => {
            (State::Unchained, format!("retention has deleted entry {}. Give a newer head", given.seq))
        }
        (_, Some(_)) => (
            State::Intact,
            format!("every link holds ({checked} checked), and the given head is in the chain"),
        ),
        (_, None) => (State::Intact, format!("every link holds ({checked} checked)")),
    };
    Ok(ChainCheck {
        state,
        intact: state == State::Intact,
        checked,
        unchained: ends.waiting,
        broken_at: fault.map(|(seq, _)| seq),
        head: (last.seq > 0).then(|| last.to_string()),
        detail,
    })
}

struct Walk<'a> {
    last: Head,
    published: Option<&'a Head>,
    checked: u64,
    fault: Option<(i64, &'static str)>,
}

impl Walk<'_> {
    fn follow(&mut self, row: &PgRow) -> sqlx::Result<()> {
        let mut link = Sha256::new_with_prefix(&self.last.hash);
        for column in 0..HASH {
            let field = bytes(row, column)?;
            link.update(field.map_or(-1, |field| field.len() as i32).to_be_bytes());
            link.update(field.unwrap_or_default());
        }
        let (seq, hash): (i64, _) = (row.try_get(0)?, bytes(row, HASH)?.unwrap_or_default());
        if seq <= self.last.seq {
            self.fault(seq, "was put before the chain's start");
        } else if seq - 1 > self.last.seq {
            self.fault(self.last.seq + 1, "is missing");
        } else if link.finalize()[..] != *hash {
            self.fault(seq, "does not match its hash: it was edited, or moved");
        }
        self.checked += 1;
        self.last.seq = seq;
        hash.clone_into(&mut self.last.hash);
        self.compare();
        Ok(())
    }

    fn compare(&mut self) {
        if self.published.is_some_and(|given| given.seq == self.last.seq && *given != self.last) {
            self.fault(self.last.seq, "is not the given head: the chain was rewritten at or before it");
        }
    }

    fn end_at(&mut self, recorded: Option<&Head>) {
        let next = self.last.seq.saturating_add(1);
        if self.published.into_iter().chain(recorded).any(|head| head.seq >= next) {
            self.fault(next, "and those after it are missing: the tail was cut");
        }
        match recorded {
            None => self.fault(next, "cannot be sealed: the row of pitcrew.audit_ends is gone"),
            Some(head) if head.seq < self.last.seq => self.fault(head.seq + 1, "was not added by the sealer"),
            Some(head) if head.seq == self.last.seq && *head != self.last => {
                self.fault(head.seq, "is not the one that was sealed");
            }
            Some(_) => {}
        }
    }

    /// The earliest stands.
    fn fault(&mut self, seq: i64, fault: &'static str) {
        if self.fault.is_none_or(|(first, _)| seq < first) {
            self.fault = Some((seq, fault));
        }
    }
}

/// A column in Postgres's binary form, which is what the sealer hashed.
fn bytes(row: &PgRow, column: usize) -> sqlx::Result<Option<&[u8]>> {
    row.try_get_unchecked(column)
}
