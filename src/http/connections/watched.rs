//! A socket and the two bodies of an exchange, each telling its [`ConnectionSlot`] how the client keeps up.

use std::{
    io::{self, ErrorKind, IoSlice},
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
};

use axum::BoxError;
use hyper::body::{Body, Bytes, Frame, Incoming, SizeHint};
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
    time::{Sleep, sleep},
};

use super::limiter::ConnectionSlot;

type Polled<E> = Poll<Option<Result<Frame<Bytes>, E>>>;

pub struct Socket {
    stream: TcpStream,
    slot: Arc<ConnectionSlot>,
    stalled: bool,
}

impl Socket {
    pub fn new(stream: TcpStream, slot: Arc<ConnectionSlot>) -> Self {
        Self { stream, slot, stalled: false }
    }
}

impl AsyncRead for Socket {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let read = ready!(Pin::new(&mut self.stream).poll_read(cx, buffer));
        self.slot.got_bytes();
        Poll::Ready(read)
    }
}

impl AsyncWrite for Socket {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        slices: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write_vectored(cx, slices);
        if self.stalled != written.is_pending() {
            self.stalled = written.is_pending();
            self.slot.set_stalled(self.stalled);
        }
        written
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

/// A request's body. A late one fails with [`ErrorKind::TimedOut`].
pub struct Upload {
    body: Incoming,
    slot: Arc<ConnectionSlot>,
    bytes: usize,
    deadline: Option<Pin<Box<Sleep>>>,
}

impl Upload {
    pub fn new(body: Incoming, slot: Arc<ConnectionSlot>) -> Self {
        Self { body, slot, bytes: 0, deadline: None }
    }
}

impl Body for Upload {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(self: Pin<&mut Self>, cx: &mut Context) -> Polled<BoxError> {
        let Self { body, slot, bytes, deadline } = self.get_mut();
        let Poll::Ready(frame) = Pin::new(body).poll_frame(cx) else {
            slot.awaits_body(*bytes);
            ready!(deadline.get_or_insert_with(|| Box::pin(sleep(slot.body_time()))).as_mut().poll(cx));
            return Poll::Ready(Some(Err(io::Error::from(ErrorKind::TimedOut).into())));
        };
        match &frame {
            Some(Ok(frame)) => {
                *bytes += frame.data_ref().map_or(0, Bytes::len);
                slot.awaits_body(*bytes);
            }
            _ => slot.body_ended(),
        }
        Poll::Ready(frame.map(|frame| frame.map_err(Into::into)))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        self.slot.body_ended();
    }
}

/// A response's body. It may take as long as it likes, as an event stream does.
pub struct Download {
    body: axum::body::Body,
    slot: Arc<ConnectionSlot>,
}

impl Download {
    pub fn new(body: axum::body::Body, slot: Arc<ConnectionSlot>) -> Self {
        Self { body, slot }
    }
}

impl Body for Download {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context) -> Polled<axum::Error> {
        Pin::new(&mut self.body).poll_frame(cx)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        self.slot.answered();
    }
}
