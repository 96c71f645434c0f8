//! Taking in a notification of Alertmanager or Grafana.

use std::collections::BTreeMap;

use chrono::{TimeDelta, Utc};
use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use pitcrew_queue::JobId;
use pitcrew_store::{DeliveryState, RunId};
use serde_json::{Map, json};

use super::{
    AlertIntake, RedactedBody,
    receipts::{Skip, delivery_state, reason},
};
use crate::{
    alerts::{self, Alert, Incident, Notification, hash},
    investigation::quoted,
    queries::{
        deliveries::Receipt,
        incidents,
        records::{self, EventKeys},
        runs::{Cause, Origin},
    },
    rules::{
        NewTurn, Opening, Subject,
        alerts::{AlertOutcome, Arrival, MAX_RULES, Sighting, Wording},
    },
};

/// The most characters of an alert's title that are kept.
pub(super) const TITLE_CHARS: usize = 300;
pub(super) const INVESTIGATE: &str = "Investigate this alert, and report.";
/// The most statements that are in flight for one notification.
const PLACES_AT_ONCE: usize = 4;
/// The most rules that a run's title names.
const RULES_IN_TITLE: usize = 5;

/// Who has delivered a notification.
#[derive(Clone, Copy)]
pub struct Sender<'a> {
    pub origin: Origin,
    /// The name of the token or the secret that vouched for it.
    pub credential: &'a str,
}

/// What came of the alerts that one rule has raised in one place.
pub struct GroupResult {
    pub title: String,
    pub outcome: AlertOutcome,
    pub reason: String,
    pub session_key: Option<String>,
    pub run_id: Option<RunId>,
    pub turn_id: Option<JobId>,
    /// Why some of them are skipped, and the fingerprints and starts of those.
    skipped: Option<(Skip, Vec<String>)>,
}

/// What holds for all the alerts of one notification.
#[derive(Clone, Copy)]
struct Shared<'a> {
    sender: Sender<'a>,
    source: &'a str,
    is_truncated: bool,
    over_budget: Option<&'a str>,
    incident_run: Option<&'a str>,
}

/// The incidents of one notification in one place, which are one outage.
struct Outage<'a> {
    intake: AlertIntake<'a>,
    origin: Origin,
    alerts: Vec<(&'a Incident, &'a Alert)>,
}

