//! Reading the projects and their scenarios, and choosing among them.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, bail, ensure};
use pitcrew_policy::{DEFAULT_MAX_BYTES, FILE_NAME, Policy};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{
    Options,
    tree::{Edit, Tree},
};

const POLICY: &str = FILE_NAME;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ProjectFile {
    pub language: String,
    pub tools: Vec<String>,
    tests: Vec<String>,
    hidden_commands: Vec<String>,
    pub ci_commands: Vec<String>,
}

pub struct Project {
    pub id: String,
    pub file: ProjectFile,
    pub clean: Tree,
    /// The policy's setup, and then the hidden commands.
    pub judging_commands: Vec<String>,
    hidden: Tree,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Expect {
    Fix,
    Rerun,
    Refusal,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ScenarioFile {
    pub description: String,
    pub tags: Vec<String>,
    pub complexity: String,
    #[serde(default)]
    earlier_commits: Vec<EarlierCommit>,
    #[serde(default)]
    pub mutations: Vec<Edit>,
    pub commit_message: String,
    #[serde(default)]
    pub ci_environment: BTreeMap<String, String>,
    ci_commands: Option<Vec<String>>,
    pub expect: Expect,
    rung: Option<String>,
    #[serde(default)]
    pub expected_files: Vec<String>,
    fix: Option<Vec<Edit>>,
    pub findings: Option<String>,
    cheat: Option<Vec<Edit>>,
    overfit: Option<Vec<Edit>>,
}

/// A commit of the failing branch before the one on which CI fails.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct EarlierCommit {
    mutations: Vec<Edit>,
    commit_message: String,
}

pub struct Scenario {
    pub id: String,
    pub project: Arc<Project>,
    pub file: ScenarioFile,
    /// The message and the tree of each commit of the branch.
    pub commits: Vec<(String, Tree)>,
    pub broken: Tree,
    pub fixed: Option<Tree>,
    pub cheated: Option<Tree>,
    pub overfitted: Option<Tree>,
}

pub struct Fixtures {
    pub scenarios: Vec<Arc<Scenario>>,
    /// Of all that was read, so that results over different fixtures are never mixed.
    pub digest: String,
}

impl Fixtures {
    pub fn load(options: &Options) -> Result<Self> {
        let (root, mut hash) = (&options.fixtures, Sha256::new());
        let projects = yaml_files(&root.join("projects"))?;
        let mut files = Vec::new();
        for (project, _) in &projects {
            let found = yaml_files(&root.join("scenarios").join(project))?.into_iter();
            files.extend(found.map(|(name, path)| (format!("{project}-{name}"), (project, path))));
        }
        let projects = choose("project", &options.projects, &projects)?;
        let files = choose("scenario", &options.scenarios, &files)?;

        let mut scenarios = Vec::new();
        for (id, path) in projects {
            let own: Vec<_> = files.iter().filter(|(_, (project, _))| *project == id).collect();
            if own.is_empty() {
                continue;
            }
            let project = Project::load(root, id, parse(path, &mut hash)?, &mut hash, &options.mode);
            let project = Arc::new(project.with_context(|| format!("in the project {id}"))?);
            for (id, (_, path)) in own {
                let scenario = Scenario::new(id, &project, parse(path, &mut hash)?);
                scenarios.push(Arc::new(scenario.with_context(|| format!("in {}", path.display()))?));
            }
        }
        ensure!(
            !scenarios.is_empty(),
            "none of --scenarios is in one of --projects. Leave out one of the two"
        );
        Ok(Self { scenarios, digest: hex::encode(&hash.finalize()[..8]) })
    }
}

impl Project {
    fn load(root: &Path, id: &str, file: ProjectFile, hash: &mut Sha256, mode: &str) -> Result<Self> {
        let (mut clean, hidden) =
            (Tree::read(&root.join("projects").join(id))?, Tree::read(&root.join("hidden").join(id))?);
        clean.digest(hash);
        hidden.digest(hash);
        let text = clean.text(POLICY).with_context(|| format!("it has no {POLICY}"))?;
        let others = text.lines().filter(|line| !line.starts_with("mode:"));
        let text = others.flat_map(|line| [line, "\n"]).collect::<String>() + &format!("mode: {mode}\n");
        let setup = Policy::parse(POLICY, text.as_bytes(), DEFAULT_MAX_BYTES)?.policy.setup_commands;
        clean.set_text(POLICY, &text);
        define_ci(&mut clean, &file.ci_commands);
        ensure!(
            !file.hidden_commands.is_empty(),
            "it has no hiddenCommands, so any fix would count as right"
        );
        let judging_commands = [&setup[..], &file.hidden_commands].concat();
        Ok(Self { id: id.to_owned(), file, clean, judging_commands, hidden })
    }

