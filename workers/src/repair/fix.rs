//! The model's attempt at a fix. Each reply and each tool result, with the patch so far, is a step.

use std::ops::ControlFlow;

use pitcrew_agent::{Ending, Host, Message, Prompt, Reply, ToolCall, ToolResult, converse};
use pitcrew_forge::{
    git::{GitError, Patch},
    policy::Policy,
};
use pitcrew_sandbox::{Command, WORKSPACE};
use serde::{Deserialize, Serialize};

use super::{
    Repair, Stop,
    checks::Checks,
    clean_room::{Refusal, Verified},
    collect::Evidence,
    files::{answer, error},
    report,
    reproduce::Reproduction,
    tools::{self, Account, Edit, Request, Write},
    workshop::Workshop,
};
use crate::asking::Asker;

/// Refusals that go back to the model. The next one ends the repair.
const MAX_REFUSALS: usize = 5;
const REMINDER: &str = "Nothing happens until you call a tool. Go on working, or finish with publish_fix, \
                        rerun_pipeline or post_provider_comment.";
const RESUMED: &str = "[Before this call the sandbox was rebuilt. Your changes to the repository are back and setup \
                       has run again; ignored files, files outside the repository and running processes are gone.]";

#[derive(Serialize, Deserialize)]
pub struct Fix {
    pub verified: Verified,
    pub account: Account,
    #[serde(skip)]
    pub spend: report::Spend,
}

#[derive(Serialize, Deserialize)]
pub enum Answer {
    Fix(Box<Fix>),
    Comment(String),
}

/// What a tool call did, as its step stores it.
#[derive(Serialize, Deserialize)]
struct Done {
    result: ToolResult,
    /// The patch so far, if this call changed it.
    patch: Option<Patch>,
    effect: Option<Effect>,
}

#[derive(Serialize, Deserialize)]
enum Effect {
    Refused(String),
    Reran,
    Finished(Answer),
}

impl Done {
    fn saying(result: ToolResult) -> Self {
        Self { result, patch: None, effect: None }
    }

    fn with(result: ToolResult, effect: Effect) -> Self {
        Self { effect: Some(effect), ..Self::saying(result) }
    }
}

struct Fixer<'a> {
    repair: &'a Repair,
    asker: Asker<'a>,
    prompt: Prompt,
    policy: &'a Policy,
    evidence: &'a Evidence,
    before: &'a Reproduction,
    workshop: Option<Workshop<'a>>,
    // The rest is rebuilt from the steps on a resume.
    patch: Option<Patch>,
    calls: usize,
    refusals: Vec<String>,
    reran: bool,
    spend: report::Spend,
}

impl Repair {
    pub(super) async fn fix<'a>(
        &'a self,
        policy: &'a Policy,
        evidence: &'a Evidence,
        before: &'a Reproduction,
        workshop: Option<Workshop<'a>>,
    ) -> Result<Answer, Stop> {
        let context = &*self.context;
        let model = context.model.as_ref().ok_or_else(|| {
            Stop::skipped("no model is configured. Set PITCREW_MODEL_API_KEY; then redeliver the webhook or rerun the pipeline")
        })?;
        // A step, because a provider refuses a conversation whose beginning another version has reworded.
        let brief = async {
            let system = include_str!("../../prompts/repair-system.md").to_owned();
            let opening =
                report::opening(&self.failure, policy, evidence, &before.checks, context.limits.shown_bytes);
            Ok::<_, Stop>((Prompt { system, tools: tools::definitions() }, self.redactor().redact(opening)))
        };
        let (prompt, opening) = self.job.step("brief", brief).await?;
        let (job, payer, redactor) = (&self.job, self.payer(), self.redactor());
        let mut fixer = Fixer {
            repair: self,
            asker: Asker { job, payer, model, redactor, retries: context.retries, budget: context.budget },
            prompt,
            policy,
            evidence,
            before,
            workshop,
            patch: None,
            calls: 0,
            refusals: Vec::new(),
            reran: before.checks.passed(),
            spend: report::Spend::default(),
        };
        match converse(&mut fixer, opening.into(), REMINDER, context.limits.turns).await? {
            Ending::Finished(Answer::Fix(fix)) => {
                Ok(Answer::Fix(Box::new(Fix { spend: fixer.spend, ..*fix })))
            }
            Ending::Finished(comment) => Ok(comment),
            ending => Err(Stop::unfixed(match fixer.refusals.last() {
                Some(cause) => format!("{ending}. Its last patch was refused: {cause}"),
                None => ending.to_string(),
            })),
        }
    }
}

