//! Lists definitions, and replays their jobs with bash, as a caller of the crate would.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::atomic::{AtomicUsize, Ordering},
};

use pitcrew_ci::{Action, Dialect, Files, Job, Listing, Places, Plan, Script, Step, StepOutcome, Trigger};

pub fn trigger() -> Trigger {
    Trigger {
        repository: "acme/shop".into(),
        server_url: "https://gitlab.example.com".into(),
        branch: "feature/Cart".into(),
        default_branch: "main".into(),
        sha: "0123456789abcdef0123456789abcdef01234567".into(),
        commit_message: "Add a cart\n\nIt holds things.".into(),
        ..Trigger::default()
    }
}

/// Loads only the files that the crate asks for.
pub fn list_files(all: &[(&str, impl AsRef<[u8]>)], trigger: &Trigger) -> Listing {
    let mut files = Files::new(all.iter().map(|(path, _)| (*path).to_owned()));
    loop {
        let listing = pitcrew_ci::list(Dialect::GitlabCi, &files, trigger);
        let missed = files.take_missed();
        if missed.is_empty() {
            return listing;
        }
        for path in missed {
            let content =
                all.iter().find(|(known, _)| *known == path).map(|(_, text)| text.as_ref().to_vec());
            files.load(path, content);
        }
    }
}

pub fn list(definition: &str) -> Listing {
    list_files(&[(".gitlab-ci.yml", definition)], &trigger())
}

pub fn job<'a>(listing: &'a Listing, name: &str) -> &'a Job {
    listing.jobs.iter().find(|job| job.name == name).unwrap_or_else(|| panic!("no `{name}` in {listing:?}"))
}

pub fn plan<'a>(listing: &'a Listing, name: &str) -> &'a Plan {
    job(listing, name).plan.as_ref().unwrap()
}

pub fn started(listing: &Listing) -> Vec<&str> {
    listing.jobs.iter().filter(|job| job.is_started_by_commits).map(|job| job.name.as_str()).collect()
}

/// A new folder under Cargo's target folder, which is removed when it is dropped.
pub struct Folder(pub PathBuf);

impl Folder {
    pub fn new() -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let name = format!("gitlab-{}-{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        fs::create_dir_all(path.join("tree")).unwrap();
        Self(path)
    }

    pub fn places(&self) -> Places {
        let inside = |name| self.0.join(name).to_str().unwrap().to_owned();
        Places { workspace: inside("tree"), runner: inside("the runner's") }
    }

    /// Whether the program passed, and what it printed to both streams.
    pub fn bash(&self, program: &str, proxy: &str) -> (bool, String) {
        let output = Command::new("bash")
            .args(["-c", &format!("exec 2>&1\n{program}")])
            .env_clear()
            .envs([("PATH", "/usr/bin:/bin"), ("HOME", "/home/ci"), ("PROXY", proxy)])
            .current_dir(&self.0)
            .stdin(Stdio::null())
            .output()
            .unwrap();
        (output.status.success(), String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// Runs every step. Each gets its own key as `PROXY`, and each tool is provided in `/tools`.
    pub fn replay(&self, plan: &Plan) -> Vec<Ran> {
        let mut replay = plan.start(&self.places());
        let mut ran = Vec::new();
        while let Some(step) = replay.next(&Files::default()) {
            let (mut passed, mut output) = (true, String::new());
            replay.finish(match &step.action {
                Action::Run(script) => {
                    (passed, output) = self.bash(&script.program(), &step.key);
                    let read =
                        |name| fs::read_to_string(self.0.join("the runner's").join(name)).unwrap_or_default();
                    StepOutcome::Ran { passed, results: script.result_files.iter().map(read).collect() }
                }
                Action::Provide(request) => StepOutcome::Provided {
                    version: "1".into(),
                    path: vec![format!("/tools/{}", request.tool)],
                    variables: vec![("TOOL_HOME".into(), "/tools/it's".into())],
                },
                Action::LeaveOut(reason) => {
                    output = format!("left out: {reason}\n");
                    StepOutcome::NotRun
                }
            });
            ran.push(Ran { step, passed, output });
        }
        ran
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

pub struct Ran {
    pub step: Step,
    pub passed: bool,
    pub output: String,
}

impl Ran {
    pub fn script(&self) -> &Script {
        match &self.step.action {
            Action::Run(script) => script,
            other => panic!("{other:?} is not run"),
        }
    }
}

/// All that a job prints, with a mark after each step that fails.
pub fn output(listing: &Listing, name: &str) -> String {
    let shown = |ran: Ran| if ran.passed { ran.output } else { ran.output + "FAILED\n" };
    Folder::new().replay(plan(listing, name)).into_iter().map(shown).collect()
}

/// A job's steps, without running any.
pub fn steps(plan: &Plan, places: &Places) -> Vec<Step> {
    let mut replay = plan.start(places);
    let next = || replay.next(&Files::default()).inspect(|_| replay.finish(StepOutcome::NotRun));
    std::iter::from_fn(next).collect()
}

/// The content of each file under a folder, by its path from there.
pub fn read_tree(root: &Path) -> Vec<(String, Vec<u8>)> {
    let mut files = Vec::new();
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let (path, kind) = (entry.path(), entry.file_type().unwrap());
            if kind.is_dir() && entry.file_name() != ".git" {
                folders.push(path);
            } else if kind.is_file() && entry.file_name() != ".git" {
                let name = path.strip_prefix(root).unwrap().to_string_lossy().into_owned();
                files.push((name, fs::read(&path).unwrap()));
            }
        }
    }
    files
}

pub fn list_tree(root: &Path, trigger: &Trigger) -> Listing {
    let tree = read_tree(root);
    list_files(&tree.iter().map(|(path, content)| (path.as_str(), content)).collect::<Vec<_>>(), trigger)
}

pub fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/gitlab/fixtures")
}