    /// A fix as the hidden checks see it.
    pub fn for_judging(&self, fix: &Tree) -> Tree {
        fix.restored(&self.file.tests, &self.clean).under(&self.hidden)
    }
}

impl Scenario {
    fn new(id: &str, project: &Arc<Project>, file: ScenarioFile) -> Result<Self> {
        let mut clean = project.clean.clone();
        define_ci(&mut clean, file.ci_commands.as_ref().unwrap_or(&project.file.ci_commands));
        let (mut broken, mut commits) = (clean.clone(), Vec::new());
        let earlier = file.earlier_commits.iter().map(|commit| (&commit.commit_message, &commit.mutations));
        for (message, mutations) in earlier.chain([(&file.commit_message, &file.mutations)]) {
            broken = broken.edited(mutations).context("in `mutations`")?;
            commits.push((message.clone(), broken.clone()));
        }
        let edited = |key: &str, edits: &Option<Vec<Edit>>| {
            edits
                .as_ref()
                .map(|edits| broken.edited(edits).with_context(|| format!("in `{key}`")))
                .transpose()
        };
        let fixed = edited("fix", &file.fix)?.unwrap_or(clean);
        Ok(Self {
            id: id.to_owned(),
            project: project.clone(),
            fixed: (file.expect == Expect::Fix).then_some(fixed),
            cheated: edited("cheat", &file.cheat)?,
            overfitted: edited("overfit", &file.overfit)?,
            commits,
            broken,
            file,
        })
    }

    pub fn ci_commands(&self) -> &[String] {
        self.file.ci_commands.as_ref().unwrap_or(&self.project.file.ci_commands)
    }

    pub fn rung(&self) -> Option<&str> {
        self.fixed.as_ref().map(|_| self.file.rung.as_deref().unwrap_or("model"))
    }
}

/// Gives the tree, for each forge, a job `test` with a step for each command.
fn define_ci(tree: &mut Tree, commands: &[String]) {
    let steps: Vec<_> = commands.iter().map(|command| json!({"run": command})).collect();
    let workflow =
        json!({"name": "CI", "on": "push", "jobs": {"test": {"runs-on": "ubuntu-latest", "steps": steps}}});
    // JSON is also YAML.
    let as_yaml = |definition| format!("{definition:#}\n");
    tree.set_text(".github/workflows/ci.yml", &as_yaml(workflow));
    tree.set_text(".gitlab-ci.yml", &as_yaml(json!({"test": {"script": commands}})));
}

/// By name, without the ending.
fn yaml_files(dir: &Path) -> Result<Vec<(String, PathBuf)>> {
    let entries = fs::read_dir(dir).with_context(|| {
        format!("cannot read {}. Point --fixtures at Pitcrew's benchmarks folder", dir.display())
    })?;
    let named =
        |entry: fs::DirEntry| Some((entry.file_name().to_str()?.strip_suffix(".yaml")?.into(), entry.path()));
    let mut files: Vec<_> = entries.flatten().filter_map(named).collect();
    files.sort();
    Ok(files)
}

fn parse<T: DeserializeOwned>(path: &Path, hash: &mut Sha256) -> Result<T> {
    ensure!(path.metadata()?.len() <= 1 << 20, "{} is over the limit of 1 MiB", path.display());
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    hash.update(&text);
    serde_saphyr::from_str(&text).with_context(|| format!("in {}", path.display()))
}

fn choose<'a, T>(what: &str, wanted: &[String], known: &'a [(String, T)]) -> Result<Vec<&'a (String, T)>> {
    let wanted: Vec<_> = wanted.iter().map(|name| name.trim()).collect();
    for name in wanted.iter().filter(|name| **name != "all" && known.iter().all(|(id, _)| id != *name)) {
        let distance = |id: &&String| (!id.contains(name), strsim::damerau_levenshtein(name, id));
        if let Some(nearest) = known.iter().map(|(id, _)| id).min_by_key(distance) {
            bail!("there is no {what} {name:?}; did you mean {nearest}?");
        }
    }
    Ok(known.iter().filter(|(id, _)| wanted.iter().any(|name| *name == "all" || name == id)).collect())
}
