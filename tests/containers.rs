//! The same contract under podman, with images made of this machine's own programs.

use std::{fs, process, time::Duration};

use pitcrew_sandbox::{Command, Exit, Needs, SandboxError};
use pitcrew_sim::{fleet::until, model::Turn};
use tempfile::TempDir;

use crate::{
    egress::{Listener, ask_proxy},
    harness::*,
    instances::*,
    services::start,
};

/// Asks for no more than a build machine has: crun refuses mixed control groups, and podman raises its limits.
const CONF: &str = r#"[containers]
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
[engine]
runtime = "runc"
"#;

/// Removed when dropped.
pub struct Image {
    name: String,
    conf: String,
    _dir: TempDir,
}

impl Image {
    pub fn of(programs: &str) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let name = format!("localhost/pitcrew-test-{}", rand::random::<u64>());
        fs::write(dir.path().join("containers.conf"), CONF).unwrap();
        let build = format!(
            r"umask 022; mkdir root; cd root; echo {name} > name; ln -s usr/bin bin
            for it in {programs}; do cp -L --parents /usr/bin/$it $(ldd /usr/bin/$it | grep -o '/[^ ]*') .; done
            tar -c . | podman import --quiet --change ENV=FROM_IMAGE=yes - {name} >/dev/null"
        );
        assert!(
            process::Command::new("sh").args(["-ec", &build]).current_dir(&dir).status().unwrap().success()
        );
        Self { name, conf: dir.path().join("containers.conf").to_str().unwrap().into(), _dir: dir }
    }

    fn variables(&self) -> Vec<(&str, String)> {
        let mut all: Vec<_> =
            ["HOME", "XDG_RUNTIME_DIR"].map(|name| (name, std::env::var(name).unwrap_or_default())).into();
        all.extend([("PATH", "/usr/sbin:/usr/bin".into()), ("CONTAINERS_CONF", self.conf.clone())]);
        all.extend([("PITCREW_SANDBOX", "podman".into()), ("PITCREW_SANDBOX_IMAGE", self.name.clone())]);
        all
    }

    pub async fn site(&self, more: &[(&str, &str)]) -> Site {
        let own = self.variables();
        let own = own.iter().map(|(name, value)| (*name, &**value));
        Site::new(&own.chain(more.iter().copied()).collect::<Vec<_>>()).await
    }

    async fn expect_no_container(&self) {
        let none = async || {
            let mut list = tokio::process::Command::new("podman");
            let list = list.args(["ps", "--all", "--format", "{{.Image}}"]).output().await.unwrap();
            (list.status.success() && !String::from_utf8_lossy(&list.stdout).contains(&self.name))
                .then_some(())
        };
        until("the containers to go", none).await.unwrap();
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        let _ = process::Command::new("podman").args(["rmi", "--force", &self.name]).output();
    }
}

#[tokio::test]
#[ignore = "needs podman and runc"]
async fn a_container_is_confined_and_leaves_only_by_the_proxy() {
    let (image, listener) = (Image::of("bash cat env grep ls"), Listener::start().await);
    let host = format!("worker.internal:{}", listener.port);
    let site =
        image.site(&[("PITCREW_SANDBOX_PRIVATE_HOSTS", &host), ("HTTP_PROXY", "a:canary@127.0.0.1:1")]).await;
    let room = site.room(&[&host]).await;
    let probe = format!(
        r"[ $UID = 0 ] && echo LEAK root
        grep -E '^Cap.*[1-9a-f]0*$|NoNewPrivs:.0' /proc/self/status
        env | grep canary
        grep : /proc/net/dev | grep -v lo:
        (exec 3<>/dev/tcp/127.0.0.1/{}) 2>/dev/null && echo LEAK network
        for path in /x /usr/x /run/x /dev/x; do (: > $path) 2>/dev/null && echo LEAK $path; done
        cat > input; echo $(< input) $FROM_IMAGE $PWD $HOSTNAME $1 > /dev/stderr; exit 125",
        listener.port
    );
    let output =
        room.run(Command { input: b"in", arguments: &["a b"], ..Command::new(&probe) }).await.unwrap();
    assert_eq!(String::from_utf8_lossy(&output.bytes), "in yes /workspace/repo sandbox a b\n");
    assert_eq!(output.exit, Exit::Code(125));

    let both = format!(r"GET http://{host}/ HTTP/1.1\r\n\r\nCONNECT worker.internal:443 HTTP/1.1\r\n\r\n");
    assert_has(ask_proxy(&room, &both).await, "hello\nHTTP/1.1 403");
    assert_eq!(room.take_refusals()[0].host, "worker.internal");
    assert_eq!(sh(&room.copy(site.place()).await.unwrap(), "cat input").await, "in");
    drop(room);
    image.expect_no_container().await;
}

