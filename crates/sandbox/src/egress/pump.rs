//! Carrying bytes both ways between two connections.

use std::{io, time::Duration};

use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, split},
    sync::Notify,
};

const IDLE: Duration = Duration::from_secs(300);

/// Carries bytes both ways until both sides have closed, one fails, or nothing has moved for a long time.
pub(crate) async fn pump(a: impl AsyncRead + AsyncWrite, b: impl AsyncRead + AsyncWrite) -> io::Result<()> {
    let ((from_a, to_a), (from_b, to_b), moved) = (split(a), split(b), Notify::new());
    tokio::select! {
        ended = async { tokio::try_join!(carry(from_a, to_b, &moved), carry(from_b, to_a, &moved)) } => ended.map(drop),
        () = async { while tokio::time::timeout(IDLE, moved.notified()).await.is_ok() {} } => {
            Err(io::ErrorKind::TimedOut.into())
        }
    }
}

async fn carry(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    moved: &Notify,
) -> io::Result<()> {
    let mut chunk = vec![0; 32 * 1024];
    while let size @ 1.. = from.read(&mut chunk).await? {
        if to.write_all(&chunk[..size]).await.is_err() {
            // A peer that has stopped reading may still have an answer on its way.
            return Ok(());
        }
        moved.notify_one();
    }
    let _ = to.shutdown().await;
    Ok(())
}
