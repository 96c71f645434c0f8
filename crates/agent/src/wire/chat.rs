//! Chat completions, as gateways and the many servers that copy OpenAI speak them.

use serde_json::{Map, Value, json};

use super::{Decoder, items, mark_for_cache, marked, schema, text, text_to_send, tokens, usage};
use crate::{Message, ModelSettings, Prompt, Provider, Reply, Tool, ToolCall, Usage};

const REASONING_CONTENT: &str = "reasoning_content";
/// The fields of a reply that are OpenAI's own. All others are the server's, and go back to it.
const OWN_FIELDS: [&str; 9] = [
    "role",
    "content",
    "tool_calls",
    "refusal",
    "function_call",
    "annotations",
    "audio",
    "index",
    "reasoning_details",
];

pub fn has_reasoning_content(reply: &Reply) -> bool {
    reply.blocks.iter().any(|block| block[REASONING_CONTENT].is_string())
}

/// A server that `wants_reasoning_content` refuses a reply without the field, but takes an empty one.
pub fn request(
    settings: &ModelSettings,
    prompt: &Prompt,
    messages: &[Message],
    wants_reasoning_content: bool,
) -> Value {
    let mut history = vec![json!({"role": "system", "content": prompt.system})];
    for message in messages {
        match message {
            // Mistral takes no user's message right after a result.
            Message::User(more) => match history.last_mut().filter(|last| last["role"] == "tool") {
                Some(result) => result["content"] = format!("{}\n\n{more}", text(&result["content"])).into(),
                None => history.push(json!({"role": "user", "content": more})),
            },
            Message::Assistant(reply) => history.push(assistant(reply, wants_reasoning_content)),
            Message::Results(results) => history.extend(results.iter().map(
                |(call, result)| json!({"role": "tool", "tool_call_id": call.id, "content": marked(result)}),
            )),
        }
    }
    // Without marks, Anthropic's models pay for the whole history at every turn.
    if settings.provider == Provider::OpenAiCompatible && settings.name.contains("claude") {
        history.first_mut().into_iter().for_each(mark_for_cache);
        history.last_mut().into_iter().for_each(mark_for_cache);
    }
    let mut body = json!({
        "model": settings.name,
        "max_tokens": settings.output_limit(),
        "stream": true,
        "stream_options": {"include_usage": true},
        "messages": history,
    });
    if !prompt.tools.is_empty() {
        let function = |tool: &Tool| Tool { parameters: schema::rooted(&tool.parameters), ..tool.clone() };
        body["tools"] =
            prompt.tools.iter().map(|tool| json!({"type": "function", "function": function(tool)})).collect();
    }
    let effort = settings.reasoning().map(|(_, effort)| <&str>::from(effort));
    if settings.provider == Provider::Gateway {
        body["providerOptions"] = json!({"gateway": {"caching": "auto"}});
        effort.into_iter().for_each(|effort| body["reasoning"] = json!({"effort": effort}));
    } else if let Some(effort) = effort {
        body["reasoning_effort"] = effort.into();
    }
    body
}

fn assistant(reply: &Reply, wants_reasoning_content: bool) -> Value {
    let mut message = json!({"role": "assistant", "content": text_to_send(reply)});
    if wants_reasoning_content {
        message[REASONING_CONTENT] = "".into();
    }
    for (field, reasoning) in reply.blocks.iter().filter_map(Value::as_object).flatten() {
        message[field] = reasoning.clone();
    }
    if !reply.calls.is_empty() {
        let calls = reply.calls.iter().enumerate().map(|(index, call)| {
            let mut fields = message["tool_calls"][index].as_object().cloned().unwrap_or_default();
            let function = json!({"name": call.name, "arguments": call.arguments_or_empty().to_string()});
            fields.extend([
                ("id".into(), json!(call.id)),
                ("type".into(), "function".into()),
                ("function".into(), function),
            ]);
            Value::from(fields)
        });
        message["tool_calls"] = calls.collect();
    }
    message
}

