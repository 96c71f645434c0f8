//! `pitcrew token`: named tokens, so that what a person approves carries their name.

use anyhow::{Result, ensure};
use clap::{Args, Subcommand, builder::PossibleValuesParser};
use pitcrew_policy::RepoGlobs;
use pitcrew_store::tokens::{self, Role};
use serde_json::json;
use sha2::{Digest, Sha256};
use strum::VariantNames;

use super::{inspect::time, print, print_json, table};
use crate::{
    config::{Env, ONLY_WITH_REPOS},
    database,
    http::auth::NAMED_PREFIX,
};

const MAX_NAME_CHARS: usize = 100;

#[derive(Args)]
pub struct Options {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Make a token and print it, this once
    Create {
        /// Whose it is. Approvals and rulings are recorded under this name
        name: String,
        /// A viewer may only read, a maintainer may also act on repairs, and a sender may only send alerts
        #[arg(long, default_value = "viewer", value_parser = PossibleValuesParser::new(Role::VARIANTS))]
        role: String,
        /// Limit it to the repairs of these repositories, such as 'acme/web-*,gitlab:group/**'
        #[arg(long)]
        repos: Option<RepoGlobs>,
    },
    /// List the names and their roles
    List,
    /// End a token and its sign-ins, on every replica at once
    Revoke { name: String },
}

pub async fn run(env: &Env, Options { command, json }: Options) -> Result<()> {
    let db = database::open(env).await?;
    match command {
        Command::Create { name, role, repos } => {
            check_name(&name)?;
            ensure!(
                repos.is_none() || matches!(role.parse(), Ok(Role::Viewer | Role::Maintainer)),
                "{ONLY_WITH_REPOS}"
            );
            let repos = repos.map(|repos| repos.to_string());
            let token = format!("{NAMED_PREFIX}{}", hex::encode(rand::random::<[u8; 24]>()));
            ensure!(
                tokens::create(&db, &name, &role, repos.as_deref(), &Sha256::digest(&token)).await?,
                "there is a token named {name} already. Choose another name, or revoke that one first"
            );
            if json {
                print_json(&json!({"name": name, "role": role, "repos": repos, "token": token}))
            } else {
                print(token)
            }
        }
        Command::List => match tokens::list(&db).await? {
            all if json => print_json(&all),
            all if all.is_empty() => print("No named tokens. `pitcrew token create NAME` makes one."),
            all => {
                let mut rows = vec![["NAME", "ROLE", "CREATED", "REPOSITORIES"].map(String::from)];
                rows.extend(all.into_iter().map(|token| {
                    [token.name, token.role, time(token.created_at), token.repos.unwrap_or_default()]
                }));
                print(table(&rows))
            }
        },
        Command::Revoke { name } => {
            ensure!(
                tokens::revoke(&db, &name).await?,
                "no token is named {name}. `pitcrew token list` shows them"
            );
            if json { print_json(&json!({"revoked": name})) } else { print(format_args!("Revoked {name}.")) }
        }
    }
}

fn check_name(name: &str) -> Result<()> {
    let is_plain = |c: char| c.is_alphanumeric() || " ._-@+'".contains(c);
    ensure!(
        (1..=MAX_NAME_CHARS).contains(&name.chars().count())
            && name.trim() == name
            && name.chars().all(is_plain),
        "a token's name has 1 to {MAX_NAME_CHARS} letters, digits, inner spaces or any of ._-@+'"
    );
    ensure!(name != "operator", "the name operator stands for the deployment's own token. Choose another");
    Ok(())
}
