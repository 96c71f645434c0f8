//! Taking in PagerDuty's version 3 webhooks. An incident is an alert, unless the alerts behind it have a run already.

use std::{num::NonZeroU16, sync::Arc, time::Duration};

use chrono::{DateTime, Utc};
use pitcrew_logs::Redactor;
use pitcrew_queue::{Db, Halt, Job, NewJob, Priority, Task};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::PagerDutyContext;
use crate::{
    alerts::group_keys,
    intake::{AlertIntake, RedactedBody, Sender},
    queries::{
        incidents::{self, Link},
        runs::Origin,
        threads,
    },
    text::line,
};

/// Alertmanager tells PagerDuty and Pitcrew at the same moment, so one of its incidents waits so long for its alerts.
const HEAD_START: Duration = Duration::from_secs(2);

/// The job for one event of an incident. Its texts are redacted.
#[derive(Serialize, Deserialize)]
pub struct IncidentJob {
    id: String,
    is_open: bool,
    occurred_at: DateTime<Utc>,
    created_at: DateTime<Utc>,
    title: String,
    service: String,
    urgency: String,
    priority: String,
    url: String,
    /// The hashes by which the alerts behind it would be known.
    group_keys: Vec<String>,
}

/// Stores an event once, and says whether it is of a kind that Pitcrew acts on.
pub async fn receive(db: &Db, redactor: &Redactor, body: &Value) -> sqlx::Result<bool> {
    let Some(incident) = IncidentJob::read(&body["event"], redactor) else { return Ok(false) };
    let key = format!("pagerduty:{}:{}:{}", incident.id, incident.is_open, incident.occurred_at);
    let concurrency = Some((format!("pagerduty:{}", incident.id), NonZeroU16::MIN));
    threads::store_request(
        db,
        &key,
        None,
        &NewJob { priority: Priority::High, concurrency, ..NewJob::of(&incident) },
    )
    .await?;
    Ok(true)
}

impl Task for IncidentJob {
    const KIND: &'static str = "incident";
    type Context = PagerDutyContext;

    async fn run(mut self, job: Job, context: Arc<PagerDutyContext>) -> Result<(), Halt> {
        let (db, occurred_at) = (job.db(), self.occurred_at);
        let (known, mut details) = (incidents::get(db, &self.id).await?, Value::Null);
        match known {
            // Webhooks may come in any order.
            Some(known) if known.occurred_at > occurred_at => return Ok(()),
            Some(known) if known.follows_alerts && !self.is_open => {
                return Ok(incidents::link(db, &self.id, Link { occurred_at, ..known }).await?);
            }
            _ => {}
        }
        if self.is_open {
            // The investigation does not wait for an API that is away.
            let alerts = match &context.client {
                Some(client) => client.alerts(&self.id).await.unwrap_or_default(),
                None => Vec::new(),
            };
            self.group_keys.extend(
                alerts
                    .iter()
                    .filter_map(|alert| alert["alert_key"].as_str())
                    .map(group_keys::of_incident_key),
            );
            details = alerts.first().map(|alert| alert["body"]["details"].clone()).unwrap_or_default();
            if let Some(run) = incidents::run_of_group(db, &self.group_keys, false, self.created_at).await? {
                return Ok(incidents::link(
                    db,
                    &self.id,
                    Link { run_id: Some(run.id), follows_alerts: true, occurred_at },
                )
                .await?);
            }
            let wait = HEAD_START.saturating_sub((Utc::now() - job.created_at).to_std().unwrap_or_default());
            if !wait.is_zero() && self.title.starts_with(group_keys::FIRING) {
                return Err(Halt::Snooze(wait, "waiting for the alerts behind the incident".into()));
            }
        }

        let (intake, json) = (
            AlertIntake { db, rules: &context.rules, redactor: &context.redactor },
            self.as_notification(details),
        );
        let body = RedactedBody::new(intake.redactor, json.to_string().as_bytes(), json);
        let notification = Deserialize::deserialize(&body.json)
            .map_err(|error| Halt::Fail(format!("the incident cannot be read: {error}")))?;
        let sender = Sender { origin: Origin::Pagerduty, credential: "PITCREW_PAGERDUTY_SECRET" };
        job.check_lease().await?;
        let groups =
            intake.receive(sender, notification, intake.over_budget().await?.as_deref(), &body).await?;
        let run_id = groups.iter().find_map(|group| group.run_id);
        if let Some(run) = run_id {
            incidents::remember_group(db, &self.group_keys, run).await?;
        }
        Ok(incidents::link(db, &self.id, Link { run_id, follows_alerts: false, occurred_at }).await?)
    }
}

impl IncidentJob {
    fn read(event: &Value, redactor: &Redactor) -> Option<Self> {
        let is_open = match event["event_type"].as_str()? {
            "incident.triggered" | "incident.reopened" => true,
            "incident.resolved" => false,
            _ => return None,
        };
        let (incident, redactor) = (&event["data"], redactor.with_settings());
        let text = |value: &Value| line(&redactor.redact(value.as_str().unwrap_or_default()), 1024);
        let time = |value: &Value| value.as_str()?.parse::<DateTime<Utc>>().ok();
        let id = incident["id"]
            .as_str()
            .filter(|id| (1..=64).contains(&id.len()) && id.chars().all(char::is_alphanumeric))?;
        let (title, occurred_at) = (text(&incident["title"]), time(&event["occurred_at"])?);
        let own_key = incident["incident_key"].as_str().map(group_keys::of_incident_key);
        Some(Self {
            id: id.into(),
            is_open,
            occurred_at,
            // An incident that is opened again is a new firing.
            created_at: time(&incident["reopened_at"])
                .or(time(&incident["created_at"]))
                .unwrap_or(occurred_at),
            group_keys: own_key.into_iter().chain(group_keys::of_title(&title)).collect(),
            title,
            service: text(&incident["service"]["summary"]),
            urgency: text(&incident["urgency"]),
            priority: text(&incident["priority"]["summary"]),
            url: text(&incident["html_url"]),
        })
    }

    /// Writes it as Alertmanager would, so that it takes the path of every alert.
    fn as_notification(&self, details: Value) -> Value {
        let mut annotations = json!({"priority": self.priority, "incident": self.url});
        for (name, value) in details.as_object().into_iter().flatten().take(30) {
            annotations[name] = value.as_str().map_or(value.to_string(), Into::into).into();
        }
        json!({
            "groupLabels": {"service": self.service},
            "alerts": [{
                "status": if self.is_open { "firing" } else { "resolved" },
                "labels": {"alertname": group_keys::without_count(&self.title), "service": self.service, "severity": self.urgency},
                "annotations": annotations,
                "startsAt": self.created_at,
                "endsAt": (!self.is_open).then_some(self.occurred_at),
                "fingerprint": self.id,
            }],
        })
    }
}
