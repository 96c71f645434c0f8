//! What a repair writes about a fix: the commit message, the pull request, and the gist of both.

use pitcrew_fix::{
    ChangedFile, Check, Checks, Evidence, Fix, FixStrategy, JobLog, JobState, NewTest, Proof, Role, Spend,
};
use pitcrew_forge::{
    git::Patch,
    markdown::{block, cell, code, commit_body, one_line, prose, shorten},
};
use pitcrew_logs::{Redactor, Reducer};

use super::{
    Incident,
    attempt::Repair,
    commit_style::{CommitStyle, wrapped},
    dependency_bot::DependencyBot,
};
use crate::author_text::without_operator_advice;

/// The parts' shares, in bytes. Together they stay under GitHub's 65,536 characters.
const PROSE_BYTES: usize = 12_000;
const OUTPUT_BYTES: usize = 6_000;
const TABLE_BYTES: usize = 6_000;
const WARNING_BYTES: usize = 4_000;
const NOTES_BYTES: usize = 4_000;
const PATCH_BYTES: usize = 20_000;
const LINKS_BYTES: usize = 2_000;
const BODY_BYTES: usize = 65_000;

/// A fix and its proof, from which the commit message and the pull request are written.
pub struct Report<'a> {
    pub repair: &'a Repair<'a>,
    pub evidence: &'a Evidence,
    pub proof: Proof<'a>,
    pub fix: &'a Fix,
    pub spend: &'a Spend,
}

