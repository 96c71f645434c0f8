//! What a repair writes for readers: the model's opening message, the commit message and the pull request.

use pitcrew_agent::Reply;
use pitcrew_forge::{
    Failure,
    markdown::{block, cell, code, defuse, fence, one_line, prose, shorten},
    policy::{ALWAYS_PROTECTED, Policy},
};

use super::{
    checks::{Check, Checks},
    clean_room::ChangedFile,
    collect::Evidence,
    fix::Fix,
};

/// The parts' shares, in bytes. Together they stay under GitHub's 65,536 characters.
const PROSE_BYTES: usize = 12_000;
const OUTPUT_BYTES: usize = 6_000;
const TABLE_BYTES: usize = 12_000;
const LINKS_BYTES: usize = 2_000;

#[derive(Clone, Default)]
pub struct Spend {
    model: String,
    turns: u32,
    tokens: u64,
    uncounted_turns: u32,
    usd: f64,
    unpriced_turns: u32,
}

impl Spend {
    pub fn add(&mut self, reply: &Reply) {
        self.model.clone_from(&reply.model);
        self.turns += 1;
        match reply.usage {
            Some(it) => {
                self.tokens +=
                    [it.input, it.cache_read, it.cache_write, it.output].map(u64::from).iter().sum::<u64>()
            }
            None => self.uncounted_turns += 1,
        }
        match reply.cost_usd {
            Some(usd) => self.usd += usd,
            None => self.unpriced_turns += 1,
        }
    }

    fn sentence(&self) -> String {
        let cost = if self.unpriced_turns > 0 { "unknown".into() } else { format!("${:.4}", self.usd) };
        let tokens = if self.uncounted_turns > 0 {
            "tokens not reported".into()
        } else {
            format!("{} tokens", self.tokens)
        };
        let turns = if self.turns == 1 { "turn" } else { "turns" };
        format!("Cost: {cost} ({} {turns} of {}, {tokens}).", self.turns, code(&shorten(&self.model, 100)))
    }
}

/// Marks text as data for the model, in a fence that it cannot close.
pub fn quoted(text: &str) -> String {
    let fence = fence(text);
    format!("{fence}\n{}\n{fence}", text.trim_end())
}

pub fn opening(
    failure: &Failure,
    policy: &Policy,
    evidence: &Evidence,
    before: &Checks,
    shown_bytes: usize,
) -> String {
    let mut checks = before.for_model(shown_bytes / 2);
    if before.passed() {
        checks += "\n\nThey pass here, but the pipeline failed again when it was rerun. So they do not cover the \
                   failure: work from CI's log.";
    }
    let protected =
        ALWAYS_PROTECTED.iter().copied().chain(policy.protected_paths.patterns().iter().map(String::as_str));
    format!(
        include_str!("../../prompts/repair-opening.md"),
        repo = failure.repo,
        branch = failure.branch,
        sha = failure.sha,
        logs = evidence.for_model(),
        checks = checks,
        allowed = policy.allowed_file_globs.patterns().join(", "),
        protected = protected.collect::<Vec<_>>().join(", "),
    )
}

pub fn title(fix: &Fix) -> String {
    let given = fix.account.title.as_deref().filter(|title| !title.trim().is_empty());
    let first_line = fix.account.summary.trim().lines().next().unwrap_or_default();
    let subject = given.unwrap_or_else(|| first_line.split(". ").next().unwrap_or(first_line));
    defuse(&format!("Fix CI: {}", shorten(one_line(subject).trim_end_matches('.'), 90)))
}

pub fn commit_message(failure: &Failure, fix: &Fix) -> String {
    let summary = defuse(&shorten(fix.account.summary.trim(), 4000));
    format!("{}\n\n{summary}\n\nPitcrew-Repairs: {}\n", title(fix), failure.sha)
}

