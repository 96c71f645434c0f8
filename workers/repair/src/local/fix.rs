//! `pitcrew fix`: reproduce, fix and verify on a local checkout.

use pitcrew_ci::Job;
use pitcrew_fix::{
    Check, Evidence, Fix, FixEngine, FixError, FixServices, JobRun, ModelResult, Proof, Reproduction, Role,
};
use pitcrew_forge::git::Patch;
use serde::Serialize;

use super::checkout::LocalCheckout;

/// How much of the first failure a person who watches is shown.
const SHOWN_BYTES: usize = 1500;

/// What `pitcrew fix` is asked to do.
pub struct FixRequest<'a> {
    pub services: &'a FixServices,
    /// The jobs to replay, unless the policy has commands of its own.
    pub jobs: &'a [Job],
    /// Whether a fix is written to the folder.
    pub apply: bool,
}

/// How `pitcrew fix` ended.
#[derive(Serialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum FixOutcome {
    /// The checks pass as it is.
    Green,
    Fixed(Box<Fixed>),
    Unfixed {
        reason: String,
        /// The last patch that was tried.
        #[serde(skip)]
        draft: Option<Patch>,
    },
}

/// A fix that `pitcrew fix` has verified.
#[derive(Serialize)]
pub struct Fixed {
    #[serde(rename = "rung")]
    pub strategy: &'static str,
    pub cause: Option<String>,
    pub summary: String,
    pub proven: bool,
    /// Why it is not proven, what still fails, and how the sandbox differed from CI.
    pub warnings: Vec<String>,
    /// How it weakens the checks, if it does.
    pub weakenings: Vec<String>,
    /// Each command, with its verdict before and after the patch.
    pub proof: Vec<[String; 3]>,
    pub cost: String,
    /// Whether the patch could be written to the folder, if that was asked for.
    #[serde(skip)]
    pub applied: Option<Result<(), String>>,
    #[serde(skip)]
    pub patch: Patch,
    /// The patch in a form that JSON can carry.
    #[serde(rename = "patch")]
    pub patch_text: String,
}

impl LocalCheckout<'_> {
    /// Returns how it ended, and what the model cost in dollars.
    pub async fn fix(&self, request: &FixRequest<'_>) -> (FixOutcome, f64) {
        let (limit, mut engine) = (request.services.limits.time, self.engine(request.services));
        let reason = match tokio::time::timeout(limit, Box::pin(self.search(&mut engine, request))).await {
            Ok(Ok(finding)) => return (finding, engine.spend().usd()),
            Ok(Err(FixError::CannotRun(cause))) => format!("{cause}; then run this again"),
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("no fix within {} s (PITCREW_REPAIR_TIMEOUT_SECONDS)", limit.as_secs()),
        };
        let reason = request.services.redactor.redact(reason).into();
        (FixOutcome::Unfixed { reason, draft: engine.draft().cloned() }, engine.spend().usd())
    }

    async fn search(
        &self,
        engine: &mut FixEngine<'_>,
        request: &FixRequest<'_>,
    ) -> Result<FixOutcome, FixError> {
        let settings = &self.env.settings;
        let mut before = engine.reproduce_locally(request.jobs).await?;
        match before.job_run() {
            JobRun::Failed(check) => {
                check
                    .output
                    .cut(SHOWN_BYTES, 0)
                    .lines()
                    .for_each(|line| (settings.progress)(&format!("  | {line}")));
            }
            _ if settings.instruction.is_some() => {}
            JobRun::CannotRun(cause) => return Err(FixError::CannotRun(cause)),
            JobRun::Flaky(check) => {
                return Err(FixError::Unfixed(format!(
                    "`{}` is flaky: it failed and then passed",
                    check.title()
                )));
            }
            JobRun::Passed => return Ok(FixOutcome::Green),
        }
        let fix = self.find_fix(engine, &before).await?;
        engine.confirm(&mut before, &fix, None).await?;

        let (proof, patch) = (Proof { before: &before, after: &fix.verified }, fix.verified.patch().clone());
        let weakenings: Vec<_> =
            fix.verified.weakenings().iter().map(|it| format!("{} {}", it.path, it.what)).collect();
        let applied = match request.apply {
            true if !weakenings.is_empty() => {
                Some(Err("it weakens the checks. If you want it all the same, give it to `git apply`".into()))
            }
            true => {
                let applied = self.env.repository.apply_to(settings.dir, &patch).await;
                Some(applied.map_err(|error| format!("{error}. The files may have been edited meanwhile")))
            }
            false => None,
        };
        let row = |(before, after): (Option<&Check>, &Check)| {
            [after.title(), before.map_or("not run".into(), Check::verdict), after.verdict()]
        };
        Ok(FixOutcome::Fixed(Box::new(Fixed {
            strategy: fix.strategy.as_str(),
            cause: fix.description.cause.clone(),
            summary: fix.description.summary.clone(),
            proven: proof.is_proven(),
            warnings: warnings(proof),
            weakenings,
            proof: proof.rows().map(row).collect(),
            cost: engine.spend().sentence(),
            applied,
            patch_text: self.env.repository.patch_as_text(&patch).await?,
            patch,
        })))
    }

    async fn find_fix(&self, engine: &mut FixEngine<'_>, before: &Reproduction) -> Result<Fix, FixError> {
        if self.env.settings.instruction.is_none() {
            if let Some(fix) = engine.run_fixers(before).await?.fix {
                return Ok(fix);
            } else if let Some(fix) = engine.run_fix_commands(before).await? {
                return Ok(fix);
            }
        }
        if self.env.settings.models.is_none() {
            let failing: String = before
                .checks
                .to_cure()
                .take(1)
                .map(|it| format!("no fixer cures `{}`, and ", it.title()))
                .collect();
            let cure = "Set ANTHROPIC_API_KEY or PITCREW_MODEL_API_KEY, or give the policy fixCommands that cure this";
            return Err(FixError::Unfixed(format!("{failing}no model is configured. {cure}")));
        }
        match engine.ask_model(&Evidence::default(), before, false).await?.0 {
            ModelResult::Fix(fix) => Ok(*fix),
            ModelResult::Comment(findings) => {
                Err(FixError::Unfixed(format!("the model has no fix. It says:\n\n{findings}")))
            }
        }
    }
}

fn warnings(proof: Proof<'_>) -> Vec<String> {
    let unproven =
        (!proof.is_proven()).then(|| format!("this patch is unproven, since {}", proof.why_unproven()));
    let aside = proof.after.checks().0.iter().filter(|check| check.role == Role::Aside && !check.passed());
    let aside = aside
        .filter_map(|it| Some(format!("`{}` is no part of the proof: {}", it.title(), it.note.as_ref()?)));
    unproven.into_iter().chain(aside).chain(proof.before.substitutions.iter().cloned()).collect()
}
