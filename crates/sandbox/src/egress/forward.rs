//! Forwards: ports on an instance's loopback that each lead to one address, for clients that use no proxy.

use std::{fmt, str::FromStr};

use tokio::net::UnixStream;

use super::{
    HostPattern, PORT,
    dial::{Failure, direct},
    pattern::Target,
    pump,
};

/// A port and the address that it leads to, written as `5432=db.example.com:5432`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Forward {
    port: u16,
    to: Target,
}

impl Forward {
    /// Makes a forward, unless its port is one that the port forwarder cannot have.
    fn new(port: u16, to: Target) -> Option<Self> {
        (port >= 1024 && port != PORT).then_some(Self { port, to })
    }

    /// The one by which an entry such as `localhost:9090` means the same inside as on the worker.
    pub fn for_loopback(host: &HostPattern) -> Option<Self> {
        let to = host.only().filter(|_| host.is_loopback())?;
        Self::new(to.port, to)
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn destination(&self) -> String {
        format!("{}:{}", self.to.host, self.to.port)
    }

    pub(super) async fn carry(self, inside: UnixStream) -> Option<()> {
        match direct(&self.to).await {
            Ok(outside) => return pump(inside, outside).await.ok(),
            // The client sees only that its connection closed.
            Err(Failure::Unreachable(cause)) => {
                tracing::warn!(forward = %self, cause, "a forward leads nowhere")
            }
            Err(Failure::Refused(_)) => {}
        }
        None
    }
}

impl fmt::Display for Forward {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.port, self.destination())
    }
}

impl FromStr for Forward {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (port, to) = text.split_once('=')?;
            Self::new(port.parse().ok()?, to.parse::<HostPattern>().ok()?.only()?)
        };
        parse().ok_or(
            "a forward such as 5432=db.example.com:5432, from a port of 1024 or above other than 31280",
        )
    }
}
