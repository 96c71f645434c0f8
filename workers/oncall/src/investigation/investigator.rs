//! The model loop's host in a run: the lead, whose last message is the report, or a role that it delegates to.

use std::ops::ControlFlow;

use pitcrew_agent::{CallReport, Host, Message, NumberedCall, Prompt, Reply, ToolCall, ToolResult};
use pitcrew_runtime::{ModelClient, Models, StepKey, tool_step};
use pitcrew_store::spend;
use serde_json::Value;

use super::{
    brief::Brief,
    context::{TurnContext, TurnStop},
    evidence::ToolEvidence,
    procedures,
    shell::Shell,
    sources::Sources,
    tool_list::{DELEGATE, MAX_TASKS},
    tool_outcome::ToolOutcome,
};
use crate::{
    procedure::Step,
    report::{CodeFix, Report},
    rules::turns::TurnResult,
};

/// Times that a report is sent back. The next one stands, marked as unverified.
const MAX_RETURNS: u32 = 5;
/// How the message begins with which a procedure is sent back. That happens once in a turn.
const CANNOT_RUN: &str = "Your procedure could not be approved as it stands";
const REPORT_BYTES: usize = 256 * 1024;

/// The host of one conversation with the model: the lead's, or a role's.
pub(super) struct Investigator<'a> {
    pub scope: TurnContext<'a>,
    pub models: &'a Models,
    pub prompt: &'a Prompt,
    pub shell: Shell<'a>,
    pub sources: Sources<'a>,
    pub evidence: ToolEvidence,
    /// Added to its turns' numbers, which one job's conversations must not share. The lead's is 0.
    offset: u32,
    /// Roles that have been asked.
    delegated: u32,
    returns: u32,
    has_returned_procedure: bool,
}

/// The message with which a conversation ended.
pub(super) struct FinalMessage {
    /// The message's text, redacted.
    pub text: String,
    model: String,
    was_cut_short: bool,
}

impl<'a> Investigator<'a> {
    pub fn lead(
        scope: TurnContext<'a>,
        models: &'a Models,
        brief: &'a Brief,
        mut evidence: ToolEvidence,
    ) -> Self {
        evidence.requires.extend_from_slice(&brief.requires);
        Self { evidence, ..Self::role(scope, models, &brief.prompt, 0) }
    }

    /// Makes the investigator for a role. `number` counts a job's roles from 1.
    pub fn role(scope: TurnContext<'a>, models: &'a Models, prompt: &'a Prompt, number: u32) -> Self {
        let (shell, offset) = (Shell::new(scope, number), number * 1000);
        Self {
            scope,
            models,
            prompt,
            shell,
            sources: Sources::new(scope),
            evidence: ToolEvidence::default(),
            offset,
            delegated: 0,
            returns: 0,
            has_returned_procedure: false,
        }
    }

    pub async fn conclude(
        self,
        FinalMessage { text, model, was_cut_short }: FinalMessage,
    ) -> Result<TurnResult, TurnStop> {
        if text.trim().is_empty() {
            return Err(TurnStop::Failed("the model ended without a report".into()));
        }
        let (report, rules) = (Report::read(&text), &self.scope.context.rules);
        for gap in &report.gaps {
            self.scope.note_gap(&gap.kind, &gap.name, &gap.answers).await?;
        }
        let (faults, invented) = (self.evidence.faults(&report), report.never_ran(&self.evidence.ran));
        let notes = [
            (!faults.is_empty())
                .then(|| format!("This report is unverified: {}.", faults.join("; ").trim_end_matches('.'))),
            self.evidence
                .was_compacted
                .then(|| "Its context was compacted, so the model no longer saw all earlier output.".into()),
            was_cut_short.then(|| "It was cut off at the model's output limit.".into()),
            self.code_fix(&report).err().map(|fault| format!("Its code fix was dropped: {fault}.")),
        ];
        // What was read out of JSON may hold what its escapes hid, a NUL too.
        let redactor = &self.scope.context.services.redactor;
        let clean = |text: String| String::from(redactor.redact(text));
        let clean_step = |step: Step| Step {
            action: clean(step.action),
            command: clean(step.command),
            target: step.target.map(clean),
            rollback: step.rollback.map(clean),
            alerts: step.alerts.into_iter().map(clean).collect(),
            ..step
        };
        let code_fix =
            self.code_fix(&report).unwrap_or_default().map(|it| CodeFix { change: clean(it.change), ..it });
        let procedure: Vec<_> = report.procedure.unwrap_or_default().into_iter().map(clean_step).collect();
        let denial = self.scope.context.remediations.denial(procedure.clone()).await.map(clean);
        let has_evidence = report.cited.len() > invented.len();
        Ok(TurnResult {
            is_json: serde_json::from_str::<Value>(&text).is_ok(),
            text,
            summary: clean(report.summary),
            model: Some(model),
            verdict: report
                .verdict
                .and_then(|said| rules.verdicts.iter().find(|it| it.eq_ignore_ascii_case(&said)).cloned()),
            evidence: report
                .cited
                .into_iter()
                .filter(|command| !invented.contains(command))
                .map(clean)
                .collect(),
            verified: Some(faults.is_empty()).filter(|is_sound| !is_sound || has_evidence),
            notes: notes.into_iter().flatten().map(clean).collect(),
            asks: report.gaps.iter().any(|gap| gap.kind == "question"),
            memory: report.memory.into_iter().map(clean).collect(),
            accepts_memory: rules.accepts_memory,
            code_fix,
            denial,
            procedure,
            ..TurnResult::default()
        })
    }

