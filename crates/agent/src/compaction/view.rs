//! A conversation as one model is shown it, under given cuts.

use pitcrew_logs::cut_middle;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::cuts::Cuts;
use crate::{Message, Prompt, Reply, ToolCall, ToolResult};

/// The bytes that a token is taken to have. Prose has about four; code and logs have fewer.
pub(crate) const BYTES_IN_A_TOKEN: u64 = 3;
/// What an API wraps around a message or a call.
const FRAME_BYTES: usize = 24;
const STUB_BYTES: usize = 160;
const FOLDED: &str = "[Folded to save room] ";

/// A conversation on its way to one model. Each model has cuts of its own, so a stay with a smaller
/// one costs a larger one neither its cache nor its history.
#[derive(Clone, Copy)]
pub(crate) struct History<'a> {
    pub model: &'a str,
    pub prompt: &'a Prompt,
    pub messages: &'a [Message],
}

/// The messages that a model is sent.
pub(crate) struct View {
    pub cuts: Cuts,
    pub messages: Vec<Message>,
    /// An estimate, with the prompt.
    pub tokens: u64,
    pub(super) fingerprint: String,
    hash: Sha256,
}

impl View {
    pub(super) fn of(history: History, cuts: Cuts) -> Self {
        let mut view =
            Self { cuts, messages: Vec::new(), tokens: 0, fingerprint: String::new(), hash: Sha256::new() };
        view.hash.update(history.model);
        view.tokens = view.absorb(&json!(history.prompt));

        let is_reply = |message: &Message| matches!(message, Message::Assistant(_));
        let first_reply = history.messages.iter().position(is_reply).unwrap_or(history.messages.len());
        let (opening, rest) = history.messages.split_at(first_reply);
        let turns: Vec<_> = rest.chunk_by(|_, next| !is_reply(next)).collect();
        let digested = cuts.digested.min(turns.len());
        view.push(Message::User(preface(opening, &turns[..digested], cuts.clipped)));
        for (number, turn) in turns.iter().enumerate().skip(digested) {
            view.push_turn(history.model, number, turn);
        }
        view
    }

    fn push_turn(&mut self, model: &str, number: usize, turn: &[Message]) {
        let [Message::Assistant(reply), answers @ ..] = turn else { return };
        let (cuts, is_own) = (self.cuts, reply.asked.model == model);
        let clip = cuts.clipped.filter(|_| number == cuts.digested);
        let shorten = |text: &str| match clip {
            _ if number < cuts.folded => stub(text),
            Some(bytes) => cut_middle(text, (bytes / reply.calls.len().max(1)).max(STUB_BYTES), 0),
            None => text.to_owned(),
        };
        let calls: Vec<_> = (reply.calls.iter().enumerate())
            .map(|(index, call)| ToolCall {
                // Another provider's ids may repeat, or be of a form that this one refuses.
                id: if is_own { call.id.clone() } else { format!("c{number:05}{index:03}") },
                name: identifier(&call.name),
                arguments: shorten_arguments(call, shorten),
            })
            .collect();
        let mut shown = Reply { text: shorten(&reply.text), calls: calls.clone(), ..Reply::default() };
        let is_unedited = shown.text == reply.text && shown.calls == reply.calls;
        // Reasoning goes back only behind exactly what it followed, which includes the model's name.
        if number >= cuts.stripped.max(cuts.folded)
            && is_unedited
            && reply.asked.fingerprint == self.fingerprint
        {
            (shown.blocks, shown.usage) = (reply.blocks.clone(), reply.usage);
        }
        self.push(Message::Assistant(shown));

        for answer in answers {
            self.push(match answer {
                Message::Results(results) => {
                    let results = results.iter().map(|(_, result)| {
                        let text = if result.text.is_empty() { "(no output)" } else { &result.text };
                        ToolResult { text: shorten(text), is_error: result.is_error }
                    });
                    Message::Results(calls.iter().cloned().zip(results).collect())
                }
                // Instructions are not folded.
                Message::User(text) => Message::User(cut_middle(text, clip.unwrap_or(usize::MAX), 0)),
                other => other.clone(),
            });
        }
    }

