//! Services beside an instance's commands.

use std::{fs, path::Path};

use pitcrew_sandbox::{Exit, SandboxInstance, ServiceFailure, Services};
use pitcrew_sim::fleet::until;

use crate::{harness::assert_has, instances::*};

pub async fn start(room: &SandboxInstance, commands: &[&str]) -> Result<Services, ServiceFailure> {
    room.start_services(&commands.iter().map(|it| it.to_string()).collect::<Vec<_>>()).await.unwrap()
}

#[tokio::test]
async fn tests_get_a_postgres_and_a_new_one_the_next_time() {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let bin = versions.map(|it| it.path().join("bin")).max().unwrap_or(Path::new("/usr/bin").into());
    let site = Site::new(&[("PATH", &format!("{}:/usr/local/bin:/usr/bin", bin.display()))]).await;
    let (room, neighbour) = (site.room(&[]).await, site.room(&[]).await);
    sh(&room, "mkdir /tmp/setup; touch /tmp/setup/kept").await;
    let commands = [
        "initdb -N -D /tmp/setup/pg && pg_ctl start -w -D /tmp/setup/pg -o '-k /tmp' && sleep 0.3 && createdb -h /tmp shop",
        "psql -h localhost shop -c 'CREATE TABLE t AS SELECT 42'",
    ];
    for _ in 0..2 {
        let services = start(&room, &commands).await.unwrap();
        assert_eq!(sh(&room, "psql -h localhost shop -Atc 'TABLE t'").await, "42");
        assert!(!exit_of(&neighbour, "pg_isready -h localhost").await.passed());
        services.stop().await;
        assert_eq!(
            sh(&room, "pg_isready -qh localhost || find /tmp /dev/shm -type f").await,
            "/tmp/setup/kept"
        );
    }
}

#[tokio::test]
async fn a_server_is_waited_for_in_the_foreground_or_the_background() {
    let site = Site::new(&[]).await;
    let room = site.room(&[]).await;
    let mark = format!("mark{}", rand::random::<u64>());
    sh(&room, &format!("mkdir {mark}; echo served > {mark}/page")).await;
    let serve = |port| format!("python3 -m http.server -b 127.0.0.1 -d {mark} {port}");
    let commands = [&*format!("sleep 0.2; {}", serve(8001)), &format!("{} &", serve(8002))];

    let services = start(&room, &commands).await.unwrap();
    assert_eq!(sh(&room, "curl -sS localhost:8002/page 127.0.0.1:8001/page").await, "served\nserved");
    services.stop().await;
    assert_eq!(processes_with(&mark), [""; 0]);
    // Without SO_REUSEADDR, as if the port had never been used.
    sh(&room, "python3 -c 'import socket; socket.socket().bind((\"127.0.0.1\", 8001))'").await;

    drop(start(&room, &commands).await.unwrap());
    until("the services to go", async || processes_with(&mark).is_empty().then_some(())).await.unwrap();
    assert_eq!(room.take_refusals(), []);
}

#[tokio::test]
async fn a_service_that_fails_or_never_listens_is_named_and_the_others_end() {
    let site = Site::new(&[("PITCREW_COMMAND_TIMEOUT_SECONDS", "2")]).await;
    let room = site.room(&[]).await;
    let first = format!("sleep 600.{} & touch /tmp/first", rand::random::<u32>());
    for (command, exit, said) in [
        ("echo no licence; exit 3", Exit::Code(3), "no licence"),
        ("sleep 600", Exit::TimedOut, "end it with `&`"),
    ] {
        let failure = start(&room, &[&first, command, "touch third"]).await.err().unwrap();
        assert_eq!((&*failure.command, failure.output.exit), (command, exit));
        assert_has(String::from_utf8_lossy(&failure.output.bytes), said);
        assert_eq!(processes_with(&first), [""; 0]);
        assert_eq!(sh(&room, "ls -A /tmp; ls").await, "");
    }
}

#[tokio::test]
async fn services_and_commands_share_the_instances_limits() {
    let site =
        Site::new(&[("PITCREW_SANDBOX_PROCESSES", "30"), ("PITCREW_COMMAND_TIMEOUT_SECONDS", "20")]).await;
    let room = site.room(&[]).await;
    let crowd = "for n in {1..18}; do sleep 600 & done";
    let services = start(&room, &[&format!("{crowd}; python3 -m http.server -b 127.0.0.1")]).await.unwrap();
    assert_eq!(exit_of(&room, &format!("{crowd}; wait")).await, Exit::TooManyProcesses);
    services.stop().await;
    sh(&room, &format!("{crowd}; sleep 0.5")).await;
}
