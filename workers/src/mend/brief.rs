//! The model's first message: what a good engineer would read first, each part marked as data.

use pitcrew_forge::{markdown::fence, policy::ALWAYS_PROTECTED};
use pitcrew_logs::Redacted;

use super::{Case, Evidence, Reproduction};

/// A repository's file for coding agents is the first of these that it has.
pub const GUIDES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];

#[derive(Default)]
pub struct Background {
    /// What failed where, in a sentence or two.
    pub headline: String,
    pub diff: Option<String>,
    pub earlier_attempts: Vec<String>,
    /// One for each of [`GUIDES`].
    pub guides: Vec<Option<Vec<u8>>>,
    /// From a person with write access.
    pub instruction: Option<String>,
}

/// Marks text as data for the model, in a fence that it cannot close.
pub fn quoted(text: &str) -> String {
    let fence = fence(text);
    format!("{fence}\n{}\n{fence}", text.trim_end())
}

pub fn opening(
    case: Case<'_>,
    background: &Background,
    evidence: &Evidence,
    before: &Reproduction,
) -> Redacted {
    let (policy, redactor, shown) = (case.policy, &case.kit.redactor, case.kit.limits.shown_bytes);
    let data = |text: &str| quoted(&redactor.redact(text).cut(shown / 2, 0));
    let mut checks = before.checks.for_model(shown / 2);
    if before.checks.passed() && !evidence.pipelines.is_empty() {
        checks +=
            "\n\nThey pass here although CI failed, so they may not cover the failure: work from CI's log.";
    }
    let protected =
        ALWAYS_PROTECTED.iter().copied().chain(policy.protected_paths.patterns().iter().map(String::as_str));
    let rules = format!(
        "You may change: {}\nProtected: {}\nHosts that the sandbox reaches: {}",
        policy.allowed_file_globs.patterns().join(", "),
        protected.collect::<Vec<_>>().join(", "),
        match policy.sandbox_network_allow.as_deref() {
            None | Some([]) => "none".into(),
            Some(hosts) => hosts.join(", "),
        },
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
        ("What the sandbox lacks (data)", filled(&before.gaps).map(|text| data(&text))),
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
