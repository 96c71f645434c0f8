//! The model loop and the model providers. This crate has no database pool and no forge token.

mod catalog;
mod cloud;
mod compaction;
mod conversation;
mod error;
mod message;
mod model;
mod price;
mod provider;
mod settings;
mod tool_call;
mod wire;

pub use cloud::CloudAccount;
pub use compaction::Asked;
pub use conversation::{ConversationEnd, Host, converse};
pub use error::ModelError;
pub use message::{Message, Prompt, Reply, Tool, ToolCall, ToolResult, Usage};
pub use model::{FailedRequest, Model};
pub use price::Prices;
pub use provider::Provider;
pub use settings::{Credential, Effort, ModelSettings};
pub use tool_call::{CallReport, NumberedCall};
pub use wire::{body::Receipt, read_reply};
