//! The registry of every kind of job.

use std::{sync::Arc, time::Duration};

use pitcrew_oncall::{
    InvestigationContext, InvestigationJob, PostureJob, RemediationContext, RemediationJob,
    RemediationWatchJob, ReportContext, SendReportJob,
    pagerduty::{IncidentJob, NoteJob, PagerDutyContext},
    slack::{ChatJob, SlackContext, ThreadJob},
};
use pitcrew_queue::{Registry, Task};
use pitcrew_repair::{
    CheckJob, CodeFixJob, FollowUpJob, ForgeContext, ForkJob, RepairContext, RepairJob, RequestJob,
    SurveyJob, SweepJob,
};
use pitcrew_runtime::narration;
use pitcrew_upkeep::{AlarmContext, AlarmJob, Retention, RetentionJob, selftest::SelftestJob};

pub const REPAIR: &str = RepairJob::KIND;
pub const RUN: &str = InvestigationJob::KIND;
pub const POSTURE: &str = PostureJob::KIND;
pub const SURVEY: &str = SurveyJob::KIND;
pub const CHECK: &str = CheckJob::KIND;
const SURVEY_PERIOD: Duration = Duration::from_secs(6 * 3600);
/// The name of every kind of job.
pub const KINDS: [&str; 20] = [
    REPAIR,
    RUN,
    POSTURE,
    RemediationJob::KIND,
    SendReportJob::KIND,
    RemediationWatchJob::KIND,
    ThreadJob::KIND,
    ChatJob::KIND,
    IncidentJob::KIND,
    NoteJob::KIND,
    CodeFixJob::KIND,
    FollowUpJob::KIND,
    RequestJob::KIND,
    ForkJob::KIND,
    SweepJob::KIND,
    SURVEY,
    CHECK,
    AlarmJob::KIND,
    RetentionJob::KIND,
    SelftestJob::KIND,
];

/// What each kind of job needs in order to run.
pub struct Contexts {
    pub forges: Arc<ForgeContext>,
    /// What repairs need. Without it, the worker leaves them to others and needs no sandbox.
    pub repairs: Option<RepairContext>,
    /// What runs need. Without it, the worker leaves them to others.
    pub runs: Option<InvestigationContext>,
    pub remediations: Option<Arc<RemediationContext>>,
    pub reports: ReportContext,
    pub slack: Option<Arc<SlackContext>>,
    pub pagerduty: Option<Arc<PagerDutyContext>>,
    pub alarms: AlarmContext,
    pub retention: Retention,
}

/// Lists the kinds of job that a worker with these contexts can run.
pub fn registry(contexts: Contexts) -> Registry {
    let Contexts { forges, repairs, runs, remediations, reports, slack, pagerduty, alarms, retention } =
        contexts;
    let redactor = forges.redactor.clone();
    let mut registry = Registry::default()
        .narrated_by(move |step| narration::of_step(&redactor, &step))
        .with::<AlarmJob>(Arc::new(alarms))
        .with::<SendReportJob>(Arc::new(reports))
        .with::<RemediationWatchJob>(Arc::new(()))
        .with_periodic::<RetentionJob>(Arc::new(retention), Duration::from_secs(6 * 3600));
    if !forges.forges.is_empty() {
        registry = registry
            .with::<FollowUpJob>(Arc::clone(&forges))
            .with::<RequestJob>(Arc::clone(&forges))
            .with::<ForkJob>(Arc::clone(&forges))
            .with::<CodeFixJob>(Arc::clone(&forges));
        registry = match forges.rules.sweep_period {
            Some(period) => registry
                .with_periodic::<SweepJob>(Arc::clone(&forges), period)
                .with_periodic::<SurveyJob>(forges, SURVEY_PERIOD),
            None => registry.with::<SurveyJob>(forges),
        };
        registry.limit(SURVEY, 1);
    }
    if let Some(context) = runs {
        let context = Arc::new(context);
        registry = registry.with::<InvestigationJob>(Arc::clone(&context)).with::<PostureJob>(context);
    }
    if let Some(context) = slack {
        registry = registry.with::<ThreadJob>(Arc::clone(&context)).with::<ChatJob>(context);
        // Each thread has a key of its own, so a Slack that hangs could otherwise take every slot.
        [ThreadJob::KIND, SendReportJob::KIND].into_iter().for_each(|kind| registry.limit(kind, 1));
    }
    if let Some(context) = pagerduty {
        registry = registry.with::<IncidentJob>(Arc::clone(&context)).with::<NoteJob>(context);
    }
    if let Some(context) = remediations {
        registry = registry.with::<RemediationJob>(context);
    }
    if let Some(context) = repairs.map(Arc::new) {
        registry = registry.with::<RepairJob>(Arc::clone(&context)).with::<CheckJob>(context);
        // A check of every repository leaves the other slots to real failures.
        registry.limit(CHECK, 1);
    }
    // An incident must not wait for a forge.
    registry.spare_slot_for(&[
        RUN,
        RemediationJob::KIND,
        SendReportJob::KIND,
        ThreadJob::KIND,
        ChatJob::KIND,
        IncidentJob::KIND,
    ]);
    registry
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_lists_every_kind() {
        let (_, section) = include_str!("../docs/operations.md").split_once("### Job kinds").unwrap();
        let rows = section.lines().take_while(|line| !line.starts_with('#'));
        let listed: String = rows.filter_map(|row| row.split('|').nth(1)).collect();
        let missing: Vec<_> = KINDS.iter().filter(|kind| !listed.contains(&format!("`{kind}`"))).collect();
        assert!(missing.is_empty(), "{missing:?}");
    }
}