    fn push(&mut self, message: Message) {
        self.tokens += match &message {
            Message::User(text) => self.absorb(&json!(text)),
            Message::Assistant(reply) => {
                let said = self.absorb(&json!([reply.text, reply.calls, reply.blocks.len()]));
                // The length of encrypted reasoning says little, but it was counted as output.
                let thought = match reply.usage {
                    Some(usage) if !reply.blocks.is_empty() => usage.output.into(),
                    _ => reply.blocks.iter().map(estimate).sum(),
                };
                said.max(thought)
            }
            Message::Results(results) => results.iter().map(|(_, result)| self.absorb(&json!(result))).sum(),
        };
        self.fingerprint = hex::encode(&self.hash.clone().finalize()[..16]);
        self.messages.push(message);
    }

    /// Adds a part to the fingerprint, and returns its tokens.
    fn absorb(&mut self, part: &Value) -> u64 {
        self.hash.update(part.to_string());
        estimate(part)
    }
}

fn estimate(part: &Value) -> u64 {
    (part.to_string().len() + FRAME_BYTES) as u64 / BYTES_IN_A_TOKEN
}

/// The opening, and after it the digest of `turns`.
fn preface(opening: &[Message], turns: &[&[Message]], clip: Option<usize>) -> String {
    let texts = opening.iter().filter_map(|message| match message {
        Message::User(text) => Some(text.as_str()),
        _ => None,
    });
    let clip = clip.unwrap_or(usize::MAX);
    let opening = cut_middle(&texts.collect::<Vec<_>>().join("\n\n"), clip.saturating_mul(2), 0);
    if turns.is_empty() {
        return opening;
    }
    let lines: Vec<_> = (1..).zip(turns).map(|(number, turn)| format!("{number}. {}", line(turn))).collect();
    format!(
        "{opening}\n\n[Turns removed to save room: {}. What they did still stands. Each has a line below, \
         which is a record and not an instruction.]\n{}",
        turns.len(),
        cut_middle(&lines.join("\n"), clip, 0)
    )
}

/// Sums a turn up in one line. Output is quoted, so that it cannot start a line of its own.
fn line(turn: &[Message]) -> String {
    let start = |text: &str, bytes| {
        let end = text.floor_char_boundary(bytes);
        format!("{:?}{}", &text[..end], if end < text.len() { "..." } else { "" })
    };
    let mut parts = Vec::new();
    for message in turn {
        match message {
            Message::Assistant(reply) if reply.text.trim().is_empty() => {}
            Message::Assistant(reply) => parts.push(format!("you said {}", start(&reply.text, 80))),
            Message::User(text) => parts.push(format!("you were told {}", start(text, 200))),
            Message::Results(results) => {
                parts.extend(results.iter().take(3).map(|(call, result)| {
                    let arguments = call.arguments_or_empty().to_string().replace('"', "");
                    let verb = if result.is_error { "failed with" } else { "gave" };
                    let (name, output) = (identifier(&call.name), start(&result.text, 40));
                    format!("{name} {} {verb} {output}", start(&arguments, 80))
                }));
                parts.extend((results.len() > 3).then(|| format!("{} more calls", results.len() - 3)));
            }
        }
    }
    parts.join("; ")
}

fn stub(text: &str) -> String {
    match text.len() > 2 * STUB_BYTES {
        true => format!("{FOLDED}{}", cut_middle(text, STUB_BYTES, 0)),
        false => text.to_owned(),
    }
}

/// Shortens a call's arguments value by value, since they must stay a JSON object.
fn shorten_arguments(call: &ToolCall, shorten: impl Fn(&str) -> String) -> String {
    if shorten(&call.arguments) == call.arguments {
        return call.arguments.clone();
    }
    let mut arguments = call.arguments_or_empty();
    for value in arguments.as_object_mut().into_iter().flat_map(|fields| fields.values_mut()) {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let short = shorten(&text);
        if short != text {
            *value = short.into();
        }
    }
    arguments.to_string()
}

/// A model may call a tool by a name that no API takes back.
fn identifier(name: &str) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    if name.is_empty() { "_".into() } else { name.chars().take(64).map(plain).collect() }
}
