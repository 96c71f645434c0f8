//! The benchmark against a server that it did not start.

use std::net::TcpListener;

use pitcrew_sim::fleet::{Fleet, until};

use super::{BenchFolder, ends, refusal};
use crate::harness::*;

on_both_forges!(a_server_of_ones_own_serves_one_run_after_another);

async fn a_server_of_ones_own_serves_one_run_after_another(kind: Kind) {
    let (bench_folder, mut fleet) = (BenchFolder::new(), Fleet::new(&BINARY, &POSTGRES, &[]).await.unwrap());
    let free = [(); 3].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let ([port, forge, model], database) =
        (free.map(|it| it.local_addr().unwrap().port()), fleet.database_url.clone());
    let run = |dir: &str, key: &str| {
        let mut command = bench_folder.shop(&format!(
            "--mock-model --check --forge {} --server-url http://127.0.0.1:{port} --forge-port {forge} \
             --model-port {model} --webhook-secret whsec_{} --repo Team/Till --artifact-dir {dir}",
            kind.name(),
            key.repeat(32),
        ));
        command.env("DATABASE_URL", &database);
        command
    };
    let start = async {
        let settings =
            until("server.env", async || Some(bench_folder.read("a/server.env")).filter(|it| !it.is_empty()));
        for (name, value) in settings.await.unwrap().lines().filter_map(|line| line.split_once('=')) {
            fleet.set(name, value.trim_matches('\''));
        }
        fleet.set("PORT", port.to_string());
        fleet.serve(1).await.unwrap()
    };
    let mut first = run("a", "A");
    let (_, _server) = tokio::join!(ends(0, &mut first), start);
    assert_has(ends(0, &mut run("b", "A")).await["rows"][0]["prUrl"].to_string(), "/team/till-");
    assert_eq!(column(&fleet.db, "SELECT state FROM ops.repairs").await, ["verified", "verified"]);

    assert_has(refusal(&mut run("c", "B")).await, "the server has other settings");
    assert_has(refusal(run("c", "A").env_remove("DATABASE_URL")).await, "Set DATABASE_URL");
}
