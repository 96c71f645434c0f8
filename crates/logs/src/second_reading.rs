//! A closer reading of the lines that a reducer has held on to, just before it chooses among them.
//!
//! A line's first kind is part of fingerprints and signatures, which are stored, and is told for every line of a
//! log. The kinds told here only rank the last few megabytes, so these rules are free to change and to look at
//! a line's neighbours.

use std::sync::LazyLock;

use regex_automata::hybrid::dfa::DFA;

use crate::{
    line_kind::{Classifier, LineKind, Rules, compile},
    lines::Line,
    rows::Row,
};

/// How many lines are matched at once.
const BATCH_LINES: usize = 1024;

/// The patterns for each kind, written as the first reading's are.
const RULES: &Rules = &[
    (LineKind::Step, &[r"^Complete job name: "]),
    // Travis CI quotes a command of several lines in full.
    (LineKind::StepFailed, &[r#"" (?:failed and )?exited with [1-9][0-9]*(?: during \w*)?\.$"#]),
    (
        LineKind::FatalWarnings,
        &[r"due to -Werror|and -Werror specified|\(with warnings treated as errors|found too many warnings"],
    ),
    (
        LineKind::Boilerplate,
        &[
            // A runner and its usual actions say these in every job.
            r"^(?:\[command\]|Download action repository |Cleaning up orphan |Terminate orphan |shell: /)",
            r"^Post job cleanup\.$|^##\[warning\](?:Node\.js [0-9]+ actions|The `[a-z-]+` command is deprecated)",
            // This advice follows any failure alike.
            r"^~\[ERROR\](?:$| (?:-\> )?\[Help [0-9]| To see the full stack| Re-run Maven| For more information about)",
            r"^~\[ERROR\] (?:After correcting the problems|  mvn \<)|^~\[INFO\](?:$| ----)",
            r"^~(?:\* Try:$|\> Run with --|\> Get more help at |info Visit http|note: run with `RUST_BACKTRACE)",
            r"^~npm (?:ERR!|error)(?:$| A complete log| This is probably not a problem)|^~npm (?:WARN|warn) ",
            // These tasks and tests passed or did not run.
            r" (?:UP-TO-DATE|NO-SOURCE|FROM-CACHE)$|\. SUCCESS \[|\.\.(?:Passed|\(no files to check\)Skipped)$|  PASS$",
            r"\.\.\. (?:ignored, |skipped ')|^~(?:SKIPPED \[|SKIP |XFAIL |PASSED |\(pass\) )|\[no test files\]$",
            r"^\[ +SKIPPED +\]|Failures: 0, Errors: 0, |^~test result: ok\. |\. +Passed +[0-9]|^ +Passed [^ ]+ \[",
            // A runner of many tasks puts each task's name before its output.
            r"^[^ ]+(?: [^ ]+)?(?::| +\|) +(?:✓|✔|PASS) ",
        ],
    ),
    (
        LineKind::Failure,
        &[
            r"^~(?:\(fail\) |\* What went wrong:|rspec \./| +Failed [^ ]+ \[)|\.\.\.Failed$",
            r"\*\*\*(?:Failed|Timeout|Exception)|' failed \([0-9]| failed on line [0-9]",
        ],
    ),
    (
        LineKind::Error,
        &[
            // The findings of linters and formatters do not call themselves errors.
            r"^~(?:[Ww]ould reformat:? |reformatted |Fixing [^ ]+$|Diff in |\[warn\] [^ ]+$|- files were modified by)",
            r"^~[A-Z]{1,4}[0-9]{3,4} (?:\[\*\] )?[A-Z`]|\.py:[0-9]+:(?:[0-9]+:?)? [A-Z]{1,4}[0-9]{3}",
            // These come from compilers, package managers and shells.
            r"^~(?:[Ee]: |CMake Error|\s*Caused by:|\s*ERR_PNPM_|\s*Problem [0-9]+$|npm error )|: command not found$",
            r"^~(?:No tests? (?:files )?found|Exception in thread |CONFLICT \()",
            // A test runner ends on a count of what failed.
            r"^~\s*(?:Tests?(?: Suites| Files)?:? +)?[1-9][0-9]* fail(?:ed|ing)\b| examples, [1-9][0-9]* failure",
        ],
    ),
    (
        LineKind::Mention,
        &[
            r"[Ee]xit (?:code|status):? [1-9]|non-zero (?:exit|code)|[Oo]ut of memory|No space left|deadline exceeded",
            r"\b(?:ECONNRESET|ECONNREFUSED|ETIMEDOUT|ENOTFOUND|ENOENT|EACCES)\b",
            r" (?:is|are) (?:out of date|not up.to.date)|does not (?:match|exist)",
        ],
    ),
    (
        LineKind::Routine,
        &[
            r"^#[0-9]+ (?:sha256:|DONE |CACHED$|CANCELED$|extracting |transferring |resolve |\.\.\.$)",
            r"^[0-9a-f]{12}: (?:Pull|Waiting|Verifying|Download|Already)|^~g?make(?:\[[0-9]+\])?: (?:Entering|Leaving) dir",
            r"^~\s*(?:--? )?(?:Installing|Downloading|Downloaded|Compiling|Collecting|Unpacking|Setting up|Locking):? ",
            r"^~(?:Get:[0-9]|\> Task :[^ ]+$| \* \[new (?:tag|branch)\])|^\[ *[0-9]+%\] (?:Building|Built) ",
            r"\.py [.sx]+ +\[ *[0-9]+%\]$|^[.sSx]{20,}(?:$| )",
            // This is a row of a table of coverage.
            r"\| +[0-9.]+ \| +[0-9.]+ \| +[0-9.]+ \| +[0-9.]+ \|",
        ],
    ),
    (
        LineKind::Trace,
        &[
            r#"^~\s*(?:at [^ ]|File "|from [^ ]+:[0-9]+:in |# [^ ]+:[0-9]+|\.\.\. [0-9]+ more$)"#,
            r"#[0-9]+ +0x[0-9a-f]+ |^~(?:[-+](?: |$)|@@ )",
        ],
    ),
];

static COMPILED: LazyLock<DFA> = LazyLock::new(|| compile(RULES));

/// Tells the kind of each line anew, for ranking alone.
pub fn reread(lines: &mut [Line], text: &[u8]) {
    match_rules(lines, text);
    for step in lines.chunk_by_mut(|a, b| a.step == b.step) {
        if step.iter().any(|line| line.kind == LineKind::FatalWarnings) {
            for line in step.iter_mut().filter(|line| line.kind == LineKind::Warning) {
                line.kind = LineKind::Error;
            }
        }
        for passage in step.chunk_by_mut(|a, b| b.follows(a)) {
            mark_asides(passage, text);
            mark_messages(passage, text);
        }
    }
}

fn match_rules(lines: &mut [Line], text: &[u8]) {
    let mut classifier = Classifier::with(RULES, &COMPILED);
    let row = |line: &Line| Row {
        span: line.span.clone(),
        begins: line.begins,
        ends: line.ends,
        overwritten: false,
    };
    // The later pieces of a long line of boilerplate are boilerplate too.
    let mut boilerplate_number = None;
    for batch in lines.chunks_mut(BATCH_LINES) {
        let kinds = classifier.of(text, &batch.iter().map(row).collect::<Vec<_>>());
        for (line, kind) in batch.iter_mut().zip(kinds).filter(|(line, _)| !line.fails_step) {
            if line.begins && kind == LineKind::Boilerplate {
                boilerplate_number = Some(line.number);
            }
            line.kind = if boilerplate_number == Some(line.number) {
                LineKind::Boilerplate
            } else {
                settle(line.kind, kind)
            };
            line.fails_step = kind == LineKind::StepFailed;
        }
    }
}

/// Chooses between what the two readings say of a line. Only boilerplate overrules an error.
fn settle(first: LineKind, second: LineKind) -> LineKind {
    use LineKind::{Boilerplate, Routine, Warning};
    match (first, second) {
        (_, Boilerplate) | (Warning, Routine) => second,
        _ => first.min(second),
    }
}

fn words<'a>(line: &Line, text: &'a [u8]) -> &'a [u8] {
    &text[line.span.clone()]
}

