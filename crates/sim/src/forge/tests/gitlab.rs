//! What only GitLab does.

use std::time::Duration;

use aws_lc_rs::hmac;
use base64::{Engine, engine::general_purpose::STANDARD};

use super::*;

#[tokio::test]
async fn a_delivery_is_signed_as_standard_webhooks_say() {
    let forge = FakeForge::start(Kind::GitLab).await.unwrap();
    let delivery = forge.delivery_at("Pipeline Hook", "{}", 1000);
    let key = STANDARD.decode(forge.webhook_secret().strip_prefix("whsec_").unwrap()).unwrap();
    let tag =
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), format!("{}.1000.{{}}", delivery.id).as_bytes());
    let signature = ("webhook-signature".to_owned(), format!("v1,{}", STANDARD.encode(tag)));
    assert!(delivery.headers.contains(&signature));
    assert!(!delivery.with_secret_token().headers.contains(&signature));
}

#[tokio::test]
async fn requests_are_refused_as_gitlab_refuses_them() {
    let site = Site::start(Kind::GitLab).await;
    site.write("fix/a", "1").await;
    assert_eq!(site.get("repository/branches/fix/a").await.0, 404);
    assert_eq!(site.get("repository/branches/fix%2Fa").await.0, 200);
    assert_eq!(site.get("repository/files/src%2Fa%20b.txt/raw?ref=HEAD").await.0, 200);
    assert_eq!(site.get("merge_requests?state=open").await.0, 400);
    assert_eq!(send(site.request(Method::GET, "/projects", "wrong")).await.0, 401);

    let opening = json!({"title": "T", "source_branch": "fix/a", "target_branch": "main"});
    let untyped = site.as_person(Method::POST, "merge_requests").body(opening.to_string());
    assert_eq!(send(untyped).await, (400, json!({"error": "source_branch is missing"})));
    assert_eq!(site.post("merge_requests", opening.clone()).await.0, 201);
    let (status, refusal) = site.post("merge_requests", opening.clone()).await;
    assert!(status == 409 && refusal["message"][0].as_str().unwrap().ends_with("!1"));

    site.forge.inject("GET", "/pipelines", Fault::PrimaryRateLimit { reset_in: Duration::from_secs(7) });
    let limited = site.as_person(Method::GET, "pipelines").send().await.unwrap();
    assert!(limited.status() == 429 && limited.headers()["retry-after"] == "7");
    site.forge.deny_permission("api");
    assert_eq!(site.post("merge_requests", opening).await.1["error"], "insufficient_scope");
    assert_eq!(site.get("merge_requests/1").await.0, 200);
}

#[tokio::test]
async fn quick_actions_run_outside_code() {
    let site = Site::start(Kind::GitLab).await;
    site.write("topic", "1").await;
    let description = "/\rMerge\n/usr/bin/env\n````\n```\n/close\n````\n /lock\n```a`\n/label ~bug";
    let opening =
        json!({"title": "T", "source_branch": "topic", "target_branch": "main", "description": description});
    site.post("merge_requests", opening).await;
    assert_eq!(site.post("merge_requests/1/notes", json!({"body": "/approve"})).await.0, 202);
    site.post("merge_requests/1/notes", json!({"body": "Hello\n/close"})).await;
    assert_eq!(site.forge.quick_actions(), ["/Merge", "/label ~bug", "/approve", "/close"]);
    let (_, notes) = site.get("merge_requests/1/notes").await;
    assert_eq!((&notes[0]["body"], column(&notes, "system")), (&json!("Hello"), json!([false, true])));
}

