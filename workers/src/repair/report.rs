//! What a repair writes about a fix: the commit message, the pull request, and the gist of both.

use pitcrew_forge::markdown::{block, cell, code, defuse, one_line, prose, shorten};

use super::Repair;
use crate::mend::{ChangedFile, Check, Checks, Evidence, Fix, Rung, Spend};

/// The parts' shares, in bytes. Together they stay under GitHub's 65,536 characters.
const PROSE_BYTES: usize = 12_000;
const OUTPUT_BYTES: usize = 6_000;
const TABLE_BYTES: usize = 10_000;
const WARNING_BYTES: usize = 4_000;
const LINKS_BYTES: usize = 2_000;
const BODY_BYTES: usize = 65_000;

pub struct Report<'a> {
    pub repair: &'a Repair<'a>,
    pub evidence: &'a Evidence,
    pub before: &'a Checks,
    pub fix: &'a Fix,
    pub spend: &'a Spend,
}

impl Report<'_> {
    /// A continuation's "before" is that of the failing commit, which its first attempt ran.
    pub fn is_proven(&self) -> bool {
        self.repair.order.continues.as_ref().map_or(self.before.prove_a_fault(), |continued| continued.proven)
    }

    /// Why only a person may put the patch on the failing branch.
    pub fn doubt(&self) -> Option<&'static str> {
        match (self.fix.verified.weakenings(), self.is_proven()) {
            ([_, ..], _) => Some("the patch weakens the checks"),
            ([], false) => Some("it is unproven, since no check exits with an error without the patch"),
            ([], true) => None,
        }
    }

    pub fn title(&self) -> String {
        let account = &self.fix.account;
        let given = account.title.as_deref().filter(|title| !title.trim().is_empty());
        let first_line = account.summary.trim().lines().next().unwrap_or_default();
        let subject = given.unwrap_or_else(|| first_line.split(". ").next().unwrap_or(first_line));
        defuse(&format!("Fix CI: {}", shorten(one_line(subject).trim_end_matches('.'), 90)))
    }

    pub fn commit_message(&self) -> String {
        let summary = defuse(&shorten(self.fix.account.summary.trim(), 4000));
        format!("{}\n\n{summary}\n\nPitcrew-Repairs: {}\n", self.title(), self.repair.sha())
    }

    /// For the comment that points to the fix.
    pub fn gist(&self) -> String {
        let doubt = self.doubt().map(|doubt| format!("\n\n**Read it with care:** {doubt}."));
        let account = &self.fix.account;
        let words = [account.cause.as_deref().unwrap_or_default(), &account.summary].join("\n\n");
        format!("{}{}", safe_prose(&shorten(&words, 2000)), doubt.unwrap_or_default())
    }

    pub fn pull_request(&self, audit_head: Option<&str>) -> String {
        let (branch, sha) = (code(&shorten(self.repair.branch(), 200)), self.repair.sha());
        let failed = match self.evidence.pipelines.is_empty() {
            true => format!("A person asked for this on {branch} at {sha}."),
            false => format!("{} failed on {branch} at {sha}.", links(self.evidence)),
        };
        let doubt = match self.before.passed() {
            true => "The checks below pass with or without the patch, so they do not cover it.",
            false => {
                "Without it the checks below were stopped by a limit, which may only mean that they were slow."
            }
        };
        let verdict = match (self.is_proven(), self.fix.verified.weakenings()) {
            (true, []) => {
                format!("{failed} **This patch is proven:** the checks fail without it and pass with it.")
            }
            (true, _) => format!("{failed} The checks fail without this patch, and pass as it leaves them."),
            (false, _) => format!(
                "{failed}\n\n> [!WARNING]\n> **This patch is unproven.** {doubt} Let this pull request's own CI decide."
            ),
        };
        let cause = match (
            self.fix.account.cause.as_deref().filter(|cause| !cause.trim().is_empty()),
            failure_output(self.before, self.evidence),
        ) {
            (Some(cause), Some(output)) => format!(
                "{}\n\n<details>\n<summary>The failure</summary>\n\n{output}\n\n</details>",
                safe_prose(cause)
            ),
            (Some(cause), None) => safe_prose(cause),
            (None, output) => output.unwrap_or_else(|| "Nothing was printed.".into()),
        };
        format!(
            include_str!("../../prompts/pull-request.md"),
            warning = self.warning(),
            verdict = verdict,
            cause = cause,
            change = self.change(),
            proof = self.proof(),
            signature = self.signature(audit_head),
        )
    }

    /// An open pull request's description with this attempt in it. `None` if it is there already.
    pub fn amended(&self, body: &str, audit_head: Option<&str>) -> Option<String> {
        let (marker, redactor) =
            (format!("<!-- pitcrew repair {} -->", self.repair.site.job.id()), self.repair.redactor());
        let why = match self.repair.order.asked {
            Some(_) => "A person asked for it.".into(),
            None => format!("{} failed on {}.", links(self.evidence), self.repair.sha()),
        };
        let full = format!(
            "## Another commit\n\n{why}\n\n{}\n\n{}\n\n{}",
            self.change(),
            self.proof(),
            self.signature(audit_head)
        );
        let short = format!("Another commit was added. {}", self.signature(audit_head));
        let warning = redactor.redact(self.warning());
        let with = |addition: &str| format!("{warning}{body}\n\n{}\n\n{marker}", redactor.redact(addition));
        // The warning matters more than the end of a description that has no room left.
        let fitting = [with(&full), with(&short)].into_iter().find(|text| text.len() <= BODY_BYTES);
        let cut = || format!("{warning}{}\n\n{marker}", shorten(body, BODY_BYTES - WARNING_BYTES - 1000));
        fitting.or_else(|| (!warning.is_empty()).then(cut)).filter(|_| !body.contains(&marker))
    }

    pub fn proof(&self) -> String {
        let mark = |check: &Check| match check.exit {
            None => check.verdict(),
            Some(_) => format!("{} {}", if check.passed() { "✅" } else { "❌" }, check.verdict()),
        };
        let row = |(before, after): (&Check, &Check)| {
            format!("| {} | {} | {} |", cell(&shorten(&after.command, 200)), mark(before), mark(after))
        };
        let rows = self.before.0.iter().zip(&self.fix.verified.checks().0).map(row);
        let rows = list(rows, "\n", TABLE_BYTES, |more| format!("| {more} more commands | | ✅ exit 0 |"));
        format!("| Command | Before | After |\n| --- | --- | --- |\n{rows}")
    }

    fn warning(&self) -> String {
        let found = self.fix.verified.weakenings();
        if found.is_empty() {
            return String::new();
        }
        let lines = found
            .iter()
            .map(|it| format!("> - {} {}", code(&shorten(&it.path, 200)), prose(&one_line(&it.what))));
        format!(
            "> [!CAUTION]\n> **This patch weakens the checks,** so their passing shows little. It is never merged automatically.\n{}\n\n",
            list(lines, "\n", WARNING_BYTES, |more| format!("> - and {more} more"))
        )
    }

    fn change(&self) -> String {
        let files = list(self.fix.verified.files().iter().map(file_line), "\n", TABLE_BYTES, |more| {
            format!("- and {more} more files")
        });
        format!("{}\n\n{files}", safe_prose(&self.fix.account.summary))
    }

    fn signature(&self, audit_head: Option<&str>) -> String {
        let origin = match self.fix.rung {
            Rung::KnownPatch => " The same patch fixed the same failure before.",
            Rung::FixCommands | Rung::Model => "",
        };
        let head = audit_head.map(|head| format!(" Audit head: {}.", code(head))).unwrap_or_default();
        format!("By Pitcrew, repair {}.{origin} {}{head}", self.repair.site.job.id(), self.spend.sentence())
    }
}

pub fn links(evidence: &Evidence) -> String {
    let links = evidence.pipelines.iter().map(|it| format!("[{}]({})", code(&shorten(&it.name, 60)), it.url));
    list(links, ", ", LINKS_BYTES, |more| format!("{more} more"))
}

/// What the first failed check printed, or else CI, as a block.
pub fn failure_output(before: &Checks, evidence: &Evidence) -> Option<String> {
    let shown =
        before.failures().next().map(|check| &check.output).filter(|output| !output.trim().is_empty());
    let output = shown.or(evidence.logs.first().map(|log| &log.excerpt))?;
    Some(fitted(OUTPUT_BYTES, |size| block(&output.cut(size.min(2500), 0))))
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