pub fn pull_request(id: i64, failure: &Failure, evidence: &Evidence, before: &Checks, fix: &Fix) -> String {
    let links = evidence.pipelines.iter().map(|(name, url)| format!("[{}]({url})", code(&shorten(name, 60))));
    let failed = format!(
        "{} failed on {} at {}.",
        list(links, ", ", LINKS_BYTES, |more| format!("{more} more")),
        code(&shorten(&failure.branch, 200)),
        failure.sha
    );
    let doubt = match before.passed() {
        true => {
            "The pipeline failed twice, but the checks below pass with or without the patch, so they do not cover the failure."
        }
        false => {
            "Without it the checks below were stopped by a limit, which may only mean that they were slow."
        }
    };
    let verdict = match before.prove_a_fault() {
        true => format!("{failed} **This patch is proven:** the checks fail without it and pass with it."),
        false => format!(
            "{failed}\n\n> [!WARNING]\n> **This patch is unproven.** {doubt} Let this pull request's own CI decide."
        ),
    };

    let shown =
        before.failures().next().map(|check| &check.output).filter(|output| !output.trim().is_empty());
    let output = shown
        .or(evidence.logs.first().map(|log| &log.excerpt))
        .map(|output| fitted(OUTPUT_BYTES, |size| block(&output.cut(size.min(2500), 0))));
    let cause = match (fix.account.cause.as_deref().filter(|cause| !cause.trim().is_empty()), output) {
        (Some(cause), Some(output)) => {
            format!(
                "{}\n\n<details>\n<summary>The failure</summary>\n\n{output}\n\n</details>",
                safe_prose(cause)
            )
        }
        (Some(cause), None) => safe_prose(cause),
        (None, output) => output.unwrap_or_else(|| "The failed jobs printed nothing.".into()),
    };

    let mark = |check: &Check| match check.exit {
        None => check.verdict(),
        Some(_) => format!("{} {}", if check.passed() { "✅" } else { "❌" }, check.verdict()),
    };
    let proof = before.0.iter().zip(&fix.verified.checks().0).map(|(before, after)| {
        format!("| {} | {} | {} |", cell(&shorten(&after.command, 200)), mark(before), mark(after))
    });
    format!(
        include_str!("../../prompts/pull-request.md"),
        verdict = verdict,
        cause = cause,
        summary = safe_prose(&fix.account.summary),
        files = list(fix.verified.files().iter().map(file_line), "\n", TABLE_BYTES, |more| format!(
            "- and {more} more files"
        )),
        proof = list(proof, "\n", TABLE_BYTES, |more| format!("| {more} more commands | | ✅ exit 0 |")),
        id = id,
        cost = fix.spend.sentence(),
    )
}

pub fn safe_prose(text: &str) -> String {
    fitted(PROSE_BYTES, |size| prose(&shorten(text, size)))
}

fn file_line(file: &ChangedFile) -> String {
    let kind = match (file.added, file.deleted) {
        (true, _) => "new, ",
        (_, true) => "deleted, ",
        _ => "",
    };
    let lines = file.lines.map_or("binary".into(), |(added, removed)| format!("+{added} −{removed}"));
    format!("- {} ({kind}{lines})", code(&shorten(&file.path, 200)))
}

/// Escaping makes text grow, and cutting afterwards could leave a fence open. So less is rendered until it fits.
fn fitted(max_bytes: usize, render: impl Fn(usize) -> String) -> String {
    let sizes = std::iter::successors(Some(max_bytes), |size| Some(size / 2).filter(|size| *size > 0));
    sizes.map(render).find(|text| text.len() <= max_bytes).unwrap_or_default()
}

/// As many items as fit, and a last one for the rest.
fn list(
    items: impl ExactSizeIterator<Item = String>,
    joint: &str,
    max_bytes: usize,
    rest: impl Fn(usize) -> String,
) -> String {
    let (total, mut size) = (items.len(), 0);
    let fits = |item: &String| {
        size += item.len() + joint.len();
        size <= max_bytes
    };
    let mut shown: Vec<_> = items.take_while(fits).collect();
    if shown.len() < total {
        shown.push(rest(total - shown.len()));
    }
    shown.join(joint)
}
