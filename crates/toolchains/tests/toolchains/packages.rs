//! Tests what becomes of a package's files.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::Command;

use pitcrew_sim::conda::{PLACEHOLDER, Package};
use serde_json::json;
use tar::EntryType::{Link, Symlink};

use crate::channel::Channel;

#[tokio::test]
async fn dependencies_are_installed_and_stay_off_the_path() {
    let channel = Channel::with([
        Package::program("jq", "1.7")
            .file("bin/jq-extra", "")
            .with("depends", json!(["openssl >=3,<4", "pip"])),
        Package::program("openssl", "3.1").with("depends", json!(["certificates"])).in_bzip2(),
        Package::program("openssl", "4.0"),
        Package::new("certificates", "1").file("ssl/cert.pem", "").with("noarch", json!("generic")),
    ])
    .await;
    let jq = channel.provide("jq", "").await;
    let (folder, prefix) = channel.prefix(&jq);
    assert_eq!(fs::read_to_string(folder.join("bin/openssl")).unwrap(), "3.1");
    assert!(folder.join("ssl/cert.pem").exists());
    assert_eq!(jq.path, [format!("{prefix}/pitcrew-commands")]);
    assert_eq!(channel.names_in(folder.join("pitcrew-commands").to_str().unwrap()), ["jq", "jq-extra"]);
}

#[tokio::test]
async fn files_are_open_to_all_and_lose_setuid() {
    let channel = Channel::with([Package::program("jq", "1.7")]).await;
    let (folder, _) = channel.prefix(&channel.provide("jq", "").await);
    assert_eq!(fs::metadata(folder.join("bin/jq")).unwrap().permissions().mode() & 0o7777, 0o755);
}

#[tokio::test]
async fn placeholders_become_the_path_inside() {
    let binary = format!("head\0{PLACEHOLDER}/a:{PLACEHOLDER}/b\0tail");
    let jq =
        Package::new("jq", "1.7").file("text", &format!("#!{PLACEHOLDER}/bin/sh\n")).file("binary", &binary);
    let channel = Channel::with([jq.relocating("text", "text").relocating("binary", "binary")]).await;
    let (folder, prefix) = channel.prefix(&channel.provide("jq", "").await);
    let zeros = "\0".repeat(2 * (PLACEHOLDER.len() - prefix.len()));
    assert_eq!(fs::read_to_string(folder.join("text")).unwrap(), format!("#!{prefix}/bin/sh\n"));
    assert_eq!(
        fs::read_to_string(folder.join("binary")).unwrap(),
        format!("head\0{prefix}/a:{prefix}/b{zeros}\0tail")
    );
}

#[tokio::test]
async fn a_python_source_gets_the_date_that_its_bytecode_records() {
    let bytecode = "abcd\0\0\0\0\x2a\0\0\0\x04\0\0\0";
    let python = Package::new("python", "3.12").file("lib/os.py", "pass");
    let channel = Channel::with([python.file("lib/__pycache__/os.cpython-312.pyc", bytecode)]).await;
    let (folder, _) = channel.prefix(&channel.provide("python", "").await);
    assert_eq!(fs::metadata(folder.join("lib/os.py")).unwrap().mtime(), 0x2a);
}

#[tokio::test]
async fn a_package_that_is_not_the_indexed_one_is_refused() {
    let channel = Channel::with([Package::program("jq", "1.7")]).await;
    channel.served().archives.values_mut().for_each(|archive| archive[40] ^= 1);
    assert!(channel.refusal("jq", "").await.contains("SHA-256"));
    channel.served().archives.values_mut().for_each(|archive| archive.push(0));
    assert!(channel.refusal("jq", "").await.contains("larger than"));
    assert_eq!([channel.names_in("finished"), channel.names_in("drafts")].concat(), [""; 0]);
}

#[tokio::test]
async fn a_package_touches_nothing_outside_its_folder() {
    let channel = Channel::with([]).await;
    let outside = channel.folder.path().to_str().unwrap();
    let kept = format!("{outside}/kept");
    fs::write(&kept, PLACEHOLDER).unwrap();
    let packages = [
        Package::new("jq", "1").file("../../../../kept", "changed"),
        Package::new("jq", "2").file(&kept, "changed"),
        Package::new("jq", "3").link(Symlink, "out", outside).file("out/kept", "changed"),
        Package::new("jq", "4").link(Symlink, "out", &kept).relocating("out", "text"),
        Package::new("jq", "5").link(Link, "out", &kept).relocating("out", "text"),
        Package::new("jq", "6").relocating("../../../../kept", "text"),
        Package::new("jq", "7").link(Symlink, "pitcrew-size", &kept),
    ];
    let versions = 1..=packages.len();
    packages.into_iter().for_each(|package| channel.publish(package));
    for version in versions {
        channel.refusal("jq", &version.to_string()).await;
        assert_eq!(fs::read_to_string(&kept).unwrap(), PLACEHOLDER, "{version}");
    }
}

#[tokio::test]
async fn a_services_variables_stay_text() {
    let echo = "#!/bin/sh\nprintf '%s\\n' \"$@\" >&2; cat >&2\n";
    let postgres = Package::new("postgresql", "16.1").file("bin/initdb", echo).file("bin/postgres", echo);
    let channel = Channel::with([postgres]).await;
    let postgres = channel.provide("postgres", "16-alpine").await;
    let variables = [("POSTGRES_USER", "o'b $(echo)"), ("POSTGRES_DB", "a\"b"), ("prefix", "/elsewhere")];
    let command =
        postgres.service_command(5433, &variables.map(|(name, value)| (name.into(), value.into()))).unwrap();

    let (folder, prefix) = channel.prefix(&postgres);
    let command = command.replace("/tmp/", "./").replace(&prefix, folder.to_str().unwrap());
    let output = Command::new("bash").args(["-c", &command]).current_dir(&channel.folder).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    for expected in ["\n--username=o'b $(echo)\n", "CREATE DATABASE \"a\"\"b\"", "-h\n127.0.0.1\n-p\n5433\n"]
    {
        assert!(said.contains(expected), "{said}");
    }
}
