//! Valid files: defaults, every key, and the many ways to write the same thing.

use serde_json::json;

use super::*;

#[test]
fn defaults_are_filled_in() {
    assert_eq!(
        serde_json::to_value(policy("")).unwrap(),
        json!({
            "version": 1, "mode": "pr_mr", "allowedBranches": ["main"], "allowedFileGlobs": ["src/**"],
            "protectedPaths": [], "setupCommands": [], "verificationCommands": ["make test"],
            "sandboxNetworkAllow": null, "fixBranchPrefix": "pitcrew/fix", "maxAttemptsPerSha": 2,
            "maxSnapshotBytes": 52428800, "allowGitlabSecretTokenFallback": false,
            "autoMerge": {"requireSuccessfulPipeline": true, "deleteSourceBranch": false},
            "serviceCommands": [], "fixCommands": [], "refuseWeakenedChecks": false, "sandboxImage": null,
            "fetchHistory": false, "ignoredWorkflows": [], "ignoredJobs": [], "skipLabels": ["no-pitcrew"],
            "repairDrafts": false, "signCommits": false, "maxAttemptsPerFailure": 3, "maxAttemptsPerBranch": 10,
            "triggers": [], "rerunJobs": [], "repairForks": false, "variables": {},
            "commit": {"signOff": null, "subject": null}, "pullRequest": {"labels": [], "reviewers": null},
        })
    );
}

#[test]
fn one_line_allows_every_branch_and_unprotected_file_and_replays() {
    let policy = Policy::replay_everything();
    for text in [SHORTEST, "\u{feff}version: 1\r\n", "version: 1"] {
        assert_eq!(parse(text), Ok(Parsed { policy: policy.clone(), warnings: vec![] }));
    }
    assert!(policy.allows_branch("any/branch"));
    assert!(policy.allowed_file_globs.matches(b".config/deep/file"));
    assert_eq!(policy.verification_commands, [""; 0]);
    assert!(policy.to_string().contains("Verifies with         (a replay of the job that failed)\n"));
}

#[test]
fn hosts_are_learned_only_by_a_replay_that_lists_none() {
    let learns = |more: &str| parse(format!("{SHORTEST}{more}")).unwrap().policy.learns_hosts();
    for more in ["", "sandboxNetworkAllow:", "setupCommands: [a]\nserviceCommands: [b]"] {
        assert!(learns(more), "{more}");
    }
    for more in ["sandboxNetworkAllow: []", "sandboxNetworkAllow: [example.com]", "verificationCommands: [a]"]
    {
        assert!(!learns(more), "{more}");
    }
}

#[test]
fn a_policy_that_the_last_release_stored_is_read_back() {
    let mut stored = serde_json::to_value(policy("")).unwrap();
    let newer = ["triggers", "rerunJobs", "repairForks", "variables", "commit", "pullRequest"];
    stored.as_object_mut().unwrap().retain(|key, _| !newer.contains(&&**key));
    stored["sandboxNetworkAllow"] = json!([]);
    assert_eq!(serde_json::from_value::<Policy>(stored).unwrap(), policy("sandboxNetworkAllow: []"));
}

#[test]
fn every_key_is_read_and_survives_json() {
    let file = json!({
        "version": 1, "mode": "auto_merge", "allowedBranches": ["a"], "allowedFileGlobs": ["b"],
        "protectedPaths": ["c"], "setupCommands": ["d"], "verificationCommands": ["e", "f"],
        "sandboxNetworkAllow": ["example.com"], "fixBranchPrefix": "bot", "maxAttemptsPerSha": 5,
        "maxSnapshotBytes": 9000000000u64, "allowGitlabSecretTokenFallback": true,
        "autoMerge": {"requireSuccessfulPipeline": false, "deleteSourceBranch": true},
        "serviceCommands": ["g"], "fixCommands": ["h"], "refuseWeakenedChecks": true, "sandboxImage": "i",
        "fetchHistory": true, "ignoredWorkflows": ["j"], "ignoredJobs": ["k"], "skipLabels": ["l"],
        "repairDrafts": true, "signCommits": true, "maxAttemptsPerFailure": 6, "maxAttemptsPerBranch": 7,
        "triggers": ["schedule"], "rerunJobs": ["m"], "repairForks": true, "variables": {"N": "o"},
        "commit": {"signOff": true, "subject": "p: {title}"}, "pullRequest": {"labels": ["q"], "reviewers": ["r"]},
    });
    let Parsed { mut policy, warnings } = parse(file.to_string()).unwrap();
    assert_eq!(serde_json::to_value(&policy).unwrap(), file);
    assert_eq!(warnings.len(), 1, "{warnings:?}");

    policy.protect("ci/*.yaml");
    assert_eq!(serde_json::from_str::<Policy>(&serde_json::to_string(&policy).unwrap()).unwrap(), policy);
}