impl Host for Fixer<'_> {
    type Result = Answer;
    type Error = Stop;

    async fn ask(&mut self, turn: u32, messages: &[Message]) -> Result<Reply, Stop> {
        let reply = self.asker.turn(turn, &self.prompt, messages).await?;
        self.spend.add(&reply);
        Ok(reply)
    }

    async fn call(
        &mut self,
        turn: u32,
        index: usize,
        call: &ToolCall,
    ) -> Result<ControlFlow<Answer, ToolResult>, Stop> {
        let repair = self.repair;
        let is_known = self.prompt.tools.iter().any(|tool| tool.name == call.name);
        let name = format!("turn {turn}.{index} {}", if is_known { &call.name } else { "unknown tool" });
        let work = async {
            let mut done = match Request::parse(call) {
                Ok(request) => self.carry_out(request).await?,
                Err(problem) => Done::saying(error(problem)),
            };
            // Commands' output is cut already; this also bounds what an error quotes of the model's own text.
            let limit = repair.context.limits.shown_bytes + 4096;
            done.result.text = repair.redactor().redact(&done.result.text).cut(limit, 0).into();
            Ok::<_, Stop>(done)
        };
        let Done { result, patch, effect } = repair.job.step(&name, work).await?;

        self.calls += 1;
        self.patch = patch.or(self.patch.take());
        match effect {
            Some(Effect::Finished(answer)) => return Ok(ControlFlow::Break(answer)),
            Some(Effect::Refused(cause)) if self.refusals.len() == MAX_REFUSALS => {
                return Err(Stop::unfixed(format!(
                    "the model's patch was refused {} times, last because {cause}",
                    MAX_REFUSALS + 1
                )));
            }
            Some(Effect::Refused(cause)) => self.refusals.push(cause),
            Some(Effect::Reran) => self.reran = true,
            None => {}
        }
        Ok(ControlFlow::Continue(result))
    }
}

impl<'a> Fixer<'a> {
    async fn carry_out(&mut self, request: Request) -> Result<Done, Stop> {
        let redact = |text: &str| String::from(self.repair.redactor().redact(text));
        match request {
            Request::FailureContext => Ok(Done::saying(answer(self.evidence.for_model()))),
            Request::Comment(comment) => {
                Ok(Done::with(answer("Posted."), Effect::Finished(Answer::Comment(redact(&comment.body)))))
            }
            Request::Rerun(_) if self.reran => {
                Ok(Done::saying(error("The pipeline has had its one rerun, and failed again.")))
            }
            Request::Rerun(_) => {
                self.repair.rerun_once().await?;
                Ok(Done::with(answer("The pipeline was rerun, and failed again."), Effect::Reran))
            }
            request => {
                let resumed = self.workshop.is_none() && self.calls > 0;
                let mut workshop = match self.workshop.take() {
                    Some(workshop) => workshop,
                    None => self.rebuild().await?,
                };
                let mut done = self.use_workshop(&mut workshop, request).await?;
                self.workshop = Some(workshop);
                if resumed {
                    done.result.text = format!("{RESUMED}\n\n{}", done.result.text);
                }
                Ok(done)
            }
        }
    }

