//! Checking a GitHub webhook's signature, and reading what it asks for.

use std::borrow::Cow;

use hmac::{Hmac, KeyInit, Mac};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use sha2::Sha256;

use super::shapes::{Id, Run};
use crate::{Failure, PipelineState, RepoName};

/// Far above what git and GitHub allow, and within what an index entry holds.
const MAX_BRANCH_BYTES: usize = 1024;

/// Checks `X-Hub-Signature-256` against the raw body, in constant time.
pub fn verify(secret: &SecretString, signature: &[u8], body: &[u8]) -> bool {
    let digest = signature.strip_prefix(b"sha256=").and_then(|digest| hex::decode(digest).ok());
    let mac = Hmac::<Sha256>::new_from_slice(secret.expose_secret().as_bytes()).ok();
    digest.zip(mac).is_some_and(|(digest, mac)| mac.chain_update(body).verify_slice(&digest).is_ok())
}

/// The JSON in a body, which a hook may be set to send as the form field `payload`.
pub fn json_of(body: &[u8]) -> Cow<'_, [u8]> {
    let Some(encoded) = body.strip_prefix(b"payload=") else { return body.into() };
    let spaced: Vec<u8> = encoded.iter().map(|&byte| if byte == b'+' { b' ' } else { byte }).collect();
    percent_encoding::percent_decode(&spaced).collect::<Vec<_>>().into()
}

#[derive(Debug, PartialEq, Eq)]
pub enum Event {
    Failed(Failure),
    Ignored { repo: Option<RepoName>, reason: &'static str },
}

#[derive(Deserialize)]
struct Payload {
    action: Option<String>,
    workflow_run: Option<Run>,
    check_suite: Option<Run>,
    repository: Option<Repository>,
    installation: Option<Id>,
}

/// Other events are read no further than this, whatever else they hold.
#[derive(Deserialize)]
struct AnyPayload {
    repository: Option<serde_json::Value>,
}

#[derive(Deserialize)]
struct Repository {
    id: Option<u64>,
    full_name: Option<String>,
}

/// An error says what is wrong with the body.
pub fn read(event: &str, json: &[u8]) -> Result<Event, String> {
    let malformed = |error: serde_json::Error| format!("the body is not a GitHub payload in JSON: {error}");
    if !json.trim_ascii_start().starts_with(b"{") {
        return Err("the body is not a JSON object".into());
    }
    if !matches!(event, "workflow_run" | "check_suite") {
        let payload: AnyPayload = serde_json::from_slice(json).map_err(malformed)?;
        let repo = payload.repository.and_then(|repo| repo["full_name"].as_str()?.to_owned().try_into().ok());
        return Ok(Event::Ignored {
            repo,
            reason: if event == "ping" { "ping" } else { "unsupported_event" },
        });
    }

    let payload: Payload = serde_json::from_slice(json).map_err(malformed)?;
    let (home, name) = payload.repository.map_or((None, None), |repo| (repo.id, repo.full_name));
    let repo = RepoName::try_from(name.unwrap_or_default());
    let ignored = |reason| Ok(Event::Ignored { repo: repo.clone().ok(), reason });
    let is_run = event == "workflow_run";
    let run = if is_run { payload.workflow_run } else { payload.check_suite };
    let run = run.ok_or_else(|| format!("the payload has no `{event}`"))?;
    if payload.action.as_deref() != Some("completed") {
        return ignored("not_completed");
    }
    let mut pipeline = run.pipeline(home).ok_or_else(|| format!("`{event}.id` is missing"))?;
    if pipeline.state != PipelineState::Failed {
        return ignored("non_failure_completion");
    }
    if pipeline.from_fork {
        return ignored("fork");
    }
    let branch = match run.head_branch {
        // A fork's check suite has no branch either.
        None => return ignored("no_branch"),
        Some(branch) if is_branch(&branch) => branch,
        Some(_) => return Err(format!("`{event}.head_branch` is not a branch name")),
    };
    pipeline.run = pipeline.run.filter(|_| is_run);
    pipeline.name.retain(|c| !c.is_control());
    Ok(Event::Failed(Failure {
        repo: repo.map_err(|expected| format!("`repository.full_name`: {expected}"))?,
        branch,
        sha: run
            .head_sha
            .unwrap_or_default()
            .try_into()
            .map_err(|expected| format!("`{event}.head_sha`: {expected}"))?,
        pipeline,
        installation: payload.installation.and_then(|installation| installation.id),
    }))
}

/// Those of git's rules that matter in a URL or a row.
fn is_branch(name: &str) -> bool {
    name.len() <= MAX_BRANCH_BYTES
        && !name.contains(|c: char| c.is_ascii_control())
        && name.split('/').all(|part| !part.is_empty() && !part.starts_with('.'))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    fn failure() -> Value {
        json!({
            "action": "completed",
            "repository": {"id": 1, "full_name": "acme/shop"},
            "installation": {"id": 9},
            "workflow_run": {
                "id": 5, "check_suite_id": 6, "run_attempt": 2, "name": "CI", "status": "completed", "conclusion": "failure",
                "head_branch": "main", "head_sha": "a".repeat(40), "head_repository": {"id": 1},
            },
        })
    }

    fn with(pointer: &str, value: Value) -> Result<Event, String> {
        let mut payload = failure();
        *payload.pointer_mut(pointer).unwrap() = value;
        read("workflow_run", payload.to_string().as_bytes())
    }

    fn reason(pointer: &str, value: Value) -> String {
        match with(pointer, value) {
            Ok(Event::Failed(_)) => "failed".into(),
            Ok(Event::Ignored { reason, .. }) => reason.into(),
            Err(error) => error,
        }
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
        assert_eq!(reason("/workflow_run/conclusion", json!("timed_out")), "failed");
        for conclusion in [json!("cancelled"), json!("action_required"), json!("brand_new"), json!(null)] {
            assert_eq!(reason("/workflow_run/conclusion", conclusion), "non_failure_completion");
        }
        assert_eq!(reason("/action", json!("requested")), "not_completed");
        assert_eq!(reason("/workflow_run/head_repository/id", json!(2)), "fork");
        assert_eq!(reason("/workflow_run/head_branch", json!(null)), "no_branch");
    }

    #[test]
    fn nulls_are_read_and_bad_names_are_named() {
        for optional in ["name", "run_attempt", "check_suite_id", "head_repository", "status"] {
            assert_eq!(reason(&format!("/workflow_run/{optional}"), json!(null)), "failed");
        }
        assert_eq!(reason("/installation", json!(null)), "failed");
        assert!(reason("/repository/full_name", json!("../../x")).contains("full_name"));
        assert!(reason("/workflow_run/head_sha", json!("--upload-pack=x")).contains("head_sha"));
        assert!(reason("/workflow_run/head_branch", json!("a/../b")).contains("head_branch"));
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
                prop_assert_eq!(failure.repo.matches('/').count(), 1);
                prop_assert!(failure.sha.bytes().all(|byte| byte.is_ascii_hexdigit()));
            }
        }
    }
}
