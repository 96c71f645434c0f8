//! Tests which version is chosen, and what is asked of the channel.

use pitcrew_sim::conda::Package;
use pitcrew_toolchains::{Settings, Toolchains};
use serde_json::json;

use crate::channel::Channel;

async fn channel_of(package: &str, versions: &[&str]) -> Channel {
    Channel::with(versions.iter().map(|version| Package::program(package, version))).await
}

/// Checks rows of what is asked for, what is provided, and whether that is a stand-in.
async fn assert_choices(channel: &Channel, tool: &str, rows: &[(&str, &str, bool)]) {
    for &(wanted, version, stands_in) in rows {
        let toolchain = channel.provide(tool, wanted).await;
        assert_eq!((&*toolchain.version, toolchain.substitution.is_some()), (version, stands_in), "{wanted}");
    }
}

#[tokio::test]
async fn the_newest_wanted_version_is_chosen_or_else_the_nearest() {
    let channel =
        channel_of("python", &["2.7.18", "3.8.5", "3.9.1", "3.9.7", "3.12.1", "3.12.4", "3.14.0rc1"]).await;
    channel.publish(Package::program("python", "3.12.4").with("build", json!("h1_0_cp312t")));
    channel.publish(Package::program("python", "3.9.9").with("build", json!("0_73_pypy")));
    let rows = [
        ("", "3.12.4", false),
        ("3.x", "3.12.4", false),
        ("3.9", "3.9.7", false),
        (">=3.8,<3.12", "3.9.7", false),
        ("3.12t", "3.12.4t", false),
        ("3.14-dev", "3.14.0rc1", false),
        ("3.9.2", "3.9.7", true),
        ("3.10", "3.9.7", true),
        ("3.11", "3.12.4", true),
        ("3.0", "3.8.5", true),
        ("3.14", "3.14.0rc1", true),
        ("3.15", "3.12.4", true),
        ("3.13t", "3.12.4t", true),
        ("pypy3.9", "3.9.7", true),
    ];
    assert_choices(&channel, "python", &rows).await;
}

#[tokio::test]
async fn rust_is_counted_back_from_stable_and_replaced_by_a_newer_one() {
    let channel = channel_of("rust", &["1.70.0", "1.78.0", "1.79.0", "1.80.0", "1.80.1"]).await;
    let rows = [
        ("stable", "1.80.1", false),
        ("oldstable", "1.79.0", false),
        ("stable minus 2 releases", "1.78.0", false),
        ("stable 3 months ago", "1.78.0", false),
        ("1.71", "1.78.0", true),
        ("beta", "1.80.1", true),
    ];
    assert_choices(&channel, "rust", &rows).await;
}

#[tokio::test]
async fn nightly_rust_is_stable_with_unstable_features() {
    let rust = channel_of("rust", &["1.80.1"]).await.provide("rust", "nightly-2025-01-01").await;
    assert_eq!(rust.variables, [("RUSTC_BOOTSTRAP".to_owned(), "1".to_owned())]);
    assert_eq!(
        rust.substitution.unwrap(),
        "rust nightly-2025-01-01 could not be had, so rust 1.80.1 stood in, with unstable features allowed."
    );
}

#[tokio::test]
async fn a_version_that_cannot_be_installed_is_passed_over() {
    let channel = channel_of("jq", &["1.6"]).await;
    channel.publish(Package::program("jq", "1.7").with("depends", json!(["__glibc >=2.34"])));
    assert_choices(&channel, "jq", &[("1.7", "1.6", true)]).await;
}

