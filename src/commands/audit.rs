//! `pitcrew audit`: reading and verifying the audit chain.

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;
use pitcrew_forge::markdown::{one_line, shorten};
use pitcrew_store::audit::{self, Head, State};

use super::{inspect::time, print, print_json, table};
use crate::{config::Env, database};

#[derive(Subcommand)]
pub enum Command {
    /// Check every link; exits with 0 if the chain is intact, 2 if broken, 1 if unchained
    Verify {
        /// A head from a pull request or a report, which shows a chain that was cut or rewritten as a whole
        #[arg(long)]
        head: Option<Head>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show the newest entries
    List {
        /// Only those of a run's key, or of repair:ID
        #[arg(long)]
        session: Option<String>,
        /// Only those before this number
        #[arg(long)]
        before: Option<i64>,
        /// How many
        #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(i64).range(1..=10_000))]
        limit: i64,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

pub async fn run(env: &Env, command: Command) -> Result<ExitCode> {
    let db = database::open(env).await?;
    match command {
        Command::Verify { head, json } => {
            let verdict = audit::verify(&db, head.as_ref()).await?;
            let (word, code) = match verdict.state {
                State::Intact => ("intact", 0),
                State::Unchained => ("unchained", 1),
                State::Broken => ("broken", 2),
            };
            match verdict.head.as_ref().filter(|_| verdict.intact) {
                _ if json => print_json(&verdict)?,
                Some(head) => print(format_args!("{word}: {}\nhead: {head}", verdict.detail))?,
                None => print(format_args!("{word}: {}", verdict.detail))?,
            }
            Ok(code.into())
        }
        Command::List { session, before, limit, json } => {
            let entries = audit::entries(&db, session.as_deref(), before, limit).await?;
            if json {
                return print_json(&entries).map(|()| ExitCode::SUCCESS);
            }
            let mut rows = vec![
                ["ENTRY", "TIME", "SESSION", "ACTOR", "KIND", "ACTION", "OUTCOME", "DETAIL"]
                    .map(String::from),
            ];
            for entry in entries {
                let cells = [
                    entry.seq.map_or("unsealed".into(), |seq| seq.to_string()),
                    time(entry.at),
                    entry.session.unwrap_or_default(),
                    entry.actor.unwrap_or_default(),
                    entry.kind,
                    entry.action,
                    entry.outcome,
                    entry.detail,
                ];
                rows.push(cells.map(|cell| shorten(&one_line(&pitcrew_logs::clean(cell.as_bytes())), 100)));
            }
            print(table(&rows)).map(|()| ExitCode::SUCCESS)
        }
    }
}
