//! Instances by themselves, with no repair around them: copies, the download cache and limits.

use std::{
    fs,
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::PathBuf,
    sync::atomic::{AtomicUsize, Ordering},
};

use pitcrew::config::{Config, Env};
use pitcrew_sandbox::{Cache, Command, Exit, Needs, Sandbox, SandboxError, SandboxInstance};
use tempfile::TempDir;

use crate::harness::{BINARY, assert_has};

/// A sandbox, set up from variables as a worker's is.
pub struct Site {
    pub sandbox: Sandbox,
    pub dir: TempDir,
    rooms: AtomicUsize,
}

impl Site {
    pub async fn new(variables: &[(&str, &str)]) -> Self {
        Self::start(variables).await.unwrap()
    }

    pub async fn start(variables: &[(&str, &str)]) -> Result<Self, SandboxError> {
        let dir = tempfile::tempdir().unwrap();
        let own =
            [("PATH", "/usr/local/bin:/usr/bin:/bin"), ("PITCREW_DATA_DIR", dir.path().to_str().unwrap())];
        let env =
            Env::new(own.iter().chain(variables).map(|(name, value)| (name.to_string(), value.to_string())));
        let mut settings = Config::read(&env).work.sandbox;
        env.check().unwrap();
        settings.program = BINARY.to_path_buf();
        let sandbox = Sandbox::start(&settings, &dir.path().join("probe")).await?;
        Ok(Self { sandbox, dir, rooms: AtomicUsize::new(0) })
    }

    pub fn place(&self) -> PathBuf {
        self.dir.path().join(self.rooms.fetch_add(1, Ordering::Relaxed).to_string())
    }

    pub async fn room(&self, hosts: &[&str]) -> SandboxInstance {
        let needs = Needs { hosts: hosts.iter().map(|host| host.to_string()).collect(), ..Needs::default() };
        self.sandbox.instance(self.place(), &needs).await.unwrap()
    }
}

/// The command lines on this machine that hold `word`.
pub fn processes_with(word: &str) -> Vec<String> {
    let lines = fs::read_dir("/proc").unwrap().flatten().flat_map(|it| fs::read(it.path().join("cmdline")));
    lines.map(|line| String::from_utf8_lossy(&line).into_owned()).filter(|line| line.contains(word)).collect()
}

/// What a script prints, which must succeed.
pub async fn sh(room: &SandboxInstance, script: &str) -> String {
    let output = room.run(Command { strict: true, keep: 1 << 16, ..Command::new(script) }).await.unwrap();
    let text = String::from_utf8_lossy(&output.bytes).trim().to_owned();
    assert!(output.exit.passed(), "{script}\n{}\n{text}", output.exit);
    text
}

pub async fn exit_of(room: &SandboxInstance, script: &str) -> Exit {
    room.run(Command::new(script)).await.unwrap().exit
}

#[tokio::test]
async fn a_copy_is_faithful_and_apart() {
    let site = Site::new(&[]).await;
    let outside = site.dir.path().join("outside");
    fs::create_dir(&outside).unwrap();
    fs::write(outside.join("secret"), "canary").unwrap();
    let room = site.room(&[]).await;
    let build = format!(
        r"mkdir -p out/locked ~/go/pkg; echo a > out/a; ln out/a out/b; ln -s {} link; mkfifo pipe
        echo h > ~/go/pkg/h; mkdir .git; echo g > .git/HEAD; echo t > /tmp/t; echo x > $'odd\xff\nname'; chmod 751 out/a
        truncate -s 1G holes; echo end >> holes; truncate -s 2G holes; echo l > out/locked/l
        touch -h -d '2001-02-03 04:05:06.789' out/a link out; chmod 555 ~/go/pkg; chmod 0 out/locked/l out/locked",
        outside.display()
    );
    sh(&room, &build).await;
    let copy = room.copy(site.place()).await.unwrap();

    let list = r"find . ~ .git ! -type p -printf '%p %y %m %u %n %T@ %l\n' -name locked -prune | sort
        cat out/a ~/go/pkg/h .git/HEAD odd*; stat -c '%s %F' holes pipe; dd if=holes bs=4 skip=256M count=1 status=none
        chmod -R u+rX out/locked; cat out/locked/l";
    assert_eq!(sh(&copy, list).await, sh(&room, list).await);
    assert!(fs::metadata(copy.tree().join("holes")).unwrap().blocks() < 1000);
    assert!(fs::symlink_metadata(copy.tree().join("link")).unwrap().is_symlink());
    assert_eq!(
        sh(&copy, "ls -A /tmp; echo changed > out/a; touch out/new ~/new; cat out/b").await,
        "changed"
    );
    assert_eq!(sh(&room, "cat out/a; mkdir -p $(printf 'd/%.0s' {1..200})").await, "a");
    assert!(matches!(room.copy(site.place()).await, Err(SandboxError::Unfit(said)) if said.contains("deep")));
}

