//! The egress proxy, against listeners that each test starts on loopback.

use std::{
    fs,
    path::Path,
    process::Stdio,
    sync::{Arc, Mutex},
};

use pitcrew_sandbox::SandboxInstance;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::TcpListener,
    process::{Child, Command},
};

use crate::{harness::assert_has, instances::*};

/// Plays a site or an upstream proxy, and notes each head that it gets, in lower case.
pub struct Listener {
    pub port: u16,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Listener {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let this = Self { port: listener.local_addr().unwrap().port(), heads: Arc::default() };
        let heads = this.heads.clone();
        tokio::spawn(async move {
            loop {
                let mut stream = BufReader::new(listener.accept().await.unwrap().0);
                let mut head = String::new();
                while stream.read_line(&mut head).await.is_ok_and(|size| size > 0) {
                    if !head.ends_with("\r\n\r\n") {
                        continue;
                    }
                    let head = std::mem::take(&mut head).to_lowercase();
                    heads.lock().unwrap().push(head.clone());
                    let answer = match head.split(' ').collect::<Vec<_>>()[..] {
                        ["connect", ..] => "200 OK\r\n\r\n".into(),
                        [_, path, ..] if path.ends_with("/quote") => {
                            format!("503 No\r\nContent-Length: {}\r\n\r\n{head}", head.len())
                        }
                        _ => "200 OK\r\nContent-Length: 6\r\n\r\nhello\n".into(),
                    };
                    let _ = stream.write_all(format!("HTTP/1.1 {answer}").as_bytes()).await;
                }
            }
        });
        this
    }

    pub fn heads(&self) -> Vec<String> {
        self.heads.lock().unwrap().clone()
    }
}

/// Sends the proxy these bytes, in `printf`'s notation, and returns its answers.
pub async fn ask_proxy(room: &SandboxInstance, bytes: &str) -> String {
    let send = format!("exec 3<>/dev/tcp/127.0.0.1/${{HTTP_PROXY##*:}}; (printf '{bytes}' >&3) || true");
    sh(room, &format!("{send}; cat <&3 || true")).await
}

fn refused(room: &SandboxInstance) -> Vec<String> {
    room.take_refusals().into_iter().map(|refusal| format!("{}: {}", refusal.host, refusal.cure)).collect()
}

#[tokio::test]
async fn a_listed_host_is_reached_and_only_through_the_proxy() {
    let (listed, other) = (Listener::start().await, Listener::start().await);
    let [host, other_host] = [&listed, &other].map(|it| format!("worker.internal:{}", it.port));
    let site = Site::new(&[("PITCREW_SANDBOX_PRIVATE_HOSTS", &format!("{host}, {other_host}"))]).await;
    let room = site.room(&[&host]).await;

    let fetch = format!("curl -sS -H 'Host: elsewhere' http://{host}/a?b; curl -sSp http://{host}/");
    assert_eq!(sh(&room, &fetch).await, "hello\nhello");
    assert!(listed.heads()[0].starts_with(&format!("get /a?b http/1.1\r\nhost: {host}\r\n")));
    assert!(!exit_of(&room, &format!("exec 3<>/dev/tcp/127.0.0.1/{}", listed.port)).await.passed());

    let both = format!(r"GET http://{host}/ HTTP/1.1\r\n\r\nGET http://{other_host}/ HTTP/1.1\r\n\r\n");
    let cure = format!("Add {other_host} to sandboxNetworkAllow in the policy.");
    let answers = ask_proxy(&room, &both).await;
    assert!(answers.contains("hello\nHTTP/1.1 403 ") && answers.ends_with(&cure), "{answers}");
    assert_has(sh(&room, &format!("! curl -sSp http://{other_host}/")).await, "403");
    assert_eq!(refused(&room), [format!("{other_host}: {cure}")]);
    assert!(refused(&room).is_empty() && other.heads().is_empty());
}

#[tokio::test]
async fn a_policy_alone_opens_no_private_address() {
    let listener = Listener::start().await;
    let port = listener.port;
    let site = Site::new(&[]).await;
    for name in ["127.0.0.1", "localhost", "worker.internal", "2130706433", "[::ffff:127.0.0.1]"] {
        let room = site.room(&[&format!("{name}:{port}"), &format!("*:{port}")]).await;
        for request in [format!("CONNECT {name}:{port}"), format!("GET http://{name}:{port}/")] {
            assert_has(ask_proxy(&room, &format!(r"{request} HTTP/1.1\r\n\r\n")).await, "HTTP/1.1 403");
        }
        assert_has(refused(&room).concat(), "PITCREW_SANDBOX_PRIVATE_HOSTS");
    }
    assert!(listener.heads().is_empty());
}

#[tokio::test]
async fn bad_requests_and_endless_refusals_are_bounded() {
    let site = Site::new(&[]).await;
    let room = site.room(&[]).await;
    for (request, status) in [
        (r"\x16\x03\x01 nonsense\r\n\r\n", "400"),
        (r"GET / HTTP/1.1\r\n\r\n", "400"),
        (r"CONNECT worker.internal HTTP/1.1\r\n\r\n", "400"),
        (r"GET http://worker.internal/ HTTP/1.1\r\nX: %0200000d\r\n\r\n", "431"),
    ] {
        assert_has(ask_proxy(&room, request).await, &format!("HTTP/1.1 {status}"));
    }
    assert!(refused(&room).is_empty());

    // Every port is refused by its name, with no connection made.
    sh(&room, "curl -s 'http://worker.internal:[2001-2200]/' >/dev/null").await;
    assert_eq!(refused(&room).len(), 20);
}

