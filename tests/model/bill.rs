//! Every request is charged, and budgets and caps hold.

use pitcrew_sim::model::Dialect;

use super::*;
use crate::oncall::OnCall;

async fn dollars(shop: &Shop) -> f64 {
    shop.column("SELECT sum(cost_usd) FROM ops.spend").await[0].parse().unwrap()
}

/// A model that never finishes, at a dollar for each turn.
async fn spendthrift() -> OnCall {
    let mut desk = OnCall::new(|conversation| bash(&format!("echo {}", conversation.turn))).await;
    desk.set("PITCREW_MODEL_PRICES", "1000,0,0");
    desk
}

#[tokio::test]
async fn missing_usage_and_an_unknown_price_are_estimated_and_said_to_be() {
    let mut shop = Shop::new(vec![edit().without_usage(), publish()]).await;
    let repair = shop.run_repair().await;
    assert_has(shop.expect_pull_request(&repair).await.body, "estimate");
    let turns = "SELECT (cost_is_estimate, cost_usd > 0.003, input_tokens >= 1000) FROM ops.model_turns ORDER BY turn";
    assert_eq!(shop.column(turns).await, ["(t,t,t)", "(f,t,t)"]);
    assert_eq!(shop.column("SELECT cost_is_estimate::text FROM ops.board_figures").await, ["true"]);
    let id = shop.column("SELECT id FROM ops.repairs").await.remove(0);
    assert_has(shop.cli(&["inspect", &id]).await.1, "model turns (an estimate)");

    let mut shop = Shop::new(good_model()).await;
    shop.unset("PITCREW_MODEL_PRICES");
    shop.set("PITCREW_DAILY_BUDGET_USD", "0.01");
    shop.start_repair().await;
    shop.wait_for("SELECT (state, model_turns, cost_is_estimate) FROM ops.repairs", &["(waiting,1,t)"]).await;
    assert_has(shop.server().await.log(), "PITCREW_MODEL_PRICES");
}

#[tokio::test]
async fn a_server_that_reports_nothing_still_spends_the_token_budget() {
    let mut shop = Shop::new(good_model()).await;
    let settings = shop.model.speak(Dialect::Terse);
    shop.set_all(settings);
    shop.set("PITCREW_MODEL_PRICES", "0,0");
    shop.set("PITCREW_DAILY_BUDGET_TOKENS", "1000");
    shop.start_repair().await;
    shop.wait_for("SELECT (state, model_turns, cost_usd) FROM ops.repairs", &["(waiting,1,0)"]).await;
}

#[tokio::test]
async fn requests_that_are_cut_are_charged_until_the_cap_ends_them() {
    let mut shop = Shop::new(good_model()).await;
    shop.set("PITCREW_REPAIR_BUDGET_USD", "0.02");
    (0..50).for_each(|_| shop.model.inject(ModelFault::CutStream));
    let repair = shop.run_repair().await;
    assert!(
        repair.reason.contains("PITCREW_REPAIR_BUDGET_USD") && shop.turns_answered().is_empty(),
        "{repair:?}"
    );
    assert!((0.02..0.04).contains(&dollars(&shop).await));
}

#[tokio::test]
async fn one_repair_and_one_run_each_have_a_cap() {
    let mut desk = spendthrift().await;
    desk.set("PITCREW_DAILY_BUDGET_USD", "1000");
    assert_ended(&desk.run_repair().await, "unfixed", "cap of 10 dollars for one repair");
    assert_eq!(desk.turns_answered().len(), 10);
    assert_has(desk.model_heard(9), "Dollars left: 1.00");

    assert_has(desk.ask("disk", "Why is the shop slow?").await, "cap of 5 dollars for one run");
    assert_eq!(desk.turns_answered().len(), 15);
}

#[tokio::test]
async fn sixty_four_slots_overshoot_a_budget_by_a_tenth_at_most() {
    let mut desk = OnCall::new(|_| Turn::text("The disk is full.").after(Duration::from_millis(100))).await;
    // A turn costs five cents, and may cost up to 26.
    desk.set("PITCREW_MODEL_PRICES", "0,1000,0");
    desk.set("PITCREW_MODEL_MAX_OUTPUT_TOKENS", "256");
    desk.set("PITCREW_DAILY_BUDGET_USD", "1");
    desk.set("PITCREW_KEPT_BUDGET_SHARE", "0");
    desk.set("PITCREW_MAX_CONCURRENT", "64");
    desk.only_receive().await;
    for number in 0..64 {
        desk.begin(&format!("question-{number}"), "Why is the shop slow?").await;
    }
    let _worker = desk.worker(64).await.unwrap();
    desk.wait_for(
        "SELECT count(*) FROM ops.jobs WHERE state IN ('ready', 'running') AND kind = 'run'",
        &["0"],
    )
    .await;
    let spent = dollars(&desk).await;
    assert!((0.99..=1.1).contains(&spent), "{spent}");
}

#[tokio::test]
async fn a_job_that_loses_its_lease_while_it_reserves_money_asks_and_pays_nothing() {
    let mut shop = Shop::new(good_model()).await;
    shop.set("PITCREW_LEASE_SECONDS", "3600");
    let mut others_turn = shop.db.begin().await.unwrap();
    sqlx::query("SELECT pg_advisory_xact_lock(1885959267, 9)").execute(&mut *others_turn).await.unwrap();
    shop.start_repair().await;
    let waiting = "SELECT count(*) FROM pg_locks l JOIN pg_database d ON d.oid = l.database
                   WHERE d.datname = current_database() AND l.objid = 9 AND NOT l.granted";
    shop.wait_for(waiting, &["1"]).await;
    execute(&shop.db, "UPDATE pitcrew.running_jobs SET cancelled = true WHERE kind = 'repair'").await;
    others_turn.commit().await.unwrap();

    shop.wait_for("SELECT state FROM ops.jobs WHERE kind = 'repair'", &["cancelled"]).await;
    assert_eq!(shop.model.requests().len(), 0);
    assert_eq!(shop.column("SELECT count(*) FROM pitcrew.model_requests").await, ["0"]);
}
