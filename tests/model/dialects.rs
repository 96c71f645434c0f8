//! The providers that speak a wire in their own way.

use futures_util::{StreamExt, stream};
use pitcrew_sim::model::{Conversation, Dialect};

use super::*;
use crate::{doctor::report, oncall::OnCall};

/// Looks around with two calls at once, and then does the work that it was given.
fn worker(conversation: &Conversation) -> Turn {
    let turn = match (conversation.turn, conversation.tools.iter().any(|tool| tool == "publish_fix")) {
        (0, _) if conversation.tools == ["read_label"] => Turn::call("read_label", json!({"shelf": 2})),
        (0, _) => bash("echo one")
            .and_call("bash", json!({"command": "echo two", "timeout": "5"}))
            .saying("I will look around."),
        (1, true) => edit(),
        (_, true) => publish(),
        (_, false) => Turn::text("The disk is full."),
    };
    turn.thinking_twice(&thought(conversation.turn))
}

async fn works_through_a_kill(dialect: Dialect) {
    let mut desk = OnCall::new(worker).await;
    let settings = desk.model.speak(dialect);
    desk.set_all(settings);
    desk.set("PITCREW_LEASE_SECONDS", "3");
    desk.only_receive().await;
    let (first, gates) = (desk.worker(2).await.unwrap(), [desk.model.hold(1), desk.model.hold(1)]);
    let id = desk.start_repair().await;
    desk.begin("disk", "Why is the shop slow?").await;
    for gate in &gates {
        gate.reached().await;
    }
    drop(first);

    let _second = desk.worker(2).await.unwrap();
    desk.expect_pull_request(&desk.end_of(id).await).await;
    assert_eq!(desk.answer("disk").await, "The disk is full.", "{dialect:?}");
    let mut requests = desk.model.requests();
    let refused = requests.iter().filter(|request| !request.answered).count() - 2;
    requests.retain(|request| request.answered);
    assert_eq!(requests.len(), 5, "{dialect:?}");
    for request in requests.iter().filter(|request| request.conversation.turn == 1) {
        let (heard, body) = (&request.conversation.last_input, request.conversation.raw.to_string());
        assert!(
            heard.contains("one") && heard.contains("two") && body.contains("I will look around."),
            "{dialect:?}: {body}"
        );
        let takes_reasoning =
            !matches!(dialect, Dialect::Gemini | Dialect::AzureChat | Dialect::Groq | Dialect::Terse);
        assert_eq!(thoughts_in(request).len(), usize::from(takes_reasoning), "{dialect:?}");
        assert_eq!(
            body.contains("cache_control"),
            matches!(dialect, Dialect::Bedrock | Dialect::Vertex | Dialect::OpenRouter)
        );
    }
    // Each worker learns of a refused parameter once, though its two jobs may both be refused before that.
    let learns = matches!(dialect, Dialect::AzureChat | Dialect::Groq | Dialect::Mistral);
    assert!(if learns { (2..=4).contains(&refused) } else { refused == 0 }, "{dialect:?} refused {refused}");
    assert_eq!(desk.column("SELECT bool_and(cost_usd > 0) FROM ops.model_turns").await, ["true"]);
}

#[tokio::test]
async fn each_completes_a_repair_and_a_run_through_a_kill() {
    stream::iter(Dialect::ALL).for_each_concurrent(6, works_through_a_kill).await;
}

#[tokio::test]
async fn each_ones_words_for_too_long_compact() {
    for dialect in Dialect::ALL {
        let model = FakeModel::scripted(good_model()).await.unwrap();
        model.set_context_limit(3000);
        let opening = alone::opening(&"A line of the log.\n".repeat(3000));
        let reply = alone::ask(&alone::models(model.speak(dialect), &[]), &opening).await;
        assert!(reply.as_ref().is_ok_and(|reply| reply.was_compacted()), "{dialect:?}: {reply:?}");
    }
}

#[tokio::test]
async fn a_wrong_secret_key_at_amazon_is_named() {
    let model = FakeModel::scripted(good_model()).await.unwrap();
    let models = alone::models(model.speak(Dialect::Bedrock), &[("AWS_SECRET_ACCESS_KEY", "another")]);
    assert_has(alone::ask(&models, &alone::opening("Go")).await.unwrap_err().to_string(), "refused the key");
}

#[tokio::test]
async fn one_slip_at_groq_does_not_end_the_repair() {
    let mut shop = Shop::new([vec![bash("ls")], good_model()].concat()).await;
    let settings = shop.model.speak(Dialect::Groq);
    shop.set_all(settings);
    shop.model.inject(ModelFault::ToolUseFailed);
    assert_published(&shop.run_repair().await);
    assert_has(shop.model_heard(1), "not a valid tool call");
}

#[tokio::test]
async fn a_policy_block_is_a_refusal_with_its_reason() {
    for wire in WIRES {
        let mut shop = shop_on(wire, good_model()).await;
        shop.model.inject(ModelFault::PolicyBlock);
        assert_ended(&shop.run_repair().await, "unfixed", "This request was flagged");
        assert_eq!(shop.model.requests().len(), 1);
    }
}

#[tokio::test]
async fn keep_alives_alone_do_not_hold_off_the_fallback() {
    let ask = async |wire| {
        let (first, second) = (
            FakeModel::scripted(good_model()).await.unwrap(),
            FakeModel::scripted(good_model()).await.unwrap(),
        );
        first.inject(ModelFault::OnlyKeepAlives);
        let impatient =
            [("PITCREW_MODEL_IDLE_TIMEOUT_SECONDS", "1"), ("PITCREW_PROVIDER_ERROR_RETRIES", "0")];
        let models = alone::models([first.env(wire), second.fallback_env(wire)].concat(), &impatient);
        assert_eq!(alone::ask(&models, &alone::opening("Go")).await.unwrap().model, "understudy");
    };
    stream::iter(WIRES).for_each_concurrent(None, ask).await;
}

#[tokio::test]
async fn reasoning_is_on_and_takes_the_operators_effort() {
    for (wire, pointer) in [
        (Wire::Anthropic, "/output_config/effort"),
        (Wire::Responses, "/reasoning/effort"),
        (Wire::Gateway, "/reasoning/effort"),
    ] {
        let model = FakeModel::scripted(good_model()).await.unwrap();
        for (given, sent) in [("", "medium"), ("High", "high")] {
            alone::ask(
                &alone::models(model.env(wire), &[("PITCREW_MODEL_EFFORT", given)]),
                &alone::opening("Go"),
            )
            .await
            .unwrap();
            assert_eq!(model.requests().pop().unwrap().conversation.raw.pointer(pointer).unwrap(), sent);
        }
    }
}

#[tokio::test]
async fn doctor_takes_a_model_through_a_tool_call() {
    let mut desk = OnCall::new(worker).await;
    let settings = desk.model.speak(Dialect::Gemini);
    desk.set_all(settings);
    assert_has(report(&desk, &["doctor"]).await.1.to_string(), "calls a tool and takes its result");
    assert_eq!(desk.turns_answered(), [0, 1]);

    let talker = FakeModel::scripted(vec![Turn::text("Ready.")]).await.unwrap();
    desk.set_all(talker.env(Wire::OpenAi));
    assert_has(report(&desk, &["doctor"]).await.1.to_string(), "called no tool");
}
