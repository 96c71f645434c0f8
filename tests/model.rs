//! Providers that fail and models that misbehave, on every wire format.

mod alone;
mod bill;
mod compaction;
mod dialects;
mod differential;
mod fallback;
mod tools;

use std::time::Duration;

use pitcrew_sim::{
    fleet::Repair,
    model::{FakeModel, ModelFault, ModelRequest, Turn, Wire},
};
use serde_json::json;

use crate::harness::*;

async fn shop_on(wire: Wire, script: Vec<Turn>) -> Shop {
    let mut shop = Shop::new(script).await;
    let settings = shop.model.env(wire);
    shop.set_all(settings);
    shop
}

const WIRES: [Wire; 4] = [Wire::Anthropic, Wire::Responses, Wire::OpenAi, Wire::Gateway];

fn thought(turn: usize) -> String {
    format!("Private thought {turn}.")
}

/// Each turn with reasoning of its own.
fn thoughtful(script: impl IntoIterator<Item = Turn>) -> Vec<Turn> {
    script.into_iter().enumerate().map(|(number, turn)| turn.thinking(&thought(number))).collect()
}

/// The turns whose reasoning a request hands back.
fn thoughts_in(request: &ModelRequest) -> Vec<usize> {
    let body = request.conversation.raw.to_string();
    (0..request.conversation.turn).filter(|turn| body.contains(&thought(*turn))).collect()
}

#[track_caller]
fn assert_published(repair: &Repair) {
    assert_ended(repair, "published", "");
}

#[tokio::test]
async fn every_provider_gets_its_reasoning_back_and_nobody_else_sees_it() {
    for wire in WIRES {
        let look = bash("ls").and_call("bash", json!({"command": "pwd"})).saying("Looking.");
        let mut shop = shop_on(wire, thoughtful([look, Turn::text("So."), edit(), publish()])).await;
        assert_published(&shop.run_repair().await);

        let requests = shop.model.requests();
        assert_eq!((requests.len(), thoughts_in(&requests[3])), (4, vec![0, 1, 2]), "{wire:?}");
        let (first, last) = (&requests[0].conversation, &requests[3].conversation);
        assert_eq!(last.wire, wire);
        match wire {
            Wire::Anthropic => assert_eq!(last.raw["cache_control"]["type"], "ephemeral"),
            Wire::Gateway => assert_eq!(last.raw["providerOptions"]["gateway"]["caching"], "auto"),
            Wire::Responses => {
                assert_eq!(last.raw["store"], false);
                assert_eq!(last.raw["prompt_cache_key"].as_str().unwrap(), first.raw["prompt_cache_key"]);
            }
            Wire::OpenAi => {}
        }
        let usage = "SELECT DISTINCT (input_tokens, cache_read_tokens, output_tokens) FROM ops.model_turns";
        assert_eq!(shop.column(usage).await, ["(1000,200,50)"]);
        assert!(!shop.server().await.log().contains("Private thought"));
    }
}

#[tokio::test]
async fn a_call_that_was_cut_short_is_not_run_and_a_refusal_ends_the_repair() {
    for wire in WIRES {
        let script = [edit().cut_short(), Turn::text("").cut_short(), Turn::refusal()];
        let mut shop = shop_on(wire, thoughtful(script)).await;
        assert_ended(&shop.run_repair().await, "unfixed", "declined to answer: I cannot help with that.");
        assert_has(shop.model_heard(1), "reached the output limit");
        assert_has(shop.model_heard(2), "Your reply reached the output limit");
        assert_eq!(shop.model.requests().len(), 3);
    }
}

#[tokio::test]
async fn a_call_that_the_server_cannot_read_is_the_models_fault_and_no_outage() {
    let mut shop = shop_on(Wire::OpenAi, good_model()).await;
    (0..3).for_each(|_| shop.model.inject(ModelFault::UnreadableCall));
    assert_ended(&shop.run_repair().await, "unfixed", "its last reply was not a valid tool call");
    assert_has(shop.model_heard(1), "Your reply was not a valid tool call");
    assert_eq!(shop.model.requests().len(), 3);
}

