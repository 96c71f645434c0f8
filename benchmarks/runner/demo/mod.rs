//! The demo: the real server and two workers take two repairs and an incident, and then offer their console.

mod alert;
mod pause;
mod repair;

use std::path::Path;

use anyhow::Result;
use clap::Args;
use pitcrew::config::{Env, ModelConfig};
use pitcrew_sim::{
    fleet::{Fleet, Postgres, TOKEN},
    forge::Kind,
    model::{Conversation, FakeModel, Turn, Wire},
};

use self::pause::wait_for_enter;

#[derive(Args)]
pub struct Options {
    /// Keep the console up until Ctrl-C. On a terminal it stays up until Enter
    #[arg(long)]
    stay: bool,
}

fn script(conversation: &Conversation) -> Turn {
    if conversation.tools.iter().any(|tool| tool == "publish_fix") {
        let turns = if conversation.first_message.starts_with("An incident") {
            alert::repair_script()
        } else {
            repair::script()
        };
        return turns[conversation.turn.min(turns.len() - 1)].clone();
    }
    alert::script(conversation)
}

pub async fn run(pitcrew: &Path, options: &Options) -> Result<()> {
    let env = Env::load()?;
    let configured = ModelConfig::read(&env).settings;
    env.check()?;

    let postgres = Postgres::start(pitcrew)?;
    let mut fleet = Fleet::new(pitcrew, &postgres, &[Kind::GitHub]).await?;
    let scripted = FakeModel::start(script).await?;
    match configured {
        Some(model) => {
            println!("Model: {}, as configured. Its turns are real, and are billed.", model.name);
            fleet.set_all(
                env.asked().into_iter().filter_map(|name| Some((name.into(), env.get(name)?.into()))),
            );
        }
        None => {
            println!(
                "Model: scripted, since none is configured. It shows the machinery, not a model's skill."
            );
            fleet.set_all(scripted.env(Wire::Anthropic));
            fleet.set("PITCREW_MODEL_PRICES", "0,0");
        }
    }
    // For the workers to find Rust, and a real model's provider.
    for name in ["HOME", "RUSTUP_HOME", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy", "SSL_CERT_FILE"]
    {
        // To the TLS library, an empty SSL_CERT_FILE names a file with no certificates.
        fleet.set_all(env.system(name).map(|value| (name.into(), value.into())));
    }
    let service = alert::Service::start(&mut fleet).await?;
    let server = fleet.serve(0).await?;
    let workers = vec![('A', fleet.worker(1).await?), ('B', fleet.worker(1).await?)];
    println!(
        "Running: a private Postgres, a fake GitHub and Slack, a checkout service, the server, and workers A and B.\n"
    );

    let _survivor = repair::show(&fleet, &server, workers).await?;
    service.show(&fleet, &server).await?;

    println!("\nThe console has all of this: {}\nSign in with the token: {TOKEN}", server.url("/ui"));
    if options.stay {
        println!("Press Ctrl-C to end the demo.");
        std::future::pending::<()>().await;
    } else if !wait_for_enter("Press Enter to end the demo.").await {
        println!("This is no terminal, so the demo ends here. `make demo ARGS=--stay` keeps the console up.");
    }
    Ok(())
}
