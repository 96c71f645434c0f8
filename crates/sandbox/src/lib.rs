//! Running a command in isolation, under bubblewrap or in a container. Nothing here ever falls back to the host.

mod access;
mod arguments;
mod cache;
mod cache_use;
mod command;
mod container;
mod control_group;
mod disk;
mod egress;
mod error;
mod files;
mod given_files;
mod instance;
mod instance_state;
mod layer;
mod limit_monitor;
mod mounts;
mod needs;
mod network;
mod output;
mod port_forwarder;
mod process;
mod procfs;
mod readiness;
mod sandbox;
mod services;
mod settings;
mod start;
mod threads;
mod toolchains;
mod view;
mod volume;

pub use access::Access;
pub use cache::Cache;
pub use command::{Command, MAX_SCRIPT_BYTES};
pub use egress::{
    Credential, Egress, Forward, HostPattern, Mirrors, Refusal, Rules, Target, Upstream, is_public, target_of,
};
pub use error::SandboxError;
pub use files::remove_tree;
pub use instance::SandboxInstance;
pub use needs::Needs;
pub use output::{Capture, Exit, Output};
pub use port_forwarder::{PORT_FORWARDER_ARGUMENT, run_port_forwarder};
pub use sandbox::Sandbox;
pub use services::{ServiceFailure, Services};
pub use settings::{Containers, Engine, Limits, Settings};
pub use view::{HOME, OBJECTS, WORKSPACE};
