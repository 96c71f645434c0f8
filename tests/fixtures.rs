//! Every scenario of the repair benchmark is what it says it is.

use std::{ffi::OsStr, path::Path, sync::Once};

use serde_json::Value;
use tokio::process::Command;

use crate::harness::{BENCH_BINARY, BINARY};

/// `pitcrew-bench` in that folder, with its tools installed and none of the developer's settings.
pub fn bench(dir: &Path, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Command {
    static TOOLS: Once = Once::new();
    TOOLS.call_once(|| {
        let mut install =
            std::process::Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/benchmarks/tools/install"));
        let output = install.arg(BINARY.parent().unwrap().with_file_name("tools")).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    });
    let kept = std::env::vars().filter(|(name, _)| ["PATH", "HOME", "RUSTUP_HOME"].contains(&name.as_str()));
    let mut command = Command::new(&*BENCH_BINARY);
    command.args(arguments).env_clear().envs(kept).current_dir(dir).kill_on_drop(true);
    command
}

#[tokio::test]
async fn clean_is_green_mutated_is_red_and_the_reference_fix_passes_the_hidden_checks() {
    let dir = tempfile::tempdir().unwrap();
    let arguments = "repairs --dry-run --json --concurrency 2 --fixture-command-timeout-ms 300000";
    let output = bench(dir.path(), arguments.split(' ')).output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let results: Value = serde_json::from_slice(&output.stdout).unwrap();
    let rows = results["rows"].as_array().unwrap();
    assert!(rows.len() >= 36, "there are only {} scenarios", rows.len());
    assert!(rows.iter().all(|row| row["status"] == "dry_run" && row["outcome"] == "sound"));
}
