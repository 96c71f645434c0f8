//! What jobs of every kind share: the model client, budgets, work folders, events and audit entries.

pub mod audit;
mod budget;
mod folders;
mod model_client;
pub mod narration;
pub mod transcript;
mod webhook_sender;

pub use self::{
    budget::{Budget, InvestigationBudget, SpentBudget},
    folders::{JobFolder, WorkFolder},
    model_client::{ModelClient, Models, NoReply, Retries},
    webhook_sender::WebhookSender,
};
