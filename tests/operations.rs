//! What an operator does with SQL, and upgrades and retention.

use pitcrew_sim::{
    alerting::notification,
    model::{Conversation, FakeModel},
};
use sqlx::{AssertSqlSafe, Executor, PgPool};

use crate::harness::*;

/// A fleet with a bit of everything: a published repair, a skipped one, a dead one and a running one.
async fn busy_shop() -> (Shop, pitcrew_sim::Gate) {
    let script = |it: &Conversation| match (it.first_message.contains("DiskFull"), it.turn) {
        (true, 0) => bash("kubectl delete pod full"),
        (true, _) => crate::oncall::proposing("disk", &["prune"]),
        (false, turn) => good_model()[turn].clone(),
    };
    let mut shop = Shop::on(&POSTGRES, FakeModel::start(script).await.unwrap()).await;
    shop.run_repair().await;
    shop.ci_says(&shop.fix().head, "success").await;
    let run = shop.break_branch("old").await;
    run.expire_logs();
    shop.repair_run(&run).await;
    shop.model.inject(pitcrew_sim::model::ModelFault::NoBalance);
    let run = shop.break_anew("dead").await;
    shop.repair_run(&run).await;
    let (gate, run) = (shop.model.hold(0), shop.break_anew("slow").await);
    shop.deliver(&run.event()).await;
    gate.reached().await;
    (shop, gate)
}

async fn as_role(shop: &Shop, setup: &str) -> PgPool {
    let role = format!("role_{}", rand::random::<u32>());
    execute(&shop.db, &setup.replace("NAME", &role)).await;
    PgPool::connect(&shop.database_url.replace("user=pitcrew", &format!("user={role}"))).await.unwrap()
}

#[tokio::test]
async fn each_question_in_the_manual_gets_an_answer_from_the_read_only_role() {
    let (mut shop, _gate) = busy_shop().await;
    let alert = notification("DiskFull", chrono::Utc::now(), true);
    shop.server().await.post("/webhooks/alertmanager", alert).await.unwrap();
    shop.wait_for("SELECT state FROM ops.runs", &["completed"]).await;
    execute(&shop.db, "UPDATE pitcrew.repairs SET outcome = 'flaky' WHERE outcome = 'verified'").await;
    let reader = as_role(&shop, "CREATE ROLE NAME LOGIN IN ROLE pitcrew_reader").await;
    let manual = include_str!("../docs/operations.md");
    let questions = manual.split("\n## ").find(|section| section.starts_with("Questions")).unwrap();
    let queries: Vec<_> =
        questions.split("```sql").skip(1).map(|block| block.split("```").next().unwrap()).collect();
    assert!(queries.len() >= 4);
    for query in queries {
        assert!(!reader.fetch_all(AssertSqlSafe(query)).await.unwrap().is_empty(), "no rows: {query}");
    }
    for view in shop.column("SELECT viewname FROM pg_views WHERE schemaname = 'ops'").await {
        let rows = reader.fetch_all(AssertSqlSafe(format!("SELECT * FROM ops.{view}"))).await.unwrap();
        // This fleet has had no code fix and no rerun.
        assert!(!rows.is_empty() || ["code_fixes", "flakes"].contains(&&*view), "{view}");
        assert_has(manual, &format!("`ops.{view}`"));
    }

    for forbidden in [
        "SELECT * FROM pitcrew.job_steps",
        "SELECT pitcrew.dismiss(1, 'crash', '')",
        "SELECT ops.cancel(1)",
        "CALL ops.grant_access('pitcrew_reader', true)",
        "DELETE FROM ops.steps",
    ] {
        assert_has(reader.execute(forbidden).await.unwrap_err().to_string(), "permission denied");
    }
    let operator = as_role(&shop, "CREATE ROLE NAME LOGIN; CALL ops.grant_access('NAME', true)").await;
    assert_eq!(
        column(&operator, "SELECT ops.pause('repair') AND ops.retry(id) FROM ops.jobs WHERE state = 'dead'")
            .await,
        ["true"]
    );
    assert!(operator.execute("SELECT * FROM pitcrew.job_steps").await.is_err());

    // The audit chain names the role, whoever it claims to be.
    execute(&operator, "SELECT ops.pause('sweep') FROM set_config('pitcrew.actor', 'another', true)").await;
    let (role, done) = (column(&operator, "SELECT session_user").await.remove(0), shop.operations().await);
    assert!(done.len() == 3 && done.iter().all(|it| it.contains(&role)), "{done:?}");
}

