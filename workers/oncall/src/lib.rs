//! On-call work: taking in alerts and questions, investigating them, sending reports, and carrying out
//! approved remediations.

pub mod alerts;
pub mod guard;
pub mod intake;
mod investigation;
pub mod knowledge;
pub mod pagerduty;
mod patterns;
mod posture;
pub mod procedure;
pub mod queries;
mod remediation;
pub mod report;
pub mod rules;
pub mod runbooks;
mod send_report;
pub mod signature;
pub mod slack;
mod text;

pub use self::text::plain_words;
pub use self::{
    investigation::{InvestigationContext, InvestigationJob, InvestigationRules},
    patterns::Patterns,
    posture::{Posture, PostureJob},
    remediation::{
        RemediationContext, RemediationJob, RemediationRules, RemediationWatchJob, SUPERVISOR_ARGUMENT,
        steps_of, supervise,
    },
    send_report::{Addresses, CHECK_AGAIN, ReportContext, ReportMessage, SendReportJob},
};