#[tokio::test]
#[ignore = "needs podman and runc"]
async fn containers_have_services_and_limits() {
    let image = Image::of("bash cat head perl sleep yes");
    let limits = [("PITCREW_SANDBOX_MEMORY_MIB", "32"), ("PITCREW_SANDBOX_DISK_MIB", "16")];
    let site = image.site(&[limits[0], limits[1], ("PITCREW_SANDBOX_OUTPUT_BYTES", "9000000")]).await;
    let room = site.room(&[]).await;
    let server = r#"perl -e 'socket(S, 2, 1, 0); bind(S, pack("S n C4 x8", 2, 8000, 127, 0, 0, 1)) or die;
        listen(S, 1); while (accept(C, S)) { print C "served"; close C }'"#;
    let services = start(&room, &[server]).await.unwrap();
    assert_eq!(sh(&room, "cat </dev/tcp/127.0.0.1/8000").await, "served");
    services.stop().await;
    assert!(!exit_of(&room, "cat </dev/tcp/127.0.0.1/8000").await.passed());

    for (script, exit) in [
        ("perl -e '$x = q(x) x 60e6; sleep 600'", Exit::OutOfMemory),
        ("head -c 20M /dev/zero > /tmp/big; sleep 600", Exit::OutOfDisk),
        ("yes", Exit::TooMuchOutput),
    ] {
        assert_eq!(exit_of(&room, script).await, exit);
    }
    for milliseconds in [0, 20, 60, 150, 400] {
        let run = room.run(Command::new("sleep 600"));
        assert!(tokio::time::timeout(Duration::from_millis(milliseconds), run).await.is_err());
    }
    drop(room);
    image.expect_no_container().await;
}

#[tokio::test]
#[ignore = "needs podman and runc"]
async fn an_image_that_cannot_be_used_says_why() {
    let (image, bare) = (Image::of("bash"), Image::of("cat"));
    let site = image.site(&[("PITCREW_SANDBOX_IMAGES", "localhost/pitcrew-*")]).await;
    for (name, is_objected_to, cure) in [
        ("localhost/other", true, "PITCREW_SANDBOX_IMAGES"),
        ("--privileged", true, "no image name"),
        ("localhost/pitcrew-absent", false, "podman pull localhost/pitcrew-absent"),
        (&bare.name, false, "it has no bash"),
    ] {
        let needs = Needs { image: Some(name.into()), ..Needs::default() };
        assert_eq!(site.sandbox.objection(&needs).is_some(), is_objected_to);
        match site.sandbox.instance(site.place(), &needs).await.err().unwrap() {
            SandboxError::Unfit(said) => assert_has(said, cure),
            other => panic!("{other}"),
        }
    }
    bare.expect_no_container().await;
}

#[tokio::test]
#[ignore = "needs podman and runc"]
async fn containers_die_with_their_worker() {
    let image = Image::of("bash cat sh sleep");
    let seconds = format!("600.{}", rand::random::<u32>());
    let mut shop = Shop::new(vec![bash(&format!("sleep {seconds}")), Turn::text("Done.")]).await;
    for (name, value) in image.variables() {
        shop.set(name, if name == "PATH" { format!("/usr/local/bin:{value}") } else { value });
    }
    shop.start_repair().await;
    let sleeps = || !processes_with(&format!("sleep\0{seconds}")).is_empty();
    until("the command to run", async || sleeps().then_some(())).await.unwrap();
    shop.server = None;
    image.expect_no_container().await;
    assert!(!sleeps());
}

#[tokio::test]
async fn bubblewrap_ignores_an_image_and_a_missing_engine_is_named() {
    let needs = Needs { image: Some("not an image".into()), ..Needs::default() };
    assert_eq!(Site::new(&[]).await.sandbox.objection(&needs), None);
    let missing = Site::start(&[("PITCREW_SANDBOX", "docker"), ("PATH", "/nonexistent")]).await;
    assert_has(missing.err().unwrap().to_string(), "`docker` is not on PATH");
}
