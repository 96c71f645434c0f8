//! Jobs that need the outputs or the artifacts of others.

use pitcrew_ci::{Action, Plan};

use crate::harness::*;

const BUILD: &str = r#"
build:
  runs-on: ubuntu-latest
  outputs: {legs: "${{ steps.list.outputs.legs }}"}
  steps:
    - id: list
      run: |
        mkdir -p out/deep && touch out/deep/a.whl out/b.whl out/c.log stray
        echo 'legs={"version": ["3.9", "3.10", "3.11-dev"], "os": ["ubuntu-latest", "windows-latest"]}' >> $GITHUB_OUTPUT
    - uses: actions/upload-artifact@v4
      with: {name: wheels, path: "out/**/*.whl"}
"#;
const COMPUTED: &str = r#"
test:
  needs: build
  runs-on: ${{ matrix.os }}
  strategy: {matrix: "${{ fromJSON(needs.build.outputs.legs) }}"}
  steps:
    - run: echo ${{ matrix.version }} ${{ matrix.os }}
"#;

fn last_plan(repository: &Repository) -> Plan {
    repository.list().jobs.pop().expect("a job").plan.expect("a plan")
}

#[test]
fn a_computed_matrix_gives_the_named_leg_or_else_the_newest_on_linux() {
    let repository = Repository::with_jobs(&format!("{BUILD}{COMPUTED}"));
    let run_leg = |name| repository.run_plan(&last_plan(&repository).for_leg(name));
    assert_eq!(repository.run_plan(&last_plan(&repository)), "3.10 ubuntu-latest\n");
    assert_eq!(run_leg("test (3.9, ubuntu-latest)"), "3.9 ubuntu-latest\n");
    assert_eq!(run_leg("test (3.9, windows-latest)"), "");
    assert_eq!(run_leg("test (2.7, ubuntu-latest)"), "");
}

#[test]
fn a_job_that_may_deploy_is_never_replayed_for_another() {
    let deploying = BUILD.replace("  outputs:", "  permissions: {id-token: write}\n  outputs:");
    let listing = Repository::with_jobs(&format!("{deploying}{COMPUTED}")).list();
    assert_eq!(
        listing.jobs[1].plan.as_ref().unwrap_err().cause,
        "its matrix is computed by another job, and `build` cannot be replayed first"
    );
}

#[test]
fn only_the_artifact_of_a_needed_job_reaches_the_tree() {
    for (inputs, expected) in [
        ("{name: wheels, path: dist}", "./dist/b.whl\n./dist/deep/a.whl\n"),
        ("{pattern: 'wh*'}", "./wheels/b.whl\n./wheels/deep/a.whl\n"),
        ("{name: another}", ""),
    ] {
        let test = format!(
            "test:\n  needs: build\n  runs-on: ubuntu-latest\n  steps:
    - {{uses: actions/download-artifact@v4, with: {inputs}}}
    - run: find . -type f ! -name ci.yml | sort"
        );
        let repository = Repository::with_jobs(&format!("{BUILD}{test}"));
        assert_eq!(repository.run_plan(&last_plan(&repository)), expected, "{inputs}");
    }
}

#[test]
fn a_job_that_is_only_waited_for_is_not_replayed() {
    let repository = Repository::with_jobs(&format!(
        "{BUILD}test: {{needs: build, runs-on: ubuntu-latest, steps: [run: ls]}}"
    ));
    let steps = repository.steps_of(&last_plan(&repository));
    assert!(matches!(&steps[..], [step] if matches!(step.action, Action::Run(_))), "{steps:?}");
}