impl Report<'_> {
    /// A continuation's "before" is that of the failing commit, which its first attempt ran.
    pub fn is_proven(&self) -> bool {
        let is_own_proof = self.proof.is_proven() && !self.evidence.has_only_statuses();
        self.repair.payload.continues().map_or(is_own_proof, |continued| continued.proven)
    }

    /// Whether all that stands between the patch and full trust is a commit status that has yet to pass on it.
    pub fn awaits_status(&self) -> bool {
        let verified = &self.fix.verified;
        let is_sound = verified.weakenings().is_empty()
            && !verified.is_unfinished()
            && self.proof.still_failing().is_none();
        self.evidence.has_only_statuses()
            && self.proof.is_proven()
            && is_sound
            && self.repair.payload.continues().is_none()
    }

    /// Why only a person may put the patch on the failing branch.
    pub fn why_review_is_needed(&self) -> Option<String> {
        if !self.fix.verified.weakenings().is_empty() {
            Some("the patch weakens the checks".into())
        } else if self.fix.verified.is_unfinished() {
            Some("the model was stopped before it had finished the patch".into())
        } else if !self.is_proven() {
            Some(format!("it is unproven, since {}", self.why_unproven()))
        } else if self.repair.payload.incident().is_some() {
            Some("a new test proves it, but only a person can say that it cures the incident".into())
        } else if let Some(base) = self.merged_base() {
            Some(format!(
                "the failure shows only on the merge with {base}, so the fix brings that merge with it"
            ))
        } else {
            let failing = self.proof.still_failing()?;
            Some(format!(
                "it cures CI's failure, but `{}` fails here with it",
                one_line(&shorten(&failing.title(), 200))
            ))
        }
    }

    fn merged_base(&self) -> Option<&str> {
        self.repair
            .merged_with
            .as_ref()
            .and(self.repair.admission.pull_request.as_ref())
            .map(|it| it.base.as_str())
    }

    fn why_unproven(&self) -> String {
        match self.repair.payload.continues() {
            Some(_) => "the fix that it adds to was not proven".into(),
            None if self.repair.payload.incident().is_some() => {
                "it has no new test that fails without the rest of it".into()
            }
            None if self.evidence.has_only_statuses() => format!(
                "the commit status {} has no log to compare with, and has yet to pass on this patch",
                shorten(&self.evidence.statuses[0], 200)
            ),
            None => one_line(&shorten(&self.proof.why_unproven(), 600)),
        }
    }

    pub fn title(&self, style: &CommitStyle) -> String {
        let description = &self.fix.description;
        let given = description.title.as_deref().filter(|title| !title.trim().is_empty());
        let first_line = description.summary.trim().lines().next().unwrap_or_default();
        let subject = given.unwrap_or_else(|| first_line.split(". ").next().unwrap_or(first_line));
        let start = if self.repair.payload.incident().is_some() { "Fix" } else { "Fix CI" };
        style.subject(start, subject)
    }

    pub fn commit_message(&self, style: &CommitStyle) -> String {
        let summary = commit_body(&wrapped(&shorten(self.fix.description.summary.trim(), 4000)));
        format!(
            "{}\n\n{summary}\n\nPitcrew-Repairs: {}\n{}",
            self.title(style),
            self.repair.sha(),
            style.sign_off_line()
        )
    }

    /// Sums the fix up, for the comment that points to it.
    pub fn summary(&self) -> String {
        let doubt = self
            .why_review_is_needed()
            .map(|doubt| format!("\n\n**Read it with care:** {}.", self.repair.client.for_author(&doubt)));
        let description = &self.fix.description;
        let words = [description.cause.as_deref().unwrap_or_default(), &description.summary].join("\n\n");
        format!("{}{}{}", safe_prose(&shorten(&words, 2000)), doubt.unwrap_or_default(), self.note_on_bot())
    }

    fn note_on_bot(&self) -> String {
        DependencyBot::of(self.repair.own_branch())
            .map(|bot| format!("\n\n> [!NOTE]\n> {}", bot.warning()))
            .unwrap_or_default()
    }

    /// Writes the description. `unstarted` names a failed job that CI would not run on the fix.
    pub fn pull_request(&self, audit_head: Option<&str>, unstarted: Option<&JobLog>) -> String {
        let (branch, sha) = (code(&shorten(self.repair.branch(), 200)), self.repair.sha());
        let failed = match self.repair.payload.incident() {
            Some(incident) => format!(
                "{} traced the incident {} to {branch} at {sha}.",
                self.run_links(incident),
                code(&shorten(&incident.title, 200))
            ),
            None if self.evidence.pipelines.is_empty() => {
                format!("A person asked for this on {branch} at {sha}.")
            }
            None => format!("{} failed on {branch} at {sha}.", links(self.evidence)),
        };
        let (new_test, before) = (self.fix.verified.new_test(), &self.proof.before.checks);
        let failing = new_test.map_or_else(|| before.clone(), |test| Checks(vec![test.failure.clone()]));
        let noun = self.repair.client.repo_ref.provider.platform().pull_request_noun();
        let mut verdict = match (self.is_proven(), self.fix.verified.weakenings()) {
            (true, []) => match new_test {
                Some(NewTest { files, failure }) => format!(
                    "{failed} **This patch is proven:** with only its tests ({}), {} fails, and with all of it every check passes.",
                    list(
                        files.iter().map(|file| code(&shorten(file, 200))),
                        ", ",
                        LINKS_BYTES,
                        |more| format!("{more} more")
                    ),
                    code(&shorten(&failure.title(), 200)),
                ),
                None => {
                    format!("{failed} **This patch is proven:** the checks fail without it and pass with it.")
                }
            },
            (true, _) => format!("{failed} The checks fail without this patch, and pass as it leaves them."),
            (false, _) => format!(
                "{failed}\n\n> [!WARNING]\n> **This patch is unproven,** since {}. Let this {noun}'s own CI decide.",
                self.repair.client.for_author(&self.why_unproven())
            ),
        };
        if let Some(base) = self.merged_base() {
            verdict += &format!(
                "\n\n> [!NOTE]\n> CI tested the merge with {}, so this {noun} holds that merge and then the fix. Merge it without squashing, or comment `/pitcrew apply`.",
                code(&shorten(base, 200))
            );
        }
        if let Some(log) = unstarted {
            verdict += &format!(
                "\n\n> [!NOTE]\n> CI will not run {} on this {noun}, since its definition is not started by this branch or by a {noun} into {branch}.",
                code(&shorten(&log.label(), 200))
            );
        }
        verdict += &self.note_on_bot();
        let cause = match (
            self.fix.description.cause.as_deref().filter(|cause| !cause.trim().is_empty()),
            failure_output(&failing, self.evidence, self.repair.redactor()),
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
            jobs = self.jobs(),
            proof = self.table(),
            notes = self.notes(),
            signature = self.signature(audit_head),
        )
    }

    fn run_links(&self, Incident { run, thread_url, .. }: &Incident) -> String {
        let page =
            self.repair.context.public_url.as_ref().map(|url| format!("[Run {run}]({url}/ui/runs/{run})"));
        let thread = thread_url.as_ref().map(|url| format!(" ([its thread]({url}))"));
        page.unwrap_or(format!("Run {run}")) + &thread.unwrap_or_default()
    }

    /// An open pull request's description with this attempt in it. `None` if it is there already.
    pub fn amended(&self, body: &str, audit_head: Option<&str>) -> Option<String> {
        let (marker, redactor) =
            (format!("<!-- pitcrew repair {} -->", self.repair.client.job.id()), self.repair.redactor());
        let why = match self.repair.payload.asked() {
            Some(_) => "A person asked for it.".into(),
            None => format!("{} failed on {}.", links(self.evidence), self.repair.sha()),
        };
        let full = format!(
            "## Another commit\n\n{why}\n\n{}\n\n{}\n\n{}",
            self.change(),
            self.table(),
            self.signature(audit_head)
        );
        let short = format!("Another commit was added. {}", self.signature(audit_head));
        let warning = redactor.redact(self.warning());
        let with = |addition: &str| format!("{warning}{body}\n\n{}\n\n{marker}", redactor.redact(addition));
        // The warning matters more than the end of a description that has no room left.
        let fitting = [with(&full), with(&short)].into_iter().find(|text| text.len() <= BODY_BYTES);
        let cut = || {
            // Only whole paragraphs stay, since text that is harmless within a code span may not be once the span is cut.
            let kept = &body[..body.floor_char_boundary(BODY_BYTES - WARNING_BYTES - 1000)];
            format!("{warning}{}\n\n…\n\n{marker}", kept.rsplit_once("\n\n").map_or("", |(whole, _)| whole))
        };
        fitting.or_else(|| (!warning.is_empty()).then(cut)).filter(|_| !body.contains(&marker))
    }

    /// Makes a table of each check that ran, without the patch and with it.
    pub fn table(&self) -> String {
        let mark = |check: Option<&Check>| match check.filter(|check| check.exit.is_some()) {
            None => "not run".into(),
            Some(check) => format!(
                "{} {}",
                if check.passed() { "✅" } else { "❌" },
                without_operator_advice(&check.verdict())
            ),
        };
        let mut rows: Vec<_> = self.proof.rows().filter(|(_, after)| after.exit.is_some()).collect();
        if rows.is_empty() {
            return "No check could run here.".into();
        }
        // A table that is cut must still hold the failure.
        if rows.len() > TABLE_BYTES / 300 {
            rows.sort_by_key(|(before, _)| !before.is_some_and(Check::is_to_cure));
        }
        let row = |(before, after): (Option<&Check>, &Check)| {
            format!("| {} | {} | {} |", cell(&shorten(&after.title(), 200)), mark(before), mark(Some(after)))
        };
        let rows = list(rows.into_iter().map(row), "\n", TABLE_BYTES, |more| {
            format!("| {more} more commands | | |")
        });
        format!("| Command | Before | After |\n| --- | --- | --- |\n{rows}")
    }

    /// Every job that failed in CI, and what the patch is known to do for it.
    fn jobs(&self) -> String {
        let jobs = self.proof.jobs(self.evidence);
        let line = |verdict: &pitcrew_fix::JobVerdict| {
            let state = match verdict.state {
                JobState::Proven => "proven",
                JobState::Unproven => "unproven",
                JobState::NotAttempted => "not attempted",
            };
            format!("- {}: **{state}**; {}.", code(&shorten(&verdict.job, 200)), sentence(&verdict.reason))
        };
        let lines = list(jobs.iter().map(line), "\n", TABLE_BYTES, |more| format!("- and {more} more jobs"));
        if lines.is_empty() { lines } else { format!("{lines}\n\n") }
    }

    /// How the sandbox differed from CI.
    fn notes(&self) -> String {
        let aside =
            self.proof.before.checks.0.iter().filter(|check| check.role == Role::Aside && !check.passed());
        let aside = aside.filter_map(|check| {
            Some(format!(
                "- {} is no part of the proof: {}.",
                code(&shorten(&check.title(), 200)),
                sentence(check.note.as_ref()?)
            ))
        });
        let substitutions =
            self.proof.before.substitutions.iter().map(|note| format!("- {}.", sentence(note)));
        let lines: Vec<_> = substitutions.chain(aside).collect();
        let lines = list(lines.into_iter(), "\n", NOTES_BYTES, |more| format!("- and {more} more"));
        if lines.is_empty() { lines } else { format!("\n\n{lines}") }
    }

    pub fn warning(&self) -> String {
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
        format!("{}\n\n{files}", safe_prose(&self.fix.description.summary))
    }

    fn signature(&self, audit_head: Option<&str>) -> String {
        let origin = match self.fix.strategy {
            FixStrategy::KnownPatch => " The same patch fixed the same failure before.",
            FixStrategy::ToolFixer | FixStrategy::FixCommands | FixStrategy::Model => "",
        };
        let head = audit_head.map(|head| format!(" Audit head: {}.", code(head))).unwrap_or_default();
        format!("By Pitcrew, repair {}.{origin} {}{head}", self.repair.client.job.id(), self.spend.sentence())
    }
}

