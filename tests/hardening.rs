//! What a deployment relies on: secrets in files and in rotation, TLS, patience with bad clients, and its own files.

use std::{fs, net::TcpListener, process::Command, time::Duration};

use pitcrew_sim::fleet::{Fleet, Postgres, Replica};
use serde_json::Value;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::timeout,
};

use crate::harness::*;

#[tokio::test]
async fn secrets_in_files_do_their_work_and_stay_out_of_the_sandbox() {
    let dir = tempfile::tempdir().unwrap();
    let folder = dir.path().to_str().unwrap();
    let look = format!("cd {folder}; cat notes GITHUB_* DATABASE_URL | tr a-z A-Z; cat copy");
    let mut shop = Shop::new(vec![bash(&look), edit(), publish()]).await;
    let mut secrets = shop.forge().env();
    secrets.retain(|(name, _)| name.ends_with("_KEY") || name.ends_with("_SECRET"));
    secrets.push(("DATABASE_URL".into(), shop.database_url.clone()));
    for (name, value) in secrets {
        fs::write(dir.path().join(&name), format!("{value}\n").replace('\n', "\r\n")).unwrap();
        shop.unset(&name);
        shop.set(&format!("{name}_FILE"), format!("{folder}/{name}"));
    }
    fs::write(dir.path().join("notes"), "in plain view\n").unwrap();
    fs::write(dir.path().join("copy"), shop.forge().webhook_secret()).unwrap();
    assert!(Command::new("chmod").args(["-R", "a+rX", folder]).status().unwrap().success());
    shop.set("PITCREW_SANDBOX_PATHS", folder);

    let repair = shop.run_repair().await;
    shop.expect_pull_request(&repair).await;
    let heard = shop.model_heard(1);
    assert!(heard.contains("IN PLAIN VIEW") && heard.contains("[REDACTED]"), "{heard}");
    for hidden in ["PRIVATE KEY", "POSTGRES:", &shop.forge().webhook_secret().to_uppercase()] {
        assert!(!heard.to_uppercase().contains(hidden), "{heard}");
    }
}

