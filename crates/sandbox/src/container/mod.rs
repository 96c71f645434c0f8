//! Sandboxes that podman or docker makes: a container for each command, joined to the port forwarder's network.

mod arguments;
mod client;
mod image;
mod start;

pub(crate) use client::{Client, STARTED};
pub(crate) use image::choose;
