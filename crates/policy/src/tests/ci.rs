//! Which pipelines and jobs a policy acts on.

use pitcrew_forge::Pipeline;
use serde_json::json;

use super::*;

#[test]
fn triggers_add_to_pushes_and_pull_requests() {
    let (plain, more) = (policy(""), policy("triggers: [schedule, web]"));
    for trigger in ["push", "pull_request", "merge_request_event", "external_pull_request_event"] {
        assert!(plain.repairs_trigger(Some(trigger)), "{trigger}");
        assert!(more.repairs_trigger(Some(trigger)), "{trigger}");
    }
    for trigger in ["schedule", "web"] {
        assert!(!plain.repairs_trigger(Some(trigger)), "{trigger}");
        assert!(more.repairs_trigger(Some(trigger)), "{trigger}");
    }
    for trigger in
        ["pull_request_target", "workflow_run", "release", "api", "parent_pipeline", "brand_new", ""]
    {
        assert!(!more.repairs_trigger(Some(trigger)), "{trigger}");
    }
    assert!(plain.repairs_trigger(None));
}

#[test]
fn an_unknown_trigger_warns_and_is_kept() {
    let fault = "in `triggers` is no known event of GitHub or pipeline source of GitLab.";
    assert_eq!(
        warnings(with("triggers:\n- push\n- workflow-dispatch\n- cron")),
        [
            format!(
                "line 10: `workflow-dispatch` {fault} Check the spelling: did you mean `workflow_dispatch`?"
            ),
            format!(
                "line 11: `cron` {fault} Use the forge's own name for the event, as in `schedule`, \
                 `workflow_dispatch` or `web`."
            ),
        ]
    );
    assert!(policy("triggers: [brand_new]").repairs_trigger(Some("brand_new")));
}

#[test]
fn a_workflow_is_ignored_by_its_path_file_or_name() {
    let pipeline = json!({
        "id": 1, "attempt": 1, "name": "Ship 1.2", "state": "failed", "from_fork": false,
        "workflow": ".github/workflows/deploy.yml",
    });
    let pipeline: Pipeline = serde_json::from_value(pipeline).unwrap();
    let ignores = |glob| policy(&format!("ignoredWorkflows: ['{glob}']")).ignores_workflow(&pipeline);
    for glob in ["Ship *", "deploy.yml", "deploy.*", ".github/workflows/deploy.yml"] {
        assert!(ignores(glob), "{glob}");
    }
    for glob in ["Ship", "ci.yml", "workflows"] {
        assert!(!ignores(glob), "{glob}");
    }
}

#[test]
fn only_listed_jobs_may_be_rerun() {
    let listed = policy("rerunJobs: ['preview *']");
    assert!(listed.may_rerun("preview (docs)"));
    assert!(!listed.may_rerun("deploy"));
    assert!(!policy("").may_rerun("preview (docs)"));
}
