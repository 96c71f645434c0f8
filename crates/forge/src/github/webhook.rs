//! Checking a GitHub webhook's signature, and reading what it asks for.

use std::borrow::Cow;

use hmac::{Hmac, KeyInit, Mac};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, de::IgnoredAny};
use sha2::Sha256;

use super::{
    app::EVENTS,
    shapes::{Branch, Id, Note, Repository, Run, repo_name},
};
use crate::{
    Event, Provider,
    event_source::{EventSource, payload},
    request::{self, NewComment},
};

/// Checks `X-Hub-Signature-256` against the raw body, in constant time.
pub fn verify(secret: &SecretString, signature: &[u8], body: &[u8]) -> bool {
    let digest = signature.strip_prefix(b"sha256=").and_then(|digest| hex::decode(digest).ok());
    let mac = Hmac::<Sha256>::new_from_slice(secret.expose_secret().as_bytes()).ok();
    digest.zip(mac).is_some_and(|(digest, mac)| mac.chain_update(body).verify_slice(&digest).is_ok())
}

/// Returns the JSON in a body, which a hook may be set to send as the form field `payload`.
pub fn json_of(body: &[u8]) -> Cow<'_, [u8]> {
    let Some(encoded) = body.strip_prefix(b"payload=") else { return body.into() };
    let spaced: Vec<u8> = encoded.iter().map(|&byte| if byte == b'+' { b' ' } else { byte }).collect();
    percent_encoding::percent_decode(&spaced).collect::<Vec<_>>().into()
}

#[derive(Deserialize)]
struct Payload {
    action: Option<String>,
    workflow_run: Option<Run>,
    check_suite: Option<Run>,
    pull_request: Option<Pull>,
    issue: Option<Issue>,
    comment: Option<Note>,
    repository: Option<Repository>,
    installation: Option<Id>,
}

/// The part that is read of the events that Pitcrew ignores.
#[derive(Deserialize)]
struct AnyPayload {
    repository: Option<serde_json::Value>,
}

#[derive(Deserialize)]
struct Pull {
    number: Option<u64>,
    head: Option<Branch>,
}

#[derive(Deserialize)]
struct Issue {
    number: Option<u64>,
    pull_request: Option<IgnoredAny>,
}

