//! A first model that goes down, and the one that stands in.

use super::*;

async fn with_fallback(first: Wire, second: Wire, script: Vec<Turn>) -> (Shop, FakeModel) {
    let fallback = FakeModel::scripted(script.clone()).await.unwrap();
    let mut shop = shop_on(first, script).await;
    shop.set_all(fallback.fallback_env(second));
    shop.set("PITCREW_FALLBACK_MODEL_PRICES", "1,10,0");
    (shop, fallback)
}

fn turns_asked(model: &FakeModel) -> Vec<usize> {
    model.requests().iter().map(|request| request.conversation.turn).collect()
}

#[tokio::test]
async fn a_conversation_goes_to_the_fallback_and_back() {
    for (first, second) in [
        (Wire::Anthropic, Wire::OpenAi),
        (Wire::Responses, Wire::Anthropic),
        (Wire::OpenAi, Wire::Gateway),
        (Wire::Gateway, Wire::Responses),
        (Wire::Anthropic, Wire::Anthropic),
    ] {
        let looks = (0..4).map(|turn| bash(&format!("echo {turn}")));
        let (mut shop, fallback) = with_fallback(first, second, thoughtful(looks.chain(good_model()))).await;
        let (going_down, second_there, last_there) = (shop.model.hold(1), fallback.hold(2), fallback.hold(3));
        let id = shop.start_repair().await;
        going_down.reached().await;
        (0..4).for_each(|_| shop.model.inject(ModelFault::Overloaded));
        drop(going_down);
        for gate in [second_there, last_there] {
            gate.reached().await;
            // Its rest is over.
            execute(&shop.db, "UPDATE pitcrew.rate_limits SET until = now() + '5 min'").await;
        }
        assert_published(&shop.end_of(id).await);

        // Full retries, a turn of rest, a single try, and back.
        assert_eq!(turns_asked(&shop.model), [0, 1, 1, 1, 3, 4, 5], "{first:?}");
        assert_eq!(turns_asked(&fallback), [1, 2, 3], "{second:?}");
        assert_eq!(thoughts_in(&shop.model.requests()[6]), [0, 4]);
        assert_eq!(thoughts_in(&fallback.requests()[2]), [1, 2]);
        let costs =
            "SELECT (model, cost_usd, count(*)) FROM ops.model_turns GROUP BY model, cost_usd ORDER BY model";
        assert_eq!(shop.column(costs).await, ["(scripted,0.00381,3)", "(understudy,0.0015,3)"]);
    }
}

#[tokio::test]
async fn a_long_hold_or_a_bad_account_is_covered_for_the_whole_fleet() {
    let hold = ModelFault::Status { code: 429, retry_after: Some(Duration::from_secs(3600)) };
    let refused_key = ModelFault::Status { code: 401, retry_after: None };
    for (fault, alarms) in [(hold, "0"), (ModelFault::NoBalance, "1"), (refused_key, "1")] {
        let (mut shop, fallback) = with_fallback(Wire::Anthropic, Wire::Responses, good_model()).await;
        shop.model.inject(fault);
        assert_published(&shop.run_repair().await);
        shop.server = None;
        let run = shop.break_anew("other").await;
        assert_published(&shop.repair_run(&run).await);
        assert_eq!((turns_asked(&shop.model), turns_asked(&fallback)), (vec![0], vec![0, 1, 0, 1]));
        assert_eq!(
            shop.column("SELECT count(*) FROM ops.alarms WHERE key LIKE 'model-account%'").await,
            [alarms]
        );
    }
}

#[tokio::test]
async fn with_both_down_a_repair_waits_unless_neither_will_be_back() {
    let (mut shop, fallback) = with_fallback(Wire::Anthropic, Wire::OpenAi, good_model()).await;
    shop.model.inject(ModelFault::NoBalance);
    fallback.inject(ModelFault::NoBalance);
    assert_ended(&shop.run_repair().await, "failed", "no balance");
    let alarms =
        "SELECT split_part(key, ':', 1) FROM ops.alarms WHERE key LIKE '%account%' ORDER BY raised_at";
    assert_eq!(shop.column(alarms).await, ["model-account", "fallback-model-account"]);

    shop.model.inject(ModelFault::NoBalance);
    (0..3).for_each(|_| fallback.inject(ModelFault::Overloaded));
    assert_published(&shop.run_repair().await);
    assert_eq!((shop.model.faults_served(), fallback.faults_served()), (2, 4));
}
