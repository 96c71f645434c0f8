//! PagerDuty's notes and alerts, and the webhooks of its incidents.

use std::sync::Arc;

use anyhow::Result;
use axum::{body::to_bytes, extract::Request, http::request::Parts};
use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use crate::{
    inbox::hmac_hex,
    locked::Locked,
    server::{Port, Server, header, json_response},
};

pub const SECRET: &str = "the-webhook-subscriptions-secret";
const TOKEN: &str = "the-pagerduty-api-key";
const FROM: &str = "on-call@example.com";

pub struct FakePagerDuty {
    url: String,
    state: Arc<Locked<State>>,
    _running: Server,
}

#[derive(Default)]
struct State {
    incidents: Vec<Incident>,
    /// Each note's incident and content.
    notes: Vec<(String, String)>,
    loses_next_answer: bool,
}

#[derive(Clone)]
pub struct Incident {
    id: String,
    title: String,
    /// The key with which its alert was sent. Its webhooks do not have that.
    alert_key: String,
    created_at: DateTime<Utc>,
}

impl FakePagerDuty {
    pub fn start() -> Result<Self> {
        let (port, state) = (Port::bind()?, Arc::<Locked<State>>::default());
        let (url, serving) = (port.url.clone(), state.clone());
        let server = port.serve(move |request: Request| {
            let state = serving.clone();
            async move {
                let (head, body) = request.into_parts();
                let body = serde_json::from_slice(&to_bytes(body, 1 << 20).await.unwrap_or_default())
                    .unwrap_or_default();
                let answer = state.lock().answer(&head, &body);
                answer.map_or_else(
                    |code| json_response(code, &json!({"error": {"code": 2001, "message": "Refused"}})),
                    |it| json_response(200, &it),
                )
            }
        });
        Ok(Self { url, state, _running: server })
    }

    pub fn env(&self) -> Vec<(String, String)> {
        let settings = [("API_URL", &*self.url), ("SECRET", SECRET), ("TOKEN", TOKEN), ("FROM", FROM)];
        settings.map(|(name, value)| (format!("PITCREW_PAGERDUTY_{name}"), value.into())).into()
    }

    pub fn open(&self, title: &str, alert_key: &str) -> Incident {
        let mut state = self.state.lock();
        let incident = Incident {
            id: format!("Q{}INC", state.incidents.len()),
            title: title.into(),
            alert_key: alert_key.into(),
            created_at: Utc::now(),
        };
        state.incidents.push(incident.clone());
        incident
    }

    pub fn notes(&self, incident: &Incident) -> Vec<String> {
        self.state
            .lock()
            .notes
            .iter()
            .filter(|(id, _)| *id == incident.id)
            .map(|(_, content)| content.clone())
            .collect()
    }

    /// Has the next note be stored, and answered with a 502.
    pub fn lose_next_answer(&self) {
        self.state.lock().loses_next_answer = true;
    }
}

impl State {
    fn answer(&mut self, head: &Parts, body: &Value) -> Result<Value, u16> {
        let has = |name, value: &str| header(&head.headers, name) == Some(value);
        if !has("authorization", &format!("Token token={TOKEN}")) {
            return Err(401);
        } else if !has("accept", "application/vnd.pagerduty+json;version=2")
            || !has("content-type", "application/json")
        {
            return Err(400);
        }
        let path: Vec<_> = head.uri.path().split('/').skip(1).collect();
        let ["incidents", id, part] = path[..] else {
            return (path == ["incidents"]).then(|| json!({"incidents": []})).ok_or(404);
        };
        let incident = self.incidents.iter().find(|it| it.id == id).ok_or(404u16)?;
        match (head.method.as_str(), part) {
            ("GET", "alerts") => Ok(
                json!({"alerts": [{"alert_key": incident.alert_key, "body": {"details": {"host": "db-1"}}}]}),
            ),
            ("GET", "notes") => Ok(
                json!({"notes": self.notes.iter().filter(|it| it.0 == id).map(|it| json!({"content": it.1})).collect::<Value>()}),
            ),
            ("POST", "notes") => {
                let content = body["note"]["content"].as_str().filter(|_| has("from", FROM)).ok_or(400u16)?;
                self.notes.push((id.into(), content.into()));
                if std::mem::take(&mut self.loses_next_answer) { Err(502) } else { Ok(body.clone()) }
            }
            _ => Err(404),
        }
    }
}

impl Incident {
    /// Makes the body of a webhook, such as `incident.triggered`.
    pub fn event(&self, kind: &str) -> Value {
        let data = json!({
            "id": self.id,
            "type": "incident",
            "title": self.title,
            "incident_key": null,
            "created_at": self.created_at,
            "html_url": format!("https://acme.pagerduty.example.com/incidents/{}", self.id),
            "service": {"id": "PSHOP", "summary": "Shop"},
            "urgency": "high",
            "priority": null,
        });
        json!({"event": {"id": format!("{:x}", rand::random::<u128>()), "event_type": kind, "resource_type": "incident", "occurred_at": Utc::now(), "data": data}})
    }
}

/// Posts a webhook to a replica's address, signed as during a rotation, and returns the status.
pub async fn post(replica_url: &str, secret: &str, event: &Value) -> Result<u16> {
    let signatures = ["an-earlier-secret", secret]
        .map(|secret| format!("v1={}", hmac_hex(secret, &[event.to_string().as_bytes()])));
    let request = crate::http()
        .post(format!("{replica_url}/webhooks/pagerduty"))
        .header("x-pagerduty-signature", signatures.join(","));
    Ok(request.json(event).send().await?.status().as_u16())
}
