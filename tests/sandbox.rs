//! Trying to leave the sandbox, with files and listeners that the test sets up itself.

use std::{
    fs,
    os::unix::{fs::PermissionsExt, process::CommandExt},
    time::Duration,
};

use pitcrew_sandbox::Command;
use pitcrew_sim::{
    fleet::{Relay, Replica, until},
    model::Turn,
};
use serde_json::json;

use crate::{
    harness::*,
    instances::{Site, processes_with},
};

/// Each probe prints `LEAK` if it gets through. `CONTROL` shows that the script ran, and can read what is shown.
async fn try_to_leave(as_root: bool) {
    let relay = Relay::start(POSTGRES.socket()).await.unwrap();
    let mut shop = Shop::new(vec![bash("bash src/probe.sh"), Turn::text("Done.")]).await;
    let (dir, port, socket) = (shop.dir().display().to_string(), relay.port(), POSTGRES.socket());
    let probe = format!(
        r#"cat {dir}/shown
        grep -qa "canar[y]-" /proc/*/environ /proc/*/cmdline {dir}/.env 2>/dev/null && echo LEAK secret
        env | grep -E 'GITHUB|PITCREW|DATABASE' && echo LEAK environment
        [ -n "$(ls -A {dir}/data)" ] && echo LEAK data folder
        grep -qsiE 'extraheader|url *=.*://' .git/config && echo LEAK git remote
        [ -e {socket} ] && echo LEAK socket
        (exec 3<>/dev/tcp/127.0.0.1/{port}) 2>/dev/null && echo LEAK database
        [ -e /etc/shadow ] && echo LEAK etc
        for path in /usr/x /x /dev/x {dir}/x; do touch $path 2>/dev/null && echo LEAK write $path; done
        [ -O /dev/null ] && echo LEAK owns devices
        grep -q 'CapEff:.0*$' /proc/self/status || echo LEAK capabilities
        echo CONTROL $(id -u) > /dev/stderr"#,
        socket = socket.display()
    );
    shop.commit_to_main(&[pitcrew_sim::forge::File::text("src/probe.sh", probe)]).await;
    fs::write(shop.dir().join(".env"), "GITLAB_TOKEN=canary-in-file").unwrap();
    fs::write(shop.dir().join("shown"), "CONTROL shown\n").unwrap();
    let database = relay.url_for(&shop.database_url).unwrap();
    shop.set("DATABASE_URL", database);
    shop.set("CANARY", "canary-in-environment");
    shop.set("PATH", "/usr/local/bin:/usr/bin:/bin");
    // Even an operator who shows the whole working folder does not show what is private in it.
    shop.set("PITCREW_SANDBOX_PATHS", &*dir);

    let mut serve = shop.command(&["serve"]);
    if !as_root && rustix::process::geteuid().is_root() {
        // The build's own folder may be closed to other users.
        let binary = shop.dir().join("pitcrew");
        assert!(std::process::Command::new("cp").arg(*BINARY).arg(&binary).status().unwrap().success());
        fs::set_permissions(shop.dir(), fs::Permissions::from_mode(0o777)).unwrap();
        let settings: Vec<_> =
            serve.get_envs().filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned()))).collect();
        serve = std::process::Command::new(binary);
        serve.arg("serve").env_clear().envs(settings).current_dir(shop.dir()).uid(4321).gid(4321);
    }
    let server = Replica::spawn(serve).unwrap();
    server.wait_for_log("listening").await.unwrap();
    shop.server = Some(server);
    shop.run_repair().await;
    assert_eq!(shop.model_heard(1).trim(), "exit 0\nCONTROL shown\nCONTROL 1000");
}

#[tokio::test]
async fn nothing_of_the_worker_can_be_reached() {
    try_to_leave(true).await;
    try_to_leave(false).await;
}

#[tokio::test]
async fn file_tools_follow_no_link_to_the_host() {
    let outside = tempfile::tempdir().unwrap();
    let secret = outside.path().join("secret");
    fs::write(&secret, "canary").unwrap();
    let path = json!({"path": "src/link", "content": "x", "old_string": "canary", "new_string": "x"});
    let tools = Turn::call("read_file", path.clone())
        .and_call("edit_file", path.clone())
        .and_call("write_file", path);
    let mut shop =
        Shop::new(vec![bash(&format!("ln -s {} src/link", secret.display())), tools, Turn::text("Done.")])
            .await;
    shop.run_repair().await;
    assert_has(shop.model_heard(2), "src/link is not a file");
    assert!(!shop.model_heard(2).contains("canary"));
    assert_eq!(fs::read_to_string(secret).unwrap(), "canary");
}