impl AlertIntake<'_> {
    /// Stores the alerts of one notification, place by place. Sending the same again is harmless, so a failure may
    /// leave a part stored.
    pub async fn receive(
        self,
        sender: Sender<'_>,
        notification: Notification,
        over_budget: Option<&str>,
        body: &RedactedBody,
    ) -> sqlx::Result<Vec<GroupResult>> {
        let (source, is_truncated) =
            (format!("{}:{}", sender.origin, notification.sender()), notification.is_truncated());
        let mut places = BTreeMap::<_, Vec<_>>::new();
        for incident in notification.incidents(self.rules.group_by.as_deref()) {
            places.entry(incident.place.clone()).or_default().push(incident);
        }
        let outages = places.values().flat_map(|incidents| incidents.chunks(MAX_RULES));
        let keys = Some(&body.group_keys).filter(|keys| self.rules.expects_incidents && !keys.is_empty());
        let incident_run = match keys.filter(|_| places.len() == 1) {
            Some(keys) => {
                incidents::run_of_group(self.db, keys, true, Utc::now()).await?.map(|run| run.session_key)
            }
            None => None,
        };
        let shared = Shared {
            sender,
            source: &source,
            is_truncated,
            over_budget,
            incident_run: incident_run.as_deref(),
        };
        let each: Vec<_> = outages.map(|it| self.receive_outage(shared, it).boxed()).collect();
        let groups: Vec<_> = stream::iter(each).buffered(PLACES_AT_ONCE).try_concat().await?;
        if let Some((keys, run)) = keys.zip(
            groups
                .iter()
                .filter(|it| it.run_id.is_some())
                .min_by_key(|it| it.outcome)
                .and_then(|it| it.run_id),
        ) {
            incidents::remember_group(self.db, keys, run).await?;
        }
        self.record_notification(sender.origin, body, &groups).await?;
        Ok(groups)
    }

    async fn receive_outage(
        self,
        Shared { sender: Sender { origin, credential }, source, is_truncated, over_budget, incident_run }: Shared<'_>,
        incidents: &[Incident],
    ) -> sqlx::Result<Vec<GroupResult>> {
        let alerts =
            incidents.iter().flat_map(|incident| incident.alerts.iter().map(move |alert| (incident, alert)));
        let outage = Outage { intake: self, origin, alerts: alerts.collect() };
        let skip = |incident: &Incident, alert: &Alert| {
            self.skip(&[&incident.title, &incident.name], alert.level.as_deref())
        };
        let sighting = |&(incident, alert): &(&Incident, &Alert)| {
            let topic = hash(&format!("{source} {credential} {}", incident.title));
            let subject = Subject {
                key: format!("{topic}-{}", alert.variant),
                topic,
                name: incident.name.clone(),
                runbook_url: alert.annotations.get("runbook_url").cloned(),
                repos: self.rules.repos.matching(&alert.labels).collect(),
                is_news: false,
            };
            let (fingerprint, starts_at) = (alert.fingerprint.clone(), Some(alert.starts_at));
            Sighting {
                fingerprint,
                starts_at,
                is_firing: alert.is_firing,
                is_wanted: skip(incident, alert).is_none(),
                subject,
            }
        };
        let sightings = outage.alerts.iter().map(sighting).collect();
        let arrival = Arrival {
            is_truncated,
            incident_run,
            ..self.arrival(Sender { origin, credential }, source, sightings, over_budget, &outage)
        };
        let (fates, runs) = records::receive(
            self.db,
            &arrival,
            EventKeys { run: incident_run, ..EventKeys::default() },
            |known| known.receive(&arrival),
        )
        .await?;

        let mut fates = fates.into_iter();
        let result = |incident: &Incident| {
            let fates: Vec<_> = incident.alerts.iter().zip(fates.by_ref()).collect();
            let filtered = fates.iter().filter(|(_, (outcome, _))| *outcome == AlertOutcome::Filtered);
            let skip = filtered.clone().find_map(|(alert, _)| skip(incident, alert));
            let firings =
                filtered.map(|(alert, _)| format!("{} {}", alert.fingerprint, alert.starts_at)).collect();
            let (outcome, run) =
                fates.iter().map(|(_, fate)| *fate).min().unwrap_or((AlertOutcome::NotInvestigated, None));
            let run = run.map(|run| &runs[run]);
            GroupResult {
                title: incident.title.clone(),
                outcome,
                reason: reason(outcome, run, skip.as_ref(), over_budget),
                session_key: run.map(|run| run.session_key.clone()),
                run_id: run.and_then(|run| run.id),
                turn_id: run.and_then(|run| run.last_turn),
                skipped: skip.map(|skip| (skip, firings)),
            }
        };
        Ok(incidents.iter().map(result).collect())
    }

    /// Puts alerts together with the operator's settings for them.
    pub(super) fn arrival<'a>(
        self,
        Sender { origin, credential }: Sender<'a>,
        source: &str,
        alerts: Vec<Sighting>,
        over_budget: Option<&'a str>,
        wording: &'a dyn Wording,
    ) -> Arrival<'a> {
        let (window, cap) = (TimeDelta::seconds(self.rules.coalesce_seconds.into()), self.rules.turn_cap);
        Arrival {
            origin,
            source: source.into(),
            credential,
            alerts,
            is_truncated: false,
            over_budget,
            window,
            cap,
            wording,
            incident_run: None,
        }
    }

    /// Quotes what a sender says of an alert, for a model.
    pub(super) fn quote(self, title: &str, details: &str) -> String {
        quoted(&self.redactor.redact(format!("{title}\n{details}")).cut(64 * 1024, 0))
    }

    /// Records a notification. Alerts that it skips beside others get a record of their own, once for each firing.
    async fn record_notification(
        self,
        origin: Origin,
        body: &RedactedBody,
        groups: &[GroupResult],
    ) -> sqlx::Result<()> {
        let lead = groups.iter().min_by_key(|group| group.outcome);
        let is_all_skipped = matches!(groups, [only] if only.outcome == AlertOutcome::Filtered);
        let count =
            |group: &GroupResult| group.skipped.as_ref().map(|(skip, firings)| (skip.cause, firings.len()));
        let titles = groups.iter().map(|group| group.title.as_str()).collect::<Vec<_>>().join(", ");
        let receipt = Receipt {
            about: Some(&titles),
            state: lead.map_or(DeliveryState::Ignored, |lead| delivery_state(lead.outcome)),
            reason: lead.map_or("it has no alerts", |lead| &lead.reason),
            run: lead.and_then(|lead| lead.run_id),
            skipped: lead.and_then(count).filter(|_| is_all_skipped),
        };
        self.record(origin, body, receipt).await?;
        for group in groups.iter().filter(|_| !is_all_skipped) {
            let Some((skip, firings)) = &group.skipped else { continue };
            let json = json!({"title": group.title, "alerts": firings});
            let part = RedactedBody::new(self.redactor, json.to_string().as_bytes(), json.clone());
            let (about, state) = (Some(group.title.as_str()), DeliveryState::Ignored);
            self.record(
                origin,
                &part,
                Receipt { about, state, reason: &skip.reason, run: None, skipped: count(group) },
            )
            .await?;
        }
        Ok(())
    }
}

