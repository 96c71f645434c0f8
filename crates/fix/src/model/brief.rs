//! The model's first message: what a good engineer would read first, each part marked as data.

use pitcrew_forge::markdown::quoted;
use pitcrew_logs::{Redacted, Redactor};
use pitcrew_policy::ALWAYS_PROTECTED;

use super::{changes::Changes, failed_job, outputs::FOLDER};
use crate::{Background, Evidence, FixEngine, FixError, FixInput, GUIDES, Reproduction};

/// The message's size, in parts of the most that the model sees of one output.
const SIZE: (usize, usize) = (11, 16);
/// Room for the title and the fences of a part.
const FRAME_BYTES: usize = 120;

/// One part of the message.
struct Part<'a> {
    title: String,
    /// Its share of the room, if there is too little for all.
    weight: usize,
    /// Writes it in about so many bytes. It is left out if that gives nothing.
    write: Box<dyn Fn(usize) -> String + 'a>,
}

fn part<'a>(title: &str, weight: usize, write: impl Fn(usize) -> String + 'a) -> Part<'a> {
    Part { title: title.into(), weight, write: Box::new(write) }
}

/// Writes the first message.
pub async fn opening(
    engine: &mut FixEngine<'_>,
    evidence: &Evidence,
    before: &Reproduction,
) -> Result<Redacted, FixError> {
    let input = engine.input;
    let background = input.env.background().await?;
    let job = failed_job::describe(engine, evidence, before).await?;
    Ok(write(input, &background, evidence, before, &job))
}

fn write(
    input: FixInput<'_>,
    background: &Background,
    evidence: &Evidence,
    before: &Reproduction,
    job: &str,
) -> Redacted {
    let diff = background.diff.iter().map(String::as_bytes);
    let source = diff.chain(background.guides.iter().flatten().map(Vec::as_slice));
    let redactor = &input.services.redactor;
    let redactor = &redactor.with_code(source.flat_map(|text| redactor.possible_code(text)));
    let data = |title: &str, weight, text: &str| data(redactor, title, weight, text);

    let not_replayed =
        before.job_notes.iter().map(|note| format!("{} was not run: {}", note.job, note.reason));
    let gaps: Vec<_> = before.gaps.iter().chain(&before.substitutions).cloned().chain(not_replayed).collect();
    let passed = Some(evidence.passed_jobs.join(", ")).filter(|names| !names.is_empty());
    let around: Vec<_> = passed
        .map(|names| format!("These jobs passed: {names}."))
        .into_iter()
        .chain([background.on_base.clone()])
        .collect();
    let changes = Changes::read(&redactor.mask(background.diff.as_deref().unwrap_or_default().as_bytes()));
    let mut guides = GUIDES.iter().zip(&background.guides);
    let (guide, guide_text) = guides
        .find_map(|(name, text)| Some((*name, String::from_utf8_lossy(text.as_ref()?))))
        .unwrap_or_default();
    let parts = [
        part("What CI reported (data)", 10, |bytes| {
            if evidence.pipelines.is_empty() { String::new() } else { evidence.for_model(bytes) }
        }),
        data("The incident, as another model has reported it (data)", 20, &background.incident),
        data("CI's other results (data)", 1, &around.join("\n")),
        data("The job that failed (data)", 3, job),
        part("The repository's checks, run here on that commit (data)", 5, |bytes| {
            checks(evidence, before, bytes)
        }),
        data("What the sandbox lacks (data)", 1, &gaps.join("\n")),
        data("The repository's policy (data: Pitcrew enforces it)", 20, &policy(input, before)),
        part("Your limits", 20, |_| limits(input)),
        data(
            "The packages that moved (data: adapt the code to them, and do not move them back)",
            4,
            &background.updates,
        ),
        data("The pull request (data)", 2, &background.pull_request),
        data("Its commits, the newest first (data)", 1, &background.commits),
        data("The files that changed (data)", 1, &changes.list()),
        part("The change that failed (data)", 7, |bytes| {
            changes.diff(bytes).map(|diff| quoted(&diff)).unwrap_or_default()
        }),
        data("Earlier attempts, the newest first (data)", 2, &background.earlier_attempts.join("\n")),
        data(&format!("The repository's {guide} (data: follow its conventions)"), 5, &guide_text),
        data(
            "What a person with write access asks of you, within the rules above",
            20,
            background.instruction.as_deref().unwrap_or_default(),
        ),
    ];
    let room =
        (input.services.limits.shown_bytes / SIZE.1 * SIZE.0).saturating_sub(background.headline.len());
    redactor.redact(background.headline.clone() + &fitted(&parts, room))
}

fn data<'a>(redactor: &Redactor, title: &str, weight: usize, text: &str) -> Part<'a> {
    let text = redactor.redact(text.trim());
    part(
        title,
        weight,
        move |bytes| if text.is_empty() { String::new() } else { quoted(&text.cut(bytes, 0)) },
    )
}

/// Writes the parts in about `room` bytes. Those that need less than their share leave the rest to the others.
fn fitted(parts: &[Part], mut room: usize) -> String {
    let mut texts: Vec<_> = parts.iter().map(|part| (part.write)(room)).collect();
    let mut order: Vec<_> = (0..parts.len()).filter(|&at| !texts[at].is_empty()).collect();
    order.sort_by_key(|&at| texts[at].len() / parts[at].weight);
    let mut weights: usize = order.iter().map(|&at| parts[at].weight).sum();
    for at in order {
        let share = (room * parts[at].weight / weights).saturating_sub(FRAME_BYTES).max(4 * FRAME_BYTES);
        if texts[at].len() > share {
            texts[at] = (parts[at].write)(share);
        }
        (room, weights) = (room.saturating_sub(texts[at].len() + FRAME_BYTES), weights - parts[at].weight);
    }
    let written = parts.iter().zip(texts).filter(|(_, text)| !text.is_empty());
    written.map(|(part, text)| format!("\n\n# {}\n\n{text}", part.title)).collect()
}

fn checks(evidence: &Evidence, before: &Reproduction, bytes: usize) -> String {
    let checks = before.checks.for_model(bytes);
    match before.checks.have_any_to_cure() {
        true => format!(
            "{checks}\n\nEach failed check's whole output is in {FOLDER}. run_failed_step runs what failed, and nothing else."
        ),
        false if evidence.pipelines.is_empty() => checks,
        false => {
            checks
                + "\n\nCI's failure does not show here, so these checks may not cover it: work from CI's log."
        }
    }
}

fn policy(FixInput { policy, .. }: FixInput<'_>, before: &Reproduction) -> String {
    let protected =
        ALWAYS_PROTECTED.iter().copied().chain(policy.protected_paths.patterns().iter().map(String::as_str));
    let hosts = match policy.learns_hosts() {
        true => &before.hosts[..],
        false => policy.sandbox_network_allow.as_deref().unwrap_or_default(),
    };
    format!(
        "You may change: {}\nProtected: {}\nHosts that the sandbox reaches: {}",
        policy.allowed_file_globs.patterns().join(", "),
        protected.collect::<Vec<_>>().join(", "),
        if hosts.is_empty() { "none".into() } else { hosts.join(", ") },
    )
}

fn limits(input: FixInput<'_>) -> String {
    let limits = input.services.limits;
    let dollars = limits.usd.map(|usd| format!(", {usd} dollars")).unwrap_or_default();
    format!(
        "You have {} turns{dollars} and at most {} minutes, and are warned when one of them runs low. One turn can make several calls.",
        limits.turns,
        (limits.time.as_secs() * 3 / 4).div_ceil(60)
    )
}
