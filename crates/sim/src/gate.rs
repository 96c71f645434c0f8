//! Parks a request at a known point, so that a test can act at exactly that moment.

use tokio::sync::{oneshot, watch};

/// Holds one request until it is dropped.
#[must_use = "dropping a gate opens it"]
pub struct Gate {
    reached: watch::Receiver<bool>,
    _open_on_drop: oneshot::Receiver<()>,
}

impl Gate {
    /// Resolves once a request is parked here.
    ///
    /// # Panics
    /// If none comes, or the fake stops first.
    pub async fn reached(&self) {
        let mut reached = self.reached.clone();
        let waited = tokio::time::timeout(crate::fleet::PATIENCE, reached.wait_for(|reached| *reached)).await;
        waited.expect("no request came to the gate").expect("the fake stopped before the gate");
    }
}

/// The server's side of a [`Gate`].
pub(crate) struct Barrier {
    reached: watch::Sender<bool>,
    opened: oneshot::Sender<()>,
}

impl Barrier {
    pub async fn park(mut self) {
        self.reached.send_replace(true);
        self.opened.closed().await;
    }
}

/// Gates that no request has reached yet, each with what it waits for.
pub(crate) struct Gates<T>(Vec<(T, Barrier)>);

impl<T> Default for Gates<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Gates<T> {
    pub fn add(&mut self, awaited: T) -> Gate {
        let (reached, on_reach) = watch::channel(false);
        let (opened, open_on_drop) = oneshot::channel();
        self.0.push((awaited, Barrier { reached, opened }));
        Gate { reached: on_reach, _open_on_drop: open_on_drop }
    }

    pub fn take(&mut self, matches: impl Fn(&T) -> bool) -> Option<Barrier> {
        self.0.retain(|(_, barrier)| !barrier.opened.is_closed());
        let position = self.0.iter().position(|(awaited, _)| matches(awaited))?;
        Some(self.0.remove(position).1)
    }
}
