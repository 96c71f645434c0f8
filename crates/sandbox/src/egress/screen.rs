//! Keeping a credential out of the answer to a request that carried it. A registry may repeat it, in an error or on a
//! page for setting clients up.

use std::{
    pin::Pin,
    task::{Context, Poll, ready},
};

use http_body_util::{BodyExt, combinators::BoxBody};
use hyper::{
    Response,
    body::{Body, Bytes, Frame, Incoming},
    header::{ACCEPT_RANGES, CONTENT_ENCODING, SET_COOKIE},
};
use memchr::memmem;

use super::Credential;

pub(super) type BoxError = Box<dyn std::error::Error + Send + Sync>;
/// The body of what the proxy answers.
pub(super) type Reply = BoxBody<Bytes, BoxError>;

/// Passes an answer on, and breaks it off before the credential. The error says why none of it may be passed on.
pub(super) fn screen(
    mut response: Response<Incoming>,
    credential: &Credential,
) -> Result<Response<Reply>, &'static str> {
    let (secrets, headers) = (credential.secrets().to_vec(), response.headers_mut());
    // A session may allow more than reading.
    headers.remove(SET_COOKIE);
    headers.remove(ACCEPT_RANGES);
    if headers.values().any(|value| holds(&secrets, value.as_bytes())) {
        return Err("its answer repeats the credential");
    } else if headers.get(CONTENT_ENCODING).is_some_and(|it| it != "identity")
        && !response.status().is_success()
    {
        return Err("its error is compressed, and cannot be searched for the credential");
    }
    response.extensions_mut().clear();
    Ok(response.map(|body| Screened { body: Some(body), secrets, held: Vec::new() }.boxed()))
}

fn holds(secrets: &[String], bytes: &[u8]) -> bool {
    secrets.iter().any(|secret| memmem::find(bytes, secret.as_bytes()).is_some())
}

struct Screened {
    /// What is still to be read, until that has ended.
    body: Option<Incoming>,
    secrets: Vec<String>,
    /// The last bytes that were read, which may be the start of a secret.
    held: Vec<u8>,
}

impl Body for Screened {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let Self { body, secrets, held } = self.get_mut();
        let longest = secrets.iter().map(String::len).max().unwrap_or(0);
        while let Some(rest) = body {
            let kept = match ready!(Pin::new(rest).poll_frame(context)).transpose()? {
                Some(frame) => {
                    held.extend_from_slice(&frame.into_data().unwrap_or_default());
                    longest
                }
                None => {
                    *body = None;
                    0
                }
            };
            if holds(secrets, held) {
                *body = None;
                return Poll::Ready(Some(Err("the answer repeats the credential".into())));
            } else if held.len() > kept {
                let tail = held.split_off(held.len() - kept);
                return Poll::Ready(Some(Ok(Frame::data(std::mem::replace(held, tail).into()))));
            }
        }
        Poll::Ready(None)
    }
}