#[tokio::test]
async fn both_secrets_of_a_rotation_are_good_until_it_ends() {
    let mut fleet = Fleet::new(&BINARY, &POSTGRES, &[Kind::GitHub, Kind::GitLab]).await.unwrap();
    let [github, gitlab] = [0, 1].map(|n| fleet.forges[n].delivery("ping", r#"{"object_kind": "push"}"#));
    let by_token = gitlab.with_secret_token();
    let senders = [
        ("GITHUB_WEBHOOK_SECRET", fleet.forges[0].webhook_secret(), github),
        ("GITLAB_SIGNING_TOKEN", fleet.forges[1].webhook_secret(), gitlab),
        ("GITLAB_SECRET_TOKEN", by_token.headers.last().unwrap().1.clone(), by_token),
    ];
    let other = "whsec_b3RoZXIgc2VjcmV0";
    // Which of the current and the previous secret is the senders'.
    for (ours, status) in [([false, true], 200), ([true, false], 200), ([false, false], 401)] {
        for (name, secret, _) in &senders {
            let [current, previous] = ours.map(|is_ours| if is_ours { secret.as_str() } else { other });
            fleet.set(name, current);
            fleet.set(&format!("{name}_PREVIOUS"), previous);
        }
        let server = fleet.serve(0).await.unwrap();
        for (name, _, delivery) in &senders {
            let url = server.webhook_url(delivery.kind);
            assert_eq!(delivery.send(&url).await.unwrap().0, status, "{name} {ours:?}");
            assert_eq!(delivery.with_bad_signature().send(&url).await.unwrap().0, 401);
            if ours[1] {
                server.wait_for_log(&format!("still uses {name}_PREVIOUS")).await.unwrap();
            }
        }
    }
}

/// Restarts the Postgres in the working folder so that TCP takes TLS and a password, and nothing else.
const WITH_TLS: &str = r#"
new() { name=$1; shift; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout $name.key -out $name.crt -subj /CN=$name "$@"; }
cd data; new ca; new stranger
new server -CA ca.crt -CAkey ca.key -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE
printf 'local all all trust\nhostssl all all 127.0.0.1/32 password\n' > pg_hba.conf
chown --reference . server.*; chmod 600 server.key
[ $(id -u) != 0 ] || as="setpriv --reuid $(stat -c %u .) --regid $(stat -c %g .) --clear-groups"
$as "$0" restart -D . -l ../log -o "-c ssl=on -c listen_addresses=127.0.0.1 -p $1 -k $(dirname $PWD)"
"#;

#[tokio::test]
async fn postgres_over_tls_is_verified() {
    let postgres = Postgres::start(&BINARY).unwrap();
    let mut fleet = Fleet::new(&BINARY, &postgres, &[Kind::GitHub]).await.unwrap();
    execute(&fleet.db, "ALTER ROLE pitcrew PASSWORD 'from a file'").await;
    let (home, pg_ctl) = (postgres.socket().with_file_name(""), postgres.program("pg_ctl").unwrap());
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    // The folder's janitor looks for the socket of the usual port.
    std::os::unix::fs::symlink(format!(".s.PGSQL.{port}"), home.join("alias")).unwrap();
    let script = format!("{WITH_TLS}\nmv ../alias ../.s.PGSQL.5432");
    let output = Command::new("sh").args(["-ec", &script]).arg(pg_ctl).arg(&port).current_dir(&home).output();
    assert!(output.as_ref().unwrap().status.success(), "{output:?}");

    fs::write(fleet.dir().join("password"), "from a file\n").unwrap();
    fleet.set("PGPASSWORD_FILE", "password");
    let url = |host: &str, ca: &str| {
        let ca = home.join("data").join(ca);
        format!("postgres://pitcrew@{host}:{port}/postgres?sslmode=verify-full&sslrootcert={}", ca.display())
    };
    // The server's authority is also the system's, which must not count beside an `sslrootcert`.
    fleet.set("SSL_CERT_FILE", home.join("data/ca.crt").display().to_string());
    fleet.set("DATABASE_URL", format!("postgres://pitcrew@localhost:{port}/postgres?sslmode=verify-full"));
    assert!(fleet.command(&["migrate"]).output().unwrap().status.success());
    for (host, ca, cause) in [
        ("localhost", "stranger.crt", "UnknownIssuer"),
        ("127.0.0.1", "ca.crt", "not valid for name"),
        ("localhost", "absent.crt", "No such file"),
    ] {
        fleet.set("DATABASE_URL", url(host, ca));
        let output = fleet.command(&["serve", "--workers", "0"]).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && said.contains(cause) && said.contains("sslrootcert"), "{said}");
    }
    fleet.set("DATABASE_URL", url("localhost", "ca.crt"));
    let server = fleet.serve(1).await.unwrap();
    let ping = fleet.forge().delivery("ping", "{}");
    assert_eq!(ping.send(server.webhook_url(Kind::GitHub)).await.unwrap().0, 200);
}

/// A client that sends this much, and then nothing.
async fn stall(server: &Replica, bytes: impl AsRef<[u8]>) -> TcpStream {
    let mut client = TcpStream::connect(server.url("").trim_start_matches("http://")).await.unwrap();
    // The server may hang up half way.
    let _ = client.write_all(bytes.as_ref()).await;
    client
}

/// All that the server says before it hangs up.
async fn last_words(mut client: TcpStream) -> String {
    let mut heard = Vec::new();
    let _ = timeout(Duration::from_secs(60), client.read_to_end(&mut heard)).await.expect("it is still open");
    String::from_utf8_lossy(&heard).into()
}

const HALF_A_HEAD: &str = "POST /webhooks/github HTTP/1.1\r\nHost: x\r\n";
const HEALTH: &str = "GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n";

fn all_but_the_last_byte(size: usize) -> String {
    format!("{HALF_A_HEAD}Connection: close\r\nContent-Length: {size}\r\n\r\n{}", " ".repeat(size - 1))
}

#[tokio::test]
async fn a_webhook_gets_past_clients_that_hold_every_connection_and_all_the_memory() {
    let mut fleet = Fleet::new(&BINARY, &POSTGRES, &[Kind::GitHub]).await.unwrap();
    let deadlines = ["HEADER", "BODY", "IDLE"].map(|part| format!("PITCREW_{part}_TIMEOUT_SECONDS"));
    fleet.set_all(deadlines.clone().map(|name| (name, "3600".into())));
    fleet.set("PITCREW_MAX_CONNECTIONS", "8");
    fleet.set("PITCREW_MAX_WEBHOOK_BYTES", "1048576");
    let server = fleet.serve(0).await.unwrap();
    let url = server.webhook_url(Kind::GitHub);

    // Four such bodies fit, and there are connections to spare.
    let mut uploads = Vec::new();
    for _ in 0..5 {
        uploads.push(stall(&server, all_but_the_last_byte(1 << 20)).await);
    }
    assert_eq!(last_words(uploads.remove(0)).await, "");
    let mut newest = uploads.pop().unwrap();
    newest.write_all(b" ").await.unwrap();
    assert_has(last_words(newest).await, "401 Unauthorized");

    let mut idlers = Vec::new();
    for opening in ["", HALF_A_HEAD, HEALTH, &all_but_the_last_byte(2)].repeat(4) {
        idlers.push(stall(&server, opening).await);
    }
    let large = fleet.forge().delivery("ping", format!("{{}}{}", " ".repeat(1_000_000)));
    assert_eq!(large.send(&url).await.unwrap().0, 200);
    assert_eq!(last_words(idlers.remove(0)).await, "");
    server.wait_for_log("closed the stalest connections").await.unwrap();

    // More real ones than there are connections: they queue, and none is lost.
    let burst: Vec<_> = (0..40).map(|_| fleet.forge().delivery("ping", "{}")).collect();
    let answers = futures_util::future::try_join_all(burst.iter().map(|it| it.send(&url))).await.unwrap();
    assert!(answers.iter().all(|(status, _)| *status == 200), "{answers:?}");

    fleet.set_all(deadlines.map(|name| (name, "1".into())));
    let server = fleet.serve(0).await.unwrap();
    let padded = format!("{HALF_A_HEAD}Cookie: {}", "x".repeat(32 * 1024 - HALF_A_HEAD.len() - 8));
    let late = [
        ("", ""),
        (HALF_A_HEAD, ""),
        (HEALTH, "200 OK"),
        (&all_but_the_last_byte(2), "408"),
        (&padded, "431"),
    ];
    let ends = late
        .map(async |(opening, answer)| assert_has(last_words(stall(&server, opening).await).await, answer));
    futures_util::future::join_all(ends).await;
}

#[tokio::test]
async fn the_autoscalers_query_counts_the_work_that_more_workers_would_help() {
    let manifest: Value =
        serde_saphyr::from_str(include_str!("../deploy/kubernetes/keda/scaler.yaml")).unwrap();
    let query = manifest["spec"]["triggers"][0]["metadata"]["query"].as_str().unwrap();
    let mut shop = Shop::new(good_model()).await;
    shop.only_receive().await;
    let reader =
        sqlx::postgres::PgPoolOptions::new().max_connections(1).connect(&shop.database_url).await.unwrap();
    execute(&reader, "SET ROLE pitcrew_reader").await;
    assert_eq!(column(&reader, query).await, ["0"]);

    for branch in ["one", "two"] {
        let run = shop.break_branch(branch).await;
        shop.deliver(&run.event()).await;
    }
    assert_eq!(column(&reader, query).await, ["2"]);
    // A job that runs keeps its worker, and a paused one asks for none.
    let (_gate, _worker) = (shop.model.hold(0), shop.worker(1).await.unwrap());
    shop.wait_for("SELECT running FROM ops.queues WHERE kind = 'repair'", &["1"]).await;
    execute(&shop.db, "SELECT ops.pause('repair')").await;
    assert_eq!(column(&reader, query).await, ["1"]);
}

#[test]
fn completions_and_man_pages_know_the_commands() {
    let dir = tempfile::tempdir().unwrap();
    let script = r#"source <("$0" completions bash); COMP_WORDS=(pitcrew db ba) COMP_CWORD=2
        _pitcrew pitcrew ba db; echo "${COMPREPLY[@]}"; "$0" man new/man1; cat new/man1/pitcrew{,-db-backup}.1"#;
    let output = Command::new("bash").args(["-ec", script]).arg(*BINARY).current_dir(&dir).output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(said.starts_with("backup\n") && said.contains("pg_restore"), "{output:?}");
}
