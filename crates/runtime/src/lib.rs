//! What jobs of every kind share: the model client, budgets, work folders, events and audit entries.

mod asking;
pub mod audit;
mod budget;
mod folders;
pub mod narration;
mod outlet;
pub mod transcript;

pub use self::{
    asking::{Asker, Models, NoReply, Retries},
    budget::{Budget, RunBudget, Spent},
    folders::{JobFolder, WorkFolder},
    outlet::Outlet,
};
