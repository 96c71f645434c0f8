//! A repository in memory, and replays of its jobs: for real with bash, or without running anything.

use std::{collections::BTreeMap, fs, process::Command};

use pitcrew_ci::{Action, Dialect, Files, Listing, Places, Plan, Step, StepOutcome, Trigger};

pub const WORKFLOW: &str = ".github/workflows/ci.yml";

pub struct Repository {
    contents: BTreeMap<String, String>,
    pub trigger: Trigger,
}

impl Repository {
    pub fn new(workflow: &str) -> Self {
        let trigger = Trigger {
            repository: "acme/shop".into(),
            server_url: "https://example.com".into(),
            branch: "topic".into(),
            default_branch: "main".into(),
            sha: "abc123".into(),
            commit_message: "Mend the cart".into(),
            ..Trigger::default()
        };
        Self { contents: BTreeMap::new(), trigger }.with(WORKFLOW, workflow)
    }

    /// A workflow with these lines under `jobs`, from its third line on.
    pub fn with_jobs(jobs: &str) -> Self {
        Self::new(&format!("on: [push, pull_request]\njobs:\n{}", indented(jobs, 2)))
    }

    /// A workflow with one job that has these steps, from its sixth line on.
    pub fn with_steps(steps: &str) -> Self {
        Self::with_jobs(&format!("test:\n  runs-on: ubuntu-latest\n  steps:\n{}", indented(steps, 4)))
    }

    pub fn with(mut self, path: &str, content: &str) -> Self {
        self.contents.insert(path.to_owned(), content.to_owned());
        self
    }

    /// Repeats a call until it has every file that it reads.
    fn loading<T>(&self, files: &mut Files, mut call: impl FnMut(&Files) -> T) -> T {
        loop {
            let answer = call(files);
            let missed = files.take_missed();
            if missed.is_empty() {
                return answer;
            }
            for path in missed {
                files.load(path.clone(), Some(self.contents[&path].clone().into_bytes()));
            }
        }
    }

    pub fn list(&self) -> Listing {
        let mut files = Files::new(self.contents.keys().cloned());
        self.loading(&mut files, |files| pitcrew_ci::list(Dialect::GithubActions, files, &self.trigger))
    }

    pub fn names(&self) -> Vec<String> {
        self.list().jobs.into_iter().map(|job| job.name).collect()
    }

    pub fn plan(&self) -> Plan {
        let listing = self.list();
        assert_eq!(listing.problems, []);
        listing.jobs[0].plan.clone().expect("a plan")
    }

    /// Why the workflow or its first job cannot be replayed, without the workflow's path.
    pub fn problem(&self) -> String {
        let listing = self.list();
        let problem = listing.problems.first().or_else(|| listing.jobs[0].plan.as_ref().err());
        problem.expect("a problem").to_string().replace(WORKFLOW, "")
    }

    fn drive(
        &self,
        plan: &Plan,
        places: &Places,
        mut run: impl FnMut(&pitcrew_ci::Script) -> StepOutcome,
    ) -> Vec<Step> {
        let mut files = Files::new(self.contents.keys().cloned());
        let mut replay = plan.start(places);
        let mut steps = Vec::new();
        while let Some(step) = self.loading(&mut files, |files| replay.next(files)) {
            replay.finish(match &step.action {
                Action::Run(script) => run(script),
                Action::Provide(request) => {
                    let version = request.version.clone().unwrap_or_default();
                    let path = vec![format!("/tools/{}{version}", request.tool)];
                    StepOutcome::Provided { version, path, variables: Vec::new() }
                }
                Action::LeaveOut(_) => StepOutcome::NotRun,
            });
            steps.push(step);
        }
        steps
    }

    pub fn steps_of(&self, plan: &Plan) -> Vec<Step> {
        let places = Places { workspace: "/tree".into(), runner: "/runner".into() };
        self.drive(plan, &places, |_| StepOutcome::Ran { passed: true, results: Vec::new() })
    }

    /// A line for each step of the first job, none of which is run.
    pub fn outline(&self) -> Vec<String> {
        let line = |step: Step| match step.action {
            Action::Run(script) => script.text.trim().to_owned(),
            Action::Provide(request) => {
                format!("<{} {}>", request.tool, request.version.as_deref().unwrap_or("any"))
            }
            Action::LeaveOut(reason) => format!("({reason})"),
        };
        self.steps_of(&self.plan()).into_iter().map(line).collect()
    }

    /// Runs the first job with bash, and gives what it printed. The sandbox's folder reads as `~`.
    pub fn run(&self) -> String {
        self.run_plan(&self.plan())
    }

    pub fn run_plan(&self, plan: &Plan) -> String {
        let sandbox = tempfile::tempdir().expect("a folder");
        let root = sandbox.path().display().to_string();
        let places = Places { workspace: format!("{root}/tree"), runner: format!("{root}/runner") };
        for (path, content) in &self.contents {
            let path = sandbox.path().join("tree").join(path);
            fs::create_dir_all(path.parent().expect("a parent")).expect("a folder");
            fs::write(path, content).expect("a file");
        }
        let mut printed = String::new();
        self.drive(plan, &places, |script| {
            let mut bash = Command::new("bash");
            bash.args(["-c", &script.program()]).env_clear().env("PATH", "/usr/bin:/bin").current_dir(&root);
            let output = bash.output().expect("bash");
            printed.push_str(&String::from_utf8_lossy(&output.stdout));
            let read = |name| fs::read_to_string(format!("{}/{name}", places.runner)).unwrap_or_default();
            StepOutcome::Ran {
                passed: output.status.success(),
                results: script.result_files.iter().map(read).collect(),
            }
        });
        printed.replace(&root, "~")
    }
}

pub fn indented(text: &str, spaces: usize) -> String {
    text.trim_start_matches('\n').lines().map(|line| format!("{}{line}\n", " ".repeat(spaces))).collect()
}
