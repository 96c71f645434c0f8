//! Which jobs a repository has, what they are called, and which of them can be replayed or rerun.

use pitcrew_ci::{Listing, Plan, Replay, Service, ServiceKind, TriggerKind};

use crate::harness::{Repository, WORKFLOW};

const CHECK: &str = "runs-on: ubuntu-latest, steps: [run: make test]";

fn job(keys: &str) -> Repository {
    Repository::with_jobs(&format!("test: {{{CHECK}, {keys}}}"))
}

fn started(repository: &Repository) -> Vec<String> {
    repository.list().jobs.into_iter().filter(|job| job.is_started_by_commits).map(|job| job.id).collect()
}

#[test]
fn plans_and_replays_can_cross_threads() {
    fn assert_shareable<T: Send + Sync>() {}
    assert_shareable::<(Listing, Plan, Replay)>();
}

#[test]
fn only_branch_pushes_and_pull_requests_count_as_commits() {
    for (on, expected) in [
        ("push", true),
        ("[schedule, pull_request]", true),
        ("{push: {branches: [other], paths: [docs]}}", true),
        ("{push: {branches: [main], tags: [v*]}}", true),
        ("{push: {tags: [v*]}}", false),
        ("{pull_request: {types: [closed]}}", false),
        ("{workflow_dispatch: , pull_request_target: }", false),
    ] {
        let listing = Repository::new(&format!("on: {on}\njobs: {{test: {{{CHECK}}}}}")).list();
        assert_eq!(listing.jobs[0].is_started_by_commits, expected, "{on}");
    }
}

#[test]
fn a_condition_decides_whether_commits_start_a_job_and_those_that_need_it() {
    let mut repository = Repository::with_jobs(&format!(
        "review: {{{CHECK}, if: github.event_name == 'pull_request'}}
nightly: {{{CHECK}, if: github.event_name == 'schedule' && needs.review.outputs.ok, needs: review}}
report: {{{CHECK}, needs: nightly}}
gate: {{{CHECK}, needs: nightly, if: always() && needs.nightly.outputs.changed == 'yes'}}"
    ));
    assert_eq!(started(&repository), ["review", "gate"]);
    repository.trigger.kind = TriggerKind::Push;
    assert_eq!(started(&repository), ["gate"]);
}

#[test]
fn a_local_checkout_is_a_push_unless_only_a_pull_request_starts_the_job() {
    let steps = "runs-on: x\n  steps:\n    - run: echo ${{ github.event_name }} ${{ github.base_ref }}";
    assert_eq!(Repository::with_jobs(&format!("a:\n  {steps}")).outline(), ["echo push"]);
    let for_reviews = Repository::with_jobs(&format!("a:\n  if: github.head_ref\n  {steps}"));
    assert_eq!(for_reviews.outline(), ["echo pull_request main"]);
}

#[test]
fn legs_are_named_by_the_values_of_the_matrix_s_own_keys() {
    let repository = job(
        "strategy: {matrix: {py: [3.10, '3.12'], db: [{kind: pg, major: 16}, {kind: lite}],
        exclude: [{py: 3.1, db: {kind: lite}}], include: [{py: '3.12', extra: x}, {note: new, py: '3.13'}]}}",
    );
    assert_eq!(
        repository.names(),
        ["test (3.1, pg, 16)", "test (3.12, pg, 16)", "test (3.12, lite)", "test (3.13, new)"]
    );
}

