//! The job that delivers a report: signed to the return URL, and to Slack. Where it goes is a setting, and
//! never anything in the report or its alert.

use std::sync::Arc;

use chrono::Utc;
use pitcrew_queue::{Db, Halt, Job, JobId, Task, retry_on_outage};
use pitcrew_runtime::WebhookSender;
use pitcrew_store::{RemediationId, audit};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    queries::{
        knowledge, remediations,
        reports::{self, Report},
        runs::{self, Run, Turn},
        threads,
    },
    signature,
    slack::{self, SlackContext},
};

/// What the follow-up button asks.
pub const CHECK_AGAIN: &str = "Check again. What has changed since your report?";
/// Attempts for which a worker with no address leaves a report to the others: about twenty minutes.
const ATTEMPTS_ELSEWHERE: i32 = 12;

/// The addresses to which reports are sent.
#[derive(Clone, Default)]
pub struct Addresses {
    pub return_url: Option<SecretString>,
    pub return_secret: Option<SecretString>,
    pub slack_url: Option<SecretString>,
}

/// A function that writes the body for the return URL, from a report and the time in seconds since 1970.
pub type ReturnBody = fn(&ReportMessage, i64) -> Value;

/// What a worker needs in order to send reports.
pub struct ReportContext {
    return_url: Option<WebhookSender>,
    secret: Option<SecretString>,
    slack: Option<WebhookSender>,
    slack_app: Option<Arc<SlackContext>>,
    public_url: Option<String>,
    return_body: ReturnBody,
}

impl ReportContext {
    pub fn new(
        addresses: Addresses,
        slack_app: Option<Arc<SlackContext>>,
        public_url: Option<String>,
        return_body: ReturnBody,
    ) -> Self {
        Self {
            return_url: addresses.return_url.map(|url| WebhookSender::new("PITCREW_RETURN_URL", url)),
            secret: addresses.return_secret,
            slack: addresses.slack_url.map(|url| WebhookSender::new("PITCREW_SLACK_URL", url)),
            slack_app,
            public_url,
            return_body,
        }
    }
}

/// The job that sends a report. `pitcrew.send_report` adds it, with a row that says what to send.
#[derive(Serialize, Deserialize)]
pub struct SendReportJob {}

impl Task for SendReportJob {
    const KIND: &'static str = "report";
    type Context = ReportContext;

    async fn run(self, job: Job, context: Arc<ReportContext>) -> Result<(), Halt> {
        let (mut channels, mut troubles) = (Vec::new(), Vec::new());
        if context.return_url.is_none() && context.slack.is_none() && context.slack_app.is_none() {
            if job.attempt <= ATTEMPTS_ELSEWHERE && reports::had_an_address_lately(job.db()).await? {
                troubles.push(Halt::Retry(
                    "this worker has no PITCREW_RETURN_URL, PITCREW_SLACK_URL or PITCREW_SLACK_BOT_TOKEN, though others had".into(),
                ));
            }
        } else if let Some(message) = retry_on_outage(|| ReportMessage::read(job.db(), job.id())).await? {
            // Each is a step of its own, so that one that is down neither holds up nor repeats the other.
            // The answer to a question in Slack goes only there.
            let is_for_all = !message.run.origin.is_slack();
            if let Some(app) = &context.slack_app
                && threads::get(job.db(), message.run.id.0).await?.is_some()
            {
                channels.push("thread");
                troubles.extend(
                    job.step("thread", slack::update_thread(&job, app, message.run.id.0)).await.err(),
                );
            }
            if let Some(webhook) = context.return_url.as_ref().filter(|_| is_for_all) {
                channels.push("return");
                troubles.extend(job.step("return", message.send_back(&job, webhook, &context)).await.err());
            }
            if let Some(webhook) = context.slack.as_ref().filter(|_| is_for_all && !message.report.is_quiet) {
                channels.push("slack");
                let link = context.public_url.as_ref().map(|url| format!("{url}/ui/runs/{}", message.run.id));
                let mut body = slack::message(&message.title(), &message.for_people(), link.as_deref());
                message
                    .audit_head
                    .iter()
                    .for_each(|head| slack::add_footnote(&mut body, &format!("Audit head: {head}")));
                troubles.extend(job.step("slack", webhook.post(&job, body.to_string(), |it| it)).await.err());
            }
        }
        // It dies only when no channel is worth another try.
        match troubles.into_iter().min_by_key(|halt| matches!(halt, Halt::Fail(_))) {
            None => Ok(reports::note(job.db(), job.lease, Ok(&channels)).await?),
            Some(halt) => {
                reports::note(job.db(), job.lease, Err(&halt.to_string())).await?;
                Err(halt)
            }
        }
    }
}