#[tokio::test]
async fn the_workers_own_proxy_is_used_and_its_password_stays_outside() {
    let (upstream, direct) = (Listener::start().await, Listener::start().await);
    let url = format!("http://crew:canary%40@127.0.0.1:{}", upstream.port);
    let exempt = format!("localhost:{}", direct.port);
    let site = Site::new(&[
        ("HTTPS_PROXY", &url),
        ("http_proxy", &url),
        ("NO_PROXY", "localhost"),
        ("PITCREW_SANDBOX_PRIVATE_HOSTS", &format!("*.example.test {exempt}")),
    ])
    .await;
    let room = site.room(&["*.example.test", &exempt]).await;
    let fetch = format!(
        "curl -sS http://a.example.test/x; curl -sSp http://b.example.test/y; curl -sS --noproxy '' http://{exempt}/"
    );
    assert_eq!(sh(&room, &fetch).await, "hello\nhello\nhello");
    let [plain, connect, tunnelled] = &upstream.heads()[..] else { panic!("{:?}", upstream.heads()) };
    let credentials = "y3jldzpjyw5hcnla";
    assert!(plain.starts_with("get http://a.example.test/x ") && plain.contains(credentials), "{plain}");
    assert!(connect.starts_with("connect b.example.test:80 ") && connect.contains(credentials), "{connect}");
    assert!(!tunnelled.contains(credentials) && !direct.heads()[0].contains(credentials));

    let look = "env; curl -si http://a.example.test/quote; curl -si -X TRACE http://a.example.test/";
    let seen = sh(&room, look).await.to_lowercase();
    assert!(seen.contains(" 503 ") && seen.contains(" 400 "), "{seen}");
    assert!(!seen.contains("canary") && !seen.contains(credentials), "{seen}");
}

/// Serves a package for each of npm, pip and cargo over TLS, with a certificate that nobody trusts yet.
pub async fn start_mirror(dir: &Path, authorization: Option<&str>) -> (Child, u16) {
    let mut python = Command::new("python3");
    python
        .args(["-c", include_str!("mirror.py")])
        .args(authorization)
        .current_dir(dir)
        .stdout(Stdio::piped())
        .kill_on_drop(true);
    let mut mirror = python.spawn().unwrap();
    let port = mirror.stdout.take().unwrap().read_u16().await.unwrap();
    (mirror, port)
}

#[tokio::test]
async fn package_managers_download_from_the_operators_mirror_once() {
    let dir = tempfile::tempdir().unwrap();
    let (mut mirror, port) = start_mirror(dir.path(), None).await;
    let url = |path| format!("https://localhost:{port}/{path}");
    let (npm, pip, cargo, ca) = (url("npm"), url("simple"), url("index"), dir.path().join("ca-and-key.pem"));
    let toolchains =
        ["PATH", "HOME", "RUSTUP_HOME"].map(|name| (name, std::env::var(name).unwrap_or_default()));
    let mut variables: Vec<_> = toolchains.iter().map(|(name, value)| (*name, &**value)).collect();
    variables.extend([
        ("PITCREW_NPM_MIRROR", &*npm),
        ("PITCREW_PIP_MIRROR", &pip),
        ("PITCREW_CARGO_MIRROR", &cargo),
    ]);

    let untrusting = Site::new(&variables).await;
    let fetch = "curl -sS $PIP_INDEX_URL/tiny/";
    assert_eq!(exit_of(&untrusting.room(&["example.test"]).await, fetch).await.to_string(), "exit 60");

    variables.push(("SSL_CERT_FILE", ca.to_str().unwrap()));
    let site = Site::new(&variables).await;
    let closed = site.room(&[]).await;
    assert!(!exit_of(&closed, fetch).await.passed());
    assert_eq!(closed.take_refusals()[0].host, format!("worker.internal:{port}"));

    let room = site.room(&["example.test"]).await;
    assert!(fs::read_to_string(ca).unwrap().contains("PRIVATE KEY"));
    sh(&room, &format!("{fetch}; ! grep PRIVATE $SSL_CERT_FILE")).await;
    let project = r#"echo '{"dependencies": {"tiny": "1.0.0"}}' > package.json; mkdir src; touch src/lib.rs
        printf '[package]\nname = "a"\n[dependencies]\ntiny = "1"' > Cargo.toml"#;
    let install = "npm install --fetch-retries 0 --no-audit --no-update-notifier; python3 -m pip install -t py tiny; cargo fetch";
    sh(&room, &format!("{project}; {install}; ls node_modules/tiny py/tiny.py")).await;
    sh(&room, "rm -r node_modules; npm ci --cache /tmp/empty --fetch-retries 0 --no-audit --no-update-notifier; ls node_modules/tiny").await;
    assert!(refused(&room).is_empty());

    site.sandbox.cache().keep("shop", &room).await;
    mirror.kill().await.unwrap();
    let next = site.room(&[]).await;
    site.sandbox.cache().lend(&["shop"], &next).await;
    sh(&next, &format!("{project}; npm install --offline; ls node_modules/tiny; cargo fetch --offline"))
        .await;
}
