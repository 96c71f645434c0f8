//! The model loop and the model providers. This crate has no database pool and no forge token.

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

pub use compaction::Asked;
pub use conversation::{ConversationEnd, Host, converse};
pub use error::ModelError;
pub use message::{Message, Prompt, Reply, Tool, ToolCall, ToolResult, Usage};
pub use model::Model;
pub use price::Prices;
pub use provider::{Provider, listed_context_window};
pub use settings::{Credential, ModelSettings};
pub use tool_call::{CallReport, NumberedCall};
