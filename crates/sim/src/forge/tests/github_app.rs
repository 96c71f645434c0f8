//! What only a GitHub App can do.

use url::{Url, form_urlencoded};

use super::*;
use crate::{fleet::until, server::Port};

#[tokio::test]
async fn a_commit_is_signed_only_if_it_names_no_author() {
    let site = Site::start(Kind::GitHub).await;
    site.repo.require_signed_commits();
    let (base, token) = (site.write("main", "1").await, site.token(json!({})).await.unwrap());
    let call = async |method, path: &str, body: Value| {
        send(site.request(method, &format!("/repos/acme/shop/git/{path}"), &token).json(&body)).await
    };
    let create = async |path, body| call(Method::POST, path, body).await.1["sha"].clone();
    let blob = create("blobs", json!({"content": "Mg==", "encoding": "base64"})).await;
    let entry = |path, sha: &Value| json!({"path": path, "mode": "100644", "type": "blob", "sha": sha});
    for entry in [entry("absent", &Value::Null), entry("c", &json!("1".repeat(40)))] {
        assert_eq!(call(Method::POST, "trees", json!({"base_tree": base, "tree": [entry]})).await.0, 422);
    }
    let tree =
        create("trees", json!({"base_tree": base, "tree": [entry("b", &Value::Null), entry("c/d", &blob)]}))
            .await;
    let commit = async |author| {
        create("commits", json!({"message": "Fix", "tree": tree, "parents": [base], "author": author})).await
    };
    let branch =
        async |sha: Value| call(Method::POST, "refs", json!({"ref": "refs/heads/fix/a", "sha": sha})).await.0;
    assert_eq!(branch(commit(json!({"name": "A", "email": "a@example.com"})).await).await, 422);
    assert_eq!(branch(commit(Value::Null).await).await, 201);
    assert_eq!(
        (site.repo.read("fix/a", "b").await, site.repo.read("fix/a", "c/d").await),
        (None, Some(b"2".into()))
    );
    let (_, refusal) =
        call(Method::PATCH, "refs/heads/fix/a", json!({"sha": commit(Value::Null).await})).await;
    assert_eq!(refusal["message"], "Update is not a fast forward");
    assert_eq!(site.repo.pushes().len(), 1);
}

#[tokio::test]
async fn a_missed_delivery_is_sent_again_with_its_guid() {
    let site = Site::start(Kind::GitHub).await;
    let port = Port::bind().unwrap();
    site.forge.set_hook_url(&port.url);
    let _receiver = port.serve(async |_| crate::server::json_response(202, &json!({})));
    let missed = site.forge.delivery("ping", "{}");
    site.forge.miss(&missed);
    site.forge.miss(&site.forge.delivery("ping", "{}"));
    let jwt = site.jwt(540);
    let newest = || site.request(Method::GET, "/app/hook/deliveries?per_page=1", &jwt);
    let link = newest().send().await.unwrap().headers()["link"].to_str().unwrap().to_owned();
    let (_, older) = send(site.client.get(link[1..].split('>').next().unwrap()).bearer_auth(&jwt)).await;
    let attempts = format!("/app/hook/deliveries/{}/attempts", older[0]["id"]);
    assert_eq!(send(site.request(Method::POST, &attempts, &jwt)).await.0, 202);
    let redelivered = async || Some(send(newest()).await.1[0].clone()).filter(|it| it["redelivery"] == true);
    let attempt = until("the redelivery", redelivered).await.unwrap();
    assert_eq!((&attempt["guid"], &attempt["status_code"]), (&json!(missed.id), &json!(202)));
}

#[tokio::test]
async fn a_manifest_decides_what_the_app_may_do() {
    let site = Site::start(Kind::GitHub).await;
    let server = site.forge.server_url();
    let submit = async |event| {
        let manifest = json!({
            "url": server,
            "redirect_url": format!("{server}/back"),
            "hook_attributes": {"url": format!("{server}/hook")},
            "default_permissions": {"pull_requests": "write"},
            "default_events": [event],
        });
        let form = form_urlencoded::Serializer::new(String::new())
            .append_pair("manifest", &manifest.to_string())
            .finish();
        site.client.post(format!("{server}/settings/apps/new?state=s")).body(form).send().await.unwrap()
    };
    assert_eq!(submit("issue_comment").await.status(), 422);
    let back: Url = submit("pull_request").await.url().clone();
    let code = back.query().unwrap().strip_prefix("code=").unwrap().strip_suffix("&state=s").unwrap();
    let convert = || site.client.post(format!("{}/app-manifests/{code}/conversions", site.forge.api_url()));
    assert_eq!(send(convert()).await.1["pem"], site.forge.app_private_key());
    assert_eq!(send(convert()).await.0, 404);
    assert_eq!(site.token(json!({"permissions": {"contents": "read"}})).await, Err(422));
}

#[tokio::test]
async fn actions_show_in_a_commits_checks_and_not_in_its_status() {
    let site = Site::start(Kind::GitHub).await;
    let sha = site.write("main", "1").await;
    site.repo.add_run(RunSpec::passed("main", &sha));
    site.repo.add_external_check("main", &sha, "lint", "Unhappy");
    let checks = site.get(&format!("commits/{sha}/check-runs")).await.1;
    assert_eq!(column(&checks["check_runs"], "conclusion"), json!(["failure", "success"]));
    assert_eq!(site.get(&format!("commits/{sha}/status")).await.1["state"], "pending");
    site.repo.set_status(&sha, "other", "failure");
    site.repo.set_status(&sha, "other", "success");
    assert_eq!(site.get(&format!("commits/{sha}/status")).await.1["state"], "success");
    for (since, found) in [("2000-01-01T00:00:00Z", 1), ("2999-01-01", 0), ("2000-01-01T00:00:00+00:00", 0)] {
        assert_eq!(site.get(&format!("actions/runs?created=>={since}")).await.1["total_count"], found);
    }
}
