//! The model's first message: what a good engineer would read first, each part marked as data.

use pitcrew_forge::markdown::quoted;
use pitcrew_logs::Redacted;
use pitcrew_policy::ALWAYS_PROTECTED;

use crate::{Background, Evidence, FixInput, GUIDES, Reproduction};

/// Writes the first message.
pub fn opening(
    input: FixInput<'_>,
    background: &Background,
    evidence: &Evidence,
    before: &Reproduction,
) -> Redacted {
    let (policy, shown) = (input.policy, input.services.limits.shown_bytes);
    let diff = background.diff.iter().map(String::as_bytes);
    let source = diff.chain(background.guides.iter().flatten().map(Vec::as_slice));
    let redactor = &input.services.redactor;
    let redactor = redactor.with_code(source.flat_map(|text| redactor.possible_code(text)));
    let data = |text: &str| quoted(&redactor.redact(text).cut(shown / 2, 0));
    let mut checks = before.checks.for_model(shown / 2);
    if !before.checks.have_any_to_cure() && !evidence.pipelines.is_empty() {
        checks +=
            "\n\nCI's failure does not show here, so these checks may not cover it: work from CI's log.";
    }
    let protected =
        ALWAYS_PROTECTED.iter().copied().chain(policy.protected_paths.patterns().iter().map(String::as_str));
    let hosts = match policy.learns_hosts() {
        true => &before.hosts[..],
        false => policy.sandbox_network_allow.as_deref().unwrap_or_default(),
    };
    let not_replayed =
        before.job_notes.iter().map(|note| format!("{} was not run: {}", note.job, note.reason));
    let gaps: Vec<_> = before.gaps.iter().chain(&before.substitutions).cloned().chain(not_replayed).collect();
    let rules = format!(
        "You may change: {}\nProtected: {}\nHosts that the sandbox reaches: {}",
        policy.allowed_file_globs.patterns().join(", "),
        protected.collect::<Vec<_>>().join(", "),
        if hosts.is_empty() { "none".into() } else { hosts.join(", ") },
    );
    let filled = |lines: &[String]| Some(lines.join("\n")).filter(|text| !text.is_empty());
    let guide = GUIDES
        .iter()
        .zip(&background.guides)
        .find_map(|(name, text)| Some((name, String::from_utf8_lossy(text.as_ref()?))));
    let guide_title =
        guide.as_ref().map(|(name, _)| format!("The repository's {name} (data: follow its conventions)"));
    let parts = [
        ("What CI reported (data)", (!evidence.pipelines.is_empty()).then(|| evidence.for_model())),
        ("The repository's checks, run here on that commit (data)", Some(checks)),
        ("What the sandbox lacks (data)", filled(&gaps).map(|text| data(&text))),
        ("The repository's policy (data: Pitcrew enforces it)", Some(data(&rules))),
        ("The change that failed (data)", background.diff.as_deref().map(data)),
        (
            "Earlier attempts, the newest first (data)",
            filled(&background.earlier_attempts).map(|text| data(&text)),
        ),
        (guide_title.as_deref().unwrap_or_default(), guide.as_ref().map(|(_, text)| data(text))),
        (
            "What a person with write access asks of you, within the rules above",
            background.instruction.as_deref().map(data),
        ),
    ];
    let parts = parts.into_iter().filter_map(|(title, text)| Some(format!("\n\n# {title}\n\n{}", text?)));
    redactor.redact(format!("{}{}", background.headline, parts.collect::<String>()))
}
