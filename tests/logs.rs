//! `pitcrew reduce`, and its score on labelled logs.

use std::{
    fs::{self, File},
    process::Command,
};

use serde_json::Value;

#[test]
fn reduce_reads_a_file_or_standard_input_and_hides_the_environments_secrets() {
    let dir = tempfile::tempdir().unwrap();
    let filler: String = (0..3000).map(|n| format!("step {n}\n")).collect();
    fs::write(dir.path().join("job.log"), format!("{filler}error: open-sesame was refused\n{filler}"))
        .unwrap();
    let reduce = |args: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_pitcrew"));
        command.arg("reduce").args(args).current_dir(&dir).env_clear().env("GITHUB_TOKEN", "open-sesame");
        command.stdin(File::open(dir.path().join("job.log")).unwrap()).output().unwrap()
    };
    let excerpt = String::from_utf8(reduce(&["job.log", "--bytes", "300"]).stdout).unwrap();
    assert!(excerpt.len() <= 300 && excerpt.contains("error: [REDACTED] was refused"), "{excerpt}");
    assert_eq!(reduce(&["--bytes", "300"]).stdout, excerpt.as_bytes());
    assert!((32_000..=32_768).contains(&reduce(&[]).stdout.len()));

    let missing = reduce(&["gone.log"]);
    assert!(!missing.status.success());
    assert!(String::from_utf8_lossy(&missing.stderr).contains("cannot read gone.log"));
    fs::write(dir.path().join("job.gz"), b"\x1f\x8b\x08").unwrap();
    assert!(String::from_utf8_lossy(&reduce(&["job.gz"]).stderr).contains("it is compressed"));
}

fn bench(data: impl AsRef<std::ffi::OsStr>) -> Value {
    let mut command = Command::new(env!("CARGO_BIN_EXE_pitcrew-bench"));
    let output =
        command.args(["logs", "--json", "--check", "--megabytes", "0", "--data"]).arg(data).output().unwrap();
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
    assert!(figure("cause kept, all") >= 93.0 && figure("cause kept, github") >= 95.0, "{report}");
    // The published baseline checks the scoring itself.
    assert!((figure("cause kept by tail, all") - 68.9).abs() < 0.1, "{report}");
}
