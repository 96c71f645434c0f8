//! Really running a project's commands, as its CI or as the hidden checks, and always in a sandbox.

use std::{
    cell::RefCell,
    collections::{BTreeMap, HashMap},
    env,
    path::{Path, PathBuf},
    rc::Rc,
    time::Duration,
};

use anyhow::{Result, bail, ensure};
use pitcrew_sandbox::{Command, Exit, Needs, Sandbox, SandboxInstance, Settings};
use pitcrew_sim::forge::Kind;
use tempfile::TempDir;
use tokio::sync::OnceCell;

use super::{
    Options,
    fixtures::{Project, Scenario},
    tree::Tree,
};

const TOOL_FOLDERS: [&str; 3] = ["bin", "venv/bin", "node_modules/.bin"];
const LOG_BYTES: usize = 1 << 20;

pub struct Verdict {
    pub passed: bool,
    pub log: String,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Job {
    tree: Tree,
    commands: Vec<String>,
    environment: BTreeMap<String, String>,
}

pub struct Ci {
    /// `PATH` and `PITCREW_SANDBOX_PATHS`, which show a worker's sandbox the same tools.
    pub worker_settings: [(String, String); 2],
    sandbox: Sandbox,
    tools: PathBuf,
    kind: Kind,
    scratch: TempDir,
    verdicts: RefCell<HashMap<Job, Rc<OnceCell<Rc<Verdict>>>>>,
}

impl Ci {
    pub async fn start(pitcrew: &Path, options: &Options, mut settings: Settings) -> Result<Self> {
        let beside = || pitcrew.parent().unwrap_or(pitcrew).with_file_name("tools");
        let tools = options.tools.clone().unwrap_or_else(beside);
        let tools = tools.canonicalize().unwrap_or(tools);
        let own = TOOL_FOLDERS.iter().map(|folder| tools.join(folder)).filter(|folder| folder.is_dir());
        settings.path = env::join_paths(own.chain(env::split_paths(&settings.path)))?;
        settings.extra_paths.extend(tools.is_dir().then(|| tools.clone()));
        settings.limits.time = Duration::from_millis(options.fixture_command_timeout_ms);
        // The tools are this machine's, and would not run in an image.
        (settings.program, settings.containers) = (pitcrew.to_owned(), None);

        let scratch = tempfile::Builder::new().prefix("pitcrew-ci-").tempdir()?;
        let sandbox = Sandbox::start(&settings, &scratch.path().join("first")).await?;
        let worker_settings =
            [("PITCREW_SANDBOX_PATHS", env::join_paths(&settings.extra_paths)?), ("PATH", settings.path)]
                .map(|(name, value)| (name.to_owned(), value.to_string_lossy().into_owned()));
        Ok(Self {
            worker_settings,
            sandbox,
            tools,
            kind: options.forge,
            scratch,
            verdicts: RefCell::default(),
        })
    }

    pub async fn check_tools(&self, project: &Project) -> Result<()> {
        let arguments: Vec<_> = project.file.tools.iter().map(String::as_str).collect();
        let look =
            Command::new(r#"for tool; do command -v "$tool" >/dev/null || printf '%s, ' "$tool"; done"#);
        let output = self.room().await?.run(Command { arguments: &arguments, ..look }).await?;
        let missing = String::from_utf8_lossy(&output.bytes);
        ensure!(
            missing.is_empty(),
            "the {} project {} needs {missing}which the sandbox does not find. Run `benchmarks/tools/install {}`; \
             what that does not install must be on PATH. Or leave the project out with --projects",
            project.file.language,
            project.id,
            self.tools.display()
        );
        Ok(())
    }

    /// The failing run. Only it has the scenario's `ciEnvironment`.
    pub async fn first_run(&self, scenario: &Scenario) -> Result<Rc<Verdict>> {
        let (tree, commands) = (scenario.broken.clone(), scenario.ci_commands().to_vec());
        let verdict =
            self.once(Job { tree, commands, environment: scenario.file.ci_environment.clone() }).await?;
        ensure!(!verdict.passed, "CI passes on the mutated project");
        Ok(verdict)
    }

    pub async fn run(&self, tree: &Tree, commands: &[String]) -> Result<Rc<Verdict>> {
        self.once(Job { tree: tree.clone(), commands: commands.to_vec(), environment: BTreeMap::new() }).await
    }

    pub async fn judge(&self, project: &Project, fix: &Tree) -> Result<Rc<Verdict>> {
        self.run(&project.for_judging(fix), &project.judging_commands).await
    }

    async fn once(&self, job: Job) -> Result<Rc<Verdict>> {
        let verdict = self.verdicts.borrow_mut().entry(job.clone()).or_default().clone();
        verdict.get_or_try_init(async || self.carry_out(&job).await.map(Rc::new)).await.cloned()
    }

    async fn room(&self) -> Result<SandboxInstance> {
        let dir = self.scratch.path().join(format!("{:016x}", rand::random::<u64>()));
        Ok(self.sandbox.instance(dir, &Needs::default()).await?)
    }

    /// Fails if a command met a limit, since that says nothing of the code.
    async fn carry_out(&self, job: &Job) -> Result<Verdict> {
        let (room, mut log) = (self.room().await?, String::new());
        job.tree.write(&room.tree())?;
        room.hand_over().await?;
        let variables: Vec<_> =
            job.environment.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let arguments: Vec<_> = variables.iter().map(String::as_str).collect();
        for command in &job.commands {
            let script = format!("for variable; do export \"$variable\"; done; set --; {command}");
            let run =
                Command { arguments: &arguments, keep: LOG_BYTES, strict: true, ..Command::new(&script) };
            let output = room.run(run).await?;
            let code = match output.exit {
                Exit::Code(code) => code,
                Exit::TimedOut => bail!("`{command}` took too long. Raise --fixture-command-timeout-ms"),
                limit => bail!("`{command}` was {limit}"),
            };
            let (start, failure) = match self.kind {
                Kind::GitHub => (
                    format!("##[group]Run {command}\n##[endgroup]"),
                    format!("##[error]Process completed with exit code {code}."),
                ),
                Kind::GitLab => (format!("$ {command}"), format!("ERROR: Job failed: exit code {code}")),
            };
            log += &format!("{start}\n{}\n", String::from_utf8_lossy(&output.bytes).trim_end());
            if code != 0 {
                return Ok(Verdict { passed: false, log: format!("{log}{failure}\n") });
            }
        }
        Ok(Verdict { passed: true, log })
    }
}

impl Verdict {
    /// The end of a failure's log.
    pub fn complaint(&self) -> Option<&str> {
        (!self.passed).then(|| &self.log[self.log.ceil_char_boundary(self.log.len().saturating_sub(2000))..])
    }
}
