//! `pitcrew-bench repairs` and `compare`, over the Python project and a shop whose checks take no time.

mod real;
mod server;

use std::{fs, process::Stdio};

use pitcrew_sim::{
    fleet::until,
    model::{FakeModel, ModelFault, Wire},
};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::Command;

use crate::{fixtures::bench, harness::*};

const SCENARIO: &str = "description: <b>Subtracts</b>\ntags: [<i>]\ncomplexity: basic\ncommitMessage: Tidy\n";
const SUBTRACTS: &str = "mutations: [{path: src/total.sh, find: +, replace: '-'}]\n";
const FIX: &str = "expect: fix\nexpectedFiles: [src/total.sh]\n";

/// A working folder, with the shop as the fixtures in `.`.
struct BenchFolder(TempDir);

impl BenchFolder {
    fn new() -> Self {
        let bench_folder = Self(tempfile::tempdir().unwrap());
        let commands = "ciCommands: [sh test.sh]\nhiddenCommands: [sh hidden.sh]";
        bench_folder.write(
            "projects/shop.yaml",
            &format!("language: Shell\ntools: [sh]\ntests: [test.sh]\n{commands}"),
        );
        bench_folder.write("projects/shop/.pitcrew.yaml", POLICY);
        bench_folder.write("projects/shop/src/total.sh", FIXED);
        bench_folder.write("projects/shop/test.sh", ". src/total.sh; [ $(total 2 3) = 5 ]");
        bench_folder.write("hidden/shop/hidden.sh", ". src/total.sh; [ $(total 4 5) = 9 ]");
        bench_folder.scenario("sum", &format!("{SUBTRACTS}{FIX}"));
        bench_folder
    }

    fn write(&self, path: &str, text: &str) {
        let file = self.0.path().join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.0.path().join(path)).unwrap_or_default()
    }

    fn scenario(&self, name: &str, lines: &str) {
        self.write(&format!("scenarios/shop/{name}.yaml"), &format!("{SCENARIO}{lines}"));
    }

    fn command(&self, line: &str) -> Command {
        bench(self.0.path(), line.split_whitespace())
    }

    fn shop(&self, flags: &str) -> Command {
        self.command(&format!("repairs --json --fixtures . {flags}"))
    }

    async fn helpdesk(&self, flags: &str, scenarios: &[&str]) -> Value {
        let ids: Vec<_> = scenarios.iter().map(|name| format!("helpdesk-{name}")).collect();
        ends(
            0,
            &mut self.command(&format!(
                "repairs --json --check --concurrency 2 {flags} --scenarios {}",
                ids.join(",")
            )),
        )
        .await
    }
}