#[test]
fn a_later_include_replaces_what_an_earlier_one_added() {
    let repository = job("name: '${{ matrix.os }}-${{ matrix.mode }}',
        strategy: {matrix: {os: [a, b], include: [{mode: slow}, {os: b, mode: fast}, {os: c}]}}");
    assert_eq!(repository.names(), ["a-slow", "b-fast", "c-"]);
}

#[test]
fn a_name_that_does_not_read_the_matrix_gets_its_values() {
    assert_eq!(
        job("name: 'On ${{ github.event_name }}', strategy: {matrix: {n: [1]}}").names(),
        ["On push (1)"]
    );
}

#[test]
fn a_long_name_is_cut_and_still_found() {
    let value = "v".repeat(120);
    let listing = job(&format!("name: Unit, strategy: {{matrix: {{flags: [{value}]}}}}")).list();
    assert_eq!(listing.jobs[0].name, format!("Unit ({}...", &value[..91]));
    assert!(listing.find(None, &format!("Unit ({value})")).is_some());
}

#[test]
fn the_legs_of_what_cannot_be_listed_are_found_by_their_names() {
    let computed = "needs: test, strategy: {matrix: '${{ fromJSON(needs.test.outputs.legs) }}'}";
    let listing = Repository::with_jobs(&format!(
        "test: {{{CHECK}}}
plain: {{{CHECK}, {computed}}}
named: {{{CHECK}, {computed}, name: 'Node ${{{{ matrix.node }}}} on ${{{{ matrix.os }}}}'}}
shared: {{uses: acme/ci/.github/workflows/lint.yml@v1}}"
    ))
    .list();
    let found = |name| listing.find(Some(WORKFLOW), name).map(|job| job.id.as_str());
    assert_eq!(found("plain (22, linux)"), Some("plain"));
    assert_eq!(found("Node 22 on linux"), Some("named"));
    assert_eq!(found("shared / lint (a)"), Some("shared"));
    assert_eq!(found("test (22)"), None);
    assert_eq!(found("plainer"), None);
}

#[test]
fn a_name_that_two_workflows_share_needs_the_workflow() {
    let other = ".github/workflows/other.yaml";
    let listing = job("").with(other, &format!("on: push\njobs: {{test: {{{CHECK}}}}}")).list();
    assert!(listing.find(None, "test").is_none());
    assert_eq!(listing.find(Some(other), "test").unwrap().workflow, other);
}

#[test]
fn a_called_workflow_gets_its_caller_s_name_inputs_and_followers() {
    let called = "
on: {workflow_call: {inputs: {suites: {type: string}, fast: {type: boolean, default: true}}}}
jobs:
  unit:
    runs-on: ubuntu-latest
    strategy: {matrix: {suite: '${{ fromJSON(inputs.suites) }}'}}
    steps: [run: 'check ${{ matrix.suite }} ${{ inputs.fast }}']";
    let repository = Repository::with_jobs(&format!(
        r#"ci: {{name: CI, uses: ./.github/workflows/called.yml, with: {{suites: '["api", "web"]'}}}}
ship: {{{CHECK}, needs: ci, environment: production}}"#
    ))
    .with(".github/workflows/called.yml", called);
    assert_eq!(repository.names(), ["CI / unit (api)", "CI / unit (web)", "ship"]);
    assert_eq!(repository.outline(), ["check api true"]);
    assert_eq!(repository.list().jobs[2].waits_for, ["ci/unit"]);
}

#[test]
fn what_cannot_be_replayed_is_named_with_its_line() {
    let big = format!("[{}]", (0..17).map(|n| n.to_string()).collect::<Vec<_>>().join(","));
    let action = "runs:\n  using: composite\n  steps:\n    - uses: ./loop";
    for (repository, expected) in [
        (
            Repository::with_jobs("a:\n  steps: [run: x]\n  runs-on: [self-hosted, Windows]"),
            ":5: it runs on Windows",
        ),
        (job("environment: production"), ":3: it has an environment"),
        (job("needs: test"), ":3: its jobs need each other in a cycle"),
        (job("needs: gone"), ":3: `needs` names `gone`, which is not a job"),
        (
            job(&format!("strategy: {{matrix: {{a: {big}, b: {big}}}}}")),
            ":3: its matrix has more than 256 legs",
        ),
        (Repository::with_jobs("a: {uses: ./.github/workflows/ci.yml}"), ":3: it calls  in a cycle"),
        (Repository::new("on: push\njobs: [a]"), ":2: `jobs` is not a map"),
        (Repository::with_steps("- run: a\n- name: b"), ":7: a step needs either `run` or `uses`, as text"),
        (Repository::with_steps("- run: a\n- run: ${{ a"), ":7: an expression has no closing `}}`"),
        (
            Repository::with_steps("- {run: a, if: matrics.os}"),
            ":6: an expression reads `matrics`, which is not a context",
        ),
        (
            Repository::with_steps(&format!("- run: ${{{{ 1{} }}}}", "||1".repeat(5000))),
            ":6: an expression has more than 200 operators",
        ),
        (
            Repository::with_steps("- run: docker build ."),
            ":6: none of its commands can run here: it needs Docker",
        ),
        (Repository::with_steps("- uses: actions/setup-go@v5"), ":4: it runs no command"),
        (
            Repository::with_steps("- uses: ./loop").with("loop/action.yml", action),
            "loop/action.yml:4: it uses loop/action.yml in a cycle",
        ),
    ] {
        assert_eq!(repository.problem(), expected);
    }
}

#[test]
fn actions_that_multiply_their_steps_are_refused() {
    let mut repository = Repository::with_steps("- uses: ./a0");
    for level in 0..9 {
        let step = if level == 8 { "run: x".to_owned() } else { format!("uses: ./a{}", level + 1) };
        let action = format!("runs: {{using: composite, steps: [{}]}}", vec![step; 10].join(", "));
        repository = repository.with(&format!("a{level}/action.yml"), &action);
    }
    assert!(repository.problem().ends_with("it has more than 1000 steps"));
}

#[test]
fn a_file_saved_on_windows_reads_like_any_other() {
    let workflow = "\u{feff}on: push\r\njobs:\r\n  a:\r\n    runs-on: x\r\n    steps:\r\n      - run: |\r\n          echo a\r\n          echo b";
    assert_eq!(Repository::new(workflow).run(), "a\nb\n");
}

#[test]
fn services_and_images_become_what_a_sandbox_can_offer() {
    let repository = Repository::with_jobs(
        "test:
  runs-on: ubuntu-latest
  env: {OWNER: shop}
  services:
    db: {image: 'postgres:16', ports: ['5433:5432'], env: {POSTGRES_USER: '${{ env.OWNER }}'}}
    search: {image: 'opensearch:2'}
  steps:
    - run: check ${{ job.services.db.ports[5432] }}",
    );
    let variables = vec![("POSTGRES_USER".into(), "shop".into())];
    let postgres = Service {
        kind: ServiceKind::Postgres,
        version: Some("16".into()),
        host_names: vec!["db".into()],
        port: 5433,
        variables,
    };
    assert_eq!(repository.plan().services, [postgres]);
    assert_eq!(repository.plan().gaps, ["its service search (opensearch:2) cannot be started here"]);
    assert_eq!(repository.outline(), ["check 5433"]);
    assert_eq!(job("container: {image: 'python:3.12-slim'}").outline(), ["<python 3.12>", "make test"]);
    assert_eq!(job("container: 'fedora:41'").plan().gaps.len(), 1);
}

#[test]
fn only_a_plain_check_has_no_deployment_sign() {
    let ship = "runs: {using: composite, steps: [run: npm publish]}";
    for (repository, expected) in [
        (
            job(
                "permissions: {contents: read}, env: {A: '${{ secrets.CODECOV_TOKEN }} ${{ secrets.GITHUB_TOKEN }}'}",
            ),
            None,
        ),
        (job("environment: {name: production}"), Some("it has an environment")),
        (job("permissions: {id-token: write}"), Some("it has the permission `id-token: write`")),
        (
            Repository::new(&format!("on: push\npermissions: write-all\njobs: {{a: {{{CHECK}}}}}")),
            Some("it has every write permission"),
        ),
        (job(r#"env: {A: "${{ secrets['Prod_Key'] }}"}"#), Some("it uses the secret PROD_KEY")),
        (job("env: {A: '${{ toJSON(secrets) }}'}"), Some("it uses the secret *")),
        (
            Repository::with_jobs("a: {uses: acme/ci/.github/workflows/a.yml@v1, secrets: inherit}"),
            Some("it inherits every secret"),
        ),
        (
            Repository::with_jobs("a: {uses: acme/ci/.github/workflows/a.yml@v1}"),
            Some("its steps cannot be read"),
        ),
        (Repository::with_steps("- uses: acme/deploy-site@v1"), Some("it uses acme/deploy-site")),
        (
            Repository::with_steps("- {uses: ./a, if: false}").with("a/action.yml", ship),
            Some("it runs `npm publish`"),
        ),
        (
            Repository::with_steps("- {run: 'make ${{ env.GOAL }}', env: {GOAL: deploy}}"),
            Some("it runs `make deploy`"),
        ),
    ] {
        assert_eq!(repository.list().jobs[0].deployment_sign.as_deref(), expected);
    }
}

#[test]
fn a_rerun_is_risky_if_a_deployment_waits_for_it_however_far_off() {
    let listing = Repository::with_jobs(&format!(
        "test: {{{CHECK}}}\nlint: {{{CHECK}}}\npack: {{{CHECK}, needs: test}}\nship: {{{CHECK}, needs: pack, environment: live}}"
    ))
    .list();
    let risk = |index: usize| listing.rerun_risk(&listing.jobs[index]);
    assert_eq!(risk(0).unwrap(), "the job `ship` waits for it, and it has an environment");
    assert_eq!(risk(1), None);
}
