//! Errors and warnings: their lines and their words.

use super::*;

#[track_caller]
fn assert_starts(message: &str, start: &str) {
    assert!(message.starts_with(start), "wanted: {start}\n   got: {message}");
}

#[test]
fn all_problems_come_at_once_in_file_order() {
    let text = "version: 2\nallowed_branches: [main]\nverificationCommands:\n  - true\n  - echo a: b\nmode: auto-merge\n";
    assert_eq!(
        parse(text).unwrap_err().to_string(),
        "\
.pitcrew.yaml:1: `version` must be the number 1, but is the number `2`. Write `version: 1`, without quotes.
.pitcrew.yaml:2: the key `allowedBranches` is missing, and `allowed_branches` is unknown. \
Check the spelling: did you mean `allowedBranches`?
.pitcrew.yaml:4: an item of `verificationCommands` must be a string, but is the boolean `true`. \
To use it as text, quote it: \"true\".
.pitcrew.yaml:5: an item of `verificationCommands` must be a string, but is a map. \
YAML reads `: ` or a leading `{` as a map, so quote it whole.
.pitcrew.yaml:6: `mode` must be `pr_mr`, `push_branch`, `auto_merge` or `observe`, but is `auto-merge`. \
Check the spelling: did you mean `auto_merge`?"
    );
}

#[test]
fn only_a_foreign_file_requires_more_than_its_version() {
    assert_eq!(error("mode: pr_mr"), " the required key `version` is missing. Add it, as in `version: 1`.");
    let text = "version: 1\nallowedBranches: []\nverification_commands: [a]";
    assert_eq!(
        policy_files(None).parse(".other.yaml", text.as_bytes(), 1000).unwrap_err().to_string(),
        "\
.other.yaml:2: the required key `allowedBranches` is empty. Give it a value, as in `allowedBranches: [main]`.
.other.yaml:3: the required key `verificationCommands` is missing, and `verification_commands` is unknown. \
Check the spelling: did you mean `verificationCommands`?
.other.yaml: the required key `allowedFileGlobs` is missing. Add it, as in `allowedFileGlobs: [\"src/**\"]`."
    );
}

#[test]
fn each_mistake_has_its_line_and_cause() {
    for (more, start) in [
        ("  - ''", "8: an item of `verificationCommands` is an empty string."),
        ("  -\n  - a", "8: an item of `verificationCommands` is empty."),
        ("  - “make lint”", "8: an item of `verificationCommands` has smart quotes around it"),
        ("  - ! grep x y", "8: an item of `verificationCommands` must be a string, but is a YAML tag."),
        ("  - \"a\\0\"", "8: an item of `verificationCommands` holds a NUL character."),
        ("  - **/*.rs", "8: a value that starts with `*` or `&` is read as a YAML alias"),
        ("  - a\0", "8: the file holds a NUL byte."),
        ("  - \"open", "8: invalid YAML: unclosed quote."),
        ("\t- a", "8: a tab is used for indentation."),
        ("setupCommands:\n\t- a", "9: a tab is used for indentation."),
        ("autoMerge:\n\tdeleteSourceBranch: true", "9: a tab is used for indentation."),
        ("setupCommands: make", "8: `setupCommands` must be a list, but is the string `make`."),
        ("maxAttemptsPerSha: 0", "8: `maxAttemptsPerSha` must be a positive integer, but is the number `0`."),
        ("maxAttemptsPerSha: 1.5", "8: `maxAttemptsPerSha` must be a positive integer"),
        ("maxAttemptsPerSha: 4294967296", "8: `maxAttemptsPerSha` must be a positive integer"),
        ("maxSnapshotBytes: '5'", "8: `maxSnapshotBytes` must be a positive integer, but is the string `5`."),
        ("autoMerge: true", "8: `autoMerge` must be a map, but is the boolean `true`."),
        ("autoMerge:\n  deleteSourceBranch: yes", "9: `autoMerge.deleteSourceBranch` must be a boolean"),
        ("fixBranchPrefix: a..b", "8: `fixBranchPrefix` cannot start a git branch name: `a..b` holds `..`."),
        ("fixBranchPrefix: /", "8: `fixBranchPrefix` cannot start a git branch name"),
        ("version: 1", "8: duplicate key `version`, first set on line 1."),
        ("---\nmode: pr_mr", "8: the file holds several YAML documents."),
        ("x: &x [*x]", "8: an alias stands inside its own anchor."),
    ] {
        assert_starts(&error(with(more)), start);
    }
    for empty in ["", " []"] {
        let text = MINIMAL.replace("\n  - main", empty);
        let cure = "Give it a value, as in `allowedBranches: [main]`, or remove the key.";
        assert_eq!(error(text), format!("2: `allowedBranches` is empty. {cure}"));
    }
}