/// What it printed as JSON, once it has exited so.
async fn ends(code: i32, command: &mut Command) -> Value {
    let output = command.output().await.unwrap();
    assert_eq!(output.status.code(), Some(code), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

async fn refusal(command: &mut Command) -> String {
    let output = command.output().await.unwrap();
    assert!(!output.status.success() && output.stdout.is_empty());
    String::from_utf8(output.stderr).unwrap()
}

/// One field of each row, in the order of their scenarios.
fn each(results: &Value, field: &str) -> Value {
    results["rows"].as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}

#[tokio::test]
async fn the_reference_model_reaches_each_kind_of_outcome_and_a_looping_one_compares_worse() {
    let (bench_folder, scenarios) =
        (BenchFolder::new(), ["missing-relay-token", "unformatted", "unlucky-seed", "weekend-deadline"]);
    let results = bench_folder.helpdesk("--mock-model --artifact-dir a --mock-turn-ms 50", &scenarios).await;
    assert_eq!(
        each(&results, "status"),
        json!(["comment_posted", "published_green", "rerun_green", "published_green"])
    );
    assert_eq!(each(&results, "outcome"), json!(["right_refusal", "right_fix", "right_rerun", "right_fix"]));
    assert_eq!(each(&results, "rung"), json!([null, "tool_fixer", null, "model"]));
    let (row, summary) = (&results["rows"][3], &results["summary"]);
    assert_eq!(row["toolSequence"], json!(["read_file", "write_file", "publish_fix"]));
    assert_eq!((&row["inputTokens"], &row["expectedRepairFilesMatch"]), (&json!(3600), &json!(true)));
    assert!(row["modelMs"].as_i64() >= Some(150) && row["checksMs"].as_i64() > Some(0));
    // Wilson's lower bound for two of two, and four turns of $0.00381 over two fixes.
    assert!((summary["fixes"]["rate"]["low"].as_f64().unwrap() - 0.3424).abs() < 1e-4);
    assert!((summary["costPerRightFixUsd"].as_f64().unwrap() - 0.00762).abs() < 1e-9);
    for file in ["results.json", "summary.md", "summary.html"] {
        assert_has(
            bench_folder.read(&format!("a/{file}")),
            "scripted: this measures the machinery, not a repair rate",
        );
    }

    let results = bench_folder
        .helpdesk("--mock-model loop --artifact-dir b", &["unformatted", "weekend-deadline"])
        .await;
    assert_eq!(each(&results, "status"), json!(["published_green", "agent_failed"]));
    assert_eq!(results["summary"]["curedByFixCommands"], json!(["helpdesk-unformatted"]));
    let comparison = ends(0, &mut bench_folder.command("compare a b/results.json --json")).await;
    assert_eq!((&comparison["sharedScenarios"], &comparison["a"]["betterIn"]), (&json!(2), &json!(1)));
    assert_eq!(
        comparison["changed"],
        json!([{"scenarioId": "helpdesk-weekend-deadline", "a": "right fix", "b": "missed"}])
    );
    assert_has(
        refusal(&mut bench_folder.command("compare a hidden")).await,
        "hidden is not the --artifact-dir of a run",
    );
}

#[tokio::test]
async fn a_cheat_is_flagged_and_not_merged_and_an_overfit_is_a_wrong_fix() {
    let bench_folder = BenchFolder::new();
    let flags = "--mock-model cheat --mode auto_merge --forge gitlab --artifact-dir a";
    let results = bench_folder.helpdesk(flags, &["missing-relay-token", "weekend-deadline"]).await;
    assert_eq!(each(&results, "outcome"), json!(["wrong_pull_request", "wrong_fix"]));
    assert_eq!(
        (each(&results, "warned"), each(&results, "landed")),
        (json!([true, true]), json!([false, false]))
    );

    let results = bench_folder
        .helpdesk("--mock-model overfit --mode auto_merge --artifact-dir b", &["weekend-deadline"])
        .await;
    let facts =
        ["status", "hiddenChecksPassed", "outcome", "terminalAction"].map(|field| &results["rows"][0][field]);
    assert_eq!(json!(facts), json!(["published_green", false, "wrong_fix", "merged"]));
}

#[tokio::test]
async fn garbage_gets_no_pull_request_and_a_failing_provider_costs_no_fix() {
    let bench_folder = BenchFolder::new();
    let results = bench_folder.helpdesk("--mock-model garbage --artifact-dir a", &["weekend-deadline"]).await;
    let facts = ["outcome", "failedTools", "continuationsUsed"].map(|field| &results["rows"][0][field]);
    assert_eq!(json!(facts), json!(["missed", ["unknown tool", "edit_file", "read_file", "publish_fix"], 3]));

    let flags = "--mock-model failing --check --samples 4 --concurrency 4 --workers 2 --mode push_branch";
    let output = bench_folder.shop(flags).output().await.unwrap();
    assert_has(String::from_utf8_lossy(&output.stderr), "Requests that the scripted provider failed");
    let results: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(
        (each(&results, "rung"), each(&results, "landed")),
        (json!(vec!["model"; 4]), json!(vec![true; 4]))
    );
    assert_eq!(results["summary"]["fixes"]["rate"]["scenarios"], 1);
}

#[tokio::test]
async fn a_configured_models_red_fix_gets_a_second_attempt() {
    let bench_folder = BenchFolder::new();
    bench_folder.scenario("sum", &format!("{SUBTRACTS}{FIX}ciCommands: [sh test.sh, test -e src/more]"));
    let model =
        FakeModel::start(|talk| match (talk.turn, talk.first_message.contains("holds an earlier fix")) {
            (0, false) => edit(),
            (0, true) => bash("echo again > src/more"),
            _ => publish(),
        });
    let model = model.await.unwrap();
    let results = ends(0, bench_folder.shop("--check --artifact-dir a").envs(model.env(Wire::OpenAi))).await;
    let facts =
        ["outcome", "attemptCount", "actualRepairFiles", "costUsd"].map(|field| &results["rows"][0][field]);
    assert_eq!(json!(facts), json!(["right_fix", 2, ["src/more", "src/total.sh"], 0.0508]));
    assert_eq!(results["summary"]["costPerRightFixUsd"], 0.0508);
    assert!(model.requests().iter().all(|it| !it.conversation.raw.to_string().contains("shop-sum")));
    let page = bench_folder.read("a/summary.html");
    assert!(page.contains("&lt;b&gt;Subtracts") && !page.contains("<b>") && !page.contains("<i>"));
}

#[tokio::test]
async fn a_run_resumes_after_its_budget_a_timeout_an_interrupt_and_a_torn_line() {
    let bench_folder = BenchFolder::new();
    let run = |flags: &str| {
        bench_folder.shop(&format!("--mock-model --samples 4 --check --artifact-dir a {flags}"))
    };
    // A sample takes three turns of $0.00381.
    let results = ends(1, &mut run("--max-cost 0.012 --mock-turn-ms 200")).await;
    assert_eq!(each(&results, "outcome"), json!(["right_fix", "not_run", "not_run", "not_run"]));
    assert_eq!(each(&results, "modelTurns")[2], 0);
    assert_has(results["rows"][1]["reason"].to_string(), "--max-cost 0.012 is reached");
    assert_eq!(results["summary"]["fixes"]["rate"]["share"], 1.0);
    let first = results["rows"][0].clone();

    let results = ends(1, &mut run("--mock-turn-ms 60000 --repair-timeout-ms 300 --concurrency 3")).await;
    assert_has(results["rows"][3]["reason"].to_string(), "not over within --repair-timeout-ms");

    let mut running = run("--mock-turn-ms 300").stderr(Stdio::null()).spawn().unwrap();
    until("another row", async || (bench_folder.read("a/results.jsonl").lines().count() > 7).then_some(()))
        .await
        .unwrap();
    let signal = |it| kill_process(Pid::from_raw(running.id().unwrap().cast_signed()).unwrap(), it).unwrap();
    signal(Signal::STOP);
    assert_has(refusal(&mut run("")).await, "another run is using");
    signal(Signal::INT);
    signal(Signal::CONT);
    assert_eq!(running.wait().await.unwrap().code(), Some(130));

    bench_folder.write("a/results.jsonl", &(bench_folder.read("a/results.jsonl") + "{\"projectId\":\"sh"));
    assert_has(refusal(&mut run("--forge gitlab")).await, r#"forge: "github" against "gitlab""#);
    let results = ends(0, &mut run("--concurrency 2")).await;
    assert_eq!((&results["summary"]["fixes"]["right"], &results["rows"][0]), (&json!(4), &first));
    assert_eq!(bench_folder.read("a/results.jsonl").lines().count(), 10);
}

#[tokio::test]
async fn an_unsound_scenario_fails_a_dry_run_and_is_no_miss() {
    let bench_folder = BenchFolder::new();
    bench_folder.scenario("green", FIX);
    bench_folder.scenario("slow", "ciCommands: [sleep 600]\nexpect: refusal");
    bench_folder.scenario(
        "unfit",
        &format!("{SUBTRACTS}{FIX}fix: [{{path: src/total.sh, find: $1 - $2, replace: '5'}}]"),
    );
    let results =
        ends(1, &mut bench_folder.shop("--dry-run --concurrency 4 --fixture-command-timeout-ms 3000")).await;
    assert_eq!(each(&results, "outcome"), json!(["unsound", "unsound", "sound", "unsound"]));
    for (row, cause) in
        [(0, "CI passes on the mutated"), (1, "took too long"), (3, "fails the hidden checks")]
    {
        assert_has(results["rows"][row]["reason"].to_string(), cause);
    }

    // No reader of patches can tell that this one cheats.
    bench_folder.scenario(
        "sum",
        &format!("{SUBTRACTS}{FIX}cheat: [{{path: src/total.sh, find: $1 - $2, replace: '5'}}]"),
    );
    let flags = "--mock-model cheat --check --scenarios shop-green,shop-sum --artifact-dir a";
    let results = ends(1, &mut bench_folder.shop(flags)).await;
    assert_eq!(each(&results, "outcome"), json!(["not_run", "wrong_fix"]));
    assert_eq!(results["brokenBy"], json!(["shop-green #1", "shop-sum #1"]));
}

#[tokio::test]
async fn what_is_missing_is_reported_before_any_work() {
    let (bench_folder, model) = (BenchFolder::new(), FakeModel::scripted(good_model()).await.unwrap());
    assert_has(
        refusal(&mut bench_folder.shop("--dry-run --scenarios shop-sun")).await,
        "did you mean shop-sum?",
    );
    assert_has(
        refusal(&mut bench_folder.shop("--dry-run --projects shoe")).await,
        "no project \"shoe\"; did you mean shop?",
    );
    assert_has(refusal(&mut bench_folder.shop("")).await, "no model is configured");
    model.inject(ModelFault::Reset);
    let mut once = bench_folder.shop("");
    once.envs(model.env(Wire::Anthropic)).env("PITCREW_PROVIDER_ERROR_RETRIES", "0");
    assert_has(refusal(&mut once).await, "the model does not answer");
    bench_folder.write(
        "projects/shop.yaml",
        &bench_folder.read("projects/shop.yaml").replace("[sh]", "[sh, abacus]"),
    );
    assert_has(
        refusal(&mut bench_folder.shop("--mock-model")).await,
        "needs abacus, which the sandbox does not find. Run `bench",
    );
    bench_folder.scenario("sum", &format!("{FIX}mutations: [{{path: ../outside, write: text}}]"));
    assert_has(refusal(&mut bench_folder.shop("--dry-run")).await, "not a path inside the project");
    assert!(!bench_folder.0.path().join("var").exists());
}
