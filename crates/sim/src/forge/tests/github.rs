//! What only GitHub does.

use std::time::Duration;

use jsonwebtoken::{Algorithm, EncodingKey, Header};

use super::*;

impl Site {
    pub fn jwt(&self, lifetime: i64) -> String {
        let now = chrono::Utc::now().timestamp();
        let claims = json!({"iss": self.forge.app_id(), "iat": now - 60, "exp": now + lifetime});
        let key = EncodingKey::from_rsa_pem(self.forge.app_private_key().as_bytes()).unwrap();
        jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, &key).unwrap()
    }

    pub async fn token(&self, request: Value) -> Result<String, u16> {
        let jwt = self.jwt(540);
        let (_, installation) = send(self.request(Method::GET, "/repos/acme/shop/installation", &jwt)).await;
        let path = format!("/app/installations/{}/access_tokens", installation["id"]);
        let (status, body) = send(self.request(Method::POST, &path, &jwt).json(&request)).await;
        body["token"].as_str().map(str::to_owned).ok_or(status)
    }
}

#[tokio::test]
async fn git_fetches_by_sha_and_pushes_from_a_shallow_clone() {
    let site = Site::start(Kind::GitHub).await;
    let sha = site.repo.commit("main", "Second", &[File::text("b", "b")]).await.unwrap();
    site.repo.commit("main", "Third", &[File::deleted("b")]).await.unwrap();
    let remote = site.remote(&site.token(json!({})).await.unwrap());
    let reader = site.remote(&site.token(json!({"permissions": {"contents": "read"}})).await.unwrap());
    let clone = tempfile::tempdir().unwrap();
    let dir = clone.path();
    git(dir, &["init", "-q"]).await.unwrap();
    assert!(git(dir, &["fetch", &site.remote("wrong"), &sha]).await.unwrap_err().contains("Authentication"));
    assert!(git(dir, &["fetch", &remote, &"1".repeat(40)]).await.unwrap_err().contains("not our ref"));
    git(dir, &["fetch", "--depth=1", &reader, &sha]).await.unwrap();
    git(dir, &["checkout", "-q", &sha]).await.unwrap();

    std::fs::write(dir.join("b"), "fixed").unwrap();
    git(dir, &["commit", "-am", "Fix"]).await.unwrap();
    assert!(git(dir, &["push", &reader, "HEAD:refs/heads/fix/a"]).await.unwrap_err().contains("403"));
    site.forge.inject("POST", "git-receive-pack", Fault::After(502));
    assert!(git(dir, &["push", &remote, "HEAD:refs/heads/fix/a"]).await.unwrap_err().contains("502"));
    assert_eq!(site.repo.read("fix/a", "b").await.unwrap(), b"fixed");

    std::fs::write(dir.join(".github/workflows/ci.yml"), "on: never\n").unwrap();
    git(dir, &["commit", "-am", "Change the workflow"]).await.unwrap();
    let refusal = git(dir, &["push", &remote, "HEAD:refs/heads/fix/a"]).await.unwrap_err();
    assert!(
        refusal.contains("(refusing to allow a GitHub App to create or update workflow `.git"),
        "{refusal}"
    );
    let new = site.repo.head("fix/a").await.unwrap();
    assert_eq!(site.repo.pushes(), [Push { reference: "refs/heads/fix/a".into(), old: "0".repeat(40), new }]);
    git(dir, &["push", &site.remote(&site.forge.personal_token()), "HEAD:refs/heads/fix/a"]).await.unwrap();
}

#[tokio::test]
async fn git_clones_enough_branches_to_gzip_its_request() {
    let site = Site::start(Kind::GitHub).await;
    for n in 0..30 {
        site.repo.commit(&format!("topic-{n}"), "Work", &[]).await.unwrap();
    }
    let clone = tempfile::tempdir().unwrap();
    git(clone.path(), &["clone", &site.remote(&site.forge.personal_token()), "."]).await.unwrap();
    assert_eq!(site.repo.branches().await.unwrap().len(), 31);
}

