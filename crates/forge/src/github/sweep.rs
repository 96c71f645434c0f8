//! Finding what was missed while nobody listened: an App's failed deliveries, or a token's busy repositories.

use std::collections::HashSet;

use chrono::{DateTime, Utc};
use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    app::EVENTS,
    client::{Client, read_pages},
    settings::Credentials,
    shapes::repo_name,
};
use crate::{ForgeError, MissedDelivery, RepoName, error::optional, wire::Call};

const OWN_HOOK: &str = "the App's own key";

#[derive(Deserialize)]
struct Delivery {
    id: u64,
    guid: String,
    delivered_at: DateTime<Utc>,
    event: Option<String>,
    action: Option<String>,
    status_code: Option<i64>,
}

impl Delivery {
    /// GitHub rounds down to the second, so all of that second counts.
    fn is_since(&self, since: DateTime<Utc>) -> bool {
        self.delivered_at.timestamp() >= since.timestamp()
    }

    fn matters(&self) -> bool {
        self.event.as_deref().is_some_and(|event| EVENTS.contains(&event))
            && self
                .action
                .as_deref()
                .is_none_or(|action| matches!(action, "completed" | "closed" | "created"))
    }
}

/// Finds the missed deliveries in GitHub's list, which has the newest attempt first.
fn missed(attempts: &[Delivery], since: DateTime<Utc>) -> Vec<MissedDelivery> {
    // What is malformed or too large would be so again, at every sweep.
    let answered = attempts.iter().filter(|it| matches!(it.status_code, Some(200..300 | 400 | 413)));
    let mut settled: HashSet<_> = answered.map(|it| &it.guid).collect();
    let wanted = attempts.iter().rev().filter(|it| it.is_since(since) && it.matters());
    wanted
        .filter(|it| settled.insert(&it.guid))
        .map(|it| MissedDelivery { id: it.id, guid: it.guid.clone() })
        .collect()
}

impl Client {
    pub(super) async fn missed_deliveries(
        &self,
        since: DateTime<Utc>,
    ) -> Result<Option<Vec<MissedDelivery>>, ForgeError> {
        if matches!(self.settings.credentials, Credentials::Token(_)) {
            return Ok(None);
        }
        let (jwt, call) = (&self.jwt()?, Call::new(Method::GET, "/app/hook/deliveries".into(), OWN_HOOK));
        let send = |call| async move { self.send_as(jwt, &call).await };
        let is_enough = |attempts: &[Delivery]| attempts.last().is_none_or(|it| !it.is_since(since));
        // An App without a webhook has no list.
        let attempts = optional(read_pages(call, None, send, is_enough).await)?;
        Ok(attempts.map(|attempts| missed(&attempts, since)))
    }

    pub(super) async fn redeliver(&self, id: u64) -> Result<(), ForgeError> {
        let call = Call::new(Method::POST, format!("/app/hook/deliveries/{id}/attempts"), OWN_HOOK);
        self.send_as(&self.jwt()?, &call.with(json!({}))).await?.accept().await.map(drop)
    }

    pub(super) async fn active_repos(&self, since: DateTime<Utc>) -> Result<Vec<RepoName>, ForgeError> {
        #[derive(Deserialize)]
        struct Repository {
            full_name: String,
            pushed_at: Option<DateTime<Utc>>,
            #[serde(default)]
            permissions: Value,
        }
        // An App is swept by its deliveries, and gets no token that sees more than one repository.
        let Credentials::Token(token) = &self.settings.credentials else { return Ok(Vec::new()) };
        let call = Call::new(Method::GET, "/user/repos?sort=pushed".into(), "metadata: read");
        let send = |call| async move { self.send_as(token, &call).await };
        let is_quiet =
            |repo: &Repository| repo.pushed_at.is_some_and(|at| at.timestamp() < since.timestamp());
        let repos = read_pages(call, None, send, |repos| repos.iter().any(is_quiet)).await?;
        let writable = repos.iter().filter(|repo| !is_quiet(repo) && repo.permissions["push"] == true);
        Ok(writable.filter_map(|repo| repo_name(&repo.full_name).ok()).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_delivery_is_missed_until_one_attempt_is_answered() {
        let at = |id| DateTime::from_timestamp(id as i64, 0).unwrap();
        let attempt = |(id, guid, event, action, status): (u64, &str, &str, &str, i64)| Delivery {
            id,
            guid: guid.into(),
            delivered_at: at(id),
            event: Some(event.into()),
            action: Some(action.into()),
            status_code: Some(status),
        };
        let attempts = [
            (8, "twice", "workflow_run", "completed", 503),
            (7, "cured", "workflow_run", "completed", 202),
            (6, "asked", "issue_comment", "created", 0),
            (5, "started", "workflow_run", "requested", 0),
            (4, "other", "star", "created", 0),
            (3, "cured", "workflow_run", "completed", 0),
            (2, "twice", "workflow_run", "completed", 0),
            (1, "old", "workflow_run", "completed", 0),
        ];
        let guids: Vec<_> = missed(&attempts.map(attempt), at(2)).into_iter().map(|it| it.guid).collect();
        assert_eq!(guids, ["twice", "asked"]);
    }
}