#[tokio::test]
async fn copies_share_large_folders_and_still_cannot_affect_each_other() {
    let site = Site::new(&[]).await;
    let room = site.room(&[]).await;
    sh(&room, "for d in web/modules/a ~/.cache; do mkdir -p $d; seq 1000 | split -l 1 -a 3 - $d/; done; mkdir small").await;
    let list =
        r"find web/modules small ~/.cache -printf '%p %y %m %u %T@\n' | sort | cksum; cat web/modules/a/aab";
    let before = sh(&room, list).await;
    room.share_with_copies(vec!["web/modules".into(), "small".into()]).await.unwrap();
    let (first, second) = (room.copy(site.place()).await.unwrap(), room.copy(site.place()).await.unwrap());
    drop(room);
    // Where the kernel allows no overlay, the rest must hold for plain copies.
    assert_eq!(first.is_layered(), !first.tree().join("web/modules").exists());

    assert_eq!(sh(&first, list).await, before);
    sh(&first, "echo changed > web/modules/a/aab; rm web/modules/a/aaa; rm -r ~/.cache; mkdir ~/.cache")
        .await;
    assert_eq!(
        sh(&first, "cat web/modules/a/aab; ls web/modules/a | head -1; ls ~/.cache").await,
        "changed\naab"
    );
    assert_eq!(sh(&first, "mv web/modules web/old; ls web/old/a | wc -l; rm -r web; ls").await, "999\nsmall");
    assert_eq!(sh(&second, list).await, before);
}

#[tokio::test]
async fn git_works_against_objects_that_it_cannot_change() {
    let site = Site::new(&[]).await;
    let on_host = |script: &str| {
        let mut shell = std::process::Command::new("sh");
        assert!(shell.args(["-ec", script]).current_dir(site.dir.path()).status().unwrap().success());
    };
    on_host(
        "umask 022; git init -q -b main source; cd source; echo a > a; git add a
        git -c user.name=a -c user.email=a@example.com commit -qm first",
    );
    let needs = Needs { objects: Some(site.dir.path().join("source/.git/objects")), ..Needs::default() };
    let room = site.sandbox.instance(site.place(), &needs).await.unwrap();
    on_host(&format!(
        "cd source; cp a {tree}; mkdir {git}; cd .git; cp -r HEAD refs index {git}
        mkdir -p {git}/objects/info; echo {objects} > {git}/objects/info/alternates",
        tree = room.tree().display(),
        git = room.tree().join(".git").display(),
        objects = pitcrew_sandbox::OBJECTS,
    ));
    room.hand_over().await.unwrap();
    let changed = || fs::metadata(room.tree().join("a")).map(|it| (it.ctime(), it.ctime_nsec())).unwrap();
    let before = changed();
    room.hand_over().await.unwrap();
    assert_eq!(changed(), before);

    let ask = "git log --format=%s; echo b > b; git add b; git ls-files; git config safe.directory
        grep -o ' /workspace/objects r[ow]' /proc/self/mountinfo";
    let copy = room.copy(site.place()).await.unwrap();
    for room in [room, copy] {
        assert_eq!(sh(&room, ask).await, "first\na\nb\n*\n /workspace/objects ro");
    }
}

async fn lent(site: &Site, cache: &Cache, key: &str) -> String {
    let room = site.room(&[]).await;
    cache.lend(&[key], &room).await;
    sh(&room, "cd; find . ! -type d | sort; find . ! -user sandbox").await
}

async fn keep(site: &Site, cache: &Cache, key: &str, script: &str) -> SandboxInstance {
    let room = site.room(&[]).await;
    sh(&room, &format!("cd; mkdir .cache; {script}")).await;
    cache.keep(key, &room).await;
    room
}

