//! The decoders, on sound and damaged streams.

use futures_util::{FutureExt, stream};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use super::{body::decode_events, *};
use crate::{ModelError, Usage};

fn decode<D: Decoder>(text: &[u8], chunk: usize) -> Result<Reply, ModelError> {
    decode_events::<D, _>(stream::iter(text.chunks(chunk).map(Ok)), drop).now_or_never().unwrap()
}

fn events(events: &[Value]) -> String {
    events.iter().map(|event| format!("data: {event}\r\n\r\n")).collect()
}

fn anthropic_stream() -> String {
    events(&[
        json!({"type": "message_start", "message": {"usage": {"input_tokens": 10, "cache_read_input_tokens": 5, "output_tokens": 1}}}),
        json!({"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "id": "a", "name": "bash", "input": {}}}),
        json!({"type": "content_block_delta", "index": 0, "delta": {"type": "input_json_delta", "partial_json": "{\"command\":"}}),
        json!({"type": "content_block_delta", "index": 0, "delta": {"type": "input_json_delta", "partial_json": "\"é\"}"}}),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 7}}),
        json!({"type": "message_stop"}),
    ])
}

fn chat_stream() -> String {
    let part = |call: Value| json!({"choices": [{"delta": {"tool_calls": [call]}}]});
    events(&[
        part(json!({"index": 0, "id": "a", "function": {"name": "bash", "arguments": "{\"command\":"}})),
        part(json!({"index": 0, "function": {"arguments": "\"é\"}"}})),
        json!({"choices": [], "usage": {"prompt_tokens": 15, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 5}}}),
        json!({"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}),
    ])
}

fn responses_stream() -> String {
    let call =
        json!({"type": "function_call", "call_id": "a", "name": "bash", "arguments": "{\"command\":\"é\"}"});
    let usage = json!({"input_tokens": 15, "output_tokens": 7, "input_tokens_details": {"cached_tokens": 5}});
    events(&[
        json!({"type": "response.created", "response": {"status": "in_progress", "error": null}}),
        json!({"type": "response.output_item.done", "item": call}),
        json!({"type": "response.completed", "response": {"status": "completed", "output": [], "usage": usage}}),
    ])
}

#[test]
fn reasoning_that_would_be_refused_is_not_kept() {
    let thought =
        |sealed: Option<&str>| json!({"type": "reasoning", "id": "rs_1", "encrypted_content": sealed});
    let call =
        json!({"type": "function_call", "id": "fc_1", "call_id": "a", "name": "bash", "arguments": "{}"});
    let kept = |output: Value| {
        responses::PartialReply::whole(&json!({"status": "completed", "output": output}))
            .unwrap()
            .blocks
            .len()
    };
    assert_eq!(kept(json!([thought(Some("x")), call, thought(Some("y"))])), 2);
    assert_eq!(kept(json!([thought(None), call])), 0);
    let only_thought = json!({"content": [{"type": "thinking", "thinking": "Hm.", "signature": "x"}]});
    assert!(anthropic::PartialReply::whole(&only_thought).unwrap().blocks.is_empty());
}

#[test]
fn calls_are_told_apart_however_a_server_numbers_them() {
    let piece = |index: Value, id: &str, name: &str, arguments: &str| json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}});
    let (zero, none) = (json!(0), Value::Null);
    for pieces in [
        vec![piece(zero.clone(), "a", "ls", "{}"), piece(zero.clone(), "b", "cat", r#"{"n":1}"#)],
        vec![
            piece(zero.clone(), "", "ls", "{}"),
            piece(zero.clone(), "", "cat", r#"{"n":"#),
            piece(zero.clone(), "", "", "1}"),
        ],
        vec![
            piece(none.clone(), "a", "ls", "{"),
            piece(none.clone(), "a", "ls", "}"),
            piece(none, "b", "cat", r#"{"n":1}"#),
        ],
        vec![
            piece(zero.clone(), "a", "ls", "{"),
            piece(json!(1), "b", "cat", r#"{"n":1}"#),
            piece(zero, "x", "", "}"),
        ],
    ] {
        let chunks: Vec<_> =
            pieces.iter().map(|it| json!({"choices": [{"delta": {"tool_calls": [it]}}]})).collect();
        let reply =
            decode::<chat::PartialReply>((events(&chunks) + "data: [DONE]\n\n").as_bytes(), 64).unwrap();
        let calls: Vec<_> =
            reply.calls.iter().map(|call| format!("{}{}", call.name, call.arguments)).collect();
        assert_eq!(calls, ["ls{}", r#"cat{"n":1}"#], "{pieces:?}");
    }
}

#[test]
fn blank_text_is_kept_only_between_thoughts() {
    let (thought, blank) =
        (json!({"type": "thinking", "thinking": "", "signature": "x"}), json!({"type": "text", "text": ""}));
    let call =
        json!({"type": "tool_use", "id": "a", "name": "bash", "input": {}, "caller": {"type": "direct"}});
    let kept =
        |content: Value| json!(anthropic::PartialReply::whole(&json!({"content": content})).unwrap().blocks);
    assert_eq!(kept(json!([thought, blank, thought, call])), json!([thought, blank, thought, call]));
    assert_eq!(kept(json!([thought, blank, call])), json!([thought, call]));
}

#[test]
fn reasoning_is_in_no_text_and_no_error() {
    for (content, text) in [
        ("<think>private</think>\n\nDone.", "Done."),
        ("\n<think>private", ""),
        ("private\n</think>\nDone.", "Done."),
        ("Close the tag with </think>.", "Close the tag with </think>."),
    ] {
        let message = json!({"content": content, "reasoning_content": "private"});
        let reply = chat::PartialReply::whole(&json!({"choices": [{"message": message}]})).unwrap();
        assert_eq!(reply.text, text);
        assert!(!format!("{reply:?}").contains("private"));
    }
    for data in [
        r#"{"delta": {"thinking": "private"#,
        r#"{"error": {"code": 502}, "choices": [{"delta": {"reasoning": "private"}}]}"#,
        r#"{"error": {"message": "Invalid input: {'reasoning_content': 'private'}"}}"#,
        r#"{"error": {"message": "Failed to parse: <think>private"}}"#,
    ] {
        let error = decode::<chat::PartialReply>(format!("data: {data}\n\n").as_bytes(), 64).unwrap_err();
        assert!(!error.to_string().contains("private"), "{error}");
    }
}

#[test]
fn a_failed_response_is_sorted_by_its_code() {
    for (code, kind) in [
        ("server_error", "Transient"),
        ("insufficient_quota", "NoBalance"),
        ("context_length_exceeded", "ContextFull"),
        ("invalid_encrypted_content", "ReasoningRefused"),
        ("invalid_prompt", "Rejected"),
        ("bio_policy", "Blocked"),
        ("data_residency_mismatch", "Blocked"),
    ] {
        for event in [
            json!({"type": "response.failed", "response": {"error": {"code": code, "message": "No."}}}),
            json!({"type": "error", "code": code, "message": "No."}),
        ] {
            let error = decode::<responses::PartialReply>(events(&[event]).as_bytes(), 64).unwrap_err();
            assert!(format!("{error:?}").starts_with(kind), "{code}: {error:?}");
        }
    }
}

#[test]
fn a_stream_may_begin_with_byte_order_marks() {
    assert!(decode::<chat::PartialReply>("\u{feff}\n".as_bytes(), 64).is_err());
    for (marks, chunk) in [(1, 1), (1, 4096), (2, 2)] {
        let stream = "\u{feff}".repeat(marks) + &chat_stream();
        assert_eq!(decode::<chat::PartialReply>(stream.as_bytes(), chunk).unwrap().calls[0].name, "bash");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn all_formats_mean_the_same_however_they_are_chunked(chunk in 1usize..200) {
        for reply in [
            decode::<anthropic::PartialReply>(anthropic_stream().as_bytes(), chunk).unwrap(),
            decode::<chat::PartialReply>(chat_stream().as_bytes(), chunk).unwrap(),
            decode::<responses::PartialReply>(responses_stream().as_bytes(), chunk).unwrap(),
        ] {
            prop_assert_eq!(&reply.calls[0].arguments, r#"{"command":"é"}"#);
            prop_assert_eq!(reply.usage, Some(Usage { input: 10, cache_read: 5, cache_write: 0, output: 7 }));
        }
    }

    #[test]
    fn a_stream_cut_anywhere_is_never_a_reply(share in 0.0..1.0f64) {
        let cut = |text: String| text.as_bytes()[..((text.len() - 2) as f64 * share) as usize].to_vec();
        let is_transient = |result| matches!(result, Err(ModelError::Transient { .. }));
        prop_assert!(is_transient(decode::<anthropic::PartialReply>(&cut(anthropic_stream()), 64)));
        prop_assert!(is_transient(decode::<chat::PartialReply>(&cut(chat_stream()), 64)));
        prop_assert!(is_transient(decode::<responses::PartialReply>(&cut(responses_stream()), 64)));
    }

    #[test]
    fn a_damaged_stream_never_panics(at in 0usize..400, with in "[0-9\"{}\\[\\]:,a-z]{0,6}") {
        let damage = |text: String| [&text.as_bytes()[..at], with.as_bytes(), &text.as_bytes()[at + 1..]].concat();
        let _ = decode::<anthropic::PartialReply>(&damage(anthropic_stream()), 64);
        let _ = decode::<chat::PartialReply>(&damage(chat_stream()), 64);
        let _ = decode::<responses::PartialReply>(&damage(responses_stream()), 64);
    }
}