impl Outage<'_> {
    fn title(&self, alerts: &[usize]) -> String {
        let incidents = || alerts.iter().map(|&alert| self.alerts[alert].0);
        let mut names: Vec<_> = incidents().map(|incident| incident.name.clone()).collect();
        names.dedup();
        if let more @ 1.. = names.len().saturating_sub(RULES_IN_TITLE) {
            names.truncate(RULES_IN_TITLE);
            names.push(format!("+{more}"));
        }
        let place = incidents().next().map_or(&[][..], |incident| &incident.place);
        self.intake.line(&alerts::title(&names.join(", "), place), TITLE_CHARS)
    }
}

impl Wording for Outage<'_> {
    fn opening(&self, alerts: &[usize]) -> (Opening, NewTurn) {
        let (intake, origin) = (self.intake, self.origin);
        let newest = alerts.iter().map(|&alert| self.alerts[alert].1).max_by_key(|alert| alert.starts_at);
        let id = newest.map(|alert| format!("{}-{}", alert.fingerprint, alert.starts_at.timestamp_millis()));
        let id = intake.line(&id.unwrap_or_default(), 300);
        let opening = Opening {
            key: format!("probe:{origin}:{id}"),
            origin,
            source: origin.to_string(),
            title: self.title(alerts),
            level: newest.and_then(|alert| Some(intake.line(alert.level.as_ref()?, 50))),
            work_id: None,
            meta: Map::from_iter([("event_id".into(), id.into())]),
            is_alert: true,
            channel: newest.and_then(|alert| intake.rules.channels.matching(&alert.labels).next()),
            thread_ts: None,
        };
        (opening, NewTurn::new(Cause::Opening, Some(format!("{INVESTIGATE}\n\n{}", self.details(alerts)))))
    }

    fn details(&self, alerts: &[usize]) -> String {
        let shown: Vec<_> = alerts.iter().map(|&alert| self.alerts[alert].1).collect();
        self.intake.quote(&self.title(alerts), &alerts::describe(&shown))
    }
}
