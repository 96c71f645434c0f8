//! What a run is given: hosts, forwards, variables and files, from listeners and files that each test sets up.

mod integrations;
mod posture;
mod providers;

use std::{fs, os::unix::fs::PermissionsExt, sync::Arc, time::Duration};

use pitcrew::config::{AccessConfig, Env};
use pitcrew_sandbox::{Command, Exit, Needs};
use pitcrew_sim::fleet::{Relay, until};

use crate::{containers::Image, egress::Listener, harness::*, instances::*};

fn access(pairs: &[(&str, &str)]) -> AccessConfig {
    let env = Env::new(pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())));
    let config = AccessConfig::read(&env);
    env.check().unwrap();
    config
}

fn needs(pairs: &[(&str, &str)]) -> Needs {
    Needs { access: Some(Arc::new(access(pairs).run)), ..Needs::default() }
}

#[tokio::test]
async fn a_run_reaches_what_is_listed_for_runs_and_nothing_of_repairs() {
    let (listed, other) = (Listener::start().await, Listener::start().await);
    let database = Relay::start(POSTGRES.socket()).await.unwrap();
    let (port, for_repairs) = (listed.port, format!("worker.internal:{}", other.port));
    let mirror = format!("http://{for_repairs}/npm");
    let site =
        Site::new(&[("PITCREW_SANDBOX_PRIVATE_HOSTS", &for_repairs), ("PITCREW_NPM_MIRROR", &mirror)]).await;
    let url = database.url_for(&POSTGRES.create_database().await.unwrap()).unwrap();
    let needs = needs(&[
        ("PITCREW_RUN_HOSTS", &format!("localhost:{port}, worker.internal:{port}")),
        ("PITCREW_RUN_FORWARDS", &format!("5432=127.0.0.1:{}", database.port())),
        ("PITCREW_RUN_ENV", "DB=READER"),
        ("READER", &url.replace(&format!(":{}", database.port()), ":5432")),
    ]);
    let room = site
        .sandbox
        .instance(site.place(), &Needs { hosts: vec![for_repairs.clone()], ..needs })
        .await
        .unwrap();

    for flags in ["http://localhost", "--noproxy '' http://localhost", "-p http://worker.internal"] {
        assert_eq!(sh(&room, &format!("curl -sS {flags}:{port}")).await, "hello");
    }
    assert_eq!(
        sh(&room, r#"$(ls /usr/lib/postgresql/*/bin/psql | tail -1) "$DB" -Atc 'SELECT 6 * 7'"#).await,
        "42"
    );

    let cure = format!("Have the operator add {for_repairs} to PITCREW_RUN_HOSTS.");
    assert_has(sh(&room, &format!("curl -sS {mirror}")).await, &cure);
    assert_eq!(room.take_refusals()[0].cure, cure);
    assert!(!exit_of(&room, &format!("curl -sS http://localhost:{}", other.port)).await.passed());

    let slow = Command { time: Some(Duration::from_millis(50)), ..Command::new("sleep 600") };
    assert_eq!(room.run(slow).await.unwrap().exit, Exit::TimedOut);
}

async fn variables_files_and_forwards_arrive(site: Site) {
    let (dir, listener) = (tempfile::tempdir().unwrap(), Listener::start().await);
    let at = |name: &str| dir.path().join(name).display().to_string();
    fs::create_dir_all(at("mounted/..data")).unwrap();
    for name in ["config", "beside", "mounted/..data/token"] {
        fs::write(at(name), format!("{name}\n")).unwrap();
        fs::set_permissions(at(name), fs::Permissions::from_mode(0o600)).unwrap();
    }
    std::os::unix::fs::symlink("..data/token", at("mounted/token")).unwrap();
    std::os::unix::fs::symlink("../beside", at("mounted/out")).unwrap();
    let word = format!("canary-{}", rand::random::<u64>());
    let value = format!("it's $HOME \"{word}\"\n`and more`");
    let needs = needs(&[
        ("PITCREW_RUN_FILES", &format!("{}, {}", at("config"), at("mounted"))),
        ("PITCREW_RUN_FORWARDS", &format!("8080=localhost:{}", listener.port)),
        ("PITCREW_RUN_ENV", "PASSWORD=READER, ABSENT"),
        ("PITCREW_REMEDIATION_ENV", "ADMIN"),
        ("READER", &value),
        ("ADMIN", "for remediations"),
    ]);
    let described = needs.access.as_ref().unwrap().describe();
    for part in ["set: PASSWORD.", "empty: ABSENT.", "127.0.0.1:8080 leads to localhost:", &at("config")] {
        assert_has(&described, part);
    }
    assert!(!described.contains(&word));

    let room = site.sandbox.instance(site.place(), &needs).await.unwrap();
    let look = format!(
        r#"cd {}; cat config mounted/token mounted/out 2>/dev/null || :; ls . mounted; (: >> config) 2>/dev/null && echo LEAK write
        bash -c 'echo "$PASSWORD$READER$ADMIN"'
        exec 3<>/dev/tcp/127.0.0.1/8080; printf 'GET / HTTP/1.1\r\n\r\n' >&3; grep -m1 hello <&3"#,
        dir.path().display()
    );
    let files = "config\nmounted/..data/token\n.:\nconfig\nmounted\n\nmounted:\nout\ntoken";
    assert_eq!(sh(&room, &look).await, format!("{files}\n{value}\nhello"));

    let meanwhile = async {
        until("the command to start", async || room.tree().join("started").exists().then_some(()))
            .await
            .unwrap();
        assert_eq!(processes_with(&word), [""; 0]);
        fs::write(room.tree().join("seen"), "").unwrap();
    };
    tokio::join!(sh(&room, ": > started; until [ -e seen ]; do sleep 0.02; done"), meanwhile);
    assert_eq!(sh(&site.room(&[]).await, r#"echo "[$PASSWORD]""#).await, "[]");
}

#[tokio::test]
async fn under_bubblewrap() {
    variables_files_and_forwards_arrive(Site::new(&[]).await).await;
}

#[tokio::test]
#[ignore = "needs podman and runc"]
async fn in_a_container() {
    let image = Image::of("bash cat grep ls sleep");
    variables_files_and_forwards_arrive(image.site(&[]).await).await;
}
