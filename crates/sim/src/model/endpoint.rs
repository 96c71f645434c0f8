//! The path of every request: record, refuse, park, spoil or answer.

use std::{collections::VecDeque, convert::Infallible, sync::Arc, time::Instant};

use axum::{
    body::{Body, to_bytes},
    extract::Request,
    http::{HeaderMap, Method},
    response::{IntoResponse, Response},
};
use futures_util::stream;

use super::{
    Conversation, Dialect, ModelFault, ModelRequest, Turn, Wire, anthropic, anthropic_rules, clouds,
    faults::{Refusal, TRANSIENT, content_type, overflow},
    openai, openai_rules, responses, responses_rules, thinking,
};
use crate::{chance::Chance, gate::Gates, locked::Locked};

const LARGEST_REQUEST: usize = 32 * 1024 * 1024;

pub struct Endpoint {
    pub script: Box<dyn Fn(&Conversation) -> Turn + Send + Sync>,
    pub api_key: String,
    pub state: Locked<State>,
}

#[derive(Default)]
pub struct State {
    pub requests: Vec<ModelRequest>,
    pub gates: Gates<usize>,
    pub injected: VecDeque<ModelFault>,
    pub random: Option<Chance>,
    pub faults_served: usize,
    pub context_limit: Option<u64>,
    pub dialect: Option<Dialect>,
    overflowed: bool,
}

impl State {
    fn record(&mut self, conversation: &mut Conversation) -> usize {
        conversation.restore_opening(self.requests.iter().map(|request| &request.conversation));
        self.requests.push(ModelRequest {
            conversation: conversation.clone(),
            at: Instant::now(),
            answered: false,
        });
        self.requests.len() - 1
    }

    fn next_fault(&mut self) -> Option<ModelFault> {
        let fault = self.injected.pop_front().or_else(|| self.random.as_mut()?.pick(&TRANSIENT))?;
        self.faults_served += 1;
        self.overflowed |= fault == ModelFault::ContextOverflow;
        Some(fault)
    }
}

impl Endpoint {
    /// Dropped when the client goes away, which leaves the request unanswered.
    pub async fn receive(self: Arc<Self>, request: Request) -> Response {
        let (mut head, body) = request.into_parts();
        let wire = match (&head.method, head.uri.path()) {
            (&Method::POST, "/v1/messages") => Wire::Anthropic,
            (&Method::POST, "/v1/chat/completions") => Wire::OpenAi,
            (&Method::POST, "/v1/responses") => Wire::Responses,
            (&Method::POST, "/v1/gateway/chat/completions") => Wire::Gateway,
            (&Method::POST, path) if clouds::vertex_model(path).is_some() => Wire::Anthropic,
            (&Method::GET, clouds::TOKEN_PATH) => return clouds::machine_token(&head.headers, &self.api_key),
            _ => return Refusal::new(404, "Not found").respond(Wire::OpenAi),
        };
        let Ok(body) = to_bytes(body, LARGEST_REQUEST).await else {
            return Refusal::new(413, "Request exceeds the maximum size").respond(wire);
        };
        let (mut raw, dialect) =
            (serde_json::from_slice(&body).unwrap_or_default(), self.state.lock().dialect);
        let admitted = dialect.map_or(Ok(()), |dialect| {
            clouds::admit(dialect, &mut head, &body, &mut raw, &self.api_key)
                .and_then(|()| dialect.check(&raw))
        });
        let mut conversation = Conversation::read(wire, raw);
        let position = self.state.lock().record(&mut conversation);
        if let Err(refusal) = admitted.and_then(|()| self.check(&head.headers, &conversation)) {
            return refusal.respond_in(wire, dialect);
        }
        let (tokens, limit) = (body.len() as u64 / 4, self.state.lock().context_limit);
        if let Some(limit) = limit.filter(|limit| tokens > *limit) {
            self.state.lock().overflowed = true;
            return match dialect.and_then(|dialect| dialect.too_long(tokens, limit)) {
                Some(refusal) => refusal.respond_in(wire, dialect),
                None => overflow(wire, is_streamed(&conversation), tokens, limit),
            };
        }

        let barrier = self.state.lock().gates.take(|turn| *turn == conversation.turn);
        if let Some(barrier) = barrier {
            barrier.park().await;
        }
        let fault = self.state.lock().next_fault();
        if let Some(fault) = fault {
            let reply = || render(&(self.script)(&conversation), &conversation);
            return fault.respond(wire, is_streamed(&conversation), reply);
        }
        let turn = Turn { input_tokens: limit.map(|_| tokens), dialect, ..(self.script)(&conversation) };
        if !turn.delay.is_zero() {
            tokio::time::sleep(turn.delay).await;
        }
        self.send(position, &turn, &conversation)
    }

    fn check(&self, headers: &HeaderMap, conversation: &Conversation) -> Result<(), Refusal> {
        let overflowed = self.state.lock().overflowed;
        let request = &conversation.raw;
        let caller = || openai_rules::check_caller(headers, &self.api_key, request);
        match conversation.wire {
            Wire::Anthropic => anthropic_rules::check(headers, &self.api_key, request, overflowed),
            Wire::Responses => caller().and_then(|()| responses_rules::check(request)),
            Wire::OpenAi => caller().and_then(|()| openai_rules::check(request)),
            Wire::Gateway => {
                caller().and_then(|()| openai_rules::check(request))?;
                thinking::check(request, overflowed).map_err(|message| Refusal::new(400, message))
            }
        }
    }

    fn send(self: Arc<Self>, position: usize, turn: &Turn, conversation: &Conversation) -> Response {
        let (content_type, pieces) = (content_type(is_streamed(conversation)), render(turn, conversation));
        let last = pieces.len() - 1;
        let pieces = pieces.into_iter().enumerate().map(move |(index, piece)| {
            // Marked as the last piece leaves, so that a client that has read it finds the mark set.
            if index == last {
                self.state.lock().requests[position].answered = true;
            }
            Ok::<_, Infallible>(piece)
        });
        (content_type, Body::from_stream(stream::iter(pieces))).into_response()
    }
}

fn is_streamed(conversation: &Conversation) -> bool {
    conversation.raw["stream"] == true
}

/// The events of a stream, or the one body of an unstreamed reply.
fn render(turn: &Turn, conversation: &Conversation) -> Vec<String> {
    let request = &conversation.raw;
    match (conversation.wire, is_streamed(conversation)) {
        (Wire::Anthropic, true) => anthropic::events(turn, request),
        (Wire::Anthropic, false) => vec![anthropic::message(turn, request).to_string()],
        (Wire::Responses, true) => responses::events(turn, request),
        (Wire::Responses, false) => vec![responses::response(turn, request).to_string()],
        (wire, true) => openai::events(wire, turn, request),
        (wire, false) => vec![openai::completion(wire, turn, request).to_string()],
    }
}
