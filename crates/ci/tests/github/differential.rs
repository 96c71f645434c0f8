//! Compares generated expressions with GitHub's own evaluator.

use std::{fs, path::Path, process::Command};

use proptest::{collection::vec, prelude::*, sample::select, strategy::ValueTree, test_runner::TestRunner};

use crate::harness::Repository;

const EVALUATOR: &str = "@actions/expressions@0.3.61";
const EXPRESSIONS: usize = 5000;
const MATRIX: &str = r#"{"os": "Linux", "n": 3, "zero": 0, "on": true, "none": null,
    "list": [1, "a", null, [2]],
    "map": {"z": "last", "A": {"b": 1.5}}, "rows": [{"id": 1, "tags": ["x"]}, {"id": "two"}, {}]}"#;
const ATOMS: &[&str] = &[
    "null",
    "true",
    "false",
    "0",
    "1",
    "-1",
    "2.5",
    "3.10",
    "1e3",
    "0xff",
    "0o7",
    "NaN",
    "Infinity",
    "''",
    "' '",
    "'0'",
    "'1'",
    "' 3 '",
    "'0x10'",
    "'1e2'",
    "'a'",
    "'A'",
    "'linux'",
    "'true'",
    "'it''s'",
    "'é'",
    "'id'",
    "'{0}-{1}'",
    "'{{{0}}}'",
    "'{0'",
    "'[1,\"a\"]'",
    "'{\"b\":[],\"a\":{}}'",
    "matrix.os",
    "MATRIX.N",
    "matrix.zero",
    "matrix.on",
    "matrix.none",
    "matrix.gone",
    "matrix.list",
    "matrix.map",
    "matrix['map'].a",
    "matrix.rows",
    "matrix.rows.*.id",
    "matrix.rows.*.tags.*",
];

fn expression() -> impl Strategy<Value = String> {
    select(ATOMS).prop_map(str::to_owned).prop_recursive(4, 16, 3, |inner| {
        let call = |names: &'static [&'static str], count: std::ops::RangeInclusive<usize>| {
            (select(names), vec(inner.clone(), count))
                .prop_map(|(name, arguments)| format!("{name}({})", arguments.join(", ")))
        };
        let operators = select(&["==", "!=", "<", "<=", ">", ">=", "&&", "||"][..]);
        let parts = select(&["", ".*", "[*]", ".id", "[0]"][..]);
        let heads = select(&["list", "map", "rows.*"][..]);
        let operation = (inner.clone(), operators, inner.clone());
        prop_oneof![
            4 => operation.prop_map(|(left, operator, right)| format!("{left} {operator} {right}")),
            1 => inner.clone().prop_map(|operand| format!("!{operand}")),
            1 => (inner.clone(), parts).prop_map(|(head, part)| format!("({head}){part}")),
            1 => (heads, inner.clone()).prop_map(|(head, index)| format!("matrix.{head}[{index}]")),
            2 => call(&["contains", "startsWith", "endsWith"], 2..=2),
            2 => call(&["format", "join"], 1..=3),
            1 => call(&["toJSON", "fromJSON"], 1..=1),
            1 => call(&["case"], 3..=3),
        ]
    })
}

fn ours(expression: &str) -> Option<String> {
    let run = serde_json::Value::from(format!("${{{{ {expression} }}}}"));
    let job =
        format!("a: {{runs-on: x, strategy: {{matrix: {{include: [{MATRIX}]}}}}, steps: [run: {run}]}}");
    let repository = Repository::with_jobs(&job);
    let plan = repository.list().jobs.remove(0).plan.ok()?;
    match repository.steps_of(&plan).remove(0).action {
        pitcrew_ci::Action::Run(script) => Some(script.text),
        _ => None,
    }
}

fn theirs(expressions: &[String]) -> Vec<Option<String>> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("github-expressions");
    fs::create_dir_all(&folder).expect("a folder");
    let install = Command::new("npm")
        .args(["install", "--ignore-scripts", "--prefix", ".", EVALUATOR])
        .current_dir(&folder)
        .status();
    assert!(install.expect("npm").success());
    fs::write(folder.join("evaluate.mjs"), include_str!("differential.mjs")).expect("a file");
    let input = serde_json::json!({ "matrix": MATRIX, "expressions": expressions });
    fs::write(folder.join("input.json"), input.to_string()).expect("a file");
    let output = Command::new("node")
        .args(["evaluate.mjs", "input.json"])
        .current_dir(&folder)
        .output()
        .expect("node");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).expect("JSON")
}

#[test]
#[ignore = "installs GitHub's evaluator with npm"]
fn expressions_agree_with_github_s_evaluator() {
    let mut runner = TestRunner::deterministic();
    let strategy = expression();
    let mut distinct = std::collections::BTreeSet::new();
    while distinct.len() < EXPRESSIONS {
        distinct.insert(format!("toJSON({})", strategy.new_tree(&mut runner).unwrap().current()));
    }
    let expressions: Vec<_> = distinct.into_iter().collect();
    let expected = theirs(&expressions);
    println!(
        "GitHub evaluates {} of {EXPRESSIONS}, and refuses the others",
        expected.iter().flatten().count()
    );
    let answers =
        expressions.iter().zip(expected).map(|(expression, theirs)| (expression, ours(expression), theirs));
    let mut differences: Vec<_> = answers.filter(|(_, ours, theirs)| ours != theirs).collect();
    differences.sort_by_key(|(expression, ..)| expression.len());
    assert!(
        differences.is_empty(),
        "{} differ: {:#?}",
        differences.len(),
        &differences[..differences.len().min(15)]
    );
}