fn indent(words: &[u8]) -> usize {
    words.len() - words.trim_ascii_start().len()
}

/// Lowers the lines of each block that is beside the point.
fn mark_asides(mut passage: &mut [Line], text: &[u8]) {
    while !passage.is_empty() {
        let length = aside_length(passage, text);
        for line in passage[..length].iter_mut().filter(|line| !line.fails_step) {
            line.kind = if line.kind.is_cause() { LineKind::Warning } else { LineKind::Routine };
        }
        passage = &mut passage[length.max(1)..];
    }
}

/// Returns how many lines from the first form a block that is beside the point, or 0.
fn aside_length(lines: &[Line], text: &[u8]) -> usize {
    let heading = words(&lines[0], text);
    let until = |ends: &dyn Fn(&[u8]) -> bool| {
        1 + lines[1..].iter().take_while(|line| !(line.begins && ends(words(line, text)))).count()
    };
    // This is a step's environment. The step's output follows it at once, and may be indented too.
    if heading == b"env:" {
        let is_variable = |line: &[u8]| {
            let name = line.trim_ascii_start().split(|byte| *byte == b' ').next().unwrap_or_default();
            indent(line) == 2 && name.ends_with(b":") && !name.iter().any(u8::is_ascii_lowercase)
        };
        return until(&|line| !is_variable(line));
    }
    // This is what Jest's tests wrote to the console.
    let title = heading.trim_ascii_start();
    if title == "● Console".as_bytes()
        || matches!(title.strip_prefix(b"console."), Some(b"log" | b"info" | b"debug" | b"warn" | b"error"))
    {
        return until(&|line| indent(line) <= indent(heading));
    }
    // These are the sections that pytest prints between its failures and its count, which `-q` leaves bare.
    if heading.starts_with(b"===") {
        let title = &heading[heading.iter().take_while(|byte| **byte == b'=').count()..];
        let sections = [" warnings summary", " slowest ", " tests coverage", " PASSES"];
        if sections.iter().any(|section| title.starts_with(section.as_bytes())) {
            let is_count = |line: &[u8]| {
                let rest = &line[line.iter().take_while(|byte| byte.is_ascii_digit()).count()..];
                rest.starts_with(b" passed") || rest.starts_with(b" failed")
            };
            let ends: [&[u8]; 3] = [b"===", b"FAIL", b"ERROR"];
            return until(&|line| ends.iter().any(|end| line.starts_with(end)) || is_count(line));
        }
    }
    // This is what a test of Go or GoogleTest logged before it passed.
    for (start, end) in [("=== RUN   ", "--- PASS: "), ("[ RUN      ] ", "[       OK ] ")] {
        let (start, end) = (start.as_bytes(), end.as_bytes());
        if let Some(name) = heading.strip_prefix(start).filter(|_| lines[0].begins) {
            // Parallel tests take turns, so after another `===` the output may be another test's.
            let length = until(&|line| line.starts_with(&start[..4]) || line.starts_with(end));
            let verdict =
                lines.get(length).and_then(|line| words(line, text).strip_prefix(end)?.strip_prefix(name));
            return if verdict.is_some_and(|rest| rest.starts_with(b" ")) { length } else { 0 };
        }
    }
    0
}

