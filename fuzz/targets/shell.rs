//! Shell scripts, and the source files and recipes in which weakened checks are looked for. Nothing is run.
//!
//! An input whose first line is one of `PATHS` is a change to that file: its old content, a NUL, its new content,
//! and perhaps a NUL and a command. Any other input is a script.

#![no_main]

use libfuzzer_sys::fuzz_target;
use pitcrew_forge::git::Change;
use pitcrew_shell::{commands, quote};

const PATHS: [&str; 13] = [
    "tests/a.rs",
    "a.test.tsx",
    "test_a.py",
    "a_test.go",
    "conftest.py",
    "Makefile",
    "justfile",
    "package.json",
    "tsconfig.json",
    "pyproject.toml",
    "Cargo.toml",
    "tox.ini",
    "ci.sh",
];

fuzz_target!(|input: &[u8]| {
    let changed =
        PATHS.iter().find_map(|path| Some((path, input.strip_prefix(path.as_bytes())?.strip_prefix(b"\n")?)));
    match changed {
        Some((path, rest)) => read_change(path, rest),
        None => read_script(&String::from_utf8_lossy(input)),
    }
});

fn read_script(script: &str) {
    let lists = commands(&format!("echo {}", quote(script))).expect("a quoted word has no depth");
    let words: Vec<_> = lists.iter().flatten().map(|command| command.words.clone()).collect();
    assert_eq!(words, [["echo", &script.replace('\0', "")]], "a quoted word reads back as another");

    assert!(commands(script).iter().flatten().flatten().all(|command| !command.words.is_empty()));
    pitcrew_ci::system_packages::installed_by(script);
    pitcrew_oncall::guard::objection(script);
    pitcrew_weakening::wanted(&[script.to_owned()]);
}

fn read_change(path: &str, input: &[u8]) {
    let mut parts = input.splitn(3, |byte| *byte == 0);
    let (before, after) = (parts.next(), parts.next());
    let command = parts.next().unwrap_or(b"make test; just test; npm test; tox; ./ci.sh");
    let commands = [String::from_utf8_lossy(command).into_owned()];
    let found =
        pitcrew_weakening::find(&[change(path, before, after)], &commands, &|_| before.map(Vec::from));
    assert!(found.len() <= 20);
    assert!(found.iter().all(|finding| !finding.what.contains(char::is_control)));

    if PATHS[..4].contains(&path) {
        let moved = [change(path, before, None), change(&format!("core/{path}"), None, before)];
        let found = pitcrew_weakening::find(&moved, &[], &|_| None);
        assert!(found.is_empty(), "moving a file weakens nothing: {found:?}");
    }
}

fn change(path: &str, before: Option<&[u8]>, after: Option<&[u8]>) -> Change {
    let mode = |content: Option<&[u8]>| content.map_or(0, |_| 0o100644);
    Change {
        path: path.into(),
        before: before.map(Vec::from),
        after: after.map(Vec::from),
        mode_before: mode(before),
        mode: mode(after),
        is_submodule: false,
        lines: None,
    }
}
