//! `pitcrew github-app`: registering an App by its manifest, and checking one.

use std::{fs, os::unix::fs::PermissionsExt, process::Stdio};

use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};

use crate::harness::*;

/// What a browser does with the page: it posts the form, and follows the redirect back.
async fn confirm(url: &str) -> String {
    let page = http().get(url).send().await.unwrap().text().await.unwrap();
    let attribute = |name: &str| {
        let text = page.split(&format!("{name}=\"")).nth(1).unwrap().split('"').next().unwrap();
        text.replace("&quot;", "\"").replace("&#34;", "\"").replace("&#39;", "'").replace("&amp;", "&")
    };
    let form = url::form_urlencoded::Serializer::new(String::new())
        .append_pair("manifest", &attribute("value"))
        .finish();
    let post = http().post(attribute("action")).header("content-type", "application/x-www-form-urlencoded");
    assert!(post.body(form).send().await.unwrap().status().is_success());
    attribute("action")
}

#[tokio::test]
async fn an_app_made_by_the_manifest_flow_can_repair() {
    for (owner, route) in
        [(&[][..], "/settings/apps/new"), (&["--owner", "acme"], "/organizations/acme/settings")]
    {
        let mut shop = Shop::new(good_model()).await;
        let arguments =
            [&["github-app", "setup", "--port", "0", "--webhook-base-url", "https://example.com"], owner]
                .concat();
        let mut setup =
            tokio::process::Command::from(shop.command(&arguments)).stdout(Stdio::piped()).spawn().unwrap();
        let (mut output, mut said) = (BufReader::new(setup.stdout.take().unwrap()), String::new());
        output.read_line(&mut said).await.unwrap();
        assert_has(confirm(said.split(' ').nth(1).unwrap()).await, route);
        output.read_to_string(&mut said).await.unwrap();
        assert!(setup.wait().await.unwrap().success());
        assert_eq!(
            shop.forge().manifests()[0]["hook_attributes"]["url"],
            "https://example.com/webhooks/github"
        );

        for file in
            fs::read_dir(shop.dir().join("var/github-app")).unwrap().map(|entry| entry.unwrap().path())
        {
            assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
            if file.extension().unwrap() == "env" {
                fs::copy(file, shop.dir().join(".env.local")).unwrap();
            }
        }
        ["GITHUB_APP_ID", "GITHUB_APP_PRIVATE_KEY", "GITHUB_WEBHOOK_SECRET"]
            .into_iter()
            .for_each(|name| shop.unset(name));
        let (succeeded, said) = shop.cli(&["github-app", "check", "acme/shop"]).await;
        assert!(succeeded, "{said}");
        let repair = shop.run_repair().await;
        shop.expect_pull_request(&repair).await;
    }
}

#[tokio::test]
async fn check_names_what_is_missing() {
    let shop = Shop::new(good_model()).await;
    shop.forge().deny_permission("pull_requests");
    let (succeeded, said) = shop.cli(&["github-app", "check", "acme/shop"]).await;
    assert!(
        !succeeded && said.lines().any(|line| line.contains("pull_requests") && line.contains("missing")),
        "{said}"
    );
}