/// Marks what is indented under a cause, and the rest of a cause's long line, as part of its report.
fn mark_messages(passage: &mut [Line], text: &[u8]) {
    let mut depth = None;
    for line in passage {
        if line.begins {
            let indent = indent(words(line, text));
            depth = depth.filter(|depth| indent > *depth).or(line.kind.is_cause().then_some(indent));
        }
        if depth.is_some() && line.kind == LineKind::Plain {
            line.kind = LineKind::Trace;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lines::Lines;
    use LineKind::{
        Boilerplate, Error, Failure, FatalWarnings, Mention, Pass, Plain, Routine, Step, StepFailed, Trace,
        Warning,
    };

    fn kinds(log: &str) -> Vec<LineKind> {
        let mut log = Lines::whole(log);
        log.reread();
        log.lines.iter().map(|line| line.kind).collect()
    }

    fn each_is(kind: LineKind, lines: &[&str]) {
        for line in lines {
            assert_eq!(kinds(line), [kind], "{line}");
        }
    }

    #[test]
    fn a_runner_names_the_job_and_the_command_that_failed() {
        each_is(Step, &["Complete job name: lint", "##[group]Run make"]);
        each_is(StepFailed, &["fi\" exited with 2.", "done\" failed and exited with 1 during install."]);
        each_is(Plain, &["fi\" exited with 0."]);
    }

    #[test]
    fn boilerplate_is_no_cause_whatever_its_words() {
        each_is(
            Boilerplate,
            &[
                "[command]/usr/bin/git config --local gc.auto 0",
                "Post job cleanup.",
                "##[warning]Node.js 16 actions are deprecated.",
                "[ERROR] -> [Help 1]",
                "[ERROR] After correcting the problems, you can resume the build with the command",
                "> Run with --stacktrace option to get the stack trace.",
                "#9 4.21 npm error A complete log of this run can be found in: /root/.npm",
                "> Task :shop:compileJava UP-TO-DATE",
                "XFAIL test_shop.py::test_total - ValueError: not yet",
                "[INFO] Tests run: 4, Failures: 0, Errors: 0, Skipped: 0",
                " 3/12 Test  #3: reports error ....   Passed    0.01 sec",
                "shop:test:  ✓ throws TypeError: bad",
                "web-1  | ✔ reports an error",
            ],
        );
        assert_eq!(kinds(&format!("[command]run {} error: x", "word ".repeat(150))), [Boilerplate; 2]);
    }

    #[test]
    fn more_tools_are_understood() {
        each_is(
            Failure,
            &[
                "(fail) basket > adds prices [0.31ms]",
                "* What went wrong:",
                "rspec ./spec/shop_spec.rb:4 # Shop adds prices",
                "  Failed Shop.Tests.AddsPrices [12 ms]",
                "mypy.....................Failed",
                "3/12 Test #3: total ....***Timeout 10.01 sec",
                "Test Case '-[ShopTests testTotal]' failed (0.003 seconds).",
                "shop_SUITE:total failed on line 12",
            ],
        );
        each_is(
            Error,
            &[
                "would reformat shop/total.py",
                "[warn] src/total.ts",
                "F401 [*] `os` imported but unused",
                "shop/total.py:3: E501 line too long",
                "#7 1.52 E: Package 'libshop' has no installation candidate",
                "run.sh: line 3: shop: command not found",
                "CONFLICT (content): Merge conflict in total.c",
                "Tests:       1 failed, 400 passed, 401 total",
                "  2 failing",
            ],
        );
        each_is(Mention, &["exit status 2", "read ECONNRESET", "schema.json is not up to date"]);
        each_is(
            Trace,
            &["\tat shop.Total.add(Total.java)", "  File \"shop.py\", line 3, in total", "+ three"],
        );
    }

    #[test]
    fn routine_work_hides_no_error() {
        each_is(
            Routine,
            &[
                "#5 DONE 0.3s",
                "make[1]: Entering directory '/shop'",
                "  - Installing shop/basket (1.2.0)",
                "> Task :shop:jar",
                " * [new tag]  v1 -> v1",
                "test_shop.py ..s.  [ 40%]",
                " total.js |  91.3 |  80 |  100 |  91.3 | 7",
            ],
        );
        each_is(Error, &["  - Installing shop/basket (1.2.0): error: no such version"]);
        each_is(Failure, &["> Task :shop:jar FAILED"]);
    }

    #[test]
    fn warnings_are_errors_in_the_step_that_fails_on_them() {
        let log = "warning: old\n##[group]Run ghc\nwarning: unused\nFailing due to -Werror.";
        assert_eq!(kinds(log), [Warning, Step, Error, FatalWarnings]);
    }

    #[test]
    fn a_steps_environment_ends_where_its_output_begins() {
        let log = "env:\n  ON_FAULT: error: stop\n  CI: true\n##[endgroup]\n  error: no basket";
        assert_eq!(kinds(log), [Routine, Warning, Routine, Error]);
    }

    #[test]
    fn jests_console_is_beside_the_point() {
        let log = "  console.error\n    Error: logged\n      more\n  ● adds prices";
        assert_eq!(kinds(log), [Routine, Warning, Routine, Failure]);
    }

    #[test]
    fn pytests_warnings_end_at_its_summary_or_its_count() {
        for (end, kind) in
            [("=== short test summary info ===", Plain), ("4 passed in 0.2s", Plain), ("ERROR a.py", Error)]
        {
            let log = format!("=== warnings summary ===\n  ValueError: old\n{end}\nerror: next");
            assert_eq!(kinds(&log), [Routine, Warning, kind, Error], "{end}");
        }
    }

    #[test]
    fn what_a_test_logged_counts_unless_it_passed() {
        let go = |end: &str| kinds(&format!("=== RUN   TestA\nerror: one\nerror: two\n{end} (0.00s)"))[1];
        assert_eq!(go("--- PASS: TestA"), Warning);
        for end in ["--- FAIL: TestA", "--- PASS: TestAB", "=== CONT  TestB\n--- PASS: TestA"] {
            assert_eq!(go(end), Error, "{end}");
        }
        assert_eq!(kinds("[ RUN      ] A.b\nerror: one\n[       OK ] A.b (0 ms)"), [Routine, Warning, Pass]);
    }

    #[test]
    fn what_is_indented_under_a_cause_is_its_report() {
        assert_eq!(kinds("error: no total\n  in basket\nnext\n  thing"), [Error, Trace, Plain, Plain]);
    }
}
