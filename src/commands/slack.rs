//! `pitcrew slack setup`: the manifest of the Slack app, and what to do with it.

use anyhow::{Result, ensure};
use clap::Subcommand;
use pitcrew_oncall::slack::manifest;
use url::Url;

use super::print;

#[derive(Subcommand)]
pub enum Command {
    /// Print the app's manifest, and the steps to install it
    Setup {
        /// The address at which Slack reaches Pitcrew [default: none, and the app uses Socket Mode]
        #[arg(long)]
        url: Option<Url>,
        /// The app's name in Slack
        #[arg(long, default_value = "Pitcrew")]
        name: String,
    },
}

pub fn run(Command::Setup { url, name }: Command) -> Result<()> {
    ensure!((1..=35).contains(&name.trim().chars().count()), "--name should have 1 to 35 characters");
    ensure!(
        url.as_ref().is_none_or(|url| url.scheme() == "https"),
        "Slack sends only to https. Leave --url out to use Socket Mode"
    );
    print(format_args!("{:#}", manifest(name.trim(), url.as_ref().map(Url::as_str))))?;
    let way_in = match url {
        Some(_) => "set PITCREW_SLACK_SIGNING_SECRET to its signing secret",
        None => {
            "make an app-level token with the scope connections:write, and set PITCREW_SLACK_APP_TOKEN to it"
        }
    };
    eprintln!(
        "\n1. At https://api.slack.com/apps, create an app from this manifest, and install it.\n\
         2. Set PITCREW_SLACK_BOT_TOKEN to its bot token.\n\
         3. Under Basic Information, {way_in}.\n\
         4. Invite the app to a channel, and set PITCREW_SLACK_CHANNEL to that channel's id.\n\
         5. Put the member ids of those who may approve into PITCREW_APPROVERS, and of those who may ask into PITCREW_FOLLOW_UP_SENDERS.\n\
         6. For links to the console, set PITCREW_PUBLIC_URL.\n\
         7. Restart Pitcrew, and run `pitcrew doctor`."
    );
    Ok(())
}
