//! The checks that ask someone else: the database, the forges and the model. None changes anything there.

use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use chrono::Utc;
use pitcrew_agent::{Message, Model, Prompt, Tool, ToolResult};
use pitcrew_forge::{Forge, Provider};
use pitcrew_oncall::queries::deliveries::{self, SkippedAlerts};
use pitcrew_queue::Db;
use pitcrew_runtime::{Models, Retries};
use pitcrew_store::{doctor, ops};
use serde_json::json;
use tokio::time::timeout;

use super::Check;
use crate::{
    config::{Config, Env},
    database,
    registry::RUN,
};

const PATIENCE: Duration = Duration::from_secs(60);

pub async fn all(env: &Env, config: &Config) -> Vec<Check> {
    let (database, forges, models) = tokio::join!(database(env, config), forges(config), models(env, config));
    [database, forges, models].into_iter().flatten().collect()
}

async fn database(env: &Env, config: &Config) -> Vec<Check> {
    if config.database.server.is_none() && env.get("DATABASE_URL").is_some() {
        return vec![Check::failed("database", "not tried, since DATABASE_URL is not valid")];
    }
    let db = match database::connect(&config.database, Duration::ZERO).await {
        Ok(db) => db,
        Err(error) => return vec![Check::failed("database", format!("{error:#}"))],
    };
    let is_private = config.database.server.is_none();
    let migrations = async {
        if is_private {
            pitcrew_store::migrate(&db).await?;
        }
        Ok(format!("the schema is at version {}", pitcrew_store::compare_schema(&db).await?))
    };
    let mut checks =
        vec![Check::of("database", server(&db, is_private).await), Check::of("migrations", migrations.await)];
    if !super::has_failed(&checks) {
        checks.push(fleet(&db).await.unwrap_or_else(|error| Check::failed("workers", error)));
        checks.extend(queues(&db, config).await.unwrap_or_else(|error| vec![Check::failed("queues", error)]));
        checks.extend(skipped_alerts(&db).await.unwrap_or_else(|error| vec![Check::failed("alerts", error)]));
    }
    checks
}

async fn server(db: &Db, is_private: bool) -> Result<String> {
    let doctor::Server { major, is_writable } = doctor::server(db).await?;
    ensure!(major >= 14, "Postgres {major} is too old: Pitcrew needs 14 or later");
    ensure!(is_writable, "this Postgres takes no writes. Point DATABASE_URL at the primary");
    let kind = if is_private { "the private Postgres" } else { "Postgres" };
    Ok(format!("{kind} {major} answers{}", if db.behind_pooler() { ", behind a pooler" } else { "" }))
}

async fn fleet(db: &Db) -> sqlx::Result<Check> {
    let workers = doctor::workers(db).await?;
    let odd =
        workers.iter().filter_map(|it| Some(format!("{} differs in {}", it.name, it.differs.as_ref()?)));
    Ok(match (workers.len(), odd.collect::<Vec<_>>().join("; ")) {
        (0, _) => Check::warning("workers", "none is signed on. Start `pitcrew serve` or `pitcrew worker`"),
        (count, odd) if odd.is_empty() => {
            Check::ok("workers", format!("{count} signed on, none of which differs"))
        }
        (_, odd) => {
            Check::warning("workers", format!("{odd}. Restart it with the others' binary and settings"))
        }
    })
}

/// Kinds of job that would wait for ever.
async fn queues(db: &Db, config: &Config) -> sqlx::Result<Vec<Check>> {
    let (workers, paused) = (doctor::workers(db).await?, ops::paused_kinds(db).await?);
    let has_list = config.oncall.intake.remediations.allowlists.commands.is_some();
    let is_unserved =
        |kind: &&str| !workers.is_empty() && !workers.iter().any(|it| it.kinds.iter().any(|it| it == kind));
    let unserved = [RUN].into_iter().chain(has_list.then_some("remediation")).filter(is_unserved);
    let unserved =
        unserved.map(|kind| format!("no worker takes {kind} jobs. Start `pitcrew worker --kinds {kind}`"));
    let paused =
        paused.iter().map(|kind| format!("{kind} jobs are paused. Run `pitcrew jobs resume {kind}`"));
    Ok(unserved.chain(paused).map(|fault| Check::warning("queues", fault)).collect())
}

/// Says which alerts were skipped lately, since one of them may matter.
async fn skipped_alerts(db: &Db) -> sqlx::Result<Vec<Check>> {
    let lately = deliveries::skipped_alerts(db)
        .await?
        .into_iter()
        .filter(|it| (Utc::now() - it.last_at).num_days() < 7);
    let check = |SkippedAlerts { cause, alerts, last_title, last_reason, .. }| {
        Check::warning(
            "alerts",
            format!("{alerts} skipped for their {cause}. The last was {last_title}: {last_reason}"),
        )
    };
    Ok(lately.map(check).collect())
}

