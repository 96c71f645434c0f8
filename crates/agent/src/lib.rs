//! The model loop and the model providers. This crate has no database pool and no forge token.

mod conversation;
mod error;
mod message;
mod model;
mod price;
mod wire;

pub use conversation::{Ending, Host, converse};
pub use error::ModelError;
pub use message::{Message, Prompt, Reply, Tool, ToolCall, ToolResult, Usage};
pub use model::{Credential, Model, ModelSettings, Provider};
pub use price::Prices;
