//! `pitcrew fix`: reproduce, fix and verify on a person's own folder, with no forge and no database.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use pitcrew_agent::{Message, Prompt, Reply};
use pitcrew_forge::{
    git::{Patch, Repository},
    policy::Policy,
};
use pitcrew_queue::Lease;
use pitcrew_sandbox::Refusal;
use serde::Serialize;

use crate::{
    Models, Toolkit, WorkFolder,
    mend::{Answer, Background, Case, Evidence, GUIDES, Journal, Mender, Outside, Spend},
    stop::{Stop, THEN_ASK_AGAIN},
};

pub struct LocalFix<'a> {
    pub dir: &'a Path,
    /// Pitcrew's own files, which no sandbox may see even if they lie in `dir`.
    pub private: &'a [PathBuf],
    pub policy: &'a Policy,
    pub kit: &'a Toolkit,
    pub models: Option<&'a Models>,
    pub folder: &'a WorkFolder,
    pub instruction: Option<&'a str>,
    /// Whether a fix is written to `dir`.
    pub apply: bool,
    /// Hears each step's name as it begins, and other progress.
    pub progress: &'a (dyn Fn(&str) + Sync),
}

#[derive(Serialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Finding {
    /// The checks pass as it is.
    Green,
    Fixed(Box<Fixed>),
    Unfixed {
        reason: String,
    },
}

#[derive(Serialize)]
pub struct Fixed {
    pub rung: &'static str,
    pub cause: Option<String>,
    pub summary: String,
    pub proven: bool,
    /// How it weakens the checks, if it does.
    pub weakenings: Vec<String>,
    /// Each command, and its verdict before and after.
    pub proof: Vec<[String; 3]>,
    pub cost: String,
    /// If it was to be written to the folder, whether it could be.
    #[serde(skip)]
    pub applied: Option<Result<(), String>>,
    #[serde(skip)]
    pub patch: Patch,
}

struct Desk<'a> {
    fix: &'a LocalFix<'a>,
    repository: Repository,
}

impl LocalFix<'_> {
    pub async fn run(&self) -> Finding {
        let limit = self.kit.limits.time;
        let late = |_| {
            Err(Stop::unfixed(format!(
                "no fix within {} s (PITCREW_REPAIR_TIMEOUT_SECONDS)",
                limit.as_secs()
            )))
        };
        let reason = match tokio::time::timeout(limit, Box::pin(self.work())).await.unwrap_or_else(late) {
            Ok(finding) => return finding,
            Err(Stop::End(end)) => end.reason.replace(THEN_ASK_AGAIN, "then run this again"),
            Err(Stop::Halt(halt)) => halt.to_string(),
            Err(Stop::RateLimited(_) | Stop::Unauthorized(_)) => unreachable!("there is no forge here"),
        };
        Finding::Unfixed { reason: self.kit.redactor.redact(reason).into() }
    }

    async fn work(&self) -> Result<Finding, Stop> {
        let folder = self.folder.for_job(Lease { job: 0, token: 0 });
        let repository =
            Repository::snapshot(folder.join("git")?, self.dir, self.private, self.policy.max_snapshot_bytes)
                .await?;
        let (desk, owner, evidence) =
            (Desk { fix: self, repository }, format!("local:{}", self.dir.display()), Evidence::default());
        let journal = Journal::Spoken(self.progress);
        let mut mender = Mender::new(Case {
            kit: self.kit,
            policy: self.policy,
            folder: &folder,
            journal,
            outside: &desk,
            owner: &owner,
            is_unpatched: true,
            branch: "main",
        });
        let mut before = mender.reproduce(&evidence).await?;
        journal.show(&before.checks.0, 1500);
        if before.checks.passed() && self.instruction.is_none() {
            return Ok(Finding::Green);
        }
        let by_commands =
            if self.instruction.is_none() { mender.run_fix_commands(&before).await? } else { None };
        let (fix, spend) = match by_commands {
            Some(fix) => (fix, Spend::default()),
            None if self.models.is_none() => {
                return Err(Stop::unfixed(
                    "no model is configured. Set PITCREW_MODEL_API_KEY, or give the policy fixCommands that cure this",
                ));
            }
            None => match mender.ask_model(&evidence, &before, false).await? {
                (Answer::Fix(fix), spend) => (*fix, spend),
                (Answer::Comment(findings), _) => {
                    return Err(Stop::unfixed(format!("the model has no fix. It says:\n\n{findings}")));
                }
            },
        };
        mender.confirm(&mut before).await?;
        let patch = fix.verified.patch().clone();
        let checks = before.checks.0.iter().zip(&fix.verified.checks().0);
        let fixed = Fixed {
            rung: fix.rung.as_str(),
            proven: before.checks.prove_a_fault(),
            weakenings: fix
                .verified
                .weakenings()
                .iter()
                .map(|it| format!("{} {}", it.path, it.what))
                .collect(),
            proof: checks
                .map(|(before, after)| [after.command.to_string(), before.verdict(), after.verdict()])
                .collect(),
            cost: spend.sentence(),
            cause: fix.account.cause,
            summary: fix.account.summary,
            applied: match self.apply {
                true if !fix.verified.weakenings().is_empty() => Some(Err(
                    "it weakens the checks. If you want it all the same, give it to `git apply`".into(),
                )),
                true => Some(
                    desk.repository
                        .apply_to(self.dir, &patch)
                        .await
                        .map_err(|error| format!("{error}. The files may have been edited meanwhile")),
                ),
                false => None,
            },
            patch,
        };
        Ok(Finding::Fixed(Box::new(fixed)))
    }
}

#[async_trait]
impl Outside for Desk<'_> {
    async fn repository(&self) -> Result<&Repository, Stop> {
        Ok(&self.repository)
    }

    async fn background(&self) -> Result<Background, Stop> {
        Ok(Background {
            headline: "A person wants the checks of their own working tree to pass. There is no CI here."
                .into(),
            diff: Repository::own_changes(self.fix.dir).await,
            guides: self.repository.read_files(&GUIDES).await?,
            instruction: self.fix.instruction.map(Into::into),
            ..Background::default()
        })
    }

    async fn ask(&self, turn: u32, prompt: &Prompt, messages: &[Message]) -> Result<Reply, Stop> {
        (self.fix.progress)(&format!("turn {turn}"));
        let models = self.fix.models.ok_or_else(|| Stop::unfixed("no model is configured"))?;
        Ok(models.ask_alone(&self.fix.kit.redactor, prompt, messages).await?)
    }

    async fn note_refusals(&self, refusals: &[Refusal]) -> Result<(), Stop> {
        refusals.iter().for_each(|refusal| (self.fix.progress)(&format!("  refused: {}", refusal.cure)));
        Ok(())
    }
}