#[tokio::test]
async fn a_retry_keeps_the_pipeline_and_replaces_its_failed_jobs() {
    let site = Site::start(Kind::GitLab).await;
    let mut spec = RunSpec::failed("main", site.write("main", "1").await, "boom");
    spec.jobs.extend((0..20).map(|n| JobSpec::passed(format!("job {n}"))));
    let run = site.repo.add_run(spec);
    let pipeline = format!("pipelines/{}", run.id());
    for (page, next) in [(1, "2"), (2, "")] {
        let response =
            site.as_person(Method::GET, &format!("{pipeline}/jobs?page={page}")).send().await.unwrap();
        assert_eq!(response.headers()["x-next-page"], next);
    }
    let failed = async || column(&site.get(&format!("{pipeline}/jobs?scope[]=failed")).await.1, "id");
    let (before, ended) = (failed().await, body(&run.event())["object_attributes"]["finished_at"].clone());
    let trace = site.as_person(Method::GET, &format!("jobs/{}/trace", before[0])).send().await.unwrap();
    assert!(trace.text().await.unwrap().contains("Z 01O boom\n"));

    for _ in 0..2 {
        assert_eq!(site.post(&format!("{pipeline}/retry"), json!({})).await.0, 201);
    }
    assert_eq!((run.attempt(), failed().await), (2, json!([])));
    run.finish_rerun("failure");
    assert!(failed().await[0].as_u64() > before[0].as_u64());
    assert_ne!(body(&run.event())["object_attributes"]["finished_at"], ended);
}

#[tokio::test]
async fn some_pipelines_are_found_only_by_asking_for_them() {
    let site = Site::start(Kind::GitLab).await;
    let (target, source) = (site.repo.head("main").await.unwrap(), site.write("topic", "1").await);
    let iid = site.repo.open_pull_request("topic", "main").await.unwrap();
    let merged = site.repo.trial_merge(iid).await.unwrap();
    let parent = site.repo.add_run(RunSpec { pull_request: Some(iid), ..RunSpec::passed("topic", &merged) });
    let child =
        site.repo.add_run(RunSpec { parent: Some(parent.id()), ..RunSpec::failed("topic", &merged, "") });
    site.repo.set_status(&source, "other", "running");

    let list = async |path: &str, field| column(&site.get(path).await.1, field);
    assert_eq!(list(&format!("pipelines?sha={source}"), "source").await, json!(["external"]));
    assert_eq!(list(&format!("pipelines?sha={merged}"), "ref").await, json!(["refs/merge-requests/1/merge"]));
    assert_eq!(list("merge_requests/1/pipelines", "status").await, json!(["running", "success"]));
    assert_eq!(list("pipelines?source=parent_pipeline", "id").await, json!([child.id()]));
    let bridged = list(&format!("pipelines/{}/bridges", parent.id()), "downstream_pipeline").await;
    assert_eq!(bridged[0]["status"], "failed");
    assert_eq!(body(&parent.event())["object_attributes"]["ref"], "topic");
    assert_eq!(
        site.get(&format!("repository/commits/{merged}")).await.1["parent_ids"],
        json!([target, source])
    );
}

#[tokio::test]
async fn a_commit_goes_only_where_its_request_expects() {
    let site = Site::start(Kind::GitLab).await;
    let start = site.write("main", "1").await;
    let commit = async |start_sha: Option<&str>, action: Value| {
        let new =
            json!({"branch": "fix", "start_sha": start_sha, "commit_message": "Fix", "actions": [action]});
        let (status, answer) = site.post("repository/commits", new).await;
        answer[if status == 201 { "id" } else { "message" }].as_str().unwrap().to_owned()
    };
    let update = json!({
        "action": "update",
        "file_path": "b",
        "content": "Mg==",
        "encoding": "base64",
        "last_commit_id": start,
    });
    assert!(commit(None, update.clone()).await.contains("when you are on a branch"));
    let sha = commit(Some(&start), update.clone()).await;
    assert!(site.repo.is_signed(&sha) && site.repo.pushes()[0].new == sha);
    assert_eq!(site.repo.read("fix", "b").await.unwrap(), b"2");
    assert!(commit(Some(&start), update.clone()).await.contains("'fix' already exists"));
    assert!(commit(None, update).await.contains("has changed since"));
    assert!(
        commit(None, json!({"action": "create", "file_path": "b", "content": ""}))
            .await
            .contains("already exists")
    );
    commit(None, json!({"action": "chmod", "file_path": "b", "execute_filemode": true})).await;
    assert!(site.repo.git(&["ls-tree", "fix", "b"]).await.unwrap().starts_with(b"100755"));
}
