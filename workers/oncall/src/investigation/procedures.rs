//! What a model is told of procedures: which could be approved, what is against its own, and what earlier ones did.

use std::fmt::Write;

use pitcrew_logs::cut_middle;
use pitcrew_store::RunId;

use super::{
    brief::quoted,
    context::{TurnContext, TurnStop},
};
use crate::{
    procedure::{Step, cooldown_keys},
    queries::remediations::{self, Cooling},
    steps_of,
};

const MAX_PATTERN_BYTES: usize = 16 * 1024;
const MAX_COOLING: usize = 50;
/// How many of a run's procedures are told of, and how much of each command's output.
const MAX_EARLIER: usize = 3;
const OUTPUT_BYTES: usize = 2000;

/// Says which commands a person could approve.
pub(super) fn allowed(scope: TurnContext<'_>) -> String {
    let lists = scope.context.remediations.allowlists.patterns();
    let [commands, high_risk] = lists.map(|list| cut_middle(&list.join("\n"), MAX_PATTERN_BYTES, 0));
    if commands.is_empty() {
        return "The operator lets Pitcrew run no command, so a procedure is advice that a person carries out by hand.".into();
    }
    let high_risk = match high_risk.is_empty() {
        true => "No step of high risk can run.".into(),
        false => format!("A step of high risk must match one of these too:\n\n{high_risk}"),
    };
    format!(
        "A step can run only if its whole command matches one of these regular expressions. A procedure with any other \
         step is only advice.\n\n{commands}\n\n{high_risk}"
    )
}

async fn cooling(scope: TurnContext<'_>) -> Result<Vec<Cooling>, TurnStop> {
    let rules = &scope.context.remediations;
    match rules.cooldown.is_zero() || rules.allowlists.commands.is_none() {
        true => Ok(Vec::new()),
        false => Ok(remediations::cooling(scope.job.db()).await?),
    }
}

fn in_words(cooling: &Cooling) -> String {
    format!("the {} until {}", cooling.key.replacen(':', " ", 1), cooling.until.format("%F %T UTC"))
}

/// Lists the targets and commands that were acted on just now, as a paragraph for the end of a message.
pub(super) async fn cooling_now(scope: TurnContext<'_>) -> Result<String, TurnStop> {
    let lines: Vec<_> = cooling(scope).await?.iter().take(MAX_COOLING).map(in_words).collect();
    Ok(match lines.is_empty() {
        true => String::new(),
        false => format!(
            "\n\nA cooldown holds back procedures that act on these again:\n{}",
            quoted(&lines.join("\n"))
        ),
    })
}

/// Says what would refuse an approval of these steps now. Where no command is allowed at all, the model knows so.
pub(super) async fn obstacle(scope: TurnContext<'_>, steps: &[Step]) -> Result<Option<String>, TurnStop> {
    let rules = &scope.context.remediations;
    if steps.is_empty() || rules.allowlists.patterns()[0].is_empty() {
        return Ok(None);
    } else if let Some(denial) = rules.denial(steps.to_vec()).await {
        return Ok(Some(denial));
    }
    let (keys, cooling) = (cooldown_keys(steps), cooling(scope).await?);
    Ok(cooling
        .iter()
        .find(|it| keys.contains(&it.key))
        .map(|it| format!("a cooldown holds back {}", in_words(it))))
}

/// Tells what became of a run's latest procedures, and what their commands printed.
pub(super) async fn earlier(scope: TurnContext<'_>, run: RunId) -> Result<String, TurnStop> {
    let (all, mut text) = (remediations::of_run(scope.job.db(), run).await?, String::new());
    for it in &all[all.len().saturating_sub(MAX_EARLIER)..] {
        let outcome = it.outcome.map(|outcome| format!(", and {outcome}")).unwrap_or_default();
        let mut details = Vec::from_iter(it.outcome_reason.clone().or(it.reason.clone()));
        details.extend(it.note.iter().map(|note| format!("A person noted: {note}")));
        for (number, step) in steps_of(it).unwrap_or_default().into_iter().enumerate() {
            details.push(match it.results.get(number) {
                None => format!("Not run: {}", step.command),
                Some(ran) => {
                    let exit = ran.exit.map_or("no result".into(), |exit| format!("exit {exit}"));
                    let output = cut_middle(ran.output.as_deref().unwrap_or_default(), OUTPUT_BYTES, 0);
                    format!("Ran, with {exit}: {}\n{}", step.command, output.trim_end())
                }
            });
        }
        let _ = write!(
            text,
            "\n\nProcedure {} is {}{outcome}:\n{}",
            it.id,
            it.state,
            quoted(&details.join("\n"))
        );
    }
    Ok(text)
}
