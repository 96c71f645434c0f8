//! Who holds a connection, what we wait for from each, and who must go when time or room runs out.
//! Only a client that keeps us waiting ever goes: never one whose request is being worked on, or who reads a stream.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::config::ClientLimits;

/// The time before which no connection loses its slot, so that a burst of real requests queues and none sheds
/// another.
const FAIR_CHANCE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq)]
enum Awaited {
    Head,
    Body,
    Nothing,
    NextRequest,
}

struct Client {
    awaited: Awaited,
    /// The time at which the request or the silence began. More bytes do not renew it, so dripping gains
    /// nothing.
    since: Instant,
    /// The time since which the client has taken none of the answer.
    stalled: Option<Instant>,
    body_bytes: usize,
    lost: CancellationToken,
}

impl Client {
    fn keeps_us_waiting_since(&self) -> Option<Instant> {
        self.stalled.or((self.awaited != Awaited::Nothing).then_some(self.since))
    }

    /// A body keeps its own deadline, since a late one gets an answer.
    fn is_overdue(&self, limits: &ClientLimits) -> bool {
        match (self.stalled, self.awaited) {
            (Some(since), _) => since.elapsed() > limits.body_time,
            (None, Awaited::Head) => self.since.elapsed() > limits.header_time,
            (None, Awaited::NextRequest) => self.since.elapsed() > limits.idle_time,
            (None, Awaited::Body | Awaited::Nothing) => false,
        }
    }
}

/// The clients that hold a connection.
#[derive(Default)]
struct Clients {
    by_id: HashMap<u64, Client>,
    last_id: u64,
    /// The sum of the clients'.
    body_bytes: usize,
    /// The number of connections that were closed since that was last logged.
    shed: u64,
}

impl Clients {
    fn dismiss(&mut self, id: u64) {
        if let Some(client) = self.by_id.remove(&id) {
            self.body_bytes -= client.body_bytes;
            client.lost.cancel();
        }
    }

    /// Closes the stalest connection that may go, and returns false if there is none.
    fn shed_stalest(&mut self, may_go: impl Fn(&Client, Instant) -> bool) -> bool {
        let waiting = self.by_id.iter().filter_map(|(id, client)| {
            client.keeps_us_waiting_since().filter(|since| may_go(client, *since)).map(|since| (since, *id))
        });
        let Some((_, id)) = waiting.min() else { return false };
        self.dismiss(id);
        self.shed += 1;
        true
    }
}

/// Limits the number of connections, and closes those that keep the server waiting.
pub struct ConnectionLimiter {
    limits: ClientLimits,
    free: Arc<Semaphore>,
    clients: Mutex<Clients>,
}

impl ConnectionLimiter {
    pub fn new(limits: ClientLimits) -> Self {
        Self { limits, free: Arc::new(Semaphore::new(limits.connections)), clients: Mutex::default() }
    }

    /// Waits for a free one, or for a client that has had its chance.
    pub async fn take(self: &Arc<Self>) -> Arc<ConnectionSlot> {
        let place = loop {
            if self.free.available_permits() == 0 {
                self.clients().shed_stalest(|_, since| since.elapsed() > FAIR_CHANCE);
            }
            if let Ok(Ok(place)) = timeout(FAIR_CHANCE / 10, Arc::clone(&self.free).acquire_owned()).await {
                break place;
            }
        };
        let (mut clients, lost) = (self.clients(), CancellationToken::new());
        clients.last_id += 1;
        let (id, since) = (clients.last_id, Instant::now());
        let client =
            Client { awaited: Awaited::Head, since, stalled: None, body_bytes: 0, lost: lost.clone() };
        clients.by_id.insert(id, client);
        Arc::new(ConnectionSlot { id, lost, limiter: Arc::clone(self), _place: place })
    }

    /// Closes overdue connections, and never returns.
    pub async fn enforce_deadlines(&self) {
        loop {
            sleep(Duration::from_secs(1)).await;
            let mut clients = self.clients();
            let overdue = clients.by_id.iter().filter(|(_, client)| client.is_overdue(&self.limits));
            for id in overdue.map(|(id, _)| *id).collect::<Vec<_>>() {
                clients.dismiss(id);
            }
            let shed = std::mem::take(&mut clients.shed);
            drop(clients);
            if shed > 0 {
                tracing::warn!(
                    shed,
                    "closed the stalest connections to make room; see PITCREW_MAX_CONNECTIONS"
                );
            }
        }
    }

    fn clients(&self) -> MutexGuard<'_, Clients> {
        self.clients.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One connection's place within the limit. Dropping it makes room for another.
pub struct ConnectionSlot {
    id: u64,
    /// Cancelled when the connection must close.
    pub lost: CancellationToken,
    limiter: Arc<ConnectionLimiter>,
    _place: OwnedSemaphorePermit,
}

impl ConnectionSlot {
    pub fn body_time(&self) -> Duration {
        self.limiter.limits.body_time
    }

    pub fn is_wanted(&self) -> bool {
        self.limiter.free.available_permits() == 0
    }

    pub fn got_bytes(&self) {
        self.note(|client| {
            if client.awaited == Awaited::NextRequest {
                (client.awaited, client.since) = (Awaited::Head, Instant::now());
            }
        });
    }

    pub fn got_head(&self) {
        self.note(|client| client.awaited = Awaited::Nothing);
    }

    /// Notes that `bytes` of the body are here, and that more is to come.
    pub fn awaits_body(&self, bytes: usize) {
        let mut clients = self.limiter.clients();
        let Some(client) = clients.by_id.get_mut(&self.id) else { return };
        client.awaited = Awaited::Body;
        let before = std::mem::replace(&mut client.body_bytes, bytes);
        clients.body_bytes = clients.body_bytes - before + bytes;
        while clients.body_bytes > self.limiter.limits.unfinished_bytes
            && clients.shed_stalest(|client, _| client.body_bytes > 0)
        {}
    }

    pub fn body_ended(&self) {
        let mut clients = self.limiter.clients();
        let Some(client) = clients.by_id.get_mut(&self.id) else { return };
        if client.awaited == Awaited::Body {
            client.awaited = Awaited::Nothing;
        }
        let bytes = std::mem::take(&mut client.body_bytes);
        clients.body_bytes -= bytes;
    }

    pub fn answered(&self) {
        self.note(|client| (client.awaited, client.since) = (Awaited::NextRequest, Instant::now()));
    }

    pub fn set_stalled(&self, stalled: bool) {
        self.note(|client| {
            client.stalled = stalled.then(Instant::now);
            // The end of a long answer is still going out.
            if client.awaited == Awaited::NextRequest {
                client.since = Instant::now();
            }
        });
    }

    fn note(&self, change: impl FnOnce(&mut Client)) {
        if let Some(client) = self.limiter.clients().by_id.get_mut(&self.id) {
            change(client);
        }
    }
}

impl Drop for ConnectionSlot {
    fn drop(&mut self) {
        self.limiter.clients().dismiss(self.id);
    }
}
