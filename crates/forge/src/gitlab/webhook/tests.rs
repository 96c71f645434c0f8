//! GitLab's payloads: whole, with nulls, and damaged.

use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::{Pipeline, edited, gist};

fn hook(kind: &str, attributes: Value) -> Value {
    json!({
        "object_kind": kind, "object_attributes": attributes, "merge_request": null,
        "project": {"path_with_namespace": "acme/web/shop"}, "user": {"id": 4, "username": "dev"},
    })
}

fn failure() -> Value {
    let attributes = json!({
        "id": 5, "ref": "main", "tag": false, "sha": "a".repeat(40), "source": "push", "status": "failed",
        "finished_at": "2026-01-01 00:00:10 UTC", "variables": [{"key": "PASSWORD", "value": "hunter2"}],
    });
    hook("pipeline", attributes)
}

fn request(source_project: Value) -> Value {
    json!({"iid": 3, "source_branch": "topic", "source_project_id": source_project, "target_project_id": 1, "action": null})
}

fn reason(pointer: &str, value: Value) -> String {
    gist(read(&edited(failure(), &[(pointer, value)])))
}

fn pipeline(edits: &[(&str, Value)]) -> Pipeline {
    match read(&edited(failure(), edits)) {
        Ok(Event::Failed(failure)) => failure.pipeline.unwrap(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_pipelines_source_is_its_trigger_but_a_childs_must_be_looked_up() {
    let from = |source| pipeline(&[("/object_attributes/source", json!(source))]);
    assert_eq!(from("web").trigger.as_deref(), Some("web"));
    assert!(!from("web").lacks_trigger());
    assert!(from("parent_pipeline").lacks_trigger());
    assert!(from("merge_request_event").is_for_pull_request());
    assert!(!from("push").is_for_pull_request());
}

#[test]
fn only_a_failed_pipeline_counts_and_a_forks_is_told_apart() {
    for status in [json!("success"), json!("canceled"), json!("manual"), json!("brand_new"), json!(null)] {
        assert_eq!(reason("/object_attributes/status", status), "non_failure_completion on main");
    }
    assert_eq!(reason("/object_attributes/status", json!("running")), "not_completed");
    assert_eq!(reason("/object_attributes/tag", json!(true)), "no_branch");
    assert_eq!(reason("/object_attributes/ref", json!("refs/merge-requests/3/head")), "no_branch");
    assert_eq!(reason("/object_attributes/source", json!("external")), "failed on main");
    assert_eq!(reason("/merge_request", request(json!(1))), "failed on topic");
    for source_project in [json!(2), json!(null)] {
        assert!(reason("/merge_request", request(source_project)).contains("fork"));
    }
    assert_eq!(reason("/object_kind", json!("build")), "unsupported_event");
}

#[test]
fn nulls_are_read_and_bad_names_are_named() {
    for optional in ["tag", "source", "finished_at", "variables"] {
        assert_eq!(reason(&format!("/object_attributes/{optional}"), json!(null)), "failed on main");
    }
    assert_eq!(reason("/user", json!(null)), "failed on main");
    assert!(reason("/project", json!(null)).contains("path_with_namespace"));
    assert!(reason("/object_attributes", json!(null)).contains("object_attributes"));
    assert!(reason("/object_attributes/sha", json!("--upload-pack=x")).contains("sha"));
    assert!(reason("/object_attributes/ref", json!("a/../b")).contains("ref"));
    assert!(read(b"[]").is_err());
}

#[test]
fn a_merge_requests_pipeline_or_its_child_may_be_on_a_trial_merge() {
    let of = |source| {
        pipeline(&[("/merge_request", request(json!(1))), ("/object_attributes/source", json!(source))])
    };
    assert!(of("merge_request_event").on_trial_merge && of("parent_pipeline").on_trial_merge);
    assert!(!pipeline(&[]).on_trial_merge);
    assert_eq!([of("merge_request_event").name, of("parent_pipeline").name], ["pipeline", "child pipeline"]);
}

#[test]
fn one_ending_is_one_attempt_however_its_time_is_written() {
    let attempt = |time| pipeline(&[("/object_attributes/finished_at", json!(time))]).attempt;
    for time in ["2026-01-01 00:00:10 UTC", "2026-01-01T00:00:10.999Z", "2026-01-01 02:00:10 +0200"] {
        assert_eq!(attempt(time), 267_225_610, "{time}");
    }
}

#[test]
fn only_a_closed_merge_request_of_our_own_changes_its_branch() {
    let with = |project, action| {
        let edit = ("/object_attributes/action", json!(action));
        gist(read(&edited(hook("merge_request", request(json!(project))), &[edit])))
    };
    assert_eq!(with(1, "close"), "pull_request_closed on topic");
    assert_eq!(with(1, "merge"), "pull_request_closed on topic");
    assert_eq!(with(2, "close"), "pull_request_closed");
    assert_eq!(with(1, "update"), "unsupported_event");
}

#[test]
fn only_a_persons_new_note_on_a_merge_request_asks() {
    let note =
        json!({"note": "/pitcrew go", "noteable_type": "MergeRequest", "action": "create", "system": false});
    let with = |pointer, value| {
        gist(read(&edited(
            hook("note", note.clone()),
            &[("/merge_request", request(json!(1))), (pointer, value)],
        )))
    };
    assert_eq!(with("/object_attributes/action", json!(null)), "4 asks on 3: go");
    assert_eq!(with("/user/username", json!("project_lead_bo")), "4 asks on 3: go");
    for (pointer, value) in [
        ("/object_attributes/action", json!("update")),
        ("/object_attributes/system", json!(true)),
        ("/object_attributes/noteable_type", json!("Issue")),
        ("/object_attributes/note", json!(null)),
        ("/user/username", json!("project_12_bot_3fa")),
    ] {
        assert_eq!(with(pointer, value), "no_command");
    }
}

#[test]
fn variables_lose_their_values_and_nothing_else_changes() {
    let blank = edited(failure(), &[("/object_attributes/variables/0/value", json!(""))]);
    assert_eq!(without_variables(&edited(failure(), &[])), blank);
    for odd in [json!({"PASSWORD": "hunter2"}), json!(["PASSWORD=hunter2"])] {
        let body = edited(failure(), &[("/object_attributes/variables", odd)]);
        assert!(!String::from_utf8_lossy(&without_variables(&body)).contains("hunter2"));
    }
    assert_eq!(&*without_variables(br#"{"variables": "hunter2"#), b"{}");
    assert_eq!(&*without_variables(b"{ }"), b"{ }");
}

#[test]
#[ignore = "needs the public payloads in PITCREW_TEST_DATA"]
fn gitlabs_own_examples_get_the_right_answer() {
    let dir =
        std::path::PathBuf::from(std::env::var_os("PITCREW_TEST_DATA").unwrap()).join("webhooks/gitlab");
    for (file, edit, as_it_is, once_edited) in [
        ("job", ("/object_kind", json!(null)), "unsupported_event", "unsupported_event"),
        (
            "pipeline.success",
            ("/object_attributes/status", json!("failed")),
            "non_failure_completion on test",
            "failed on test",
        ),
        (
            "merge_request",
            ("/object_attributes/action", json!("merge")),
            "unsupported_event",
            "pull_request_closed on ms-viewport",
        ),
        (
            "note.merge_request",
            ("/object_attributes/note", json!("/pitcrew go")),
            "no_command",
            "1 asks on 1: go",
        ),
    ] {
        let body = std::fs::read(dir.join(format!("{file}.json"))).unwrap();
        assert_eq!(gist(read(&body)), as_it_is);
        assert_eq!(gist(read(&edited(serde_json::from_slice(&body).unwrap(), &[edit]))), once_edited);
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_damaged_payload_never_panics_or_yields_an_unsafe_name(at in 0usize..340, with in "[\"{}:,0-9a-z/.\\\\]{0,4}") {
        let mut text = failure().to_string();
        text.replace_range(at..at + 1, &with);
        let _ = without_variables(text.as_bytes());
        if let Ok(Event::Failed(failure)) = read(text.as_bytes()) {
            prop_assert!(failure.repo_ref.repo.split('/').all(|part| !matches!(part, "" | "." | "..")));
            prop_assert!(failure.sha.bytes().all(|byte| byte.is_ascii_hexdigit()));
        }
    }
}