/// A server with no parser for its model's reasoning leaves it in the text, the opening tag perhaps
/// in the prompt.
fn after_thought(text: &str) -> &str {
    let answer = match text.trim_start().strip_prefix("<think>") {
        Some(thought) => Some(thought.split_once("</think>").map_or("", |(_, answer)| answer)),
        None => text.split_once("\n</think>\n").map(|(_, answer)| answer),
    };
    answer.map_or(text, str::trim_start)
}

/// A reply of the Chat Completions API, as far as it has arrived.
#[derive(Default)]
pub struct PartialReply {
    text: String,
    /// Reasoning that came as a part of the content, as Mistral's does.
    thinking: String,
    calls: Vec<PartialCall>,
    /// The server's own fields.
    attached: Map<String, Value>,
    reasoning_details: Vec<Map<String, Value>>,
    refusal: String,
    stop: Option<String>,
    usage: Option<Usage>,
}

#[derive(Default)]
struct PartialCall {
    index: Option<u64>,
    call: ToolCall,
    /// The server's own fields, such as Gemini's signature.
    attached: Map<String, Value>,
}

impl PartialCall {
    /// Says whether a piece with this call's index, or with none, begins another call all the same.
    fn is_followed_by(&self, piece: &Value) -> bool {
        let ToolCall { id, name, arguments } = &self.call;
        let (other_id, is_named) = (text(&piece["id"]), !text(&piece["function"]["name"]).is_empty());
        let is_whole = || serde_json::from_str::<Map<_, _>>(arguments).is_ok();
        let has_arguments = !piece["function"]["arguments"].is_null() && piece["function"]["arguments"] != "";
        is_named
            && !name.is_empty()
            && ((!other_id.is_empty() && other_id != id) || (has_arguments && is_whole()))
    }
}

impl PartialReply {
    /// Adds a piece of reasoning. Its text comes in pieces, with its signature in the last, and is only valid
    /// joined.
    fn add_detail(&mut self, piece: &Map<String, Value>) {
        let continues = |detail: &&mut Map<String, Value>| {
            let is_open =
                ["signature", "data"].iter().all(|seal| detail.get(*seal).map_or("", text).is_empty());
            is_open && ["type", "index"].iter().all(|field| detail.get(*field) == piece.get(*field))
        };
        let Some(detail) = self.reasoning_details.last_mut().filter(continues) else {
            return self.reasoning_details.push(piece.clone());
        };
        for (field, value) in piece.iter().filter(|(_, value)| !value.is_null()) {
            match detail.get_mut(field) {
                Some(Value::String(so_far)) if field == "text" || field == "summary" => {
                    *so_far += text(value)
                }
                _ => drop(detail.insert(field.clone(), value.clone())),
            }
        }
    }

    /// Adds content, which is a string or a list of parts.
    fn add_content(&mut self, content: &Value) {
        self.text += text(content);
        for part in items(content).iter().chain(content.is_object().then_some(content)) {
            match part.get("thinking") {
                Some(thought) => {
                    self.thinking += text(thought);
                    self.thinking.extend(items(thought).iter().map(|it| text(&it["text"])));
                }
                None => self.text += part["text"].as_str().unwrap_or(text(part)),
            }
        }
    }

    fn add_to_call(&mut self, piece: &Value) {
        let index = piece["index"].as_u64();
        let open = self.calls.iter().rposition(|it| index.is_none() || it.index == index);
        let at = open.filter(|&at| !self.calls[at].is_followed_by(piece)).unwrap_or_else(|| {
            self.calls.push(PartialCall { index, ..PartialCall::default() });
            self.calls.len() - 1
        });
        let PartialCall { call, attached, .. } = &mut self.calls[at];
        for (field, value) in [(&mut call.id, &piece["id"]), (&mut call.name, &piece["function"]["name"])] {
            if field.is_empty() {
                *field += text(value);
            }
        }
        match &piece["function"]["arguments"] {
            Value::Null => {}
            Value::String(arguments) => call.arguments += arguments,
            object => call.arguments = object.to_string(),
        }
        attach(attached, piece, &["index", "id", "type", "function"]);
    }

