//! Carrying out one tool call, in the model's workshop where it needs one.

use pitcrew_agent::ToolResult;
use pitcrew_forge::git::Patch;
use pitcrew_logs::Search;
use pitcrew_sandbox::{Command, WORKSPACE};

use super::{Answer, Done, Effect, Fixer};
use crate::{
    mend::{
        Checks, Fix, Rung,
        clean_room::Refusal,
        tools::{Account, Edit, Request, SearchLog, Work, Write},
        workshop::Workshop,
    },
    stop::Stop,
};

const RESUMED: &str = "[Before this call the sandbox was rebuilt. Your changes to the repository are back and setup \
                       has run again; ignored files, files outside the repository and running processes are gone.]";

impl Fixer<'_, '_> {
    pub(super) async fn carry_out(&mut self, request: Request) -> Result<Done, Stop> {
        let case = self.mender.case;
        match request {
            Request::FailureContext => Ok(Done::saying(ToolResult::answer(self.evidence.for_model()))),
            Request::OtherJobs => Ok(Done::saying(ToolResult::answer(case.outside.other_jobs().await?))),
            Request::SearchLog(search) => self.search_log(search).await.map(Done::saying),
            Request::Comment(comment) => {
                let findings = case.kit.redactor.redact(comment.body).into();
                Ok(Done::with(ToolResult::answer("Posted."), Effect::Finished(Answer::Comment(findings))))
            }
            Request::Rerun(_) if self.reran => {
                Ok(Done::saying(ToolResult::error("The pipeline has had its one rerun, and failed again.")))
            }
            Request::Rerun(_) => Ok(match case.outside.rerun(self.evidence).await? {
                true => {
                    Done::with(ToolResult::answer("The pipeline was rerun, and failed again."), Effect::Reran)
                }
                false => Done::saying(ToolResult::error("No pipeline can be rerun from here.")),
            }),
            Request::Work(work) => {
                let resumed = self.mender.workshop.is_none() && self.calls > 0;
                let mut workshop = self.mender.take_workshop(self.before, self.patch.as_ref()).await?;
                let mut done = self.use_workshop(&mut workshop, work).await?;
                for refusal in workshop.refusals().await? {
                    done.result.text +=
                        &format!("\n[The policy does not let the sandbox reach {}.]", refusal.host);
                }
                self.mender.workshop = Some(workshop);
                if resumed {
                    done.result.text = format!("{RESUMED}\n\n{}", done.result.text);
                }
                Ok(done)
            }
        }
    }

    async fn search_log(&self, SearchLog { pattern, job, context }: SearchLog) -> Result<ToolResult, Stop> {
        let (case, logs) = (self.mender.case, &self.evidence.logs);
        let Some(log) = logs.get(job.unwrap_or(1).wrapping_sub(1)) else {
            return Ok(ToolResult::error(format!("There is no such job: {} have a log.", logs.len())));
        };
        let Some(job) = log.job else {
            return Ok(ToolResult::error("That job reported no more than you have seen."));
        };
        Ok(
            match Search::new(
                &pattern,
                context.unwrap_or(3).min(100),
                case.kit.limits.shown_bytes,
                &case.kit.redactor,
            ) {
                Ok(search) => case
                    .outside
                    .search_log(job, search)
                    .await?
                    .map_or_else(|| ToolResult::error("That log has expired."), ToolResult::answer),
                Err(problem) => ToolResult::error(problem),
            },
        )
    }