/// A report and its run, ready to be sent.
pub struct ReportMessage {
    pub report: Report,
    pub run: Run,
    /// The turn whose report it is. A refusal or a remediation's outcome has none.
    pub turn: Option<Turn>,
    /// The id of the run's procedure, while that awaits a decision.
    pub proposal: Option<RemediationId>,
    pub suggestions: Vec<knowledge::Suggestion>,
    pub audit_head: Option<String>,
}

impl ReportMessage {
    pub(crate) async fn read(db: &Db, job: JobId) -> sqlx::Result<Option<Self>> {
        let Some(report) = reports::get(db, job).await? else { return Ok(None) };
        let Some(run) = runs::by_id(db, report.run_id).await? else { return Ok(None) };
        let turn =
            runs::turns(db, run.id).await?.into_iter().find(|turn| Some(turn.job_id) == report.turn_id);
        let proposals = remediations::of_run(db, run.id).await?;
        let proposal = proposals
            .iter()
            .find(|it| report.turn_id.is_some_and(|turn| it.turn_id <= turn) && it.state.is_proposed());
        let suggestions = knowledge::suggestions(db, Some(run.id)).await?;
        let audit_head = audit::head(db).await?;
        Ok(Some(Self { audit_head, proposal: proposal.map(|it| it.id), report, run, turn, suggestions }))
    }

    /// Whether it is a turn's answer, which a person can act on.
    pub fn is_answer(&self) -> bool {
        self.report.status == "completed"
    }

    pub fn title(&self) -> String {
        let about = match self.report.status.as_str() {
            "held" => "fix held",
            "did_not_hold" => "fix did not hold",
            "recovered" => "recovered",
            _ => "investigation",
        };
        format!("{} · {about}", self.run.title)
    }

    pub fn text(&self) -> &str {
        self.turn.as_ref().map_or(&self.report.text, |turn| &turn.text).as_deref().unwrap_or_default()
    }

    pub fn summary(&self) -> &str {
        self.turn.as_ref().and_then(|turn| turn.summary.as_deref()).unwrap_or(self.text())
    }

    /// Returns the text for a chat. That of a failure is its summary, since its own text is JSON.
    pub(crate) fn for_people(&self) -> String {
        let text = if self.report.status == "failed" { self.summary() } else { self.text() };
        match self.proposal {
            Some(id) => format!("Its procedure awaits approval, as remediation {id}.\n\n{text}"),
            None => text.into(),
        }
    }

    async fn send_back(
        &self,
        job: &Job,
        webhook: &WebhookSender,
        context: &ReportContext,
    ) -> Result<(), Halt> {
        let now = Utc::now().timestamp();
        let body = (context.return_body)(self, now).to_string();
        let signature = context
            .secret
            .as_ref()
            .map(|secret| signature::sign(secret.expose_secret(), now, body.as_bytes()));
        let sent = webhook.post(job, body, |request| {
            let request = request.header("Idempotency-Key", &self.report.key).header("X-Hook-Timestamp", now);
            signature.into_iter().fold(request, |request, it| request.header("X-Hook-Signature", it))
        });
        sent.await
    }
}