/// Reads what a payload reports. The error says what is wrong with it.
pub fn read(event: &str, json: &[u8]) -> Result<Event, String> {
    if !EVENTS.contains(&event) {
        let any: AnyPayload = payload("GitHub", json)?;
        let repo = any.repository.and_then(|repo| repo_name(repo["full_name"].as_str()?).ok());
        return Ok(Event::Ignored {
            repo,
            reason: if event == "ping" { "ping" } else { "unsupported_event" },
        });
    }

    let payload: Payload = payload("GitHub", json)?;
    let (repo_id, name) = payload.repository.map_or((None, None), |repo| (repo.id, repo.full_name));
    let (name, action) = (name.unwrap_or_default(), payload.action.unwrap_or_default());
    let origin = EventSource {
        provider: Provider::GitHub,
        repo: repo_name(&name).map_err(|expected| format!("`repository.full_name`: {expected}")),
        installation: payload.installation.and_then(|installation| installation.id),
    };
    match event {
        "issue_comment" | "pull_request_review_comment" => {
            let issue = payload.issue.filter(|issue| issue.pull_request.is_some());
            let number = issue.map(|issue| issue.number).or(payload.pull_request.map(|pull| pull.number));
            let note = payload.comment.filter(|note| !note.user.as_ref().is_some_and(|user| user.is_bot()));
            let comment = number.filter(|_| action == "created").zip(note).map(|(number, note)| NewComment {
                pull_request: number,
                place: note.path.map(|path| (path, note.line.or(note.original_line))),
                author: note.user.and_then(|user| user.login),
                body: note.body.unwrap_or_default(),
            });
            request::read(origin, comment)
        }
        "status" => super::status::read(origin, json),
        "pull_request" if action == "closed" => {
            let head = payload.pull_request.and_then(|pull| pull.head).filter(|head| head.is_in(&name));
            Ok(origin.changed(head.and_then(|head| head.name), "pull_request_closed"))
        }
        "pull_request" => Ok(origin.ignored("unsupported_event")),
        _ => {
            let run = if event == "workflow_run" { payload.workflow_run } else { payload.check_suite };
            let run = run.ok_or_else(|| format!("the payload has no `{event}`"))?;
            if action != "completed" {
                return Ok(origin.ignored("not_completed"));
            }
            origin.ended(run.into_ended(event, repo_id)?)
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::{edited, gist};

    fn failure() -> Value {
        json!({
            "action": "completed",
            "repository": {"id": 1, "full_name": "acme/shop"},
            "installation": {"id": 9},
            "workflow_run": {
                "id": 5, "check_suite_id": 6, "run_attempt": 2, "name": "CI", "status": "completed", "conclusion": "failure",
                "head_branch": "main", "head_sha": "a".repeat(40), "head_repository": {"id": 1},
                "path": ".github/workflows/ci.yml", "event": "push",
            },
        })
    }

    fn reason(pointer: &str, value: Value) -> String {
        gist(read("workflow_run", &edited(failure(), &[(pointer, value)])))
    }

    #[test]
    fn only_a_whole_right_signature_passes() {
        // RFC 4231, test case 2.
        let signature = "sha256=5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843";
        let check =
            |signature: &str| verify(&"Jefe".into(), signature.as_bytes(), b"what do ya want for nothing?");
        assert!(check(signature));
        assert!((0..signature.len()).all(|length| !check(&signature[..length])));
        assert!(!check(&signature[7..]) && !check(&format!("{signature}00")));
    }

    #[test]
    fn only_a_failed_or_timed_out_run_of_our_own_counts() {
        assert_eq!(reason("/workflow_run/conclusion", json!("timed_out")), "failed on main");
        for conclusion in [json!("cancelled"), json!("action_required"), json!("brand_new"), json!(null)] {
            assert_eq!(reason("/workflow_run/conclusion", conclusion), "non_failure_completion on main");
        }
        assert_eq!(reason("/action", json!("requested")), "not_completed");
        assert_eq!(reason("/workflow_run/head_repository/id", json!(2)), "fork");
        assert_eq!(reason("/workflow_run/head_branch", json!(null)), "no_branch");
    }

    #[test]
    fn nulls_are_read_and_bad_names_are_named() {
        for optional in
            ["name", "run_attempt", "check_suite_id", "head_repository", "status", "path", "event"]
        {
            assert_eq!(reason(&format!("/workflow_run/{optional}"), json!(null)), "failed on main");
        }
        assert_eq!(reason("/installation", json!(null)), "failed on main");
        assert!(reason("/repository/full_name", json!("../../x")).contains("full_name"));
        assert!(reason("/repository/full_name", json!("a/b/c")).contains("full_name"));
        assert!(reason("/workflow_run/head_sha", json!("--upload-pack=x")).contains("head_sha"));
        assert!(reason("/workflow_run/head_branch", json!("a/../b")).contains("head_branch"));
    }

    #[test]
    fn a_run_names_its_workflows_file_and_its_event() {
        let pipeline = |field: &str, value: &str| match read(
            "workflow_run",
            &edited(failure(), &[(&format!("/workflow_run/{field}"), json!(value))]),
        ) {
            Ok(Event::Failed(failure)) => failure.pipeline.unwrap(),
            other => panic!("{other:?}"),
        };
        for (given, path) in [
            ("a/ci.yml", Some("a/ci.yml")),
            ("a/x@2.yaml@refs/heads/b.yml@c", Some("a/x@2.yaml")),
            ("", None),
            ("a\0", None),
        ] {
            assert_eq!(pipeline("path", given).workflow.as_deref(), path);
        }
        assert!(pipeline("event", "pull_request").is_for_pull_request());
        assert!(!pipeline("event", "pull_request_target").is_for_pull_request());
        assert_eq!(pipeline("event", "push\0").trigger.as_deref(), Some("push "));
    }

    #[test]
    fn a_green_run_changes_only_a_branch_of_our_own() {
        for edit in
            [("/workflow_run/head_repository/id", json!(2)), ("/workflow_run/head_branch", json!("a/../b"))]
        {
            let body = edited(failure(), &[("/workflow_run/conclusion", json!("success")), edit]);
            assert_eq!(gist(read("workflow_run", &body)), "non_failure_completion");
        }
    }

    #[test]
    fn only_a_closed_pull_request_of_our_own_changes_its_branch() {
        let repository = json!({"full_name": "acme/shop"});
        let closed = json!({"action": "closed", "repository": repository, "pull_request": {"head": {"ref": "fix", "repo": repository}}});
        let with = |pointer, value| gist(read("pull_request", &edited(closed.clone(), &[(pointer, value)])));
        assert_eq!(with("/action", json!("closed")), "pull_request_closed on fix");
        assert_eq!(with("/action", json!("opened")), "unsupported_event");
        assert_eq!(with("/pull_request/head/repo/full_name", json!("other/shop")), "pull_request_closed");
        assert_eq!(with("/pull_request/head/repo", json!(null)), "pull_request_closed");
    }

    #[test]
    fn only_a_persons_new_comment_on_a_pull_request_asks() {
        let comment = json!({
            "action": "created", "repository": {"full_name": "acme/shop"}, "issue": {"number": 3, "pull_request": {}},
            "comment": {"body": "/pitcrew go", "user": {"login": "dev", "type": "User"}},
        });
        let with =
            |pointer, value| gist(read("issue_comment", &edited(comment.clone(), &[(pointer, value)])));
        assert_eq!(with("/comment/user/type", json!(null)), "dev asks on 3: go");
        assert_eq!(with("/comment/user/type", json!("Bot")), "no_command");
        assert_eq!(with("/action", json!("edited")), "no_command");
        for pointer in ["/issue/pull_request", "/comment/body", "/comment"] {
            assert_eq!(with(pointer, json!(null)), "no_command");
        }
        assert!(with("/comment/user", json!(null)).contains("author"));
    }

    #[test]
    fn a_form_holds_the_same_json() {
        assert_eq!(&*json_of(b"payload=%7B%22a%22%3A+%22b%2Bc%22%7D"), br#"{"a": "b+c"}"#);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_damaged_payload_never_panics_or_yields_an_unsafe_name(at in 0usize..280, with in "[\"{}:,0-9a-z/.\\\\]{0,4}") {
            let mut text = failure().to_string();
            text.replace_range(at..at + 1, &with);
            if let Ok(Event::Failed(failure)) = read("workflow_run", text.as_bytes()) {
                prop_assert_eq!(failure.repo_ref.repo.matches('/').count(), 1);
                prop_assert!(failure.sha.bytes().all(|byte| byte.is_ascii_hexdigit()));
            }
        }
    }
}