    async fn rebuild(&self) -> Result<Workshop<'a>, Stop> {
        let mut workshop = self.repair.workshop(self.policy, "work", None).await?;
        workshop.runner().set_up(self.policy).await?;
        workshop.prepare(&self.before.byproducts, self.patch.as_ref()).await?;
        Ok(workshop)
    }

    async fn use_workshop(&self, workshop: &mut Workshop<'_>, request: Request) -> Result<Done, Stop> {
        if let Request::Edit(Edit { path, .. }) | Request::Write(Write { path, .. }) = &request {
            workshop.checkout.include(in_repository(&path.0));
        }
        let runner = workshop.runner();
        let mut result = match request {
            Request::Read(read) => return Ok(Done::saying(runner.read_file(&read).await?)),
            Request::Publish(account) => return self.submit(workshop, account).await,
            Request::Edit(edit) => runner.edit_file(&edit).await?,
            Request::Write(write) => runner.write_file(&write.path.0, write.content.as_bytes()).await?,
            Request::Bash(bash) => {
                let (exit, output) = runner.run(Command::new(&bash.command.0)).await?;
                ToolResult { text: format!("{exit}\n{output}"), is_error: !exit.passed() }
            }
            Request::RunChecks => return self.run_checks(workshop).await.map(Done::saying),
            Request::Revert(revert) => {
                let path = in_repository(&revert.path.0);
                let reverted = workshop.repository.revert(&workshop.checkout, path).await;
                workshop.room.hand_over().await?;
                reverted.map_or_else(
                    |_| error("That path is neither in the commit nor in your patch."),
                    |()| answer("Reverted."),
                )
            }
            Request::FailureContext | Request::Rerun(_) | Request::Comment(_) => {
                unreachable!("these need no workshop")
            }
        };
        let patch = match self.freeze(workshop).await? {
            Ok(patch) => Some(patch).filter(|patch| Some(patch) != self.patch.as_ref()),
            Err(problem) => {
                result.text +=
                    &format!("\n\n[Your changes cannot be saved or published as they are: {problem}]");
                None
            }
        };
        Ok(Done { result, patch, effect: None })
    }

    /// Setup runs too, since it may be what builds the code. Neither leaves a trace in the patch.
    async fn run_checks(&self, workshop: &mut Workshop<'_>) -> Result<ToolResult, Stop> {
        let patch = match self.freeze(workshop).await? {
            Ok(patch) => patch,
            Err(problem) => return Ok(error(format!("Not run: {problem}"))),
        };
        let runner = workshop.runner();
        // A setup that cannot be repeated has still done its work, so its failure stops nothing here.
        let mut checks = runner.set_up(self.policy).await?;
        checks.0.extend(runner.verify(self.policy, Checks::default()).await?.0);
        let result = ToolResult { text: checks.for_model(runner.shown_bytes), is_error: !checks.passed() };
        let byproducts = workshop.checkout.byproducts().await?;
        workshop.prepare(&byproducts, Some(&patch)).await?;
        Ok(result)
    }

    /// The inner error is the tree's fault, and so the model's to cure.
    async fn freeze(&self, workshop: &Workshop<'_>) -> Result<Result<Patch, String>, Stop> {
        match workshop.repository.freeze(&workshop.checkout, self.repair.context.limits.patch_bytes).await {
            Err(error @ (GitError::TooLarge { .. } | GitError::Failed(..))) => Ok(Err(error.to_string())),
            frozen => Ok(Ok(frozen?)),
        }
    }

    async fn submit(&self, workshop: &Workshop<'_>, account: Account) -> Result<Done, Stop> {
        let verdict = match self.freeze(workshop).await? {
            Ok(patch) => self.repair.verify(self.policy, &format!("clean-{}", self.calls), patch).await?,
            Err(cause) => Err(Refusal { cause, advice: "Remove what does not belong in the patch.".into() }),
        };
        let redact = |text: String| String::from(self.repair.redactor().redact(text));
        Ok(match verdict {
            Ok(verified) => {
                let Account { summary, cause, title } = account;
                let account =
                    Account { summary: redact(summary), cause: cause.map(redact), title: title.map(redact) };
                let fix = Fix { verified, account, spend: report::Spend::default() };
                Done::with(answer("Verified."), Effect::Finished(Answer::Fix(Box::new(fix))))
            }
            Err(Refusal { cause, advice }) => {
                Done::with(error(format!("Refused: {cause}. {advice}")), Effect::Refused(redact(cause)))
            }
        })
    }
}

fn in_repository(path: &str) -> &str {
    path.strip_prefix(WORKSPACE).map_or(path, |rest| rest.trim_start_matches('/')).trim_start_matches("./")
}
