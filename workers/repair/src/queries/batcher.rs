//! Group commit: what arrives while a statement is in flight shares the next one. Alone, an item waits for nothing.

use std::{collections::HashSet, sync::Arc};

use pitcrew_queue::is_outage;
use tokio::sync::{Semaphore, mpsc, oneshot};

const MAX_ITEMS: usize = 32;
/// Statements in flight: one is worked on while the other waits for the disk.
const LANES: usize = 2;

pub type Shared<T> = Result<T, Arc<sqlx::Error>>;

/// Stores items in one transaction, and gives an answer for each, in order.
pub(crate) trait Write: Send + Sync + 'static {
    type Item: Send + Sync;
    type Answer: Send;

    /// Two items with one subject never share a statement: the second must see what the first did.
    fn subject(item: &Self::Item) -> &str;

    fn write(&self, items: &[Self::Item]) -> impl Future<Output = sqlx::Result<Vec<Self::Answer>>> + Send;
}

type Request<W> = (<W as Write>::Item, oneshot::Sender<Shared<<W as Write>::Answer>>);

pub(crate) struct Batcher<W: Write>(mpsc::Sender<Request<W>>);

impl<W: Write> Batcher<W> {
    pub fn new(writer: W) -> Self {
        let (sender, mut waiting) = mpsc::channel::<Request<W>>(MAX_ITEMS * LANES);
        let (writer, lanes) = (Arc::new(writer), Arc::new(Semaphore::new(LANES)));
        tokio::spawn(async move {
            while let Ok(lane) = Arc::clone(&lanes).acquire_owned().await {
                let (writer, mut batch) = (Arc::clone(&writer), Vec::new());
                if waiting.recv_many(&mut batch, MAX_ITEMS).await == 0 {
                    break;
                }
                tokio::spawn(async move {
                    while !batch.is_empty() {
                        let mut subjects = HashSet::new();
                        let first_of_each = batch
                            .extract_if(.., |(item, _)| subjects.insert(W::subject(item).to_owned()))
                            .collect();
                        answer(&*writer, first_of_each).await;
                    }
                    drop(lane);
                });
            }
        });
        Self(sender)
    }

    /// Resolves after the commit.
    pub async fn store(&self, item: W::Item) -> Shared<W::Answer> {
        let (answer, answered) = oneshot::channel();
        let _ = self.0.send((item, answer)).await;
        answered.await.unwrap_or_else(|_| Err(Arc::new(sqlx::Error::WorkerCrashed)))
    }
}

async fn answer<W: Write>(writer: &W, batch: Vec<Request<W>>) {
    let (items, callers): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
    let mut answers = Vec::new();
    match writer.write(&items).await.map_err(Arc::new) {
        Ok(all) => answers.extend(all.into_iter().map(Ok)),
        Err(error) if items.len() == 1 || is_outage(&error) => {
            answers.extend(items.iter().map(|_| Err(Arc::clone(&error))))
        }
        // One item that the database refuses must not take the others with it.
        Err(_) => {
            for item in items.chunks(1) {
                answers.push(
                    writer
                        .write(item)
                        .await
                        .and_then(|mut one| one.pop().ok_or(sqlx::Error::RowNotFound))
                        .map_err(Arc::new),
                );
            }
        }
    }
    // A caller that has stopped waiting has told its sender 503.
    callers.into_iter().zip(answers).for_each(|(caller, answer)| drop(caller.send(answer)));
}
