//! What is read from the raw log of a failed job, on both forges.

use pitcrew_ci::{
    Dialect,
    log::{JobLogFacts, JobLogReader, MAX_OUTPUT_BYTES},
};

pub fn read(dialect: Dialect, log: &[u8], piece_bytes: usize) -> JobLogFacts {
    let mut reader = JobLogReader::new(dialect);
    log.chunks(piece_bytes).for_each(|piece| reader.push(piece));
    reader.finish()
}

fn failed_steps(dialect: Dialect, log: &str) -> Vec<[String; 2]> {
    let steps = read(dialect, log.as_bytes(), 7).failed_steps.into_iter();
    steps.map(|step| [step.heading, String::from_utf8(step.output).unwrap()]).collect()
}

fn stamped(stamp: &str, log: &str) -> String {
    log.split_terminator('\n').map(|line| format!("2025-03-04T05:06:07.123456Z {stamp}{line}\r\n")).collect()
}

#[test]
fn a_github_step_keeps_only_what_it_printed() {
    let log = "##[group]Run make notes\nshell: bash\n##[endgroup]\n##[error]only a note
##[group]Run acme/lint@v1\nwith:\n  strict: true\n##[endgroup]\n##[error]two faults
##[group]Run make check\n\x1b[36;1mmake check\x1b[0m\nshell: bash\n##[endgroup]
##[group]Run the tests\n\x1b[31mone failed\x1b[0m\n##[endgroup]\n##[error]cart.py:3
##[error]Process completed with exit code 2.\nPost job cleanup.\n";
    assert_eq!(
        failed_steps(Dialect::GithubActions, &format!("\u{feff}{}", stamped("", log))),
        [
            ["acme/lint@v1", "##[error]two faults\n"],
            ["make check", "Run the tests\none failed\n##[error]cart.py:3\n"]
        ]
    );
}

#[test]
fn a_gitlab_log_gives_the_last_line_of_the_script() {
    let echoes = [
        "\x1b[32;1m$ yarn test # collapsed multi-line command\x1b[0;m",
        "\x1b[0Ksection_start:2:section_script_step_1[collapsed=true]\r\x1b[0K\x1b[32;1m$ yarn test\necho done\x1b[0;m
\x1b[0Ksection_end:2:section_script_step_1\r\x1b[0K",
    ];
    for echo in echoes {
        let log = format!(
            "section_start:1:step_script\r\x1b[0KExecuting\n\x1b[32;1m$ printf ready\x1b[0;m\nready{echo}
\x1b[2m$ jest\x1b[22m\none failed\nsection_end:3:step_script\r\x1b[0Ksection_start:3:after_script\r\x1b[0K
\x1b[32;1m$ make clean\x1b[0;m\nERROR: Job failed: exit code 1\n"
        );
        for log in [stamped("01O ", &log), log] {
            assert_eq!(failed_steps(Dialect::GitlabCi, &log), [["yarn test", "$ jest\none failed\n"]]);
        }
    }
}

#[test]
fn a_gitlab_log_without_colours_or_sections_is_read_too() {
    let log = stamped("01O ", "$ make\none ") + &stamped("01O+", "failed") + "ERROR: Job failed: exit code 2";
    assert_eq!(failed_steps(Dialect::GitlabCi, &log), [["make", "one failed\n"]]);
}

#[test]
fn versions_come_from_set_up_actions_before_anything_else() {
    let log = "Python 3.10.1\nSuccessfully set up CPython (3.12.13)\nPython 3.9.2\nnode: v24.15.0
go version go1.25.9 linux/amd64\nrustc 1.97.0-nightly (abc 2025-01-01)\nResolved Java 17.0.18+8 from tool-cache
Successfully installed uv version 0.8.3\nDone in 5.6s using pnpm v10.25.0\nbun install v1.2.3 (abc)";
    let versions = read(Dialect::GithubActions, stamped("", log).as_bytes(), 100).versions;
    let shown: Vec<_> = versions.into_iter().map(|tool| tool.tool + " " + &tool.version.unwrap()).collect();
    let expected = "python 3.12.13, node 24.15.0, go 1.25.9, rust nightly, java 17.0.18, uv 0.8.3, pnpm 10.25.0, bun 1.2.3";
    assert_eq!(shown.join(", "), expected);
}

#[test]
fn a_long_output_keeps_its_start_and_its_end() {
    let log = format!("$ make\nfirst\n{}last\n", format!("{}\n", "x".repeat(999)).repeat(3000));
    let output = read(Dialect::GitlabCi, log.as_bytes(), 8192).failed_steps.remove(0).output;
    assert!(output.len() <= MAX_OUTPUT_BYTES);
    assert!(output.starts_with(b"first\n") && output.ends_with(b"last\n"));
}
