//! Whether the Slack app and PagerDuty can do their work.

use anyhow::{Context, Result, ensure};
use pitcrew_oncall::{
    pagerduty::PagerDutyClient,
    slack::{SCOPES, SlackClient},
};
use serde_json::json;

use super::Check;
use crate::config::Config;

pub async fn all(config: &Config) -> Vec<Check> {
    let (oncall, mut checks) = (&config.oncall, Vec::new());
    if let Some(client) = oncall.slack.clone().map(SlackClient::new) {
        checks.push(Check::of("slack", slack(&client, config).await));
        let lacks = [
            (
                oncall.intake.channels.targets().is_empty(),
                "no alert gets a thread. Set PITCREW_SLACK_CHANNEL",
            ),
            (oncall.intake.approvers.is_empty(), "nobody can approve from Slack. Set PITCREW_APPROVERS"),
            (
                oncall
                    .intake
                    .approvers
                    .iter()
                    .chain(&oncall.intake.senders)
                    .any(|name| name.starts_with('@')),
                "Slack names people by member id, such as U012AB3CD, and not by @name. Mend PITCREW_APPROVERS or PITCREW_FOLLOW_UP_SENDERS",
            ),
            (oncall.intake.senders.is_empty(), "nobody can ask from Slack. Set PITCREW_FOLLOW_UP_SENDERS"),
        ];
        checks.extend(
            lacks
                .into_iter()
                .filter(|(is_lacking, _)| *is_lacking)
                .map(|(_, cure)| Check::warning("slack", cure)),
        );
    }
    if let Some(client) = oncall.pagerduty.clone().map(PagerDutyClient::new) {
        let is_heard = oncall.intake.expects_incidents.then(|| "its token reads incidents".into());
        let checked = client
            .check()
            .await
            .map_err(Into::into)
            .and(is_heard.context("its webhooks are refused. Set PITCREW_PAGERDUTY_SECRET"));
        checks.push(Check::of("pagerduty", checked));
    }
    checks
}

async fn slack(client: &SlackClient, config: &Config) -> Result<String> {
    let bot = client.call("auth.test", &json!({})).await.context("PITCREW_SLACK_BOT_TOKEN")?;
    let has = |scope: &&str| {
        bot["scopes"].as_str().is_none_or(|scopes| scopes.split(',').any(|it| it.trim() == *scope))
    };
    let missing: Vec<_> = SCOPES.into_iter().filter(|scope| !has(scope)).collect();
    ensure!(
        missing.is_empty(),
        "the app lacks {}. Give it the manifest of `pitcrew slack setup`, and install it again",
        missing.join(", ")
    );
    for channel in config.oncall.intake.channels.targets() {
        client
            .call("conversations.history", &json!({"channel": channel, "limit": 1}))
            .await
            .with_context(|| format!("channel {channel}"))?;
    }
    let way_in = match client.socket_url().await.context("PITCREW_SLACK_APP_TOKEN")? {
        Some(_) => "Socket Mode",
        None if config.oncall.receiver_secrets.slack_secret.is_some() => "/webhooks/slack",
        None => anyhow::bail!(
            "no press or reply can arrive. Set PITCREW_SLACK_APP_TOKEN or PITCREW_SLACK_SIGNING_SECRET"
        ),
    };
    let [user, team] = ["user", "team"].map(|field| bot[field].as_str().unwrap_or("?"));
    Ok(format!("{user} in {team} has its scopes and is in its channels, and listens through {way_in}"))
}
