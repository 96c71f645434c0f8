//! The score of `pitcrew-bench logs`.
//!
//! Cargo builds a package's binary for `cargo test` only along with a test of that package. This one is what
//! builds `pitcrew-bench` for the tests at the top level, so its target has the same name as theirs.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::process::Command;

use serde_json::Value;

fn bench(data: impl AsRef<std::ffi::OsStr>) -> Value {
    let mut command = Command::new(env!("CARGO_BIN_EXE_pitcrew-bench"));
    let output = command.args(["logs", "--json", "--megabytes", "0", "--data"]).arg(data).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn the_score_is_skipped_without_its_data() {
    assert!(bench(tempfile::tempdir().unwrap().path())["notes"][0].as_str().unwrap().contains("skipped"));
}

#[test]
#[ignore = "needs the labelled logs in PITCREW_TEST_DATA"]
fn the_score_does_not_fall() {
    let report = bench(std::env::var_os("PITCREW_TEST_DATA").unwrap());
    let figure = |name: &str| {
        report["figures"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()["value"]
            .as_f64()
            .unwrap()
    };
    assert!(figure("cause kept, all") >= 94.5 && figure("cause kept, github") >= 98.0, "{report}");
    // The published baseline checks the scoring itself.
    assert!((figure("cause kept by tail, all") - 68.9).abs() < 0.1, "{report}");
}
