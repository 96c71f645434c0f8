//! The console's pages, the API's lists and the documented `ops` queries, over a long history. The peer is
//! Postgres counting the repairs, which is what any page would cost that looked at them all.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use pitcrew_sim::fleet::{Fleet, Postgres, TOKEN};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};

use crate::figures::{Report, Target, percentile};

const TARGET: Option<Target> = Some(Target::AtMost(100.0));
/// Postgres may change to a generic plan at a statement's sixth use, and that is the one to time.
const WARM_UPS: u16 = 6;

/// The repair and the run are those with fifty model turns.
const IDS: [(&str, &str); 3] = [
    ("{old}", "SELECT min(id) + (max(id) - min(id)) / 10 FROM pitcrew.finished_jobs"),
    ("{repair}", "SELECT job_id FROM pitcrew.model_turns WHERE provider <> 'run' ORDER BY turn DESC LIMIT 1"),
    ("{run}", "SELECT session_key FROM pitcrew.runs ORDER BY id DESC LIMIT 1"),
];

#[derive(Args)]
pub struct Options {
    /// Finished jobs. A tenth of them are repairs
    #[arg(long, default_value_t = 1_000_000, value_parser = clap::value_parser!(u32).range(1000..))]
    jobs: u32,
    /// Times that each is asked for
    #[arg(long, default_value_t = 40, value_parser = clap::value_parser!(u16).range(1..))]
    samples: u16,
    /// Time only what has this in its name
    #[arg(long, default_value = "", hide_default_value = true)]
    only: String,
    /// A scratch database, as a superuser, to keep between runs. It is filled if it has no jobs
    #[arg(long, value_name = "URL")]
    database: Option<String>,
    /// The pages whose queries are timed [default: the docs of the checkout that this was built from]
    #[arg(long, value_name = "DIR", default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs"), hide_default_value = true)]
    docs: PathBuf,
}

pub async fn run(pitcrew: &Path, options: &Options) -> Result<Report> {
    let queries = documented_queries(&options.docs)?;
    let postgres = Postgres::start(pitcrew)?;
    let mut fleet = Fleet::new(pitcrew, &postgres, &[]).await?;
    let url = options.database.clone().unwrap_or(fleet.database_url.clone());
    fleet.set("DATABASE_URL", &url);
    let server = fleet.serve(0).await?;
    let (mut db, mut report) = (PgConnection::connect(&url).await?, Report::default());

    if value(&mut db, "SELECT EXISTS (SELECT FROM ops.jobs)").await? == "false" {
        eprintln!("Filling the database with {} jobs.", options.jobs);
        let history =
            format!("BEGIN; SET LOCAL bench.jobs = {}; {} COMMIT", options.jobs, include_str!("history.sql"));
        db.execute(AssertSqlSafe(history)).await.context("cannot fill the database")?;
        // As autovacuum would have, over the months. The checkpoint keeps the fill's writes out of the timing.
        db.execute("VACUUM ANALYZE").await?;
        db.execute("CHECKPOINT").await?;
    }
    for table in [
        "finished_jobs",
        "repairs",
        "job_steps",
        "model_turns",
        "job_events",
        "deliveries",
        "runs",
        "remediations",
        "audit",
    ] {
        let rows = value(&mut db, &format!("SELECT count(*) FROM pitcrew.{table}")).await?;
        report.add(table.replace('_', " "), rows.parse()?, "rows", None);
    }
    let peer = p95(options, async || ask(&mut db, "SELECT count(*) FROM pitcrew.repairs").await).await?;
    report.add("peer: count(*) of the repairs", peer, "ms", None);

    let mut addresses = include_str!("addresses.txt").to_owned();
    for (word, query) in IDS {
        addresses = addresses.replace(word, &value(&mut db, query).await?);
    }
    let client = pitcrew_sim::http();
    let name = format!("bench-{}", std::process::id());
    let made = tokio::process::Command::from(fleet.command(&[
        "token",
        "create",
        &name,
        "--repos",
        "acme/shop,acme/service-?,acme/service-2?,acme/service-3?,acme/service-4?",
    ]))
    .output()
    .await?;
    let limited = String::from_utf8(made.stdout)?;
    for address in
        addresses.lines().filter(|line| line.starts_with(['/', 'l']) && line.contains(&options.only))
    {
        let (token, path) =
            address.strip_prefix("limited ").map_or((TOKEN, address), |path| (limited.trim(), path));
        let url = server.url(path);
        let get = async || {
            let answer = client.get(&url).bearer_auth(token).send().await?;
            let (status, body) = (answer.status(), answer.text().await?);
            ensure!(
                status == 200 && !body.contains("pitcrew_database_up 0"),
                "{address}: {status} {body:.300}"
            );
            Ok(())
        };
        report.add(address, p95(options, get).await?, "ms", TARGET);
    }
    for (name, query) in queries.iter().filter(|(name, _)| name.contains(&options.only)) {
        let took = p95(options, async || ask(&mut db, query).await).await;
        report.add(name, took.with_context(|| name.clone())?, "ms", TARGET);
    }
    report.note(format!("Each time is the p95 of {} answers, asked for one after another.", options.samples));
    Ok(report)
}

async fn p95(options: &Options, mut work: impl AsyncFnMut() -> Result<()>) -> Result<f64> {
    for _ in 0..WARM_UPS {
        work().await?;
    }
    let mut times = Vec::new();
    for _ in 0..options.samples {
        let began = Instant::now();
        work().await?;
        times.push(began.elapsed().as_secs_f64() * 1e3);
    }
    Ok(percentile(&times, 0.95))
}

/// Unprepared, as from psql.
async fn ask(db: &mut PgConnection, query: &str) -> Result<()> {
    Ok(sqlx::raw_sql(AssertSqlSafe(query.to_owned())).fetch_all(db).await.map(drop)?)
}

async fn value(db: &mut PgConnection, query: &str) -> Result<String> {
    Ok(sqlx::query_scalar(AssertSqlSafe(format!("SELECT ({query})::text"))).fetch_one(db).await?)
}

/// Each SQL block that selects from `ops`, named by its page and line.
fn documented_queries(docs: &Path) -> Result<Vec<(String, String)>> {
    let pages = fs::read_dir(docs).with_context(|| format!("cannot read {}: give --docs", docs.display()))?;
    let pages = pages.chain(fs::read_dir(docs.join("reference")).into_iter().flatten());
    let mut pages: Vec<_> = pages.flatten().map(|page| page.path()).collect();
    pages.retain(|page| page.extension().is_some_and(|it| it == "md"));
    pages.sort();
    let mut queries = Vec::new();
    for page in pages {
        let text = fs::read_to_string(&page)?;
        for (line, _) in text.lines().enumerate().filter(|(_, line)| *line == "```sql") {
            let query =
                text.lines().skip(line + 1).take_while(|line| *line != "```").collect::<Vec<_>>().join("\n");
            if query.contains("FROM ops.") && (query.starts_with("SELECT") || query.starts_with("WITH")) {
                queries.push((
                    format!("{}:{}", page.file_name().unwrap_or_default().display(), line + 2),
                    query,
                ));
            }
        }
    }
    ensure!(!queries.is_empty(), "no page in {} has a query of ops", docs.display());
    Ok(queries)
}
