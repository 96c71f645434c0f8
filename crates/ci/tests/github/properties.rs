//! Whatever a definition holds, it gets jobs or a reason, and never a panic.

use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
    test_runner::RngSeed,
};

use crate::harness::{Repository, indented};

const WORKFLOW: &str = "on: {push: {branches: [main]}, workflow_call: {inputs: {a: {type: number}}}}
env: {A: '${{ github.ref }}'}
jobs:
  test:
    name: Test ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    strategy: {matrix: {os: [linux, {a: [1]}], include: [{os: b}], exclude: [{os: {a: [1]}}]}}
    services: {db: {image: redis, ports: ['1:6379']}}
    steps:
      - {uses: actions/checkout@v4, with: {path: a}}
      - {uses: actions/setup-node@v4, id: node, with: {node-version-file: a/package.json}}
      - {run: 'echo ${{ env.A }}', if: steps.node.outputs.a != 1, working-directory: a, shell: bash}
  call: {needs: test, uses: ./.github/workflows/ci.yml, with: {a: 1}}
";
const YAML_PIECES: &[&str] = &[
    "", "\n", " ", ":", "- ", "[", "]", "{", "}", "'", "${{", "}}", "&a ", "*a", "null", "1", "é", "..", "/",
];
const EXPRESSION_PIECES: &[&str] = &[
    "github",
    "matrix",
    ".",
    "*",
    "ref",
    "[",
    "]",
    "(",
    ")",
    ",",
    "'",
    "'é{0}'",
    "'{'",
    "1",
    "-1e400",
    "0x",
    "!",
    "&&",
    "||",
    "==",
    "<",
    " ",
    "format(",
    "fromJSON(",
    "toJSON(",
    "join(",
    "case(",
    "hashFiles(",
    "}}",
];
const SHELL_PIECES: &[&str] = &[
    "${{ github.ref }}",
    "'",
    "\"",
    "`",
    "$(",
    "(",
    ")",
    "))",
    "$'",
    "\\",
    "\n",
    "#",
    " ",
    "<<",
    "<<-'E'",
    "<<E",
    "\nE\n",
    "é",
    "a",
];

fn joined(pieces: &'static [&'static str]) -> impl Strategy<Value = String> {
    vec(select(pieces), 1..12).prop_map(|pieces| pieces.concat())
}

/// Lists and walks the repository, and gives the text of every script.
fn scripts(mut repository: Repository) -> String {
    repository.trigger.branch = "$(hostile)".into();
    let listing = repository.list();
    let problems =
        listing.problems.iter().chain(listing.jobs.iter().filter_map(|job| job.plan.as_ref().err()));
    for problem in problems {
        assert!(problem.line.is_some(), "{problem}");
    }
    let plans = listing.jobs.iter().filter_map(|job| job.plan.as_ref().ok());
    let text = |step: pitcrew_ci::Step| {
        if let pitcrew_ci::Action::Run(script) = step.action { script.text } else { String::new() }
    };
    plans.flat_map(|plan| repository.steps_of(plan)).map(text).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_mutated_workflow_gets_an_answer(edits in vec((any::<Index>(), 0..8usize, select(YAML_PIECES)), 1..3)) {
        let mut letters: Vec<char> = WORKFLOW.chars().collect();
        for (place, removed, piece) in edits {
            let start = place.index(letters.len());
            letters.splice(start..letters.len().min(start + removed), piece.chars());
        }
        scripts(Repository::new(&letters.into_iter().collect::<String>()).with("package.json", "[]"));
    }

    #[test]
    fn any_expression_gets_an_answer(expression in joined(EXPRESSION_PIECES)) {
        scripts(Repository::with_steps(&format!("- run: |\n    echo ${{{{ {expression} }}}}")));
    }

    #[test]
    fn event_text_never_enters_a_script(script in joined(SHELL_PIECES)) {
        let steps = format!("- run: |\n    echo\n{}", indented(&script, 4));
        prop_assert!(!scripts(Repository::with_steps(&steps)).contains("hostile"));
    }
}
