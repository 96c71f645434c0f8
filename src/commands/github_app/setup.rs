//! `pitcrew github-app setup`: GitHub's manifest flow.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, bail};
use clap::{ArgGroup, Args, ValueEnum, value_parser};
use pitcrew_forge::{ForgeError, github::app};
use tokio::time::{Instant, timeout_at};
use url::Url;

use super::{
    credentials,
    listener::{Listener, StartPage},
};
use crate::{
    commands::print,
    config::{Env, github_addresses},
};

#[derive(Args)]
#[command(group(ArgGroup::new("webhook").required(true)))]
pub struct Options {
    /// Where GitHub reaches Pitcrew; /webhooks/github is added
    #[arg(long, group = "webhook", value_name = "URL", value_parser = web_address)]
    webhook_base_url: Option<Url>,
    /// The webhook's whole address
    #[arg(long, group = "webhook", value_name = "URL", value_parser = web_address)]
    webhook_url: Option<Url>,
    /// The App's name, which must be new to GitHub [default: Pitcrew and a random ending]
    #[arg(long)]
    name: Option<String>,
    /// The loopback port that the browser comes back to; 0 takes any free one
    #[arg(long, default_value_t = 8787)]
    port: u16,
    /// Who owns the App, which can be installed nowhere else [default: org with --owner, or else the browser asks]
    #[arg(long, value_enum)]
    owner_type: Option<OwnerType>,
    /// The organisation that owns the repositories
    #[arg(long, required_if_eq("owner_type", "org"))]
    owner: Option<String>,
    /// The App's home page [default: the webhook's host]
    #[arg(long, value_name = "URL", value_parser = web_address)]
    repo_url: Option<Url>,
    /// Where <slug>.env and <slug>.json are saved
    #[arg(long, value_name = "DIR", default_value = "var/github-app")]
    output_dir: PathBuf,
    /// How long to wait for the browser
    #[arg(long, default_value_t = 900, value_parser = value_parser!(u64).range(1..=3600))]
    timeout_seconds: u64,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum OwnerType {
    User,
    Org,
}

fn web_address(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("expected an address such as https://example.com")
}

impl Options {
    fn webhook(&self) -> Option<Url> {
        let below = |mut base: Url| {
            base.set_path(&format!("{}/webhooks/github", base.path().trim_end_matches('/')));
            base
        };
        self.webhook_url.clone().or(self.webhook_base_url.clone().map(below))
    }
}

pub async fn run(env: &Env, options: &Options) -> Result<()> {
    let (api_url, server_url) = github_addresses(env);
    env.check()?;
    let webhook = options.webhook().context("give --webhook-base-url or --webhook-url")?;
    let homepage =
        options.repo_url.as_ref().map_or_else(|| webhook.origin().ascii_serialization(), Url::to_string);
    let name =
        options.name.clone().unwrap_or_else(|| format!("Pitcrew {}", hex::encode(rand::random::<[u8; 3]>())));
    let organization = options.owner.as_deref().filter(|_| options.owner_type != Some(OwnerType::User));
    if options.owner.is_some() && organization.is_none() {
        eprintln!(
            "warning: the App will belong to whoever is signed in. For an organisation, add --owner-type org"
        );
    }
    credentials::prepare(&options.output_dir)?;

    let mut listener = Listener::start(options.port, |redirect_url, state| {
        let manifest = app::manifest(&name, &homepage, webhook.as_str(), redirect_url);
        StartPage {
            action: app::registration_url(&server_url, organization, state),
            manifest: manifest.to_string(),
            asks_for_owner: options.owner.is_none() && options.owner_type.is_none(),
        }
    })
    .await?;
    print(format_args!("Open {} in a browser, and confirm the App at GitHub.", listener.url))?;
    let outcome = finish(&mut listener, &api_url, &webhook, options).await;
    listener.stop().await;
    print(outcome?)
}

/// Waits for the browser, and gives what to do next.
async fn finish(listener: &mut Listener, api_url: &str, webhook: &Url, options: &Options) -> Result<String> {
    let deadline = Instant::now() + Duration::from_secs(options.timeout_seconds);
    loop {
        let Ok(Some(callback)) = timeout_at(deadline, listener.callbacks.recv()).await else {
            bail!(
                "no App was registered within {} s. Run this again, with a longer --timeout-seconds if need be",
                options.timeout_seconds
            );
        };
        let outcome = match app::convert(api_url, &callback.code).await {
            Ok(app) => credentials::save(&options.output_dir, &app, webhook.as_str())
                .map(|file| next_steps(&app, &file)),
            // The code may still be good, and giving up would leave an App whose key nobody has.
            Err(error @ (ForgeError::Transient(_) | ForgeError::RateLimited(_))) => {
                let advice = format!("{error}. Reload the browser's page to try again");
                eprintln!("warning: {advice}");
                callback.reply(Err(advice));
                continue;
            }
            Err(error) => {
                Err(error).context("GitHub gave no credentials for the browser's code. Run this again")
            }
        };
        callback.reply(outcome.as_ref().cloned().map_err(|error| format!("{error:#}")));
        return outcome;
    }
}

fn next_steps(app: &app::NewApp, file: &std::path::Path) -> String {
    let secret = match app.webhook_secret {
        Some(_) => "",
        None => {
            "\n   GitHub made no webhook secret: set one in the App's settings, and as GITHUB_WEBHOOK_SECRET."
        }
    };
    format!(
        "The App is registered.\n\
         1. Add the lines of {} to your .env.local.{secret}\n\
         2. Install the App, which only its owner's repositories can have: {}/installations/new\n\
         3. Run: pitcrew github-app check OWNER/REPO",
        file.display(),
        app.html_url
    )
}