#[tokio::test]
async fn the_cache_keeps_downloads_for_their_own_key_and_nothing_else() {
    let site = Site::new(&[]).await;
    let (cache, outside) = (site.sandbox.cache(), site.dir.path().join("outside"));
    fs::create_dir_all(outside.join("repository")).unwrap();
    fs::write(outside.join("repository/secret"), "canary").unwrap();
    let fill = format!(
        "mkdir -p .cargo/registry .cargo/bin go/pkg/mod/m; touch .npmrc .cargo/bin/b .cargo/registry/c go/pkg/mod/m/g
        chmod 4755 .cargo/registry/c; chmod 555 go/pkg/mod/m; ln -s {0} .m2; ln -s {0} .cargo/git",
        outside.display()
    );
    let room = keep(&site, cache, "acme/shop", &fill).await;
    assert_eq!(lent(&site, cache, "acme/shop").await, "./.cargo/registry/c\n./go/pkg/mod/m/g");
    assert_eq!(lent(&site, cache, "acme/other").await, "");

    let kept = || {
        let entries: Vec<_> = fs::read_dir(site.dir.path().join("cache")).unwrap().flatten().collect();
        let [entry] = &entries[..] else { panic!("{entries:?}") };
        fs::metadata(entry.path().join(".cargo/registry/c")).unwrap()
    };
    let first = kept();
    assert_eq!(first.permissions().mode() & 0o7777, 0o755);
    let warm = site.room(&[]).await;
    cache.lend(&["acme/shop"], &warm).await;
    cache.keep("acme/shop", &warm).await;
    assert_eq!(kept().ino(), first.ino());

    sh(&room, "touch ~/.cache/new").await;
    cache.keep("acme/shop", &room).await;
    assert_ne!(kept().ino(), first.ino());
    assert_has(lent(&site, cache, "acme/shop").await, ".cache/new");
}

#[tokio::test]
async fn the_cache_stays_within_its_sizes() {
    let site = Site::new(&[]).await;
    let cache = &Cache::new(site.place(), 150_000, 250_000);
    for key in ["a", "b"] {
        keep(&site, cache, key, "head -c 100000 /dev/zero > .cache/x").await;
    }
    lent(&site, cache, "a").await;
    keep(&site, cache, "c", "head -c 100000 /dev/zero > .cache/x").await;
    keep(&site, cache, "large", "head -c 200000 /dev/zero > .cache/x").await;
    for (key, files) in [("a", "./.cache/x"), ("b", ""), ("c", "./.cache/x"), ("large", "")] {
        assert_eq!(lent(&site, cache, key).await, files, "{key}");
    }
}

#[tokio::test]
async fn a_cache_that_is_replaced_while_it_is_lent_arrives_whole() {
    let site = Site::new(&[]).await;
    let cache = site.sandbox.cache();
    let one = keep(&site, cache, "key", "touch .cache/one{1..200}").await;
    let two = keep(&site, cache, "key", "touch .cache/two{1..200}").await;
    let replace = async |room| {
        for _ in 0..8 {
            cache.keep("key", room).await;
        }
    };
    let borrow = async {
        for _ in 0..8 {
            let files = lent(&site, cache, "key").await;
            assert!(
                files.lines().count() == 200 && files.contains("one") != files.contains("two"),
                "{files}"
            );
        }
    };
    tokio::join!(replace(&one), replace(&two), borrow);
}

#[tokio::test]
async fn a_command_that_fills_the_disk_is_stopped_and_no_other() {
    let site =
        Site::new(&[("PITCREW_SANDBOX_DISK_MIB", "16"), ("PITCREW_COMMAND_TIMEOUT_SECONDS", "30")]).await;
    let (room, neighbour) = (site.room(&[]).await, site.room(&[]).await);
    let fill = async {
        for script in [
            "head -c 20M /dev/zero > /tmp/big; sleep 600",
            "exec 3>/var/tmp/big; rm /var/tmp/big; head -c 20M /dev/zero >&3; sleep 600",
            "head -c 20M /dev/zero > big; sleep 600",
        ] {
            assert_eq!(exit_of(&room, script).await, Exit::OutOfDisk, "{script}");
        }
        assert_eq!(sh(&room, "ls /tmp; ls; rm big").await, "big");
        fs::write(neighbour.tree().join("done"), "").unwrap();
    };
    tokio::join!(
        fill,
        sh(&neighbour, "head -c 8M /dev/zero > /tmp/x; until [ -e done ]; do sleep 0.05; done")
    );
    assert_has(Exit::OutOfDisk.to_string(), "PITCREW_SANDBOX_DISK_MIB");
}

#[tokio::test]
async fn shared_pages_count_once_and_zombies_not_at_all() {
    let site = Site::new(&[("PITCREW_SANDBOX_MEMORY_MIB", "128"), ("PITCREW_SANDBOX_PROCESSES", "24")]).await;
    let room = site.room(&[]).await;
    let forks = |count: u32, child: &str| {
        format!(
            "python3 -c 'import os, time\nshared = b\"x\" * (40 << 20)\nfor _ in range({count}):\n  \
             if os.fork() == 0: {child}; os._exit(0)\n  time.sleep(0.01)\ntime.sleep(1)'"
        )
    };
    assert_eq!(exit_of(&room, &forks(16, "time.sleep(600)")).await, Exit::Code(0));
    assert_eq!(exit_of(&room, &forks(40, "pass")).await, Exit::Code(0));
    let copies = forks(4, "own = bytearray(shared); time.sleep(600)").replace("sleep(1)", "sleep(600)");
    assert_eq!(exit_of(&room, &copies).await, Exit::OutOfMemory);
}
