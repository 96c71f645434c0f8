//! Seeded property tests of the YAML reader, the conditions, whole definitions and the log reader.

use pitcrew_ci::{Dialect, Trigger};
use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};
use serde_json::{Value, json};

use crate::{harness::*, logs, rules::holds};

fn joined(pieces: &'static str, most: usize) -> impl Strategy<Value = String> {
    vec(select(pieces.split('·').collect::<Vec<_>>()), 0..most).prop_map(|pieces| pieces.concat())
}

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() }
}

/// A condition and what it comes to.
fn condition() -> impl Strategy<Value = (String, bool)> {
    let leaves = [("$A == 'apple'", true), ("$A =~ /pp/", true), ("$UNSET", false), ("$A == null", false)];
    let leaf = select(leaves.to_vec()).prop_map(|(text, value)| (text.to_owned(), value));
    leaf.prop_recursive(4, 16, 2, |inner| {
        (inner.clone(), inner, 0..3).prop_map(|((left, a), (right, b), form)| match form {
            0 => (format!("({left})&&({right})"), a && b),
            1 => (format!("{left} || {right}"), a || b),
            _ => (format!("!({left})"), !a),
        })
    })
}

/// Any tree of GitLab's own words.
fn job_value() -> impl Strategy<Value = Value> {
    let words = |text: &'static str| select(text.split(' ').collect::<Vec<_>>());
    let keys = "script before_script extends variables rules if exists when needs parallel matrix image name \
                services only except refs trigger include local stage tags inherit default A";
    let leaf = prop_oneof![
        words("a b .c $A é& /(/ never manual * .gitlab-ci.yml redis:7 if {").prop_map(Value::from),
        select(vec![json!(null), json!(2), json!(false), json!("")]),
    ];
    let value = leaf.prop_recursive(3, 12, 3, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(Value::from),
            vec((words(keys), inner), 0..3).prop_map(Value::from_iter)
        ]
    });
    vec((words(keys), value), 0..4)
        .prop_map(|keys| Value::from_iter([("script", json!("x"))].into_iter().chain(keys)))
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn any_yaml_gets_jobs_or_a_problem_within_the_file(
        text in joined("\n·\r\n· ·  ·\t·a:·script: ·- ·[·]·{·}·,·&x ·*x·<<: ·!reference ·---·|·'·\"·#·é·\0·3.10", 24),
    ) {
        let listing = list(&text);
        let of_jobs = listing.jobs.iter().filter_map(|job| job.plan.as_ref().err());
        for problem in listing.problems.iter().chain(of_jobs) {
            prop_assert!(problem.line.unwrap_or(1) <= text.lines().count() as u64 + 1, "{problem}");
            prop_assert!(!problem.cause.contains(char::is_control), "{problem}");
        }
    }

    #[test]
    fn any_text_survives_the_yaml_reader(name in "job\\PC{0,20}") {
        let listing = list(&json!({ &name: { "script": "x" } }).to_string());
        prop_assert_eq!(started(&listing), [name.as_str()]);
    }

    #[test]
    fn a_condition_comes_to_what_its_parts_do((text, expected) in condition()) {
        prop_assert_eq!(holds(&text), Ok(expected));
    }

    #[test]
    fn any_condition_gets_an_answer_or_is_quoted(text in joined("$A·$· ·(·)·&&·||·==·=~·!·/·\\·'·\"·é·null·{", 12)) {
        prop_assert!(holds(&text).err().is_none_or(|cause| cause.contains('`')));
    }

    #[test]
    fn every_job_of_any_definition_has_steps_or_a_line(a in job_value(), b in job_value(), c in job_value()) {
        let listing = list(&json!({ "a": a, "b": b, ".c": c }).to_string());
        prop_assert!(listing.jobs.len() >= 2);
        let places = pitcrew_ci::Places { workspace: "/tree".into(), runner: "/runner".into() };
        for job in &listing.jobs {
            match &job.plan {
                Ok(plan) => prop_assert!(!steps(plan, &places).is_empty()),
                Err(problem) => prop_assert_eq!(problem.line, Some(1)),
            }
        }
    }

    #[test]
    fn a_log_reads_the_same_in_any_pieces(
        log in joined("\n·\r·$ ·x·\x1b[32;1m·section_end:1:step_script·##[group]Run a/b·##[endgroup]·##[error]", 30),
        dialect in select(vec![Dialect::GithubActions, Dialect::GitlabCi]),
        piece_bytes in 1..9usize,
    ) {
        prop_assert_eq!(logs::read(dialect, log.as_bytes(), piece_bytes), logs::read(dialect, log.as_bytes(), 1000));
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn any_message_reaches_a_later_line_unchanged(message in joined("'·\"·$(·)·`·\\·\n·$HOME·;· ·é·!·*·\x1b", 16)) {
        let definition = "a: { variables: { A: $CI_COMMIT_MESSAGE }, script: [B=$A, printf %s \"$B\"] }";
        let trigger = Trigger { commit_message: message.clone(), ..trigger() };
        prop_assert_eq!(output(&list_files(&[(".gitlab-ci.yml", definition)], &trigger), "a"), message);
    }
}