    pub fn final_message(&self, reply: &Reply) -> FinalMessage {
        let text = self.scope.context.services.redactor.redact(&reply.text).cut(REPORT_BYTES, 0).into();
        FinalMessage { text, model: reply.model.clone(), was_cut_short: reply.mishap().is_some() }
    }

    /// Returns a report's code fix, or why there can be none.
    fn code_fix(&self, report: &Report) -> Result<Option<CodeFix>, String> {
        let with_known_repo = |fix: CodeFix| Ok(CodeFix { repo: self.sources.find(&fix.repo)?, ..fix });
        report.code_fix.clone()?.map(with_known_repo).transpose()
    }

    /// Returns the message with which a report is sent back, if it is.
    async fn objection(&self, text: &str) -> Result<Option<String>, TurnStop> {
        if text.trim().is_empty() {
            return Ok(Some("Your reply was empty. Go on with a tool, or write the report.".into()));
        }
        let report = Report::read(text);
        let faults = self.evidence.faults(&report).join("\n- ");
        if !faults.is_empty() {
            return Ok(Some(format!(
                "Your report is sent back:\n- {faults}\nRun what is missing, or take the claim out. Then write the whole report again."
            )));
        } else if self.has_returned_procedure {
            return Ok(None);
        }
        let of_code_fix = self.code_fix(&report).err();
        let obstacle =
            procedures::obstacle(self.scope, &report.procedure.unwrap_or_default()).await?.or(of_code_fix);
        Ok(obstacle.map(|obstacle| {
            let obstacle = self.scope.context.services.redactor.redact(obstacle);
            format!("{CANNOT_RUN}: {obstacle}.\nChange it, take it out, or keep it if nothing else will do. Then write the whole report again.")
        }))
    }
}

impl Host for Investigator<'_> {
    type Result = FinalMessage;
    type Error = TurnStop;
    const MAX_IDLE_TURNS: u32 = MAX_RETURNS + 2;

    async fn ask(&mut self, turn: u32, messages: &[Message]) -> Result<Reply, TurnStop> {
        let (TurnContext { job, context, turn: assignment, .. }, number) = (self.scope, self.offset + turn);
        let payer = spend::Payer { provider: spend::RUNS, repo: assignment.origin.into() };
        let client = ModelClient {
            job,
            payer,
            models: self.models,
            allowance: self.scope.allowance(),
            redactor: &context.services.redactor,
        };
        let reply = client.turn(number, self.prompt, messages).await?;
        self.evidence.was_compacted |= reply.was_compacted();
        Ok(reply)
    }

    async fn call(
        &mut self,
        turn: u32,
        index: usize,
        call: &ToolCall,
    ) -> Result<ControlFlow<FinalMessage, ToolResult>, TurnStop> {
        let TurnContext { job, context, .. } = self.scope;
        let numbered = NumberedCall::new(self.prompt, self.offset + turn, index, call);
        let redactor = &context.services.redactor;
        // Outside the step, so that a resume numbers the roles as the first attempt did.
        let first_role = self.delegated + 1;
        self.delegated += MAX_TASKS * u32::from(call.name == DELEGATE);
        let work = async {
            let mut done = match numbered.is_offered {
                true => self.carry_out(call, first_role).await?,
                false => ToolOutcome::refused(format!("There is no tool {}.", call.name)),
            };
            if turn + 1 == context.rules.turns {
                done.result.text += "\n[Your turns are used up. Call nothing more: write your report now.]";
            }
            done.result.text =
                redactor.redact(&done.result.text).cut(context.services.limits.shown_bytes + 4096, 0).into();
            done.evidence.ran.iter_mut().for_each(|ran| ran.script = redactor.redact(&ran.script).into());
            let report = CallReport {
                is_error: done.result.is_error,
                refusal: done.is_refused.then(|| done.result.text.clone()),
                refused_hosts: done.refused_hosts.drain(..).map(Into::into).collect(),
            };
            Ok::<_, TurnStop>((done, report))
        };
        let done = tool_step(job, redactor, numbered, Box::pin(work)).await?;
        self.evidence.add(&done.evidence);
        Ok(ControlFlow::Continue(done.result))
    }

    async fn hear(
        &mut self,
        turn: u32,
        reply: &Reply,
    ) -> Result<ControlFlow<FinalMessage, String>, TurnStop> {
        let TurnContext { job, context, .. } = self.scope;
        let answer = self.final_message(reply);
        if self.offset == 0 && self.returns < MAX_RETURNS && turn < context.rules.turns {
            let objection = job.step(StepKey::CheckReport(turn), self.objection(&answer.text)).await?;
            if let Some(objection) = objection {
                self.returns += 1;
                self.has_returned_procedure |= objection.starts_with(CANNOT_RUN);
                return Ok(ControlFlow::Continue(objection));
            }
        }
        Ok(ControlFlow::Break(answer))
    }
}
