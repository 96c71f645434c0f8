//! Conversations played turn by turn against a pretend provider.

use std::iter;

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use super::{cuts::Cuts, *};
use crate::{Message, Prompt, Reply, ToolCall, ToolResult, Usage};

struct Talk {
    prompt: Prompt,
    messages: Vec<Message>,
}

impl Talk {
    fn new(opening_bytes: usize) -> Self {
        let opening = format!("First.{}Last.", "é".repeat(opening_bytes / 2));
        Self {
            prompt: Prompt { system: "Fix it.".into(), tools: vec![] },
            messages: vec![Message::User(opening)],
        }
    }

    fn to<'a>(&'a self, model: &'a str) -> History<'a> {
        History { model, prompt: &self.prompt, messages: &self.messages }
    }

    /// The reply's one block holds who made it and all that came before. It is stored, as a worker would.
    fn turn(&mut self, model: &str, room: u64, output_bytes: usize, tokens_per_estimate: u32) -> Reply {
        let view = self.to(model).fitted(room);
        let arguments = json!({"path": "a", "content": "x".repeat(output_bytes / 4)}).to_string();
        let call = ToolCall { id: "functions.write:0".into(), name: "write".into(), arguments };
        let reply = Reply {
            calls: vec![call.clone()],
            blocks: vec![json!([model, transcript(&view.messages)])],
            usage: Some(Usage { input: view.tokens as u32 * tokens_per_estimate, ..Usage::default() }),
            asked: Box::new(self.to(model).asked_with(view)),
            ..Reply::default()
        };
        let stored = serde_json::from_value(json!(reply)).unwrap();
        let result = ToolResult { text: "ü\n".repeat(output_bytes / 3), is_error: false };
        self.messages.extend([Message::Assistant(stored), Message::Results(vec![(call, result)])]);
        reply
    }
}

fn transcript(messages: &[Message]) -> String {
    format!("{messages:?}")
}

fn replies_with_blocks(view: &View) -> Vec<(usize, &Reply)> {
    let replies = view.messages.iter().enumerate().filter_map(|(at, message)| match message {
        Message::Assistant(reply) if !reply.blocks.is_empty() => Some((at, reply)),
        _ => None,
    });
    replies.collect()
}

#[test]
fn cuts_are_rare_and_between_them_a_request_only_grows() {
    let (mut talk, mut before, mut cuts) = (Talk::new(3000), Vec::new(), 0);
    for _ in 0..60 {
        let view = talk.to("a").fitted(20_000);
        assert!(view.tokens <= 18_000);
        let grew = transcript(&view.messages[..before.len().min(view.messages.len())]) == transcript(&before);
        let compacted = talk.turn("a", 20_000, 2000, 1).was_compacted();
        assert_eq!(grew, !compacted);
        (before, cuts) = (view.messages, cuts + u32::from(compacted));
    }
    assert!((2..=8).contains(&cuts), "{cuts}");
}

#[test]
fn the_providers_count_outweighs_the_estimate() {
    let first_cut = |tokens_per_estimate| {
        let mut talk = Talk::new(100);
        (0..).find(|_| talk.turn("a", 20_000, 2000, tokens_per_estimate).was_compacted()).unwrap()
    };
    assert!(first_cut(2) < first_cut(1) * 2 / 3);
    assert!(first_cut(0) <= first_cut(1) * 2 + 1, "a count that is far too low is not believed");
}

#[test]
fn output_goes_first_then_turns_and_the_opening_last() {
    let mut talk = Talk::new(3000);
    for _ in 0..20 {
        talk.turn("a", 1 << 20, 3000, 1);
    }
    let history = talk.to("a");
    let views = iter::successors(Some(history.fitted(1 << 20)), |view| history.smaller(view));
    let texts: Vec<_> = views.map(|view| transcript(&view.messages)).collect();
    let first_with = |mark| texts.iter().position(|text| text.contains(mark)).unwrap();
    assert!(
        first_with("[Folded") < first_with("[Turns removed")
            && first_with("[Turns removed") < first_with("é\\n[...")
    );
    let last = texts.last().unwrap();
    assert!(last.contains("First.") && last.contains("Last.") && last.contains("19. write"), "{last}");
}

#[test]
fn a_stay_with_a_small_model_costs_the_large_one_nothing() {
    let mut talk = Talk::new(100);
    for (model, room) in [("large", 1 << 20), ("large", 1 << 20), ("small", 2000), ("small", 2000)] {
        assert_eq!(talk.turn(model, room, 3000, 1).was_compacted(), model == "small");
    }
    let view = talk.to("large").fitted(1 << 20);
    assert_eq!((view.cuts, replies_with_blocks(&view).len()), (Cuts::default(), 2));
    assert!(transcript(&view.messages).contains("c00002000"));

    let bare = talk.to("large").without_reasoning(&view).unwrap();
    assert!(replies_with_blocks(&bare).is_empty() && talk.to("large").without_reasoning(&bare).is_none());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_view_fits_and_keeps_reasoning_only_behind_what_it_followed(
        opening in 0usize..20_000,
        turns in prop::collection::vec((any::<bool>(), prop_oneof![0usize..900, 0usize..12_000]), 1..14),
    ) {
        let mut talk = Talk::new(opening);
        for (is_first, output) in turns {
            let (model, room) = if is_first { ("a", 8000) } else { ("b", 2500) };
            let view = talk.to(model).fitted(room);
            prop_assert!(view.tokens <= room);
            for (at, reply) in replies_with_blocks(&view) {
                prop_assert_eq!(&reply.blocks[0], &json!([model, transcript(&view.messages[..at])]));
            }
            for pair in view.messages[1..].chunks(2) {
                let [Message::Assistant(reply), Message::Results(results)] = pair else { panic!("{pair:?}") };
                prop_assert_eq!(&reply.calls[0].id, &results[0].0.id);
                prop_assert_eq!(&reply.calls[0].arguments_or_empty()["path"], "a");
            }
            talk.turn(model, room, output, 1);
        }
    }
}
