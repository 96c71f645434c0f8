//! Telling a job that its machine or network failed from one that its code failed.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use crate::{
    line_kind::LineKind,
    lines::{Line, Lines},
    reduce::ELSEWHERE,
};

/// A fault that ends a step is followed by no more lines than a tool needs to give up.
const LAST_LINES: usize = 60;

/// The patterns by which a fault of the infrastructure is known.
struct Rules {
    runner_lost: Regex,
    /// A full disk, or a name that did not resolve.
    certain: Regex,
    /// A fault only where something was being fetched.
    network: Regex,
    fetching: Regex,
    /// A retry to come, the project's own server, or a script that only holds the words.
    harmless: Regex,
    recovered: Regex,
    /// What a tool says as it gives up, whatever the reason.
    aftermath: Regex,
    /// Reads like a failing test, but is any failure of a build.
    no_test: Regex,
    compile_error: Regex,
}

static RULES: LazyLock<Rules> = LazyLock::new(|| {
    let any = |parts: &[&str]| {
        RegexBuilder::new(&parts.join("|"))
            .unicode(false)
            .case_insensitive(true)
            .build()
            .expect("a valid pattern")
    };
    Rules {
        runner_lost: any(&[
            r"^(?:##\[error\]|Error: )?The (?:self-hosted |hosted )?runner\b.* (?:received a shutdown signal|lost communication)",
            r"^(?:##\[error\]|Error: )?The (?:job was not acquired by Runner|hosted runner encountered an error)",
            r"^ERROR: Job failed \(system failure\): (?:aborted: terminated|.*(?:pod .*not found|Cannot connect to the Docker))",
        ]),
        certain: any(&[
            r"no space left on device|not enough space on the disk|toomanyrequests|\bEAI_AGAIN\b",
            r"could(?: not|n't) resolve (?:host|proxy)|temporary failure (?:in name resolution|resolving)",
        ]),
        network: any(&[
            r"timed out|(?:i/o|handshake|connect|connection|network|read|socket) ?time-?out|Client\.Timeout|timeout was reached",
            r"\bE(?:TIMEDOUT|SOCKETTIMEDOUT|CONNRESET|NOTFOUND)\b|connection (?:was )?reset|socket hang up|early EOF",
            r"no such host|server misbehaving|name or service not known|UnknownHostException|network is unreachable",
            r"(?:HTTP\S*|status|code|error|response|got)[ :=]+(?:code[ :]+)?E?(?:50[0234]|52[0-4]|429)\b",
            r"\b(?:50[0234]|429):? \(?(?:Internal Server|Bad Gateway|Service (?:Temporarily )?Unav|Gateway Time|Too Many|Server Error)",
        ]),
        fetching: any(&[
            r"download|fetch|\bpull|clon(?:e|ing)|registry|mirror|artifact|index|unable to access|RPC failed|from daemon",
            r"\b(?:curl|wget|npm|pnpm|yarn|pip|go:|apt)\b|\bgo: |HTTPSConnectionPool|resolve source|Could not (?:GET|HEAD)",
        ]),
        harmless: any(&[
            r"retrying|will retry|trying again|tries remaining|\bwarn(?:ing)?\b|^W: |ignor",
            r"localhost|127\.0\.0\.1|\[::1\]|^\s*(?:\$|\+|echo|if|#) |^##\[group\]",
        ]),
        recovered: any(&[
            r"succe(?:ss|eded)|^\s*(?:added|installed|fetched|downloaded) [0-9]|\bsaved \[|^Status: Downloaded",
        ]),
        aftermath: any(&[
            r"exit(?:ed)? (?:with|code|status)|\*\*\* \[|failed to|could not|unable to|cannot|build fail|execution failed",
            r"npm (?:err|error)|command failed|job failed|network|connect|download|fetch|during handling|no matching dist",
            r"^\[ERROR\]|^fatal: |Traceback|canceled|task \S+ failed",
        ]),
        no_test: any(&[
            r"build fail|task \S+ failed|Traceback \(most|×|\[setup failed\]|^\[INFO\] .* FAILURE|^FAIL$",
        ]),
        compile_error: any(&[
            r"\.\w+(?::[0-9]+|\([0-9]+,[0-9]+\)|:\[[0-9]+).*\berror\b|error\[E[0-9]|error TS[0-9]|\.go:[0-9]+:[0-9]+: |SyntaxError",
        ]),
    }
});

/// The line of a reduced log which shows that the job failed for its infrastructure. In doubt there is none.
pub fn infrastructure_fault(excerpt: &str) -> Option<String> {
    let (log, rules) = (Lines::whole(excerpt), &*RULES);
    let has = |rule: &Regex, text: &str| rule.is_match(text.as_bytes());
    let lines: Vec<_> = log.texts().collect();
    let is_fault = |n: usize| {
        // Some tools name the download in one line, and its fault a few lines on.
        let fetching = || lines[n.saturating_sub(4)..=n].iter().any(|(_, text)| has(&rules.fetching, text));
        let (line, text) = lines[n];
        line.kind != LineKind::Pass
            && (has(&rules.certain, text) || has(&rules.network, text) && fetching())
            && !has(&rules.harmless, text)
    };
    let blames_code = |n: usize| {
        let (line, text) = lines[n];
        let points_at_source =
            lines.get(n + 1).is_some_and(|(_, next)| next.trim_start().starts_with("--> "));
        match line.kind {
            LineKind::Failure => !has(&rules.no_test, text),
            LineKind::Error => points_at_source || has(&rules.compile_error, text) && !is_fault(n),
            _ => false,
        }
    };
    if (0..lines.len()).any(blames_code) {
        return None;
    }
    if let Some((_, text)) = lines.iter().find(|(_, text)| has(&rules.runner_lost, text)) {
        return Some((*text).to_owned());
    }
    let end = failed_step_end(&lines);
    for n in (end.saturating_sub(LAST_LINES)..end).rev() {
        let (line, text) = lines[n];
        if is_fault(n) {
            return Some(text.trim().to_owned());
        }
        let went_on = matches!(line.kind, LineKind::Pass | LineKind::Step)
            || line.kind == LineKind::Routine && !text.contains("ownload");
        let recovered = has(&rules.recovered, text) && !text.contains("not ");
        if went_on || recovered || line.kind.is_cause() && !has(&rules.aftermath, text) {
            return None;
        }
    }
    None
}

/// What comes later is cleaning up, or was moved behind the failed step.
fn failed_step_end(lines: &[(&Line, &str)]) -> usize {
    let end = lines.iter().position(|(_, text)| *text == ELSEWHERE.trim_end()).unwrap_or(lines.len());
    let step_failure = lines[..end].iter().position(|(line, _)| line.kind == LineKind::StepFailed);
    step_failure.or_else(|| lines[..end].iter().rposition(|(line, _)| line.fails_step)).map_or(end, |n| n + 1)
}