    async fn use_workshop(&mut self, workshop: &mut Workshop<'_>, work: Work) -> Result<Done, Stop> {
        if let Work::Edit(Edit { path, .. }) | Work::Write(Write { path, .. }) = &work {
            workshop.checkout.include(in_repository(&path.0));
        }
        let runner = workshop.runner();
        let mut result = match work {
            Work::Read(read) => return Ok(Done::saying(runner.read_file(&read).await?)),
            Work::Publish(account) => return self.submit(workshop, account).await,
            Work::RunChecks => return self.run_checks(workshop).await.map(Done::saying),
            Work::Edit(edit) => runner.edit_file(&edit).await?,
            Work::Write(write) => runner.write_file(&write.path.0, write.content.as_bytes()).await?,
            Work::Bash(bash) => {
                let (services, started) = runner.start_services(true).await?;
                let (exit, output) = runner.run(Command::new(&bash.command.0)).await?;
                let mut text = format!("{exit}\n{output}");
                match services {
                    Some(services) => services.stop().await,
                    None => text += &format!("\n\n[A service did not start.]\n{}", started.for_model(2048)),
                }
                ToolResult { text, is_error: !exit.passed() }
            }
            Work::Revert(revert) => {
                let reverted = workshop
                    .repository
                    .revert(&workshop.checkout, [in_repository(&revert.path.0).as_bytes()])
                    .await;
                workshop.room.hand_over().await?;
                reverted.map_or_else(
                    |_| ToolResult::error("That path is neither in the commit nor in your patch."),
                    |()| ToolResult::answer("Reverted."),
                )
            }
        };
        let frozen = workshop.freeze().await?;
        self.unfrozen = frozen.as_ref().err().cloned();
        if let Some(problem) = &self.unfrozen {
            result.text += &format!("\n\n[Your changes cannot be saved or published as they are: {problem}]");
        }
        Ok(Done {
            result,
            patch: frozen.ok().filter(|patch| Some(patch) != self.patch.as_ref()),
            effect: None,
        })
    }

    /// The patch of the workshop's tree, which the last call that could change it has frozen.
    async fn patch_so_far(&self, workshop: &Workshop<'_>) -> Result<Result<Patch, String>, Stop> {
        match (&self.unfrozen, &self.patch) {
            (Some(problem), _) => Ok(Err(problem.clone())),
            (None, Some(patch)) => Ok(Ok(patch.clone())),
            (None, None) => workshop.freeze().await,
        }
    }

    /// Setup runs too, since it may be what builds the code. Neither leaves a trace in the patch.
    async fn run_checks(&self, workshop: &mut Workshop<'_>) -> Result<ToolResult, Stop> {
        let patch = match self.patch_so_far(workshop).await? {
            Ok(patch) => patch,
            Err(problem) => return Ok(ToolResult::error(format!("Not run: {problem}"))),
        };
        workshop.show_git(Some(&patch)).await?;
        let runner = workshop.runner();
        // A setup that cannot be repeated has still done its work, so its failure stops nothing here.
        let mut checks = runner.set_up().await?;
        checks.0.extend(runner.verify(Checks::default()).await?.0);
        let result = ToolResult { text: checks.for_model(runner.shown_bytes), is_error: !checks.passed() };
        let byproducts = workshop.checkout.byproducts().await?;
        workshop.prepare(&byproducts, Some(&patch)).await?;
        Ok(result)
    }

    async fn submit(&mut self, workshop: &Workshop<'_>, account: Account) -> Result<Done, Stop> {
        let verdict = match self.patch_so_far(workshop).await? {
            Ok(patch) => self.mender.verify(patch).await?,
            Err(cause) => Err(Refusal { cause, advice: "Remove what does not belong in the patch.".into() }),
        };
        let redact = |text: String| String::from(self.mender.case.kit.redactor.redact(text));
        Ok(match verdict {
            Ok(verified) => {
                let Account { summary, cause, title } = account;
                let account =
                    Account { summary: redact(summary), cause: cause.map(redact), title: title.map(redact) };
                let fix = Fix { verified, account, rung: Rung::Model };
                Done::with(ToolResult::answer("Verified."), Effect::Finished(Answer::Fix(Box::new(fix))))
            }
            Err(Refusal { cause, advice }) => Done::with(
                ToolResult::error(format!("Refused: {cause}. {advice}")),
                Effect::Refused(redact(cause)),
            ),
        })
    }
}

fn in_repository(path: &str) -> &str {
    path.strip_prefix(WORKSPACE).map_or(path, |rest| rest.trim_start_matches('/')).trim_start_matches("./")
}
