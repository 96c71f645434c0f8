//! A loopback relay to Postgres that can fail as a network does.

use std::{future::pending, path::PathBuf};

use anyhow::Result;
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream, UnixStream},
    sync::watch,
    task::{AbortHandle, JoinSet},
};

#[derive(Clone)]
struct Route {
    socket: PathBuf,
    silent: bool,
}

pub struct Relay {
    port: u16,
    /// How the relay treats connections. Any change ends the connections that are open.
    route: watch::Sender<Route>,
    task: AbortHandle,
}

impl Relay {
    pub async fn start(socket: PathBuf) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let (port, (route, routes)) =
            (listener.local_addr()?.port(), watch::channel(Route { socket, silent: false }));
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                connections.spawn(carry(client, routes.clone()));
                while connections.try_join_next().is_some() {}
            }
        });
        Ok(Self { port, route, task: task.abort_handle() })
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Returns the URL of the same database as `direct`, through this relay.
    pub fn url_for(&self, direct: &str) -> Result<String> {
        Ok(format!(
            "postgres://pitcrew@127.0.0.1:{}/{}?sslmode=disable",
            self.port,
            super::database_name(direct)?
        ))
    }

    /// Closes every connection. New ones work.
    pub fn cut(&self) {
        self.route.send_modify(|_| {});
    }

    /// Makes the relay silent, or ends that. While silent, nothing is carried and nobody is told. The
    /// connections of that time stay silent for good.
    pub fn set_silent(&self, silent: bool) {
        self.route.send_modify(|route| route.silent = silent);
    }

    /// Leads to another server from now on, as an address does after a failover.
    pub fn redirect(&self, socket: PathBuf) {
        self.route.send_modify(|route| route.socket = socket);
    }
}

async fn carry(mut client: TcpStream, mut routes: watch::Receiver<Route>) -> std::io::Result<()> {
    let route = routes.borrow_and_update().clone();
    if route.silent {
        return pending().await;
    }
    client.set_nodelay(true)?;
    let mut server = UnixStream::connect(route.socket).await?;
    tokio::select! {
        _ = copy_bidirectional(&mut client, &mut server) => return Ok(()),
        _ = routes.changed() => {}
    }
    let silent = routes.borrow().silent;
    if silent { pending().await } else { Ok(()) }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.task.abort();
    }
}
