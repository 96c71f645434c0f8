//! The fake, driven by a plain HTTP client.

use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::*;

fn request(model: &FakeModel, wire: Wire, messages: Value, stream: bool) -> RequestBuilder {
    let client = crate::http();
    let mut body = json!({"model": "scripted", "max_tokens": 100, "messages": messages, "stream": stream});
    let request = match wire {
        Wire::Anthropic => client
            .post(format!("{}/messages", model.base_url()))
            .header("x-api-key", model.api_key())
            .header("anthropic-version", "2023-06-01"),
        Wire::Responses => {
            body = json!({"model": "scripted", "store": false, "input": messages, "stream": stream});
            body["include"] = json!(["reasoning.encrypted_content"]);
            client.post(format!("{}/responses", model.base_url())).bearer_auth(model.api_key())
        }
        Wire::Gateway => {
            client.post(format!("{}/gateway/chat/completions", model.base_url())).bearer_auth(model.api_key())
        }
        Wire::OpenAi => {
            body["stream_options"] = json!(stream.then(|| json!({"include_usage": true})));
            client.post(format!("{}/chat/completions", model.base_url())).bearer_auth(model.api_key())
        }
    };
    request.json(&body)
}

async fn ask(model: &FakeModel, wire: Wire, messages: Value) -> (u16, Value) {
    let response = request(model, wire, messages, false).send().await.unwrap();
    (response.status().as_u16(), response.json().await.unwrap())
}

async fn stream(model: &FakeModel, wire: Wire) -> reqwest::Result<String> {
    request(model, wire, json!([user("Fix it")]), true).send().await?.text().await
}

fn user(content: impl Into<Value>) -> Value {
    json!({"role": "user", "content": content.into()})
}

#[tokio::test]
async fn anthropic_wants_its_thinking_and_every_result_back() {
    let script =
        vec![Turn::call("bash", json!({"command": "ls"})).thinking("Look first."), Turn::text("Done.")];
    let model = FakeModel::scripted(script).await.unwrap();
    let both_headers =
        request(&model, Wire::Anthropic, json!([user("Fix it")]), false).bearer_auth(model.api_key());
    assert_eq!(both_headers.send().await.unwrap().status(), 401);

    let (_, reply) = ask(&model, Wire::Anthropic, json!([user("Fix it")])).await;
    let (thought, call) = (&reply["content"][0], &reply["content"][1]);
    let result = json!({"type": "tool_result", "tool_use_id": call["id"], "content": "no", "is_error": true});
    let note = json!({"type": "text", "text": "Go on"});
    let mut edited = thought.clone();
    edited["thinking"] = json!("Guess.");
    for (task, said, answer, status) in [
        ("Fix it", json!([edited, call]), json!([result]), 400),
        ("Fix it", json!([call]), json!([result]), 400),
        ("Fix it", json!([thought, call]), json!([note, result]), 400),
        ("Fix it", json!([]), json!([note]), 400),
        ("Compacted", json!([thought, call]), json!([result]), 400),
        ("Compacted", json!([call]), json!([result]), 200),
        ("Fix it", json!([thought, call]), json!([result, note]), 200),
    ] {
        let messages = json!([user(task), {"role": "assistant", "content": said}, user(answer)]);
        assert_eq!(ask(&model, Wire::Anthropic, messages.clone()).await.0, status, "{messages}");
    }
    let last = model.requests().pop().unwrap().conversation;
    assert_eq!((last.turn, last.last_input.as_str(), last.last_was_error), (1, "no\nGo on", true));
}

#[tokio::test]
async fn openai_wants_every_result_and_sound_arguments_back() {
    let model = FakeModel::scripted(vec![Turn::raw_call("bash", "{oops")]).await.unwrap();
    let (_, reply) = ask(&model, Wire::OpenAi, json!([user("Fix it")])).await;
    let mut said = reply["choices"][0]["message"].clone();
    let result = json!({"role": "tool", "tool_call_id": said["tool_calls"][0]["id"], "content": "ok"});
    assert_eq!(ask(&model, Wire::OpenAi, json!([user("Fix it"), said, result])).await.0, 500);
    said["tool_calls"][0]["function"]["arguments"] = json!("{}");
    assert_eq!(ask(&model, Wire::OpenAi, json!([user("Fix it"), said, user("And?"), result])).await.0, 400);
    assert_eq!(ask(&model, Wire::OpenAi, json!([user("Fix it"), said, result])).await.0, 200);
}

