//! What jobs of every kind share: the model client, budgets, work folders, events and audit entries.

mod budget;
pub mod disk_space;
mod folders;
mod label_routes;
mod model_client;
pub mod narration;
mod step_key;
mod tool_step;
pub mod transcript;
mod webhook_sender;

pub use self::{
    budget::{Allowance, Budget, Cap, InvestigationBudget, SpentBudget},
    folders::{JobFolder, WorkFolder},
    label_routes::LabelRoutes,
    model_client::{ModelClient, Models, NoReply, Retries},
    step_key::{RepairStep, StepKey},
    tool_step::tool_step,
    webhook_sender::WebhookSender,
};