#[test]
fn the_base_name_decides_the_default_prefix() {
    let prefix =
        |name| policy_files(None).parse(name, MINIMAL.as_bytes(), 1000).unwrap().policy.fix_branch_prefix;
    assert_eq!(prefix("repo/.other.yaml"), "other/fix");
    assert_eq!(prefix("other/.pitcrew.yaml"), "pitcrew/fix");
    assert_eq!(policy("fixBranchPrefix: bot/fix/").fix_branch_prefix, "bot/fix");
}

#[test]
fn other_spellings_read_as_the_clean_file() {
    let utf16 =
        |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{MINIMAL}").encode_utf16().flat_map(bytes).collect();
    let texts = [
        MINIMAL.replace('\n', "\r\n"),
        MINIMAL.replace('\n', "  \n\n"),
        MINIMAL.replace('\n', " # why\n"),
        MINIMAL.replace("  - ", "- "),
        MINIMAL.replace("main", "'main'").replace("version", "\"version\""),
        MINIMAL.replace("\n  - main", " [main]"),
        MINIMAL.replace("main", "&branch main"),
        MINIMAL.replace(": 1", ": 1.0"),
        MINIMAL.trim_end().into(),
        format!("\u{feff}{MINIMAL}"),
        format!("---\n{MINIMAL}...\n"),
        with("---"),
        with("mode:\nsetupCommands:\nprotectedPaths: []\nautoMerge:\nmaxAttemptsPerSha: ~\nfixBranchPrefix:"),
    ];
    let files: [Vec<u8>; 2] = [utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)];
    for file in texts.map(String::into_bytes).into_iter().chain(files) {
        assert_eq!(
            parse(&file),
            Ok(Parsed { policy: policy(""), warnings: vec![] }),
            "{}",
            file.escape_ascii()
        );
    }
}

#[test]
fn aliases_and_merges_are_followed() {
    let policy =
        policy("x: &c [yes, !!str 1]\nsetupCommands: *c\ny: &d {maxAttemptsPerSha: 7, version: 2}\n<<: *d");
    assert_eq!(policy.setup_commands, ["yes", "1"]);
    assert_eq!((policy.max_attempts_per_sha, policy.version), (7, 1));
}

#[test]
fn the_documented_examples_are_clean() {
    let page = include_str!("../../../../docs/policy.md");
    let examples: Vec<_> =
        page.split("```yaml\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert_eq!(examples[0], SHORTEST);
    for example in examples {
        assert_eq!(warnings(example), [""; 0]);
    }
}

#[test]
fn people_see_defaults_and_protections() {
    assert_eq!(
        policy("setupCommands: [\"a\\n\\eb\", c]").to_string(),
        r"Version               1
Mode                  pr_mr
Repairs branches      main
Repairs runs of       pushes and pull requests
May change            src/**
Protected             (none)
Always protected      .pitcrew.yaml
                      **/.git/**
                      .github/workflows/**
                      .github/actions/**
                      .gitlab-ci.yml
                      **/CODEOWNERS
                      and the files that define any CI service's jobs
Sets up with          a\n\u{1b}b
                      c
Services              (none)
Verifies with         make test
Tries first           (none)
Weakened checks       named
Hosts asked for       (none)
Image                 (none)
Fetches history       no
Ignores workflows     (none)
Ignores jobs          (none)
Also reruns jobs      (none)
Skips labels          no-pitcrew
Repairs drafts        no
Repairs forks         when asked
Variables             (none)
Commit subject        (as in recent commits)
Signs off             (as in recent commits)
Adds labels           (none)
Asks for review       (the commit's author)
Signs commits         no
Fix branches          pitcrew/fix/<branch>/<commit>
Attempts per commit   2
Per failure, a day    3
Per branch, a day     10
Largest snapshot      52428800 bytes
GitLab secret token   no
Merge needs green CI  yes
Merge deletes branch  no"
    );
}