#[tokio::test]
async fn responses_wants_its_own_reasoning_and_every_output_back() {
    let model = FakeModel::scripted(vec![Turn::call("bash", json!({})).thinking("Hm.")]).await.unwrap();
    let (_, reply) = ask(&model, Wire::Responses, json!([user("Fix it")])).await;
    let (thought, call) = (&reply["output"][0], &reply["output"][1]);
    let output = json!({"type": "function_call_output", "call_id": call["call_id"], "output": "ok"});
    let without = |item: &Value, field| {
        let mut item = item.clone();
        item.as_object_mut().unwrap().remove(field);
        item
    };
    for (input, status) in [
        (json!([user("Fix it"), call, output]), 400),
        (json!([user("Fix it"), without(thought, "encrypted_content"), call, output]), 404),
        (json!([user("Fix it"), thought, user("And?")]), 400),
        (json!([user("Fix it"), thought, call]), 400),
        (json!([user("Fix it"), output]), 400),
        (json!([user("Compacted"), thought, call, output]), 400),
        (json!([user("Compacted"), without(call, "id"), output]), 200),
        (json!([user("Fix it"), thought, call, output]), 200),
    ] {
        assert_eq!(ask(&model, Wire::Responses, input.clone()).await.0, status, "{input}");
    }
    let last = model.requests().pop().unwrap().conversation;
    assert_eq!((last.turn, last.last_input.as_str()), (1, "ok"));
}

#[tokio::test]
async fn chat_wants_its_reasoning_back() {
    for (wire, field, edited) in
        [(Wire::OpenAi, "reasoning_content", 200), (Wire::Gateway, "reasoning_details", 400)]
    {
        let model = FakeModel::scripted(vec![Turn::call("bash", json!({})).thinking("Hm.")]).await.unwrap();
        let mut said = ask(&model, wire, json!([user("Fix it")])).await.1["choices"][0]["message"].take();
        let result = json!({"role": "tool", "tool_call_id": said["tool_calls"][0]["id"], "content": "ok"});
        assert_eq!(ask(&model, wire, json!([user("Fix it"), said, result])).await.0, 200);
        assert_eq!(ask(&model, wire, json!([user("Compacted"), said, result])).await.0, edited);
        said[field].take();
        assert_eq!(ask(&model, wire, json!([user("Fix it"), said, result])).await.0, 400);
    }
}

#[tokio::test]
async fn only_a_whole_stream_counts_as_answered() {
    let arguments = json!({"command": "echo größer"});
    for (wire, end, delta) in [
        (Wire::Anthropic, "message_stop", "/delta/partial_json"),
        (Wire::OpenAi, "[DONE]", "/choices/0/delta/tool_calls/0/function/arguments"),
        (Wire::Responses, "response.completed", "/delta"),
    ] {
        let model = FakeModel::scripted(vec![Turn::call("bash", arguments.clone())]).await.unwrap();
        for fault in [ModelFault::Reset, ModelFault::CutStream, ModelFault::OverloadedInStream] {
            model.inject(fault);
        }
        assert!(stream(&model, wire).await.unwrap_err().is_request());
        assert!(!stream(&model, wire).await.unwrap().contains(end));
        assert!(stream(&model, wire).await.unwrap().contains("Overloaded"));

        let whole = stream(&model, wire).await.unwrap();
        let events = whole.lines().filter_map(|line| serde_json::from_str(line.strip_prefix("data: ")?).ok());
        let joined: String =
            events.filter_map(|it: Value| Some(it.pointer(delta)?.as_str()?.to_owned())).collect();
        assert!(whole.contains(end));
        assert_eq!(joined, arguments.to_string());
        let answered: Vec<_> = model.requests().iter().map(|request| request.answered).collect();
        assert_eq!(answered, [false, false, false, true]);
    }
}

#[tokio::test]
async fn a_held_turn_is_answered_once_its_gate_is_dropped() {
    let model = FakeModel::scripted(vec![Turn::text("Done.")]).await.unwrap();
    let gate = model.hold(0);
    let client = tokio::spawn(request(&model, Wire::OpenAi, json!([user("Fix it")]), false).send());
    gate.reached().await;
    assert!(!model.requests()[0].answered);
    drop(gate);
    assert!(client.await.unwrap().unwrap().text().await.unwrap().contains("Done."));
}
