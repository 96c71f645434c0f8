//! The settings of the Slack app and of PagerDuty.

use pitcrew_oncall::{pagerduty::PagerDutySettings, slack::SlackSettings};
use pitcrew_runtime::LabelRoutes;

use super::Env;

/// Reads the Slack app's settings, and its channels. Without an app there are none.
pub fn slack(env: &Env) -> (Option<SlackSettings>, LabelRoutes) {
    let api_url = env.base_url("PITCREW_SLACK_API_URL").unwrap_or("https://slack.com/api".into());
    let (bot_token, app_token) =
        (env.get("PITCREW_SLACK_BOT_TOKEN"), env.get("PITCREW_SLACK_APP_TOKEN").map(Into::into));
    let channels = env
        .parsed::<LabelRoutes>("PITCREW_SLACK_CHANNELS")
        .unwrap_or_default()
        .or(env.get("PITCREW_SLACK_CHANNEL"));
    let Some(bot_token) = bot_token else {
        let others = [
            "PITCREW_SLACK_APP_TOKEN",
            "PITCREW_SLACK_SIGNING_SECRET",
            "PITCREW_SLACK_CHANNEL",
            "PITCREW_SLACK_CHANNELS",
        ];
        if let Some(other) = others.into_iter().find(|name| env.get(name).is_some()) {
            env.complain(format!(
                "{other} needs PITCREW_SLACK_BOT_TOKEN. `pitcrew slack setup` says how to get one"
            ));
        }
        return (None, LabelRoutes::default());
    };
    (Some(SlackSettings { api_url, bot_token: bot_token.into(), app_token }), channels)
}

/// Reads what is needed to write notes on incidents.
pub fn pagerduty(env: &Env) -> Option<PagerDutySettings> {
    let api_url = env.base_url("PITCREW_PAGERDUTY_API_URL").unwrap_or("https://api.pagerduty.com".into());
    let (token, from) = (env.get("PITCREW_PAGERDUTY_TOKEN"), env.get("PITCREW_PAGERDUTY_FROM"));
    if token.is_some() && from.is_none() {
        env.complain("PITCREW_PAGERDUTY_TOKEN needs PITCREW_PAGERDUTY_FROM, the address of the user in whose name notes are written");
    }
    Some(PagerDutySettings { api_url, token: token?.into(), from: from?.into() })
}