#[tokio::test]
async fn tokens_reach_only_what_they_were_given() {
    let site = Site::start(Kind::GitHub).await;
    site.forge.create_repo("acme/other").await.unwrap();
    let status = async |path, token: &str| send(site.request(Method::GET, path, token)).await.0;
    assert_eq!(status("/repos/acme/shop/installation", &site.jwt(900)).await, 401);
    assert_eq!(site.token(json!({"repositories": ["acme/shop"]})).await, Err(422));

    let token =
        site.token(json!({"repositories": ["shop"], "permissions": {"contents": "read"}})).await.unwrap();
    assert_eq!(status("/repos/acme/shop/git/ref/heads/main", &token).await, 200);
    assert_eq!(status("/repos/acme/shop/pulls", &token).await, 403);
    assert_eq!(status("/repos/acme/other", &token).await, 404);
    site.forge.revoke_tokens();
    assert_eq!(status("/repos/acme/shop", &token).await, 401);

    site.forge.deny_permission("actions");
    assert_eq!(site.token(json!({"permissions": {"actions": "read"}})).await, Err(422));
    site.forge.set_token_lifetime(Duration::ZERO);
    assert_eq!(status("/repos/acme/shop", &site.token(json!({})).await.unwrap()).await, 401);
}

#[tokio::test]
async fn contents_come_in_each_of_their_shapes() {
    let site = Site::start(Kind::GitHub).await;
    let files = [File::bytes("big", vec![0; (1 << 20) + 1]), File::symlink("link", "nowhere")];
    site.repo.commit("topic", "More", &files).await.unwrap();
    assert_eq!(site.get("contents/src/a%20b.txt").await.1["content"], "b25lCg==\n");
    assert_eq!(site.get("contents/src").await.1[0]["path"], "src/a b.txt");
    assert_eq!(site.get("contents/big").await.0, 404);
    assert_eq!(site.get("contents/big?ref=topic").await.1["encoding"], "none");
    assert_eq!(site.get("contents/link?ref=topic").await.1["type"], "symlink");
}

#[tokio::test]
async fn pull_requests_are_refused_as_github_refuses_them() {
    let site = Site::start(Kind::GitHub).await;
    site.repo.commit("topic", "Work", &[File::text("b", "b")]).await.unwrap();
    let open = async |head, base| site.post("pulls", json!({"title": "T", "head": head, "base": base})).await;
    assert_eq!(open("gone", "main").await.1["errors"][0]["field"], "head");
    assert_eq!(open("main", "topic").await.1["errors"][0]["message"], "No commits between topic and main");
    assert_eq!(open("topic", "main").await.0, 201);
    let (_, refusal) = open("acme:topic", "main").await;
    assert_eq!(refusal["errors"][0]["message"], "A pull request already exists for acme:topic.");
    assert_eq!(site.get("pulls?head=other").await.1[0]["number"], 1);
    assert_eq!(site.get("pulls?head=acme:other").await.1, json!([]));
    assert_eq!(site.post("issues/1/comments", json!({"body": "x".repeat(65_537)})).await.0, 422);
    site.repo.delete_branch("topic").await.unwrap();
    assert_eq!(site.repo.pull_requests()[0].state, "closed");
}

#[tokio::test]
async fn a_run_serves_its_log_and_reruns_once() {
    let site = Site::start(Kind::GitHub).await;
    let run = site.repo.add_run(RunSpec::failed("main", site.repo.head("main").await.unwrap(), "boom"));
    let (_, jobs) = site.get(&format!("actions/runs/{}/jobs", run.id())).await;
    let logs = format!("actions/jobs/{}/logs", jobs["jobs"][0]["id"]);
    let response = site.as_person(Method::GET, &logs).send().await.unwrap();
    assert_eq!(send(site.client.get(response.url().clone()).bearer_auth("forwarded")).await.0, 403);
    let log = response.bytes().await.unwrap();
    assert!(log.starts_with("\u{feff}20".as_bytes()) && log.ends_with(b"Z boom\n"));
    run.expire_logs();
    assert_eq!(site.get(&logs).await.0, 410);

    let rerun = format!("actions/runs/{}/rerun-failed-jobs", run.id());
    assert_eq!(site.post(&rerun, json!({})).await.0, 201);
    assert_eq!(site.post(&rerun, json!({})).await.0, 403);
    run.finish_rerun("success");
    let event = body(&run.event());
    assert_eq!(event["workflow_run"]["run_attempt"], 2);
    assert_eq!(event["workflow_run"]["conclusion"], "success");
}

#[tokio::test]
async fn a_parked_request_takes_effect_after_its_client_has_died() {
    let site = Site::start(Kind::GitHub).await;
    let before = site.forge.hold("POST", "/comments", When::Before);
    let after = site.forge.hold("POST", "/comments", When::After);
    let request = site.as_person(Method::POST, "commits/main/comments").json(&json!({"body": "Hello"}));
    let client = tokio::spawn(request.send());
    before.reached().await;
    client.abort();
    assert!(client.await.is_err() && site.repo.comments().is_empty());
    drop(before);
    after.reached().await;
    assert_eq!(site.repo.comments()[0].body, "Hello");
}
