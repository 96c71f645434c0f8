//! The worker's end of a port on an instance's loopback: a socket in the port forwarder's folder, named after the port.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::PermissionsExt,
    path::Path,
    time::Duration,
};

use tokio::{
    net::{UnixListener, UnixStream},
    task::JoinSet,
};

use crate::files::by_descriptor;

/// The most connections that are served at once. More wait their turn.
const MAX_CONNECTIONS: usize = 128;

/// Binds at once. The future serves for ever, and dropping it ends every connection.
pub(super) fn listen<S, F>(
    folder: &Path,
    port: u16,
    serve: S,
) -> io::Result<impl Future<Output = ()> + use<S, F>>
where
    S: Fn(UnixStream) -> F,
    F: Future<Output = Option<()>> + Send + 'static,
{
    // A socket's path must be short, and an instance's need not be.
    let folder = File::open(folder)?;
    let socket = by_descriptor(&folder).join(port.to_string());
    let listener = UnixListener::bind(&socket)?;
    fs::set_permissions(socket, fs::Permissions::from_mode(0o666))?;
    Ok(async move {
        let mut connections = JoinSet::new();
        loop {
            if connections.len() >= MAX_CONNECTIONS {
                connections.join_next().await;
            }
            match listener.accept().await {
                Ok((stream, _)) => drop(connections.spawn(serve(stream))),
                // Out of descriptors, until a connection ends.
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    })
}