#[test]
fn files_that_are_no_policy_say_so() {
    for text in ["", "\n\n", "# later\n", "---\n"] {
        assert_starts(&error(text), " the file is empty.");
    }
    assert_starts(&error("- a"), "1: the file must be a map, but is a list.");
    assert_starts(&error(b"a: b\nc: \xE9"), "2: the file is not valid UTF-8.");
    assert_starts(&error(b"\xFF\xFEa"), "1: the file is not valid UTF-16LE.");
}

#[test]
fn size_nesting_and_aliases_are_bounded() {
    assert!(Policy::parse("p", MINIMAL.as_bytes(), MINIMAL.len()).is_ok());
    assert_starts(&error("#".repeat(262_145)), " the file is larger than the limit of 262144 bytes.");
    for opener in ["[", "- ", "{a: "] {
        assert_starts(&error(opener.repeat(50_000)), "1: the YAML is nested more than 32 levels deep.");
    }
    let chain = |width: usize| {
        let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(width));
        format!("a0: &a0 []\n{}", (1..40).map(level).collect::<String>())
    };
    assert_starts(&error(chain(9)), "6: aliases expand to more than 1048576 bytes.");
    assert_starts(&error(chain(1)), "32: the YAML is nested more than 32 levels deep.");
}

#[test]
fn messages_stay_short() {
    let message = error(with(&"  - 1\n".repeat(12)));
    assert_eq!(message.lines().count(), 10);
    assert!(message.ends_with("(and 2 more)"));
    assert_eq!(parse(with(&"  - 1\n".repeat(500))).unwrap_err().problems.len(), 100);
    assert!(error(with(&format!("mode: {}", "é".repeat(5000)))).contains(&format!("`{}…`", "é".repeat(60))));
}

#[test]
fn unknown_keys_warn() {
    for (more, key, cure) in [
        ("owner: !team a", "owner", "Remove it, unless another tool reads it."),
        ("Mode: x", "Mode", "Check the spelling: did you mean `mode`?"),
        ("protected-paths: x", "protected-paths", "Check the spelling: did you mean `protectedPaths`?"),
        ("trigger: x", "trigger", "Check the spelling: did you mean `triggers`?"),
        ("rerun_jobs: x", "rerun_jobs", "Check the spelling: did you mean `rerunJobs`?"),
        ("setupComands: x", "setupComands", "Check the spelling: did you mean `setupCommands`?"),
        (
            "autoMerge: {delete_source_branch: true}",
            "autoMerge.delete_source_branch",
            "Check the spelling: did you mean `deleteSourceBranch`?",
        ),
        (
            "autoMerge.deleteSourceBranch: true",
            "autoMerge.deleteSourceBranch",
            "Check its place: did you mean `deleteSourceBranch` indented under `autoMerge`?",
        ),
    ] {
        assert_eq!(warnings(with(more)), [format!("line 8: the unknown key `{key}` is ignored. {cure}")]);
    }
}

#[test]
fn doubtful_globs_warn() {
    for (glob, fault) in [
        ("*.{js,ts}", "has braces"),
        ("./src/**", "starts with `./` or `/`"),
        ("/src/**", "starts with `./` or `/`"),
        ("!src/a", "starts with `!`"),
        ("src/", "ends with `/`"),
        ("src\\a", "has a backslash"),
    ] {
        let warnings = warnings(MINIMAL.replace("src/**", &format!("'{glob}'")));
        assert_starts(&warnings.concat(), &format!("line 5: `{glob}` in `allowedFileGlobs` {fault}"));
    }
    assert_eq!(warnings(with("protectedPaths: [./docs/, /infra]")), [""; 0]);
}

#[test]
fn settings_without_effect_warn() {
    for (more, start) in [
        (
            "mode: auto_merge\nautoMerge: {requireSuccessfulPipeline: false}",
            "line 9: `requireSuccessfulPipeline: false` holds only",
        ),
        (
            "sandboxNetworkAllow: ['https://example.com/']",
            "line 8: `https://example.com/` in `sandboxNetworkAllow` is no host",
        ),
    ] {
        assert_starts(&warnings(with(more)).concat(), start);
    }
}
