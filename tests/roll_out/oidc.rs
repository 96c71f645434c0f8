//! Sign-in by OpenID Connect, against the provider `oidc-provider`.

use std::{collections::BTreeMap, path::Path, process::Stdio};

use pitcrew_sim::fleet::Replica;
use reqwest::{Client, Response, redirect::Policy};
use serde_json::json;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
};

use crate::harness::*;

/// Nothing is sent here: the visitor takes it to mean the server under test.
const PUBLIC_URL: &str = "http://pitcrew.example.com";
const SECRET: &str = "the-clients-secret";

/// A browser, as far as cookies and redirects go.
struct Visitor {
    account: &'static str,
    cookies: BTreeMap<String, String>,
}

impl Visitor {
    async fn send(&mut self, server: &Replica, method: &str, url: &str) -> Response {
        let url = url
            .strip_prefix(PUBLIC_URL)
            .or(url.starts_with('/').then_some(url))
            .map_or(url.into(), |path| server.url(path));
        let client =
            Client::builder().no_proxy().redirect(Policy::none()).tls_certs_only([]).build().unwrap();
        let cookies: Vec<_> = self.cookies.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let request = client.request(method.parse().unwrap(), url).header("x-account", self.account);
        let answer = request.header("cookie", cookies.join("; ")).send().await.unwrap();
        for line in answer.headers().get_all("set-cookie") {
            let (name, value) = line.to_str().unwrap().split(';').next().unwrap().split_once('=').unwrap();
            self.cookies.insert(name.into(), value.into());
        }
        answer
    }

    /// Goes to the provider, and returns the address to which that sends the visitor back.
    async fn log_in(account: &'static str, server: &Replica) -> (Self, String) {
        let (mut visitor, mut url) =
            (Self { account, cookies: BTreeMap::new() }, "/ui/sign-in/oidc?next=/ui/insights".to_owned());
        while !url.starts_with(PUBLIC_URL) {
            let answer = visitor.send(server, "GET", &url).await;
            let Some(next) = answer.headers().get("location") else {
                panic!("{url}: {}", answer.text().await.unwrap())
            };
            url = answer.url().join(next.to_str().unwrap()).unwrap().into();
        }
        (visitor, url)
    }
}

#[tokio::test]
async fn people_get_the_roles_of_their_groups() {
    let installed = Path::new(env!("CARGO_TARGET_TMPDIR")).join("browser");
    let install = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/browser/install"))
        .arg(&installed)
        .status()
        .await;
    assert!(install.unwrap().success());
    let groups =
        json!({"on-call": ["staff", "sre"], "developer": ["cn=web team", "staff"], "guest": ["other"]});
    let settings =
        json!({"secret": SECRET, "callback": format!("{PUBLIC_URL}/ui/sign-in/callback"), "groups": groups});
    let mut node = Command::new("node");
    node.arg(installed.join("provider.mjs"))
        .arg(settings.to_string())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut provider = node.kill_on_drop(true).spawn().unwrap();
    let mut printed = BufReader::new(provider.stdout.take().unwrap()).lines();
    let issuer = printed.next_line().await.unwrap().unwrap();

    let mut shop = Shop::new(good_model()).await;
    let settings = [
        ("ISSUER", &*issuer),
        ("CLIENT_ID", "pitcrew"),
        ("CLIENT_SECRET", SECRET),
        ("GROUPS", "sre=operator; staff=viewer; cn=web team=maintainer acme/sh*"),
    ];
    shop.set_all(settings.map(|(name, value)| (format!("PITCREW_OIDC_{name}"), value.into())));
    assert_has(shop.cli(&["serve"]).await.1, "also needs PITCREW_PUBLIC_URL");
    shop.set("PITCREW_PUBLIC_URL", PUBLIC_URL);
    let own = shop.run_repair().await.id;
    let other = stock(shop.forge(), "acme/other").await.unwrap();
    let other = shop.repair_run(&break_branch(&other, "feature").await.unwrap()).await.id;
    let server = shop.server.as_ref().unwrap();

    let (mut guest, back) = Visitor::log_in("guest", server).await;
    assert_has(
        guest.send(server, "GET", &back).await.text().await.unwrap(),
        "guest@example.com is in no group",
    );
    let (mut developer, back) = Visitor::log_in("developer", server).await;
    assert_eq!(guest.send(server, "GET", &back).await.status(), 400, "it is another browser's sign-in");
    assert_eq!(guest.send(server, "GET", "/v1/board").await.status(), 401);
    let mut thief = Visitor { account: "", cookies: developer.cookies.clone() };
    assert_eq!(developer.send(server, "GET", &back).await.headers()["location"], "/ui/insights");
    assert_eq!(thief.send(server, "GET", &back).await.status(), 502, "a code is good once");
    for (method, path, status) in [
        ("GET", format!("/ui/repairs/{other}"), 200),
        ("POST", format!("/v1/jobs/{other}/retry"), 403),
        ("POST", format!("/v1/jobs/{own}/retry"), 409),
        ("POST", "/v1/queues/repair/pause".into(), 403),
    ] {
        assert_eq!(developer.send(server, method, &path).await.status(), status, "{path}");
    }

    let (mut on_call, back) = Visitor::log_in("on-call", server).await;
    on_call.send(server, "GET", &back).await;
    assert_eq!(on_call.send(server, "POST", "/v1/queues/repair/pause").await.status(), 200);
    assert_has(&shop.operations().await[0], "on-call@example.com");
    let mut copy = Visitor { account: "", cookies: on_call.cookies.clone() };
    on_call.send(server, "POST", "/ui/sign-out").await;
    assert_eq!(copy.send(server, "GET", "/v1/board").await.status(), 401);
    assert!(!server.log().contains(SECRET));

    shop.set("PITCREW_OIDC_GROUPS", "sre=operator");
    assert_eq!(developer.send(&shop.serve(0).await.unwrap(), "GET", "/v1/board").await.status(), 401);
}