pub fn links(evidence: &Evidence) -> String {
    let links = evidence.pipelines.iter().map(|it| format!("[{}]({})", code(&shorten(&it.name, 60)), it.url));
    list(links, ", ", LINKS_BYTES, |more| format!("{more} more"))
}

/// The lines of CI's log that tell why it failed, or else those of the first failed check, as a block.
pub fn failure_output(before: &Checks, evidence: &Evidence, redactor: &Redactor) -> Option<String> {
    let failure = before.to_cure().next();
    let shown =
        evidence.logs.iter().find(|log| failure.is_some_and(|check| check.shows.contains(&log.label())));
    let of_ci = shown.or(evidence.logs.first()).map(JobLog::error);
    let output =
        [of_ci, failure.map(|check| &check.output)].into_iter().flatten().find(|it| !it.trim().is_empty())?;
    Some(fitted(OUTPUT_BYTES, |size| block(&Reducer::reduce(output.as_bytes(), size.min(4000), redactor))))
}

pub fn patch_block(patch: &Patch, redactor: &Redactor) -> String {
    let diff = redactor.redact(&patch.diff);
    fitted(PATCH_BYTES, |size| block(&shorten(&diff, size)))
}

/// Text from a log or a definition as part of one sentence, with no full stop.
fn sentence(text: &str) -> String {
    prose(without_operator_advice(&one_line(&shorten(text, 400))).trim_end_matches('.'))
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

/// Lists as many items as fit, and a last one for the rest.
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
