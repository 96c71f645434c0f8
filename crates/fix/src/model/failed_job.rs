//! The job that failed, in words for the model: its definition, its failed step's commands, and its tools.

use std::fmt::Write;

use crate::{Evidence, FixEngine, FixError, Reproduction, suite::Leg};

/// Describes the job in whose sandbox the model works. With the policy's commands in its place, CI's job is described.
pub async fn describe(
    engine: &mut FixEngine<'_>,
    evidence: &Evidence,
    before: &Reproduction,
) -> Result<String, FixError> {
    let suite = engine.main_suite(before).await?;
    let (leg, log, mut text) = (engine.suites[suite].leg.as_ref(), evidence.logs.first(), String::new());

    let of_ci = leg.map(|leg| &leg.choice.versions).or(log.map(|log| &log.versions)).into_iter().flatten();
    let of_ci: Vec<_> =
        of_ci.filter_map(|it| Some(format!("{} {}", it.tool, it.version.as_ref()?))).collect();
    if !of_ci.is_empty() || !before.tools.is_empty() {
        let list = |tools: &[String], otherwise: &str| {
            if tools.is_empty() { otherwise.into() } else { tools.join(", ") }
        };
        let (of_ci, own) = (list(&of_ci, "not in its log"), list(&before.tools, "the worker's own"));
        let _ = writeln!(text, "CI's tools: {of_ci}. The sandbox's: {own}.\n");
    }
    if let Some(leg) = leg {
        text += &failed_steps(leg, evidence, before);
    }
    let job = leg
        .map(|leg| (&*leg.choice.workflow, &*leg.id))
        .or(log.and_then(|log| Some((log.workflow.as_deref()?, &*log.name))));
    if let Some((path, id)) = job {
        let file = engine
            .input
            .env
            .repository()
            .await?
            .read_files(&[path])
            .await?
            .pop()
            .flatten()
            .unwrap_or_default();
        let file = String::from_utf8_lossy(&file);
        if !file.is_empty() {
            let _ = write!(text, "From {path}:\n{}", definition(&file, id).unwrap_or(file.to_string()));
        }
    }
    Ok(text)
}

fn failed_steps(leg: &Leg, evidence: &Evidence, before: &Reproduction) -> String {
    let failed = leg.scripts.iter().filter(|script| match before.checks.have_any_to_cure() {
        true => before.checks.to_cure().any(|check| *check.command == script.name),
        false => evidence.logs.iter().any(|log| log.names_as_failed(&script.name, &script.text)),
    });
    let describe = |script: &crate::suite::PlannedScript| {
        let folder = Some(script.folder.as_str()).filter(|folder| !["", "."].contains(folder));
        let enter =
            folder.map(|folder| format!("cd {}\n", pitcrew_ci::shell::quote(folder))).unwrap_or_default();
        format!(
            "Its step {:?} failed. In bash, this runs it again:\n{enter}{}\n\n",
            script.name,
            script.text.trim_end()
        )
    };
    failed.map(describe).collect()
}

/// Returns the lines of a YAML file under the outermost key of this name. A called workflow's job goes by its caller.
fn definition(file: &str, id: &str) -> Option<String> {
    let (id, lines) = (id.split('/').next()?, file.lines().collect::<Vec<_>>());
    let depth = |line: &str| line.len() - line.trim_start().len();
    let is_key = |line: &str| {
        line.trim_start()
            .trim_start_matches(['"', '\''])
            .strip_prefix(id)
            .is_some_and(|rest| rest.trim_start_matches(['"', '\'']).starts_with(':'))
    };
    let start = (0..lines.len()).filter(|&at| is_key(lines[at])).min_by_key(|&at| depth(lines[at]))?;
    let is_inside = |line: &&&str| {
        depth(line) > depth(lines[start]) || line.trim().is_empty() || line.trim_start().starts_with('#')
    };
    let length = lines[start + 1..].iter().take_while(is_inside).count();
    Some(lines[start..=start + length].join("\n"))
}