#[tokio::test]
async fn a_package_manager_that_the_channel_lacks_is_left_to_npm() {
    let channel =
        Channel::with([Package::program("pnpm", "10.1.0").with("depends", json!(["nodejs >=22"]))]).await;
    assert_eq!(channel.provide("pnpm", "10").await.setup, "");
    for (tool, wanted, spec) in [
        ("pnpm", "9.1.0+sha512.0af", "pnpm@9.1.0"),
        ("pnpm", "^8.6", "pnpm@>=8.6.0 <9.0.0"),
        ("yarn", "4.0.0-rc.42", "@yarnpkg/cli-dist@4.0.0-rc.42"),
    ] {
        let toolchain = channel.provide(tool, wanted).await;
        assert!(toolchain.setup.contains(&format!("spec='{spec}'\n")), "{}", toolchain.setup);
    }
}

#[tokio::test]
async fn a_python_program_is_left_to_pip() {
    let channel = channel_of("python", &["3.12.4"]).await;
    for (wanted, spec) in [("1.8.3", "poetry==1.8.3"), ("1.8", "poetry>=1.8.0,<1.9.0"), ("", "poetry>=0.0.0")]
    {
        let setup = channel.provide("poetry", wanted).await.setup;
        assert!(setup.contains(&format!("spec='{spec}'\n")), "{setup}");
    }
}

#[tokio::test]
async fn a_request_that_was_answered_needs_no_network() {
    let channel = channel_of("jq", &["1.7"]).await;
    channel.provide("jq", "1").await;
    std::fs::remove_dir_all(channel.settings.store.join("index")).unwrap();
    channel.served().requests.clear();
    assert_eq!(channel.provide("jq", "1").await.version, "1.7");
    assert_eq!(channel.served().requests, [""; 0]);
}

#[tokio::test]
async fn an_old_answer_and_an_old_index_serve_while_the_channel_is_down() {
    let channel = channel_of("jq", &["1.7"]).await;
    channel.provide("jq", "1").await;
    channel.let_days_pass();
    channel.served().failures = usize::MAX;
    assert_choices(&channel, "jq", &[("1", "1.7", false), (">=1.5", "1.7", false)]).await;
}

#[tokio::test]
async fn a_new_release_is_found_once_the_answer_is_old() {
    let channel = channel_of("jq", &["1.7"]).await;
    channel.provide("jq", "latest").await;
    channel.publish(Package::program("jq", "1.8"));
    channel.let_days_pass();
    assert_eq!(channel.provide("jq", "latest").await.version, "1.8");
}

#[tokio::test]
async fn a_mirror_may_stumble_and_lack_the_compressed_index() {
    let channel = channel_of("jq", &["1.7"]).await;
    channel.served().failures = 1;
    channel.served().lacks_zstd = true;
    assert_eq!(channel.provide("jq", "1").await.version, "1.7");
}

#[tokio::test]
async fn a_mirrors_credentials_are_not_shown() {
    let mut channel = channel_of("jq", &["1.7"]).await;
    channel.served().archives.clear();
    let missing = channel.refusal("jq", "1").await;
    // Nothing can listen on port 0.
    channel.settings.mirror.as_mut().unwrap().set_port(Some(0)).unwrap();
    let unreachable = channel.refusal("jq", "1").await;
    for shown in [missing, unreachable, format!("{:?}", channel.settings)] {
        assert!(
            shown.contains("127.0.0.1") && !shown.contains("hunter2") && !shown.contains("path-token"),
            "{shown}"
        );
    }
}

#[tokio::test]
async fn a_bad_request_is_refused_with_its_cause() {
    let channel = channel_of("jq", &["1.7"]).await;
    for (tool, version, cause) in [
        ("forge::jq", "1", "is not a tool that Pitcrew can fetch"),
        ("jq", "1; echo", "is not a version of jq"),
        ("jq", &"1.".repeat(200), "is not a version of jq"),
        ("cmake", "3", "the channel has no package cmake"),
    ] {
        let refusal = channel.refusal(tool, version).await;
        assert!(refusal.contains(cause), "{refusal}");
    }
    let settings = Settings { mirror: "ftp://example.com/forge".parse().ok(), ..channel.settings };
    assert!(Toolchains::new(settings).err().unwrap().to_string().contains("PITCREW_TOOLCHAIN_MIRROR"));
}
