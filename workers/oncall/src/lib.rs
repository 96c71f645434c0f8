//! On-call work: taking in alerts and questions, investigating them, sending reports, and carrying out
//! approved remediations.

pub mod alerts;
pub mod desk;
pub mod guard;
pub mod knowledge;
mod patterns;
mod posture;
pub mod procedure;
mod remediation;
pub mod report;
mod run;
mod send_report;
mod shell;
pub mod signature;
pub mod slack;
mod text;

pub use self::{
    patterns::Patterns,
    posture::{Posture, PostureJob},
    remediation::{Remediate, RemediationContext, RemediationRules, Watch, steps_of},
    run::{RunContext, RunJob, RunRules},
    send_report::{Addresses, Deliver, ReportContext},
};
