//! A time limit on work with the database.

use std::{io, time::Duration};

use sqlx::Error;

pub(crate) async fn within<T>(
    limit: Duration,
    work: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    tokio::time::timeout(limit, work).await.unwrap_or_else(|_| {
        Err(Error::Io(io::Error::new(io::ErrorKind::TimedOut, format!("no answer within {limit:?}"))))
    })
}
