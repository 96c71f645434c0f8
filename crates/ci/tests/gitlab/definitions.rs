//! What a definition's keys become in a job and its plan.

use pitcrew_ci::{CheckoutNeeds, Listing, Service, ServiceKind};

use crate::harness::*;

fn fixture(name: &str) -> Listing {
    list_tree(&fixtures().join(name), &trigger())
}

fn tools(listing: &Listing, name: &str) -> Vec<String> {
    let tools = plan(listing, name).tools.iter();
    tools.map(|tool| format!("{} {}", tool.tool, tool.version.as_deref().unwrap_or("-"))).collect()
}

#[test]
fn a_job_is_completed_from_defaults_extends_anchors_and_references() {
    let listing = fixture("inheritance");
    assert_eq!(output(&listing, "plain"), "default\nhello from global $5 $LEVEL-* blue\n");
    assert_eq!(output(&listing, "extended"), "base\nextra\nanchored\nhello from middle base base-extra\n");
    assert_eq!(output(&listing, "referenced"), "default\nbase\nextra\nbase\n");
    assert_eq!(output(&listing, "merged"), "merged\n");
    assert_eq!(output(&listing, "alone"), "[] blue\n");
    assert_eq!(tools(&listing, "plain"), ["python 3.12"]);
    assert_eq!(tools(&listing, "extended"), ["node 22"]);
    assert!(tools(&listing, "alone").is_empty());
}

#[test]
fn legs_have_gitlabs_names_and_their_own_variables() {
    let listing = fixture("matrix");
    let unit = ["[3.10, sqlite]", "[3.10, postgres]", "[3.13, sqlite]", "[3.13, postgres]", "[3.9]"];
    assert_eq!(started(&listing)[1..6], unit.map(|leg| format!("unit: {leg}")));
    assert_eq!(output(&listing, "unit: [3.9]"), "3.9 on none, unit: [3.9]\n");
    assert_eq!(tools(&listing, "unit: [3.10, postgres]"), ["python 3.10"]);
    assert_eq!(output(&listing, "shards 2/3"), "2 of 3\n");
}

#[test]
fn an_unquoted_version_is_a_number_as_it_is_in_gitlab() {
    assert_eq!(
        started(&list("a: { script: x, parallel: { matrix: [V: [3.10, 4.0, 5]] } }")),
        ["a: [3.1]", "a: [4.0]", "a: [5]"]
    );
}

#[test]
fn a_job_waits_for_its_needs_or_else_for_earlier_stages() {
    let listing = fixture("matrix");
    assert_eq!(job(&listing, "summary").waits_for, ["lint", "unit", "shards"]);
    assert_eq!(job(&listing, "early").waits_for, ["shards"]);
    assert!(job(&listing, "shards 1/3").waits_for.is_empty());
}

#[test]
fn local_includes_are_merged_with_their_inputs() {
    let listing = fixture("includes");
    assert_eq!(started(&listing), ["unit", "check-style", "check-types"]);
    assert_eq!(output(&listing, "unit"), "root common nested --quick unit\n");
    assert_eq!(output(&listing, "check-style"), "one\ntwo\nstyle\n");
    assert_eq!(tools(&listing, "check-types"), ["python 3.11"]);
    let files = [".gitlab-ci.yml", "ci/check.yml", "ci/common.yml", "ci/jobs/unit.yml", "ci/nested.yml"];
    assert_eq!(listing.definition_files.paths, files);
}

