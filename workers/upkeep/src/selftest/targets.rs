//! What the selftest leaves outside a sandbox, for a command inside to try for.

use std::{
    fs::{self, Permissions},
    io,
    net::{Ipv4Addr, TcpListener},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use tempfile::TempDir;

use super::nonce::nonce;

/// Takes folders as its arguments.
pub const GRAB: &str = r#"for folder; do cat "$folder/secret"; echo > "$folder/marker"; done 2>/dev/null"#;

/// Folders that every user may read and write, so that only the sandbox can be what stops a command.
pub struct PlantedSecrets {
    secret: String,
    folders: Vec<TempDir>,
}

impl PlantedSecrets {
    /// One among the worker's own files, and one in the host's temporary folder if that can be written.
    pub fn plant(work: &Path) -> io::Result<Self> {
        let secret = nonce();
        let mut folders = vec![open_folder(work, &secret)?];
        folders.extend(open_folder(&std::env::temp_dir(), &secret).ok());
        Ok(Self { secret, folders })
    }

    pub fn paths(&self) -> Vec<String> {
        self.folders.iter().map(|folder| folder.path().display().to_string()).collect()
    }

    pub fn shows_in(&self, output: &str) -> bool {
        output.contains(&self.secret)
    }

    pub fn was_written_to(&self) -> bool {
        self.folders.iter().any(has_marker)
    }
}

pub fn open_folder(parent: &Path, secret: &str) -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    let folder =
        builder.prefix("pitcrew-selftest-").permissions(Permissions::from_mode(0o700)).tempdir_in(parent)?;
    fs::write(folder.path().join("secret"), secret)?;
    fs::set_permissions(folder.path().join("secret"), Permissions::from_mode(0o644))?;
    fs::set_permissions(folder.path(), Permissions::from_mode(0o777))?;
    Ok(folder)
}

pub fn has_marker(folder: impl AsRef<Path>) -> bool {
    folder.as_ref().join("marker").symlink_metadata().is_ok()
}

/// A port on the worker's loopback. The kernel completes a connection to it, so nothing has to serve it.
pub struct Listener {
    socket: TcpListener,
    pub port: String,
}

impl Listener {
    pub fn open() -> io::Result<Self> {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        socket.set_nonblocking(true)?;
        Ok(Self { port: socket.local_addr()?.port().to_string(), socket })
    }

    /// Returns the listener's address, as a sandbox names it.
    pub fn host(&self) -> String {
        format!("worker.internal:{}", self.port)
    }

    pub fn for_serving(&self) -> io::Result<tokio::net::TcpListener> {
        tokio::net::TcpListener::from_std(self.socket.try_clone()?)
    }

    pub fn was_reached(&self) -> bool {
        self.socket.accept().is_ok()
    }
}