async fn forges(config: &Config) -> Vec<Check> {
    let clients = match config.forges.clients() {
        Ok(clients) => clients,
        Err(error) => return vec![Check::failed("forge", format!("{error:#}"))],
    };
    let mut checks = Vec::new();
    if clients.is_empty() {
        let cure = format!("set {}", Provider::any_credential_settings());
        checks.push(Check::warning("forge", format!("no credentials, so no pipeline is repaired: {cure}")));
    }
    for client in &clients {
        checks.extend(check_credentials(&**client).await);
    }
    for provider in Provider::ALL {
        let (name, setting) = ("webhooks", provider.platform().webhook_schemes()[0].setting);
        checks.push(match config.receiver.webhook_secrets.strongest(provider) {
            Some(scheme) if scheme.signs_body => Check::ok(name, format!("{} is set", scheme.setting)),
            Some(scheme) => {
                Check::warning(name, format!("{} signs nothing: set {setting} too", scheme.setting))
            }
            _ if clients.iter().all(|client| client.provider() != provider) => continue,
            _ => Check::failed(
                name,
                format!(
                    "every webhook from {provider} is refused: set {setting}, as in the webhook's settings"
                ),
            ),
        });
    }
    checks
}

async fn check_credentials(forge: &dyn Forge) -> Vec<Check> {
    let name = forge.provider().as_str();
    let credential_check = match patiently(async { Ok(forge.check_credentials().await?) }).await {
        Ok(credential_check) => credential_check,
        Err(error) => return vec![Check::failed(name, error)],
    };
    let who = &credential_check.identity;
    match (&credential_check.lacks[..], credential_check.unknown) {
        ([], None) => {
            vec![Check::ok(name, format!("{who} is accepted, and has the permissions that repairs need"))]
        }
        ([], Some(unknown)) => vec![Check::warning(name, format!("{who} is accepted. {unknown}"))],
        (lacks, _) => lacks.iter().map(|lack| Check::failed(name, format!("{who} lacks {lack}"))).collect(),
    }
}

async fn models(env: &Env, config: &Config) -> Vec<Check> {
    let config = &config.work.model;
    let mut checks: Vec<_> =
        config.warnings().into_iter().map(|warning| Check::warning("model", warning)).collect();
    match config.models() {
        Err(error) => checks.push(Check::failed("model", format!("{error:#}"))),
        Ok(None) => {}
        Ok(Some(models)) => {
            let for_runs =
                Some(config.for_runs(models.clone()).first).filter(|it| it.name() != models.first.name());
            let Models { first, fallback, retries, .. } = models;
            for model in [first].into_iter().chain(for_runs).chain(fallback) {
                checks.push(Check::of("model", greet(env, model, Retries { count: 0, ..retries }).await));
            }
        }
    }
    checks
}

/// Two short turns around a tool call. A fault in a server's dialect shows only when its own reply is handed back.
async fn greet(env: &Env, model: Model, retries: Retries) -> Result<String> {
    let said = format!("{} at {}", model.name(), model.provider_name());
    let parameters =
        json!({"type": "object", "properties": {"shelf": {"type": "integer"}}, "required": ["shelf"]});
    let tool =
        Tool { name: "read_label".into(), description: "Reads the label on a shelf.".into(), parameters };
    let prompt = Prompt { system: "Use your tool, and then answer in one word.".into(), tools: vec![tool] };
    let (models, mut messages) = (
        Models::new(model, None, retries),
        vec![Message::User("What does the label on shelf 2 say?".into())],
    );
    let ask = async |messages: &[Message]| {
        patiently(async {
            models.ask_alone(&env.redactor(), &prompt, messages).await.map_err(|cause| anyhow!("{cause}"))
        })
        .await
    };
    let cure = "Check the model's name, address and key: see docs/reference/models.md";
    let first = ask(&messages).await.map_err(|error| anyhow!("{said}: {error}. {cure}"))?;
    ensure!(
        !first.calls.is_empty(),
        "{said} answers, but called no tool. Choose a model that can, and turn on tool calls in its server"
    );
    let results = first.calls.iter().map(|call| (call.clone(), ToolResult::answer("ready"))).collect();
    messages.extend([Message::Assistant(first), Message::Results(results)]);
    ask(&messages)
        .await
        .map_err(|error| anyhow!("{said} called a tool, but did not take its result: {error}"))?;
    Ok(format!("{said} answers, calls a tool and takes its result"))
}

async fn patiently<T>(ask: impl Future<Output = Result<T>>) -> Result<T> {
    timeout(PATIENCE, ask).await.map_err(|_| anyhow!("no answer within {} s", PATIENCE.as_secs()))?
}