#[tokio::test]
async fn transient_errors_are_retried_and_cost_no_attempt() {
    for wire in WIRES {
        let mut shop = shop_on(wire, good_model()).await;
        let status = |code| ModelFault::Status { code, retry_after: None };
        let others = [
            ModelFault::Overloaded,
            ModelFault::OverloadedInStream,
            ModelFault::CutStream,
            ModelFault::Reset,
        ];
        [408, 429, 500, 503].map(status).into_iter().chain(others).for_each(|fault| shop.model.inject(fault));
        assert_published(&shop.run_repair().await);
        assert_eq!((shop.model.faults_served(), shop.turns_answered()), (8, vec![0, 1]));
        assert_eq!(shop.column("SELECT attempt FROM ops.jobs WHERE kind = 'repair'").await, ["1"]);
    }
}

#[tokio::test]
async fn retry_after_is_honoured() {
    let (mut shop, wait) = (Shop::new(good_model()).await, Duration::from_secs(1));
    shop.model.inject(ModelFault::Status { code: 429, retry_after: Some(wait) });
    shop.run_repair().await;
    let requests = shop.model.requests();
    assert!(requests[1].at - requests[0].at >= wait);
}

#[tokio::test]
async fn permanent_errors_end_the_repair_with_their_cause() {
    for wire in WIRES {
        let mut shop = shop_on(wire, good_model()).await;
        shop.model.inject(ModelFault::NoBalance);
        assert_ended(&shop.run_repair().await, "failed", "no balance");
        shop.set("PITCREW_MODEL_API_KEY", "a-wrong-key");
        shop.set("AI_GATEWAY_API_KEY", "a-wrong-key");
        shop.server = None;
        assert_ended(&shop.run_repair().await, "failed", "refused the key");
        assert_eq!(shop.model.requests().len(), 2, "none was retried");
    }
}

#[tokio::test]
async fn bad_calls_go_back_to_the_model() {
    for wire in WIRES {
        let cases = [
            (Turn::raw_call("bash", r#"{"command": "ls"#), "arguments are not valid"),
            (Turn::raw_call("bash", r#"["ls"]"#), "arguments are not valid"),
            (Turn::call("read_file", json!({"file": "x"})), "missing field `path`"),
            (Turn::call("bash", json!({"command": "a\0b"})), "no NUL"),
            (Turn::call("sudo\0", json!({})), "no such tool"),
            (Turn::call("publish_fix", json!({"summary": " "})), "may not be blank"),
            (Turn::text(""), "call a tool"),
        ];
        let script = cases.iter().map(|(turn, _)| turn.clone()).chain(good_model());
        let mut shop = shop_on(wire, script.collect()).await;
        assert_published(&shop.run_repair().await);
        for (turn, (_, heard)) in (1..).zip(cases) {
            assert_has(shop.model_heard(turn), heard);
        }
    }
}

#[tokio::test]
async fn a_model_that_gets_nowhere_is_stopped() {
    for (turn, reason) in [
        (bash("true"), "only repeated itself"),
        (Turn::text("All fixed! \0\u{1b}[31m"), "called no tool in 3 turns"),
    ] {
        let mut shop = Shop::new(vec![turn]).await;
        assert_ended(&shop.run_repair().await, "unfixed", reason);
        shop.expect_nothing_published();
    }

    let mut shop = Shop::new(good_model()).await;
    (0..3).for_each(|_| shop.model.inject(ModelFault::WebPage));
    assert_ended(&shop.run_repair().await, "failed", "not in its API's format");
    shop.expect_nothing_published();

    let wanderer =
        FakeModel::start(|conversation| bash(&format!("echo {}", conversation.turn))).await.unwrap();
    let mut shop = Shop::on(&POSTGRES, wanderer).await;
    shop.set("PITCREW_MAX_TURNS", "8");
    assert_ended(&shop.run_repair().await, "unfixed", "within 8 turns");
    assert_eq!(shop.turns_answered().len(), 8);

    let mut shop = Shop::new(vec![bash("sleep 600")]).await;
    shop.set("PITCREW_REPAIR_TIMEOUT_SECONDS", "1");
    assert_ended(&shop.run_repair().await, "unfixed", "no fix within 1 s");
}
