//! Runs that name their definition and trigger, and jobs with steps.

use super::*;

fn job(kind: Kind) -> JobSpec {
    JobSpec::ran(
        kind,
        "test",
        &[("cd web\nmake deps", "fetched", 0), ("make test", "1 failed\n", 2), ("make dist", "", 0)],
    )
}

#[tokio::test]
async fn github_serves_a_runs_workflow_event_and_steps() {
    let site = Site::start(Kind::GitHub).await;
    let sha = site.write("topic", "1").await;
    let spec = |path: &str, run_name: &str| RunSpec {
        path: Some(path.into()),
        run_name: Some(run_name.into()),
        trigger: Some("schedule".into()),
        ..RunSpec::of_jobs("topic", &sha, vec![job(Kind::GitHub)])
    };
    let runs = [("a.yml", "One"), ("a.yml", "Two"), ("b.yml", "One")]
        .map(|(path, name)| site.repo.add_run(spec(path, name)));
    let listed = &site.get("actions/runs?event=schedule&status=failure").await.1["workflow_runs"];
    assert_eq!(column(listed, "name"), json!(["One", "Two", "One"]));
    assert_eq!(column(listed, "path"), json!(["b.yml", "a.yml", "a.yml"]));
    assert_eq!(column(listed, "workflow_id"), json!([1003, 1001, 1001]));

    let steps = &site.get(&format!("actions/runs/{}/jobs", runs[0].id())).await.1["jobs"][0]["steps"];
    let names = ["Set up job", "Run cd web", "Run make test", "Run make dist", "Complete job"];
    assert_eq!(column(steps, "name"), json!(names));
    assert_eq!(column(steps, "conclusion"), json!(["success", "success", "failure", "skipped", "success"]));
}

#[tokio::test]
async fn gitlab_serves_a_pipelines_source_and_the_projects_definition() {
    let site = Site::start(Kind::GitLab).await;
    let sha = site.write("topic", "1").await;
    let (path, trigger) = (Some("ci/main.yml".into()), Some("web".into()));
    let run = site.repo.add_run(RunSpec { path, trigger, ..RunSpec::passed("topic", sha) });
    assert_eq!(column(&site.get("pipelines").await.1, "source"), json!(["web"]));
    assert_eq!(body(&run.event())["object_attributes"]["source"], "web");
    let project = site.request(Method::GET, "/projects/acme%2Fweb%2Fshop", &site.forge.personal_token());
    assert_eq!(send(project).await.1["ci_config_path"], "ci/main.yml");
}

#[test]
fn a_log_reads_as_each_runner_writes_it() {
    let unstamped = |kind| -> Vec<String> {
        let log = job(kind).served_log(kind);
        log.lines().map(|line| line.split_once("Z ").unwrap().1.to_owned()).collect()
    };
    assert_eq!(
        unstamped(Kind::GitHub),
        [
            "##[group]Run cd web",
            "\x1b[36;1mcd web\x1b[0m",
            "\x1b[36;1mmake deps\x1b[0m",
            "shell: /usr/bin/bash -e {0}",
            "##[endgroup]",
            "fetched",
            "##[group]Run make test",
            "\x1b[36;1mmake test\x1b[0m",
            "shell: /usr/bin/bash -e {0}",
            "##[endgroup]",
            "1 failed",
            "##[error]Process completed with exit code 2.",
        ]
    );
    let trace = unstamped(Kind::GitLab);
    assert_eq!(
        trace[3..7],
        [
            "01O \x1b[32;1m$ cd web # collapsed multi-line command\x1b[0;m",
            "01O fetched",
            "01O \x1b[32;1m$ make test\x1b[0;m",
            "01O 1 failed",
        ]
    );
    assert_eq!(trace[8], "00O \x1b[31;1mERROR: Job failed: exit code 2\x1b[0;m");
}
