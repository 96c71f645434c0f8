//! Steps, run for real with bash.

use pitcrew_ci::Action;

use crate::harness::Repository;

#[test]
fn the_nearest_env_wins_and_github_env_beats_the_job_s() {
    let workflow = r#"
on: push
env: {A: workflow, B: workflow, C: workflow, D: workflow, odd-name: kept}
jobs:
  test:
    runs-on: ubuntu-latest
    env: {B: job, C: job, D: job}
    steps:
      - run: printf 'C=file\nD=file\nE<<END\none=1\ntwo\nEND\n' >> "$GITHUB_ENV"
      - run: echo "$A $B $C $D ${{ env.C }} $(printenv odd-name) $E"
        env: {D: step}"#;
    assert_eq!(Repository::new(workflow).run(), "workflow job file step file kept one=1\ntwo\n");
}

#[test]
fn outputs_and_outcomes_reach_later_steps_past_a_failure() {
    let repository = Repository::with_steps(
        r#"
- {id: first, run: 'echo "flags=-a -b" >> "$GITHUB_OUTPUT"; false; echo unreached'}
- {if: failure(), run: echo rescue, id: rescue}
- {run: 'printf "<%s>" ${{ steps.first.outputs.flags }} ${{ steps.first.outcome }} ${{ steps.rescue.outcome }}'}"#,
    );
    assert_eq!(repository.run(), "<-a><-b><failure><skipped>");
}

#[test]
fn folders_go_before_the_sandbox_s_path_with_the_latest_first() {
    let repository = Repository::with_steps(
        r#"
- {uses: actions/setup-python@v5, with: {python-version: "3.9\n3.12"}}
- run: echo /mine >> "$GITHUB_PATH"
- {run: echo "$PATH", env: {PATH: "/own:${{ env.PATH }}"}}"#,
    );
    assert_eq!(repository.run(), "/mine:/tools/python3.12:/tools/python3.9:/own:/usr/bin:/bin\n");
}

#[test]
fn each_shell_has_the_runner_s_options() {
    let repository = Repository::with_steps(
        "
- run: false | true; echo default
- {shell: bash, run: false | true; echo pipefail}
- {shell: sh, run: echo sh; false; echo unreached}
- {shell: 'bash {0}', run: false; echo custom}
- {shell: 'cat {0}', run: shown}
- {shell: pwsh, run: echo never}",
    );
    assert_eq!(repository.run(), "default\nsh\ncustom\nshown\n");
    assert_eq!(repository.outline()[5], "(it needs the shell pwsh)");
}

#[test]
fn defaults_choose_the_folder_but_not_inside_an_action() {
    let repository = Repository::with_jobs(
        "test:
  runs-on: ubuntu-latest
  defaults: {run: {working-directory: web}}
  steps: [run: pwd, {run: pwd, working-directory: ./api/}, uses: ./api]",
    )
    .with("web/index.js", "")
    .with("api/action.yml", "runs: {using: composite, steps: [{run: pwd, shell: bash}]}");
    assert_eq!(repository.run(), "~/tree/web\n~/tree/api\n~/tree\n");
    let folder = |step: pitcrew_ci::Step| {
        if let Action::Run(script) = step.action { script.folder } else { "?".into() }
    };
    assert_eq!(
        repository.steps_of(&repository.plan()).into_iter().map(folder).collect::<Vec<_>>(),
        ["web", "api", ""]
    );
}

#[test]
fn the_runner_s_variables_and_event_file_are_there() {
    let repository = Repository::with_steps(
        r#"- run: |
    echo "$GITHUB_ACTIONS $GITHUB_REF $GITHUB_JOB $RUNNER_OS $GITHUB_WORKSPACE"
    ls -d "$RUNNER_TEMP" "$RUNNER_TOOL_CACHE"
    echo note >> "$GITHUB_STEP_SUMMARY"
    grep -o 'Mend the cart' "$GITHUB_EVENT_PATH""#,
    );
    assert_eq!(
        repository.run(),
        "true refs/heads/topic test Linux ~/tree\n~/runner/temp\n~/runner/tools\nMend the cart\n"
    );
}

#[test]
fn nested_actions_pass_inputs_down_and_outputs_up_under_their_caller_s_name() {
    let outer = "
inputs: {who: {default: world}, greeting: {default: hello}}
outputs: {said: {value: '${{ steps.inner.outputs.said }}'}}
runs:
  using: composite
  steps: [{id: inner, uses: ./inner, with: {text: '${{ inputs.greeting }} ${{ inputs.who }}'}}]";
    let inner = r#"
outputs: {said: {value: '${{ steps.say.outputs.said }}'}}
runs:
  using: composite
  steps: [{id: say, shell: bash, run: 'echo "said=${{ inputs.text }} $MARK $GITHUB_ACTION_PATH" >> $GITHUB_OUTPUT'}]"#;
    let repository = Repository::with_steps(
        "
- {name: Greet, id: greet, uses: ./outer, with: {who: shop}, env: {MARK: from}, continue-on-error: true}
- run: echo ${{ steps.greet.outputs.said }} $MARK",
    )
    .with("outer/action.yml", outer)
    .with("inner/action.yaml", inner);
    assert_eq!(repository.run(), "hello shop from ~/tree/inner\n");
    let first = &repository.steps_of(&repository.plan())[0];
    assert_eq!((first.key.as_str(), first.name.as_str(), first.may_fail), ("1.1.1", "Greet", true));
    assert_eq!(repository.list().definition_files.paths[1..], ["inner/action.yaml", "outer/action.yml"]);
}

#[test]
fn a_checkout_into_a_folder_finds_the_tree_there() {
    let repository = Repository::with_steps(
        "
- {uses: actions/checkout@v4, with: {path: src/shop}}
- {uses: actions/setup-node@v4, with: {node-version-file: src/shop/.nvmrc}}
- run: cat src/shop/.nvmrc $GITHUB_WORKSPACE/src/shop/.nvmrc
- {run: cat .nvmrc, working-directory: src/shop}",
    )
    .with(".nvmrc", "22\n");
    assert_eq!(repository.run(), "22\n22\n22\n");
    assert_eq!(repository.outline()[0], "<node 22>");
}

#[test]
fn a_step_that_needs_a_secret_is_left_out_unless_a_check_can_do_without() {
    let repository = Repository::with_steps(
        "
- {run: pytest, env: {A: '${{ secrets.CODECOV_TOKEN }}'}}
- {run: ./report, env: {A: '${{ secrets.COVERALLS_TOKEN }}'}}
- {run: pytest, env: {A: '${{ secrets.DB_PASSWORD }}'}}
- {run: ./label, env: {A: '${{ secrets.GITHUB_TOKEN }}'}}",
    );
    let expected =
        ["pytest", "(it needs the secret COVERALLS_TOKEN)", "(it needs the secret DB_PASSWORD)", "./label"];
    assert_eq!(repository.outline(), expected);
}

#[test]
fn a_condition_on_the_outputs_of_an_unknown_action_holds() {
    let repository = Repository::with_steps(
        "
- {id: changes, uses: acme/changes@v1}
- {if: steps.changes.outputs.code == 'true', run: make test}
- {if: steps.changes.outputs.code == 'true' && runner.os == 'macOS', run: make mac}",
    );
    assert_eq!(
        repository.outline(),
        ["(it uses acme/changes, an action that Pitcrew does not know)", "make test"]
    );
}
