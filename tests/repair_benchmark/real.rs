//! `pitcrew-bench real --repair`, on checkouts that are made here.

use std::{fs, process::Command};

use pitcrew_sim::model::{FakeModel, Wire};
use serde_json::Value;

use crate::harness::*;

#[tokio::test]
async fn a_models_fix_is_judged_by_the_tests_of_the_real_one() {
    let dir = tempfile::tempdir().unwrap();
    // The script's fix is right for the first, and only passes the old test of the second.
    for (name, later_test, real_fix) in [
        ("plain", "", FIXED),
        ("subtle", "[ $(total 2 3 4) = 9 ]\n", "total() { echo $(($1 + $2 + ${3:-0})); }\n"),
        ("never-green", "false\n", FIXED),
    ] {
        let make = r#"git init -qb main; mkdir -p src .github/workflows
            commit() { git add -A; git -c user.name=Shop -c user.email=shop@example.com commit -qm "$1"; }
            printf %s "$1" > .github/workflows/ci.yml; printf %s "$2" > src/total.sh
            printf '. src/total.sh\n[ $(total 2 3) = 5 ] || exit 1\n' > test.sh; commit Break
            git switch -qc true-fix; printf %s "$3" >> test.sh; printf %s "$4" > src/total.sh; commit Mend; git switch -q main"#;
        fs::create_dir(dir.path().join(name)).unwrap();
        let mut bash = Command::new("bash");
        bash.args(["-ec", make, "-", WORKFLOW, BROKEN, later_test, real_fix])
            .current_dir(dir.path().join(name));
        assert!(bash.status().unwrap().success());
    }
    let model =
        FakeModel::scripted([vec![bash("git log --all --format=%s")], good_model()].concat()).await.unwrap();
    let mut bench = tokio::process::Command::new(&*BENCH_BINARY);
    bench
        .args(["real", "--json", "--repair"])
        .arg(dir.path())
        .envs(model.env(Wire::Anthropic))
        .env("PITCREW_MODEL_PRICES", "1000,0,0");
    let output = bench.output().await.unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    let figures = report["figures"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| format!("{} {}", it["name"].as_str().unwrap(), it["value"]));
    let expected = [
        "right fixes (1 of 2) 50.0",
        "of those, with no model 0.0",
        "wrong fixes 1.0",
        "cost of all attempts 6.0",
        "cost for each right fix 6.0",
    ];
    assert_eq!(figures.collect::<Vec<_>>(), expected, "{report:#}");
    let histories: Vec<_> = model.requests().into_iter().filter(|it| it.conversation.turn == 1).collect();
    assert!(histories.iter().all(
        |it| it.conversation.last_input.contains("Break") && !it.conversation.last_input.contains("Mend")
    ));
}
