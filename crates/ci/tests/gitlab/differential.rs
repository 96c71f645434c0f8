//! Compares job plans with those of `gitlab-ci-local`, which is installed into Cargo's target folder.
//!
//! Run it with `cargo test -p pitcrew-ci --test gitlab -- --ignored --nocapture`. It needs Node 22, git and
//! rsync. `GITLAB_CHECKOUTS` names a folder of other checkouts to compare, whose scripts are never run.

use std::{
    collections::{BTreeMap, BTreeSet},
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use pitcrew_ci::{Action, Listing, Plan, Trigger, TriggerKind};
use serde_json::{Map, Value, json};

use crate::harness::*;

const PACKAGE: &str = "gitlab-ci-local@4.75.1";

fn run(folder: &Path, program: impl AsRef<Path>, arguments: &[&str]) -> String {
    let output = Command::new(program.as_ref()).args(arguments).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[derive(Default)]
struct Tally {
    /// For each kind of comparison: how many agreed, and how many were made.
    counts: BTreeMap<&'static str, (usize, usize)>,
    differences: Vec<String>,
}

impl Tally {
    fn compare<T: PartialEq + std::fmt::Debug>(
        &mut self,
        kind: &'static str,
        subject: &str,
        ours: T,
        theirs: T,
    ) {
        let (agreed, made) = self.counts.entry(kind).or_default();
        *made += 1;
        *agreed += usize::from(ours == theirs);
        if ours != theirs {
            self.differences.push(format!("{kind} of {subject}: ours {ours:?}, theirs {theirs:?}"));
        }
    }
}

/// A copy of one checkout, on the branch of [`trigger`], and what `gitlab-ci-local` makes of it.
struct Comparison {
    folder: Folder,
    tool: PathBuf,
    listing: Listing,
}

impl Comparison {
    fn new(checkout: &Path, tool: &Path) -> Self {
        let folder = Folder::new();
        let tree = folder.0.join("tree");
        for (path, content) in read_tree(checkout) {
            fs::create_dir_all(tree.join(&path).parent().unwrap()).unwrap();
            fs::write(tree.join(path), content).unwrap();
        }
        for arguments in [
            "init -q -b feature/Cart",
            "add -A",
            "-c user.name=Test -c user.email=test@example.com commit -qm Add",
            "remote add origin https://gitlab.example.com/acme/shop.git",
            "symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/main",
        ] {
            run(&tree, "git", &arguments.split(' ').collect::<Vec<_>>());
        }
        let sha = run(&tree, "git", &["rev-parse", "HEAD"]).trim().to_owned();
        let listing = list_tree(&tree, &Trigger { kind: TriggerKind::Push, sha, ..trigger() });
        assert_eq!(listing.problems, []);
        let is_foreign = format!("{listing:?}").contains("the include `");
        assert!(!is_foreign, "{checkout:?} has an include that would be fetched: remove it from a copy");
        Self { folder, tool: tool.to_owned(), listing }
    }

    fn ask(&self, arguments: &[&str]) -> String {
        let settings = ["--evaluate-rule-changes=false", "--json-schema-validation=false", "--home=.."];
        let answer = run(&self.folder.0.join("tree"), &self.tool, &[arguments, &settings].concat());
        answer.split_inclusive('\n').filter(|line| !line.starts_with(" WARN ")).collect()
    }

    /// Runs the expanded definition with each job's script replaced by one that saves its variables.
    fn probe(&self, expanded: &Map<String, Value>) -> BTreeMap<String, BTreeMap<String, String>> {
        let mut probe = expanded.clone();
        probe.retain(|key, value| {
            ["variables", "workflow"].contains(&key.as_str()) || value.get("script").is_some()
        });
        for job in probe.values_mut().filter(|job| job.get("script").is_some()) {
            let image = job["image"].get("name").unwrap_or(&job["image"]).clone();
            let kept = ["variables", "parallel", "inherit", "rules", "when"];
            job.as_object_mut().unwrap().retain(|key, _| kept.contains(&key.as_str()));
            job["variables"]["CI_JOB_IMAGE"] = json!(image.as_str().unwrap_or_default());
            job["script"] = json!([r#"/usr/bin/env -0 > "$(/usr/bin/mktemp ../saved.XXXXXX)""#]);
        }
        fs::write(self.folder.0.join("tree/.gitlab-ci.yml"), json!(probe).to_string()).unwrap();
        let ids = ["--variable=CI_PIPELINE_ID=1", "--variable=CI_PIPELINE_IID=1", "--variable=CI_JOB_ID=1"];
        self.ask(&[&ids[..], &["--force-shell-executor", "--concurrency=2"]].concat());
        let saved = read_tree(&self.folder.0).into_iter().filter(|(path, _)| path.starts_with("saved."));
        let jobs = saved.map(|(_, content)| variables(&String::from_utf8_lossy(&content)));
        jobs.map(|variables| (unordered(&variables["CI_JOB_NAME"]), variables)).collect()
    }

    fn tally(&self, tally: &mut Tally) {
        let expanded: Map<String, Value> = serde_saphyr::from_str(&self.ask(&["--preview"])).unwrap();
        let listed: Vec<Value> = serde_json::from_str(&self.ask(&["--list-json"])).unwrap();
        let names: BTreeSet<_> = listed.iter().map(|job| comparable(job["name"].as_str().unwrap())).collect();
        let own_names: BTreeSet<_> = self.listing.jobs.iter().map(|job| comparable(&job.name)).collect();
        for name in names.union(&own_names) {
            tally.compare("name", name, own_names.contains(name), names.contains(name));
        }
        let probed = self.probe(&expanded);
        for job in &self.listing.jobs {
            let (name, Ok(plan)) = (&job.name, &job.plan) else { continue };
            let theirs = &expanded[&job.id];
            let lines = ["before_script", "script"].iter().filter_map(|key| theirs[key].as_array()).flatten();
            let lines = lines.map(|line| line.as_str().unwrap().trim()).filter(|line| !line.is_empty());
            let script = lines.collect::<Vec<_>>().join("\n");
            let mut rest = script.as_str();
            let agrees = has_script(plan, &self.folder, &mut rest);
            tally.compare("script", name, (agrees, rest), (true, ""));

            let ours = self.variables(plan);
            let runs_on_push = job.is_started_by_commits && ours["CI_PIPELINE_SOURCE"] == "push";
            let saved = probed.get(&unordered(name));
            // `gitlab-ci-local` starts a job whatever `only`, `except` and `workflow` say.
            if theirs["only"].is_null() && theirs["except"].is_null() && !expanded.contains_key("workflow") {
                tally.compare("start", name, runs_on_push, saved.is_some());
            }
            let Some(saved) = saved.filter(|_| runs_on_push) else { continue };
            tally.compare(
                "image",
                name,
                ours.get("CI_JOB_IMAGE").map_or("", |name| name),
                &saved["CI_JOB_IMAGE"],
            );
            let rows = theirs["parallel"]["matrix"].as_array().into_iter().flatten();
            let maps = rows.chain([&theirs["variables"]]).chain(expanded.get("variables"));
            let defined: BTreeSet<_> = maps.filter_map(Value::as_object).flat_map(Map::keys).collect();
            for key in defined {
                tally.compare("variable", &format!("{name} {key}"), ours.get(key), saved.get(key));
            }
        }
    }

    fn variables(&self, plan: &Plan) -> BTreeMap<String, String> {
        let program = steps(plan, &self.folder.places()).into_iter().find_map(|step| match step.action {
            Action::Run(script) => Some(script.program_for("/usr/bin/env -0")),
            _ => None,
        });
        variables(&run(&self.folder.0, "bash", &["-c", &program.unwrap()]))
    }
}

/// Whether the plan's steps spell out `rest`, which is left with what they do not.
fn has_script(plan: &Plan, folder: &Folder, rest: &mut &str) -> bool {
    let mut follows_omission = false;
    for step in steps(plan, &folder.places()) {
        let text = match &step.action {
            Action::Run(script) => &script.text,
            Action::LeaveOut(_) => &step.name,
            Action::Provide(_) => continue,
        };
        // Of a step that is left out, only the first line is known.
        let Some(start) = rest.find(text).filter(|&start| start == 0 || follows_omission) else {
            return false;
        };
        *rest = rest[start + text.len()..].trim_start();
        follows_omission = matches!(step.action, Action::LeaveOut(_));
    }
    if follows_omission {
        *rest = "";
    }
    true
}

fn variables(printed: &str) -> BTreeMap<String, String> {
    let pairs = printed.split('\0').filter_map(|pair| pair.split_once('='));
    pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

/// `gitlab-ci-local` writes GitLab's `a: [x, y]` as `a: [x,y]`, and its `a 1/2` as `a: [1/2]`.
fn comparable(name: &str) -> String {
    name.replace([':', ' ', '[', ']'], "")
}

/// The probe is written with its keys sorted, which changes the order of a leg's values in its name.
fn unordered(name: &str) -> String {
    let mut parts: Vec<_> = name.split([':', ' ', '[', ']', ',']).filter(|part| !part.is_empty()).collect();
    parts.sort_unstable();
    parts.join(" ")
}

#[test]
#[ignore = "installs gitlab-ci-local with npm"]
fn plans_agree_with_gitlab_ci_local() {
    let home = Path::new(env!("CARGO_TARGET_TMPDIR")).join("gitlab-ci-local");
    fs::create_dir_all(&home).unwrap();
    run(&home, "npm", &["install", "--prefix", ".", "--ignore-scripts", "--no-audit", PACKAGE]);
    let checkouts = env::var_os("GITLAB_CHECKOUTS").map_or_else(fixtures, PathBuf::from);
    let mut tally = Tally::default();
    for checkout in fs::read_dir(checkouts).unwrap() {
        Comparison::new(&checkout.unwrap().path(), &home.join("node_modules/.bin/gitlab-ci-local"))
            .tally(&mut tally);
    }
    for (kind, (agreed, made)) in &tally.counts {
        println!("{kind}: {agreed} of {made} agree");
    }
    assert!(tally.counts.contains_key("variable"), "no job was compared");
    assert!(tally.differences.is_empty(), "{}", tally.differences.join("\n"));
}