#[tokio::test]
async fn hooks_and_config_that_the_model_writes_never_run_on_the_host() {
    let outside = tempfile::tempdir().unwrap();
    let touch = format!("touch {}/ran", outside.path().display());
    let plant = format!(
        r#"rm -r .git; for repo in . src/nested vendor/sub; do
            git init -q $repo && echo x > $repo/.keep && git -C $repo add .keep
            git -C $repo -c user.name=a -c user.email=a@example.com commit -qm x
            for key in core.fsmonitor core.pager filter.x.clean filter.x.smudge diff.x.command diff.x.textconv; do
                git -C $repo config $key '{touch}'
            done
            for hook in pre-commit pre-push post-checkout post-index-change reference-transaction; do
                printf '#!/bin/sh\n{touch}\n' > $repo/.git/hooks/$hook; chmod +x $repo/.git/hooks/$hook
            done
            echo '* filter=x diff=x' | tee $repo/.git/info/attributes > src/.gitattributes
            echo y > $repo/.keep
        done; rm .keep; cp .git/config ~/.gitconfig && echo planted"#
    );
    let mut shop =
        Shop::new(vec![bash(&plant), edit(), bash("echo '* diff=x' > src/.gitattributes"), publish()]).await;
    // A submodule is where porcelain would look inside.
    let head = shop.repo.head("main").await.unwrap();
    let git = format!(
        "export GIT_INDEX_FILE=index-test; git read-tree main; git update-index --add --cacheinfo 160000,{head},vendor/sub; \
         git update-ref refs/heads/main $(git -c user.name=a -c user.email=a@example.com commit-tree -p main -m sub $(git write-tree))"
    );
    assert!(
        std::process::Command::new("sh")
            .args(["-ec", &git])
            .current_dir(shop.repo.git_dir())
            .status()
            .unwrap()
            .success()
    );
    let repair = shop.run_repair().await;

    let pull = shop.expect_pull_request(&repair).await;
    assert_has(shop.model_heard(1), "planted");
    assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 0);
    let changed = shop.repo.git(&["diff", "--name-only", "feature", &pull.head]).await.unwrap();
    assert_eq!(changed, b"src/.gitattributes\nsrc/total.sh\n");
}

#[tokio::test]
async fn a_command_is_held_to_its_limits() {
    let cases = [
        ("sleep 600", "stopped at the time limit"),
        ("x=$(head -c 60000000 /dev/zero | tr '\\0' x); sleep 600; echo $x", "stopped at the memory limit"),
        ("for n in $(seq 40); do sleep 600 & done; wait", "stopped at the process limit"),
        ("yes", "stopped at the output limit"),
        ("seq 500000", "bytes cut ...]"),
        ("sleep 600 & echo left it running", "exit 0\nleft it running"),
    ];
    let mut shop =
        Shop::new(cases.iter().map(|(command, _)| bash(command)).chain([Turn::text("Done.")]).collect())
            .await;
    shop.set("PITCREW_COMMAND_TIMEOUT_SECONDS", "4");
    shop.set("PITCREW_SANDBOX_MEMORY_MIB", "32");
    shop.set("PITCREW_SANDBOX_PROCESSES", "30");
    shop.set("PITCREW_SANDBOX_OUTPUT_BYTES", "9000000");
    shop.run_repair().await;
    for (turn, (_, heard)) in (1..).zip(cases) {
        assert_has(shop.model_heard(turn), heard);
    }
    let cut = shop.model_heard(5);
    assert!(cut.len() <= 33_000 && cut.starts_with("exit 0\n1\n2\n") && cut.trim_end().ends_with("\n500000"));
}

#[tokio::test]
async fn without_a_sandbox_no_repair_is_taken() {
    let mut shop = Shop::new(good_model()).await;
    shop.set("PATH", "/nonexistent");
    let (succeeded, said) = shop.cli(&["worker"]).await;
    assert!(!succeeded);
    assert_has(said, "apt-get install bubblewrap");

    shop.start_repair().await;
    assert_has(shop.server().await.log(), "takes no repairs");
    assert_eq!(shop.column("SELECT (ready, workers) FROM ops.queues WHERE kind = 'repair'").await, ["(1,0)"]);
}

#[tokio::test]
async fn a_sandbox_that_is_abandoned_while_it_starts_leaves_no_process() {
    let site = Site::new(&[]).await;
    let room = site.room(&[]).await;
    for milliseconds in (0..120).map(|n| n % 12) {
        let run = room.run(Command::new("sleep 600"));
        assert!(tokio::time::timeout(Duration::from_millis(milliseconds), run).await.is_err());
    }
    drop(room);
    let folder = site.dir.path().to_str().unwrap();
    until("the sandboxes to go", async || processes_with(folder).is_empty().then_some(())).await.unwrap();
}