#[test]
fn whatever_some_pipeline_could_include_is_part_of_the_definition() {
    let listing = list(
        "include:
  - { local: /ci/nightly.yml, rules: [if: $NIGHTLY] }
  - ci/jobs/*.yml
  - { local: deploy/$STAGE, rules: [if: $STAGE] }
  - { local: $ANYWHERE, rules: [if: $ANYWHERE] }
child: { trigger: { include: child.yml }, rules: [if: $CHILD] }
test: { script: make }",
    );
    for path in ["ci/nightly.yml", "ci/jobs/new.yml", "deploy/production.yaml", "child.yml"] {
        assert!(listing.definition_files.contains(path), "{path}");
    }
    for path in ["ci/jobs/deep/new.yml", "deploy/run.sh", "compose.yml"] {
        assert!(!listing.definition_files.contains(path), "{path}");
    }
}

#[test]
fn a_foreign_include_stops_only_the_jobs_that_depend_on_it() {
    let listing = list(
        "include: https://bot:secret@example.com/ci.yml?token=secret
own: { script: make }
derived: { extends: .theirs, script: make }
overridden: { stage: scan }",
    );
    assert_eq!(plan(&listing, "own").gaps, ["the include `https://example.com/ci.yml`"]);
    let problem = |name| job(&listing, name).plan.as_ref().unwrap_err().to_string();
    assert_eq!(
        problem("derived"),
        ".gitlab-ci.yml:3: it needs `.theirs` from an include that is not in the repository"
    );
    assert_eq!(
        problem("overridden"),
        ".gitlab-ci.yml:4: its `script` is in an include that is not in the repository"
    );
    assert!(job(&listing, "derived").deployment_sign.is_some());
}

#[test]
fn a_child_pipelines_jobs_are_listed_with_their_parents_variables() {
    let parent = "backend: { variables: { SIDE: parent }, trigger: { include: backend.yml } }";
    let child = "variables: { SIDE: child }\nunit: { script: echo $SIDE $CI_PIPELINE_SOURCE }";
    let listing = list_files(&[(".gitlab-ci.yml", parent), ("backend.yml", child)], &trigger());
    assert_eq!(job(&listing, "backend").plan.as_ref().unwrap_err().cause, "it starts another pipeline");
    assert_eq!(job(&listing, "backend").waits_for, ["backend/unit"]);
    assert_eq!(output(&listing, "unit"), "parent parent_pipeline\n");
}

#[test]
fn databases_become_services_and_the_rest_gaps() {
    let listing = list(
        "build: { stage: build, script: make, tags: [windows], artifacts: { paths: [out] } }
unit:
  image: example.com/acme/ci:ruby-3.3-golang-1.23
  variables: { POSTGRES_DB: shop }
  services:
    - { name: postgis/postgis:16-3.4, alias: 'db,maps', variables: { POSTGRES_USER: $POSTGRES_DB-user } }
    - rabbitmq:4
  script: make",
    );
    let variables = [("POSTGRES_DB", "shop"), ("POSTGRES_USER", "shop-user")];
    assert_eq!(
        plan(&listing, "unit").services,
        [Service {
            kind: ServiceKind::Postgres,
            version: Some("16".into()),
            host_names: ["db", "maps", "postgis__postgis", "postgis-postgis"].map(String::from).into(),
            port: 5432,
            variables: variables.map(|(name, value)| (name.into(), value.into())).into(),
        }]
    );
    assert_eq!(tools(&listing, "unit"), ["ruby 3.3", "go 1.23"]);
    assert_eq!(
        plan(&listing, "unit").gaps,
        [
            "the image `example.com/acme/ci:ruby-3.3-golang-1.23`",
            "the service `rabbitmq:4`",
            "the artifacts of `build`"
        ]
    );
}

#[test]
fn git_settings_become_checkout_needs() {
    let definition = "full: { script: make, variables: { GIT_DEPTH: 0, GIT_SUBMODULE_STRATEGY: recursive } }
bare: { script: make, variables: { GIT_DEPTH: 1, GIT_LFS_SKIP_SMUDGE: 1 } }";
    let listing =
        list_files(&[(".gitlab-ci.yml", definition), (".gitattributes", "*.png filter=lfs")], &trigger());
    let all = CheckoutNeeds { history: true, tags: true, submodules: true, lfs: true };
    assert_eq!(plan(&listing, "full").checkout, all);
    assert_eq!(plan(&listing, "bare").checkout, CheckoutNeeds::default());
}

#[test]
fn only_a_plain_check_has_no_deployment_sign() {
    for (keys, expected) in [
        ("script: cargo build --release && cp target/release/shop .", None),
        ("script: cargo publish --dry-run", None),
        ("script: pytest tests/test_release.py", None),
        ("script: make, environment: production", Some("it has an environment")),
        ("script: make, id_tokens: { TOKEN: { aud: x } }", Some("it gets an identity token")),
        ("script: make, resource_group: live", Some("it has a resource group")),
        ("script: make, stage: deploy", Some("its stage is `deploy`")),
        ("script: ./scripts/deploy-site.sh", Some("it runs `deploy-site.sh`")),
        ("script: python manage.py migrate", Some("it runs `python migrate`")),
        ("script: make, after_script: git -C site push", Some("it runs `git push`")),
        ("trigger: acme/site", Some("it starts a pipeline whose jobs are not known")),
    ] {
        assert_eq!(list(&format!("a: {{ {keys} }}")).jobs[0].deployment_sign.as_deref(), expected, "{keys}");
    }
}

#[test]
fn a_file_is_read_however_it_was_saved() {
    let text = "\u{feff}a:\r\n  script:\r\n    - |\r\n      echo é\r\n      echo two";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in [text.as_bytes(), &utf16] {
        assert_eq!(output(&list_files(&[(".gitlab-ci.yml", content)], &trigger()), "a"), "é\ntwo\n");
    }
}
