//! Asking with no database and no job.

use pitcrew::config::{Env, ModelConfig};
use pitcrew_agent::{Message, Prompt, Reply, ToolResult};
use pitcrew_runtime::{Models, NoReply};

use super::*;

pub fn models(mut settings: Vec<(String, String)>, more: &[(&str, &str)]) -> Models {
    let more = [("PITCREW_PROVIDER_ERROR_RETRY_BASE_MS", "1")].iter().chain(more);
    settings.extend(more.map(|(name, value)| (name.to_string(), value.to_string())));
    let env = Env::new(settings);
    let config = ModelConfig::read(&env);
    env.check().unwrap();
    config.models().unwrap().unwrap()
}

pub async fn ask(models: &Models, messages: &[Message]) -> Result<Reply, NoReply> {
    let prompt = Prompt { system: "Fix it.".into(), tools: Vec::new() };
    models.ask_alone(&Env::new([]).redactor(), &prompt, messages).await
}

pub fn opening(text: &str) -> Vec<Message> {
    vec![Message::User(text.into())]
}

#[tokio::test]
async fn silence_before_the_first_byte_times_out() {
    let model = FakeModel::scripted(good_model()).await.unwrap();
    let settings = [
        ("PITCREW_MODEL_IDLE_TIMEOUT_SECONDS", "1"),
        ("PITCREW_PROVIDER_ERROR_RETRIES", "0"),
        ("HOOTLINE_MODEL_PROVIDER_NAME", "the lab"),
    ];
    let _gate = model.hold(0);
    let error = ask(&models(model.env(Wire::OpenAi), &settings), &opening("Go")).await.unwrap_err();
    assert_has(error.to_string(), "idle timeout (scripted at the lab)");
}

#[tokio::test]
async fn a_first_model_that_is_down_is_remembered() {
    let first = FakeModel::scripted(good_model()).await.unwrap();
    let second = FakeModel::scripted(good_model()).await.unwrap();
    let models = models([first.env(Wire::Responses), second.fallback_env(Wire::Anthropic)].concat(), &[]);
    (0..3).for_each(|_| first.inject(ModelFault::Reset));
    for _ in 0..2 {
        assert_eq!(ask(&models.clone(), &opening("Go")).await.unwrap().model, "understudy");
    }
    assert_eq!(first.requests().len(), 3);
}

#[tokio::test]
async fn only_answers_that_keep_being_unreadable_end_the_work() {
    use ModelFault::{Reset, WebPage};
    for (faults, is_answered) in [([Reset, Reset, WebPage], true), ([WebPage; 3], false)] {
        let model = FakeModel::scripted(good_model()).await.unwrap();
        faults.into_iter().for_each(|fault| model.inject(fault));
        let answer = ask(&models(model.env(Wire::Anthropic), &[]), &opening("Go")).await;
        assert_eq!(answer.is_ok(), is_answered, "{answer:?}");
    }
}

#[tokio::test]
async fn an_opening_that_is_too_long_loses_its_middle() {
    let model = FakeModel::scripted(good_model()).await.unwrap();
    model.set_context_limit(3000);
    let text = format!("First.\n{}Last.", "A line of the log.\n".repeat(3000));
    let reply = ask(&models(model.env(Wire::Responses), &[]), &opening(&text)).await.unwrap();
    assert!(reply.was_compacted());
    let last = model.requests().pop().unwrap().conversation;
    for part in ["First.", "bytes cut", "Last."] {
        assert_has(&last.last_input, part);
    }
    assert_eq!(last.first_message, text);
}

#[tokio::test]
async fn reasoning_that_is_refused_is_left_out() {
    for wire in [Wire::Anthropic, Wire::Responses, Wire::Gateway] {
        let model = FakeModel::scripted(thoughtful([Turn::text("So."), bash("ls"), edit()])).await.unwrap();
        let (models, mut messages) = (models(model.env(wire), &[]), opening("Go"));
        // As if the key that sealed it had been changed.
        let stored = serde_json::to_string(&ask(&models, &messages).await.unwrap()).unwrap();
        let spoiled =
            stored.replace("signature\":\"", "signature\":\"0").replace("_content\":\"", "_content\":\"0");
        messages.extend([
            Message::Assistant(serde_json::from_str(&spoiled).unwrap()),
            Message::User("And?".into()),
        ]);

        let reply = ask(&models, &messages).await.unwrap();
        let results = vec![(reply.calls[0].clone(), ToolResult { text: String::new(), is_error: true })];
        messages.extend([Message::Assistant(reply), Message::Results(results)]);
        ask(&models, &messages).await.unwrap();
        let handed_back: Vec<_> = model.requests().iter().map(thoughts_in).collect();
        assert_eq!(handed_back, [vec![], vec![0], vec![], vec![1]], "{wire:?}");
    }
}
