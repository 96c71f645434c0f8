//! The policy file. After a NUL, the input holds a name that is tried as a branch and as a path.

#![no_main]

use libfuzzer_sys::fuzz_target;
use pitcrew_policy::{
    DEFAULT_MAX_BYTES, FILE_NAME, ForeignFile, Format, PathVerdict, Policy, PolicyFiles, RepoGlobs,
};

const FOREIGN: ForeignFile = ForeignFile {
    name: ".other.yaml",
    word: "other",
    format: Format { requires_limits: true, fix_branch_prefix: "other/fix" },
};

fuzz_target!(|input: &[u8]| {
    // A file in UTF-16 has NULs of its own.
    let end = input.iter().position(|byte| *byte == 0).filter(|at| *at > 3).unwrap_or(input.len());
    let (file, name) = (&input[..end], input.get(end + 1..).unwrap_or(b"src/main.rs"));
    let text = String::from_utf8_lossy(name);
    if let Ok(globs) = text.parse::<RepoGlobs>() {
        globs.matches("github", "acme/shop");
    }

    match Policy::parse(FILE_NAME, file, DEFAULT_MAX_BYTES) {
        Ok(parsed) => check(parsed.policy, name, &text),
        Err(error) => {
            let lines = error.to_string().split('\n').count();
            assert_eq!(lines, error.problems.len().min(10), "each problem takes one line");
            return;
        }
    }
    let mut files = PolicyFiles::new(None, FOREIGN);
    let _ = files.set_default(FILE_NAME, file, DEFAULT_MAX_BYTES);
    let _ = files.parse(FOREIGN.name, name, DEFAULT_MAX_BYTES);
});

fn check(mut policy: Policy, path: &[u8], name: &str) {
    let stored = serde_json::to_string(&policy).expect("a policy can be stored");
    assert_eq!(serde_json::from_str::<Policy>(&stored).expect("a stored policy can be read"), policy);
    assert!(!stored.replace(r"\\", "").contains(r"\u0000"), "Postgres cannot store a NUL");
    assert!(!policy.to_string().is_empty());

    let branch = policy.fix_branch(name, "0123456789abcdef");
    assert!(
        pitcrew_forge::is_branch(&branch) && policy.is_fix_branch(&branch),
        "{branch:?} is no fix branch"
    );
    policy.allows_branch(name);
    policy.may_rerun(name);
    policy.judge_path(path);

    PolicyFiles::new(None, FOREIGN).protect(&mut policy);
    assert_eq!(policy.judge_path(FILE_NAME.as_bytes()), PathVerdict::Protected);
}
