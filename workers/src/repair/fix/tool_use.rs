//! Carrying out one tool call, in the model's workshop where it needs one.

use pitcrew_agent::ToolResult;
use pitcrew_forge::git::{GitError, Patch};
use pitcrew_sandbox::{Command, WORKSPACE};

use super::{Answer, Done, Effect, Fix, Fixer};
use crate::repair::{
    Stop,
    checks::Checks,
    clean_room::Refusal,
    files::{answer, error},
    report,
    tools::{Account, Edit, Request, Write},
    workshop::Workshop,
};

const RESUMED: &str = "[Before this call the sandbox was rebuilt. Your changes to the repository are back and setup \
                       has run again; ignored files, files outside the repository and running processes are gone.]";

impl<'a> Fixer<'a> {
    pub(super) async fn carry_out(&mut self, request: Request) -> Result<Done, Stop> {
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
