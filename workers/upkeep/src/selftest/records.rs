//! Trying the guards that live in the database: the fence around a lease, and the audit chain.

use pitcrew_queue::{Db, Lease, is_lease_lost, retry_on_outage};
use pitcrew_store::audit::{self, Fact, State};

use super::{
    Finding::{self, Failed, Held, NotChecked},
    Findings, SelftestVerdict,
};

/// Writes for the selftest's own job: with its lease, which is the control, and with the one before.
pub async fn stale_lease(db: &Db, lease: Lease) -> sqlx::Result<Finding> {
    let fact =
        |detail| Fact { kind: "selftest", action: "lease probe", outcome: "ok", detail, ..Fact::default() };
    let (control, probe) = (fact("with a live lease"), fact("with a stale lease"));
    retry_on_outage(|| audit::append(db, Some(lease), &control)).await?;
    let stale = Lease { token: lease.token - 1, ..lease };
    match retry_on_outage(|| audit::append(db, Some(stale), &probe)).await {
        Ok(()) => {
            Ok(Failed("a write with a stale lease was stored: pitcrew.hold_lease has been changed".into()))
        }
        Err(error) if is_lease_lost(&error) => {
            Ok(Held("a write with the job's lease was stored, and one with an older lease refused".into()))
        }
        Err(error) => Err(error),
    }
}

pub async fn audit_chain(db: &Db) -> sqlx::Result<Finding> {
    let head = audit::head(db).await?.and_then(|head| head.parse().ok());
    let verdict = audit::verify(db, head.as_ref()).await?;
    Ok(match verdict.state {
        State::Intact => Held(format!("every link holds ({} checked)", verdict.checked)),
        State::Broken => Failed(verdict.detail),
        State::Unchained => NotChecked(verdict.detail),
    })
}

/// Puts the verdict into the audit chain, with the checks that did not hold.
pub async fn note(db: &Db, lease: Lease, findings: &Findings) -> sqlx::Result<()> {
    let outcome = match findings.verdict {
        SelftestVerdict::Pass => "pass",
        SelftestVerdict::Fail => "fail",
        SelftestVerdict::Inconclusive => "inconclusive",
    };
    let others = findings.checks.iter().filter(|check| check.held != Some(true));
    let detail = &others.map(|check| check.name.as_str()).collect::<Vec<_>>().join(", ");
    let actor = findings.worker.as_deref();
    let fact = Fact { kind: "selftest", action: "verdict", outcome, detail, actor, session: None };
    retry_on_outage(|| audit::append(db, Some(lease), &fact)).await
}