    fn absorb(&mut self, chunk: &Value, part: &str) {
        let choice = &chunk["choices"][0];
        let said = &choice[part];
        self.add_content(&said["content"]);
        self.refusal += text(&said["refusal"]);
        attach(&mut self.attached, said, &OWN_FIELDS);
        items(&said["reasoning_details"])
            .iter()
            .filter_map(Value::as_object)
            .for_each(|it| self.add_detail(it));
        items(&said["tool_calls"]).iter().for_each(|piece| self.add_to_call(piece));
        if let Some(stop) = choice["finish_reason"].as_str().filter(|stop| !stop.is_empty()) {
            self.stop = Some(stop.into());
        }
        for report in [&chunk["x_groq"]["usage"], &chunk["usage"]] {
            let Some(usage) = usage(
                &report["prompt_tokens"],
                &report["prompt_tokens_details"],
                &report["completion_tokens"],
            ) else {
                continue;
            };
            // Gemini counts its reasoning only in the total.
            let beyond_input =
                tokens(&report["total_tokens"]).unwrap_or(0).saturating_sub(usage.all_input() as u32);
            self.usage = Some(Usage { output: usage.output.max(beyond_input), ..usage });
        }
    }
}

/// Keeps the fields of a piece that are not `known`. Reasoning comes in pieces, and anything else whole.
fn attach(attached: &mut Map<String, Value>, piece: &Value, known: &[&str]) {
    let fields = piece.as_object().into_iter().flatten();
    for (name, value) in fields.filter(|(name, value)| !value.is_null() && !known.contains(&name.as_str())) {
        match attached.get_mut(name) {
            Some(Value::String(so_far)) if name.starts_with("reasoning") || name == "thinking" => {
                *so_far += text(value)
            }
            _ => drop(attached.insert(name.clone(), value.clone())),
        }
    }
}

impl Decoder for PartialReply {
    fn event(&mut self, event: &Value) {
        self.absorb(event, "delta");
    }

    fn done(&mut self) {
        self.stop.get_or_insert_with(|| "stop".into());
    }

    fn finish(mut self) -> Option<Reply> {
        let stop = self.stop.filter(|stop| stop != "error")?;
        let said = after_thought(&self.text);
        if !self.reasoning_details.is_empty() {
            self.attached.insert("reasoning_details".into(), self.reasoning_details.into());
        }
        if !self.thinking.is_empty() {
            let thought = json!({"type": "thinking", "thinking": [{"type": "text", "text": self.thinking}]});
            let parts = [thought]
                .into_iter()
                .chain((!said.is_empty()).then(|| json!({"type": "text", "text": said})));
            self.attached.insert("content".into(), parts.collect());
        }
        let (calls, of_calls): (_, Vec<_>) = self.calls.into_iter().map(|it| (it.call, it.attached)).unzip();
        if of_calls.iter().any(|attached| !attached.is_empty()) {
            self.attached.insert("tool_calls".into(), of_calls.into());
        }
        Some(Reply {
            text: said.into(),
            calls,
            stop: if self.refusal.is_empty() { stop } else { "refusal".into() },
            refusal: self.refusal,
            usage: self.usage,
            blocks: Vec::from_iter((!self.attached.is_empty()).then(|| self.attached.into())),
            ..Reply::default()
        })
    }

    fn whole(answer: &Value) -> Option<Reply> {
        let mut decoder = Self::default();
        if answer["choices"][0]["message"].is_object() {
            decoder.absorb(answer, "message");
            decoder.done();
        }
        decoder.finish()
    }
}
