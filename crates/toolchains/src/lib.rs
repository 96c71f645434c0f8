//! Fetches the toolchains that CI jobs name from conda-forge, and keeps them in a bounded store that
//! sandboxes see read-only. A repository chooses a tool and a version, never a source.

mod bytecode;
mod channel;
mod choice;
mod error;
mod index;
mod install;
mod placeholder;
mod provider;
mod release;
mod repodata;
mod requests;
mod solve;
mod store;
mod system_tools;
mod tool;
mod toolchain;
mod tools;
mod unpack;
mod wanted;

pub use error::ToolchainError;
pub use provider::{Settings, Toolchains};
pub use release::compare_versions;
pub use store::STORE_INSIDE;
pub use toolchain::Toolchain;
pub use tools::{satisfies, tool_for_command, tool_for_system_package};
