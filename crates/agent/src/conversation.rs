//! The loop: ask the model, run its tools, append, within limits.

use std::{collections::HashSet, fmt, ops::ControlFlow};

use sha2::{Digest, Sha256};

use crate::{Message, Reply, ToolCall, ToolResult};

/// Turns in a row that only repeat earlier calls, with the same answers. The model is warned half way.
const MAX_STALE_TURNS: u32 = 6;
const REPEATING: &str = "\n[You keep making the same calls, and their answers do not change. Try something else, or finish: \
                         three more such turns end your work.]";
const MAX_CALLS_IN_A_TURN: usize = 32;

/// The loop's surroundings. A host that stores each answer and replays it makes the loop resumable,
/// since the loop itself depends on nothing else.
pub trait Host {
    type Result;
    type Error;
    /// Turns in a row without a call, after which the loop gives up.
    const MAX_IDLE_TURNS: u32;

    /// Asks the model for its next reply. `turn` counts from 1.
    fn ask(
        &mut self,
        turn: u32,
        messages: &[Message],
    ) -> impl Future<Output = Result<Reply, Self::Error>> + Send;

    /// Runs call number `index`, from 1, of a turn. A tool that finishes the work breaks.
    fn call(
        &mut self,
        turn: u32,
        index: usize,
        call: &ToolCall,
    ) -> impl Future<Output = Result<ControlFlow<Self::Result, ToolResult>, Self::Error>> + Send;

    /// Takes a reply that calls no tool. It finishes the work, or the model is told this.
    fn hear(
        &mut self,
        turn: u32,
        reply: &Reply,
    ) -> impl Future<Output = Result<ControlFlow<Self::Result, String>, Self::Error>> + Send;
}

/// How a conversation ended.
#[derive(Debug, PartialEq, Eq)]
pub enum ConversationEnd<T> {
    Finished(T),
    OutOfTurns(u32),
    Repeating,
    /// The model called no tool in so many turns. Its last words follow, and what went wrong with them.
    NoToolCalls(u32, String, Option<&'static str>),
    /// The provider would not answer, for this reason if it gave one.
    Declined(String),
}

impl<T> fmt::Display for ConversationEnd<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Finished(_) => write!(f, "the model finished"),
            Self::OutOfTurns(turns) => write!(f, "the model did not finish within {turns} turns"),
            Self::Repeating => write!(f, "the model only repeated itself for {MAX_STALE_TURNS} turns"),
            Self::NoToolCalls(turns, _, Some(mishap)) => {
                write!(f, "the model called no tool in {turns} turns; its last reply {mishap}")
            }
            Self::NoToolCalls(turns, words, None) => {
                let words: String = words.trim().chars().take(300).collect();
                write!(f, "the model called no tool in {turns} turns; it last said {words:?}")
            }
            Self::Declined(reason) if reason.is_empty() => {
                write!(f, "the model's provider declined to answer")
            }
            Self::Declined(reason) => {
                write!(
                    f,
                    "the model's provider declined to answer: {}",
                    reason.chars().take(500).collect::<String>()
                )
            }
        }
    }
}

/// Runs the model loop to its end. `messages` is the conversation so far, which ends with what is asked.
pub async fn converse<H: Host>(
    host: &mut H,
    mut messages: Vec<Message>,
    max_turns: u32,
) -> Result<ConversationEnd<H::Result>, H::Error> {
    let (mut seen, mut stale, mut idle) = (HashSet::new(), 0, 0);
    for turn in 1..=max_turns {
        let reply = host.ask(turn, &messages).await?;
        idle = if reply.calls.is_empty() { idle + 1 } else { 0 };
        if reply.is_refusal() {
            return Ok(ConversationEnd::Declined(reply.refusal));
        } else if idle == H::MAX_IDLE_TURNS {
            return Ok(ConversationEnd::NoToolCalls(idle, reply.text.clone(), reply.mishap()));
        }

        let mut results = Vec::new();
        for (index, call) in (1..).zip(&reply.calls) {
            let result = match objection(&reply, index) {
                Some(text) => ToolResult { text, is_error: true },
                None => match host.call(turn, index, call).await? {
                    ControlFlow::Continue(result) => result,
                    ControlFlow::Break(result) => return Ok(ConversationEnd::Finished(result)),
                },
            };
            results.push((call.clone(), result));
        }
        let exchange: Vec<_> =
            results.iter().map(|(call, result)| (&call.name, &call.arguments, &result.text)).collect();
        let is_new = seen.insert(Sha256::digest(format!("{exchange:?}")));
        if let Some((_, last)) = results.last_mut() {
            stale = if is_new { 0 } else { stale + 1 };
            if stale == MAX_STALE_TURNS {
                return Ok(ConversationEnd::Repeating);
            } else if stale == MAX_STALE_TURNS / 2 {
                last.text += REPEATING;
            }
        }
        let answer = match results.is_empty() {
            false => Message::Results(results),
            true => match host.hear(turn, &reply).await? {
                ControlFlow::Continue(words) => Message::User(words),
                ControlFlow::Break(result) => return Ok(ConversationEnd::Finished(result)),
            },
        };
        messages.extend([Message::Assistant(reply), answer]);
    }
    Ok(ConversationEnd::OutOfTurns(max_turns))
}

fn objection(reply: &Reply, index: usize) -> Option<String> {
    if index > MAX_CALLS_IN_A_TURN {
        Some(format!("Not run: a turn may make {MAX_CALLS_IN_A_TURN} calls at most."))
    } else if reply.was_cut_short() && index == reply.calls.len() {
        Some("Not run: your reply reached the output limit in this call. Make smaller edits.".into())
    } else {
        None
    }
}
