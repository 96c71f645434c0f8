//! The port forwarder: the one process that is always in an instance's network. It carries each connection from a
//! port there to the worker's socket for it. It has a sandbox of its own, so commands cannot see it.

use std::{
    ffi::OsString,
    fs, io,
    net::{Ipv4Addr, Ipv6Addr},
    path::{Path, PathBuf},
    time::Duration,
};

use tokio::net::{TcpListener, UnixStream};

use crate::{arguments::words, egress::pump, view::Mount};

/// The hidden first argument that makes the binary a port forwarder.
pub const PORT_FORWARDER_ARGUMENT: &str = "--sandbox-port-forwarder";
pub(crate) const PROGRAM: &str = "/.pitcrew/program";
/// Where the folder with the worker's sockets appears.
pub(crate) const FOLDER: &str = "/.pitcrew/sockets";

/// The whole life of the port forwarder's process, which ends with its standard input.
pub fn run_port_forwarder() -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    for socket in fs::read_dir(FOLDER)? {
        let socket = socket?;
        let port: u16 = socket.file_name().to_string_lossy().parse().map_err(io::Error::other)?;
        let listener = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, port)))?;
        runtime.spawn(carry(listener, socket.path()));
        // Not every kernel has IPv6.
        if let Ok(listener) = runtime.block_on(TcpListener::bind((Ipv6Addr::LOCALHOST, port))) {
            runtime.spawn(carry(listener, socket.path()));
        }
    }
    std::thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
    println!("open");
    io::copy(&mut io::stdin(), &mut io::sink()).map(drop)
}

async fn carry(listener: TcpListener, socket: PathBuf) {
    loop {
        let Ok((inside, _)) = listener.accept().await else {
            // Out of descriptors, until a connection ends.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let socket = socket.clone();
        tokio::spawn(async move {
            inside.set_nodelay(true)?;
            pump(inside, UnixStream::connect(socket).await?).await
        });
    }
}

/// How to run the port forwarder where the host's libraries are not, as in an image with another C library.
pub(crate) struct Program {
    pub mounts: Vec<Mount>,
    pub command: Vec<OsString>,
}

impl Program {
    /// Finds the loader and the libraries that the program needs, which are those of this process.
    pub fn find(program: &Path) -> io::Result<Self> {
        let maps = fs::read("/proc/self/maps")?;
        let maps = String::from_utf8_lossy(&maps);
        let files = maps.lines().filter_map(|line| Some(Path::new(&line[line.find('/')?..])));
        let (mut folders, mut loader) = (Vec::<&Path>::new(), None);
        for (folder, name) in files.filter_map(|file| file.parent().zip(file.file_name()?.to_str())) {
            if name.contains(".so") && !folders.contains(&folder) {
                folders.push(folder);
            }
            if name.contains(".so") && (name.starts_with("ld-") || name.starts_with("ld64")) {
                loader = Some(folder.join(name.trim_end_matches(" (deleted)")));
            }
        }

        let (mut mounts, mut command) = (vec![Mount::read_only(program, PROGRAM)], Vec::new());
        if let Some(loader) = loader {
            let inside: Vec<_> = (0..folders.len()).map(|n| format!("/.pitcrew/lib{n}")).collect();
            mounts
                .extend(folders.iter().zip(&inside).map(|(folder, target)| Mount::read_only(folder, target)));
            let target = PathBuf::from("/.pitcrew/loader");
            command.extend(words![target, "--library-path", inside.join(":")]);
            mounts.push(Mount::read_only(loader, target));
        }
        command.extend(words![PROGRAM, PORT_FORWARDER_ARGUMENT]);
        Ok(Self { mounts, command })
    }
}