#[tokio::test]
async fn everything_in_ops_has_a_comment() {
    let shop = Shop::new(good_model()).await;
    shop.cli(&["migrate"]).await;
    let comments = shop
        .column(
            "SELECT col_description(attrelid, attnum) FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
             WHERE relnamespace = 'ops'::regnamespace
             UNION ALL SELECT obj_description(oid, 'pg_class') FROM pg_class WHERE relnamespace = 'ops'::regnamespace
             UNION ALL SELECT obj_description(oid, 'pg_proc') FROM pg_proc WHERE pronamespace = 'ops'::regnamespace",
        )
        .await;
    assert!(comments.len() > 80 && !comments.contains(&"null".to_owned()));
}

#[tokio::test]
async fn a_binary_older_than_the_schema_says_so() {
    let shop = Shop::new(good_model()).await;
    shop.cli(&["migrate"]).await;
    execute(&shop.db, "INSERT INTO pitcrew.migrations VALUES (9999, 'later', now(), true, '', 0)").await;
    for command in ["serve", "worker", "migrate"] {
        let (succeeded, said) = shop.cli(&[command]).await;
        assert!(!succeeded);
        assert_has(said, "this binary is older than the database");
    }
    assert_eq!(shop.cli(&["jobs"]).await, (true, "No jobs.\n".into()));
}

#[tokio::test]
async fn retention_deletes_what_is_old_and_finished_and_nothing_else() {
    let (shop, _gate) = busy_shop().await;
    let older = "INSERT INTO pitcrew.finished_jobs (id, run_at, created_at, state, attempt, priority, max_failures, kind, payload)
                 SELECT nextval('pitcrew.job_ids'), now(), now(), 'done', 1, 2, 1, 'filler', '{}' FROM generate_series(1, 1200);
                 UPDATE pitcrew.finished_jobs SET created_at = now() - interval '100 days', finished_at = now() - interval '91 days';
                 UPDATE pitcrew.finished_jobs SET finished_at = now() - interval '89 days' WHERE id IN (SELECT id FROM ops.repairs WHERE branch = 'old');
                 UPDATE pitcrew.deliveries SET received_at = now() - make_interval(days => 18 - id::integer);
                 UPDATE pitcrew.repairs SET outcome = 'merged' WHERE outcome = 'verified';
                 DELETE FROM pitcrew.periodic_jobs";
    shop.wait_for("SELECT state FROM ops.jobs WHERE kind = 'alarm'", &["done"; 2]).await;
    execute(&shop.db, older).await;

    let left = "SELECT concat_ws(' ', kind, state) FROM ops.jobs ORDER BY id";
    shop.wait_for(left, &["repair done", "repair dead", "repair running", "retention done"]).await;
    assert_eq!(shop.column("SELECT branch FROM ops.repairs ORDER BY id").await, ["old", "dead", "slow"]);
    assert_eq!(shop.column("SELECT id FROM ops.deliveries").await, ["5"]);
    let orphans = "SELECT job_id FROM ops.steps UNION SELECT job_id FROM ops.model_turns
                   UNION SELECT repair_id FROM pitcrew.known_patches EXCEPT SELECT id FROM ops.jobs";
    assert!(shop.column(orphans).await.is_empty());
    assert_eq!(shop.column("SELECT turns FROM ops.spend").await, ["2"]);
}

#[tokio::test]
async fn a_dead_repair_that_another_has_overtaken_is_dismissed_and_not_retried() {
    let mut shop = Shop::new(good_model()).await;
    shop.model.inject(pitcrew_sim::model::ModelFault::NoBalance);
    let dead = shop.run_repair().await.id.to_string();
    let sha = shop.repo.head("feature").await.unwrap();
    let rerun = shop.repo.add_run(pitcrew_sim::forge::RunSpec::failed("feature", sha, CI_LOG));
    assert_ended(&shop.repair_run(&rerun).await, "published", "opened");

    assert_has(shop.cli(&["jobs", "retry", &dead]).await.1, "another repair of this commit");
    assert!(shop.cli(&["jobs", "cancel", &dead]).await.0);
    assert_eq!(shop.column("SELECT state FROM ops.repairs ORDER BY id").await, ["cancelled", "published"]);
}
