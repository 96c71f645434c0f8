//! `pitcrew reduce`, and its score on labelled logs.

use std::{
    fs::{self, File},
    process::Command,
};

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
