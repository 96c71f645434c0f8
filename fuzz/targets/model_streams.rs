//! A model's answer, in each of the three formats. The responses are made in memory.

#![no_main]

use std::{convert::Infallible, time::Duration};

use futures_util::{FutureExt, stream};
use libfuzzer_sys::fuzz_target;
use pitcrew_agent::{ModelError, Provider, Receipt, read_reply};
use serde_json::{Value, json};

fuzz_target!(|body: &[u8]| {
    let is_streamed = !body.starts_with(b"{");
    let kind = if is_streamed { "text/event-stream" } else { "application/json" };
    for provider in [Provider::Anthropic, Provider::OpenAi, Provider::OpenAiCompatible] {
        let whole = read(provider, 200, kind, body, usize::MAX);
        let in_pieces = read(provider, 200, kind, body, 1 + body.len() / 16);
        assert_eq!(whole, in_pieces, "the size of the pieces changes the reply");
    }
    if !is_streamed {
        assert!(read(Provider::Anthropic, 400, kind, body, usize::MAX).is_err());
    }
});

fn read(provider: Provider, status: u16, kind: &str, body: &[u8], piece: usize) -> Result<Value, ModelError> {
    let pieces: Vec<_> = body.chunks(piece).map(|piece| Ok::<_, Infallible>(piece.to_vec())).collect();
    let response = http::Response::builder()
        .status(status)
        .header("content-type", kind)
        .body(reqwest::Body::wrap_stream(stream::iter(pieces)))
        .expect("a valid response");
    let reply = read_reply(provider, response.into(), Duration::MAX, &mut Receipt::default())
        .now_or_never()
        .expect("a body in memory is never waited for")?;
    for call in &reply.calls {
        let _ = call.parse::<std::collections::BTreeMap<String, u32>>();
    }
    Ok(json!(reply))
}
