//! What a job's steps do when bash runs them.

use pitcrew_ci::{Listing, Trigger};

use crate::harness::*;

fn job_of(lines: &[&str]) -> Listing {
    list(&format!("a:\n  script: {}", serde_json::to_string(lines).unwrap()))
}

fn run(lines: &[&str]) -> String {
    output(&job_of(lines), "a")
}

#[test]
fn the_shells_state_carries_from_line_to_line() {
    let output = run(&[
        "export SHARED='it'\\''s\n$(shared)'; own=mine; list=(a 'b c'); declare -A map=([k]=v); unset HOME",
        "greet() { echo \"hello $1\"; }; shopt -s nullglob expand_aliases; alias hi='greet you'; umask 027",
        "mkdir -p one/two && cd one && pushd two >/dev/null; IFS=,; readonly fixed=1; set -u",
        "bash -c 'echo \"$SHARED [$own]\"'",
        "echo \"$own ${list[1]} ${map[k]} ${HOME-no home} $IFS $fixed\" *.none; umask",
        "hi",
        "echo ${PWD##*/}; popd >/dev/null; echo ${PWD##*/}",
        "cd - >/dev/null; echo ${PWD##*/}",
    ]);
    assert_eq!(output, "it's\n$(shared) []\nmine b c v no home , 1\n0027\nhello you\ntwo\none\ntwo\n");
}

#[test]
fn an_activated_environment_stays_active_until_it_is_left() {
    let activate = "OLD=$PATH; PATH=$PWD/bin:$PATH; leave() { PATH=$OLD; unset -f leave; }";
    let output = run(&[
        &format!("mkdir bin; echo 'echo inside' >bin/date; chmod +x bin/date; echo '{activate}' >activate"),
        "source activate",
        "date",
        "leave",
        "date -d @0 +%s; type -t leave || echo gone",
    ]);
    assert_eq!(output, "inside\n0\ngone\n");
}

#[test]
fn lines_fail_as_they_do_on_a_runner() {
    assert_eq!(run(&["false; echo unreached", "false | true", "echo on"]), "FAILED\nFAILED\non\n");
    assert_eq!(run(&["test -f gone && echo found", "test -f gone && echo found"]), "FAILED\n");
    assert_eq!(
        run(&["set +e", "false", "false; echo lenient", "set -e", "false; echo strict"]),
        "lenient\nFAILED\n"
    );
    assert_eq!(run(&["kept=1; exit 3", "echo $kept"]), "FAILED\n1\n");
    assert_eq!(run(&["exit 0", "false"]), "left out: an earlier line ended the job\n");
    assert_eq!(run(&["touch file; trap 'rm file' EXIT", "ls"]), "file\n");
    assert_eq!(run(&["set -x", "true", "set +x"]), "++ true\n++ set +x\n");
}

#[test]
fn a_step_can_be_run_again_and_starts_as_it_did() {
    let listing = job_of(&["mkdir web; cd web; n=1", "n=$((n + 1)); echo $n ${PWD##*/}; cd ..", "n=9"]);
    let folder = Folder::new();
    let ran = folder.replay(plan(&listing, "a"));
    assert_eq!(folder.bash(&ran[1].script().program(), ""), (true, "2 web\n".into()));
    assert_eq!(folder.bash(&ran[1].script().program_for("false; echo $n ${PWD##*/}"), "").1, "1 web\n");
    assert_eq!(ran.iter().map(|ran| ran.script().folder.as_str()).collect::<Vec<_>>(), ["", "web", ""]);
}

#[test]
fn the_sandboxs_variables_are_those_of_each_step() {
    assert_eq!(run(&["echo $PROXY", "echo $PROXY"]), "script.1\nscript.2\n");
}

#[test]
fn a_provided_toolchain_goes_before_the_sandboxs_path() {
    let listing = list(
        "a:
  image: python:3
  variables: { PATH: 'bin:$PATH', CACHE: $HOME/cache, OUT: $CI_PROJECT_DIR/out }
  script: echo $PATH $TOOL_HOME $CACHE \"${OUT#\"$PWD\"}\"",
    );
    assert_eq!(output(&listing, "a"), "bin:/tools/python:/usr/bin:/bin /tools/it's /home/ci/cache /out\n");
}

#[test]
fn steps_are_named_as_the_log_shows_them() {
    let listing =
        list("a:\n  before_script: echo before\n  script:\n    - |\n      echo one\n      echo two\n");
    let steps = steps(plan(&listing, "a"), &Folder::new().places());
    let names: Vec<_> = steps.iter().map(|step| (step.key.as_str(), step.name.as_str())).collect();
    assert_eq!(names, [("before_script.1", "echo before"), ("script.1", "echo one")]);
}

#[test]
fn lines_that_must_share_a_shell_are_one_step() {
    let count = |lines: &[&str]| steps(plan(&job_of(lines), "a"), &Folder::new().places()).len();
    let server = ["mkfifo pipe", "echo served >pipe &", "npm publish", "cat pipe"];
    assert_eq!(
        run(&server),
        "pitcrew: a line was left out, because it publishes with `npm publish`\nserved\n"
    );
    assert_eq!(count(&server), 2);
    assert_eq!(run(&["if false; then", "echo no", "else", "echo yes", "fi", "echo after"]), "yes\nafter\n");
    assert_eq!(
        count(&["a && b 2>&1 &>c |& d '&' \\& # &", "a & wait", "cat <<END\nif a &\nEND", "fi", "z"]),
        5
    );
}

#[test]
fn what_needs_root_or_docker_or_publishes_is_left_out() {
    let output = run(&[
        "apt-get update -qq && DEBIAN_FRONTEND=noninteractive sudo apt-get install -y jq",
        "sudo sysctl -w vm.swappiness=0",
        "apk add jq && sudo -E WHO=me bash -c 'echo $WHO'",
        "docker run shop",
        "python -m twine upload dist/*",
        "cargo() { echo \"$@\"; }",
        "cargo publish --dry-run",
    ]);
    let expected = [
        "left out: it needs root",
        "me",
        "left out: it needs Docker",
        "left out: it publishes with `twine upload`",
        "publish --dry-run",
    ];
    assert_eq!(output.lines().collect::<Vec<_>>(), expected);
}

#[test]
fn the_events_text_stays_text() {
    let hostile = "$(echo run)`echo run`'\"; echo run; $HOME \\";
    let definition = "spec: { inputs: { branch: { default: $CI_COMMIT_BRANCH } } }
---
a:
  variables: { COPY: $CI_COMMIT_TITLE }
  script:
    - LATER=$CI_COMMIT_REF_NAME
    - printf '%s\\n' \"$LATER\" \"$COPY\" \"$[[ inputs.branch | expand_vars ]]\"";
    let trigger = Trigger { branch: hostile.into(), commit_message: hostile.into(), ..trigger() };
    let listing = list_files(&[(".gitlab-ci.yml", definition)], &trigger);
    assert_eq!(output(&listing, "a"), format!("{hostile}\n").repeat(3));
}

#[test]
fn a_job_gets_the_artifacts_the_variables_and_the_cache_of_earlier_ones() {
    let listing = list(
        "install: { stage: .pre, script: touch modules, cache: { paths: [modules] } }
build:
  stage: build
  script: mkdir out && touch out/a stray && echo 'LEVEL=a b' > build.env
  artifacts: { paths: [out/], reports: { dotenv: build.env } }
unit: { script: echo $LEVEL * out/*, cache: { paths: [modules], policy: pull } }",
    );
    assert_eq!(output(&listing, "unit"), "a b modules out out/a\n");
}
