//! Tests of what stays exact, and of what cannot act.

use proptest::prelude::*;

use super::*;

fn shown(text: String) -> String {
    text.replace(BREAK, "¦")
}

#[test]
fn mentions_references_and_directives_are_broken() {
    assert_eq!(
        shown(defuse("@team fixes #12, GH-3, example.com/o/r/issues/4 [skip ci] a @ b #x")),
        "@¦team fixes #¦12, GH-¦3, example.com/o/r/issues/¦4 [¦skip ci] a @ b #x"
    );
}

#[test]
fn gitlabs_references_and_quick_actions_are_broken() {
    assert_eq!(
        shown(defuse("Closes !12, &3, GL-4, g/p/-/merge_requests/5, /work_items/6 [CI-skip] [issue:7] @_a")),
        "Closes !¦12, &¦3, GL-¦4, g/p/-/merge_requests/¦5, /work_items/¦6 [¦CI-skip] [¦issue:7] @¦_a"
    );
    assert_eq!(
        shown(defuse("/merge\r  /Label ~a\r\n>>>\n/\rclose")),
        "¦/merge\n  ¦/Label ~a\n¦>>>\n/\nclose"
    );
    let harmless = "/usr/bin/make test 2>&1\n>>> 1 / 2\n// a /close";
    assert_eq!(defuse(harmless), harmless);
}

#[test]
fn prose_keeps_what_reads_well_and_nothing_that_acts() {
    let text = "Use `a < b`, **not** <b>&#64;x</b>.\r\n* ![i](http://example.com)\n/close\n# Proof\n```rust\nlet a = 1;\n```";
    assert_eq!(
        shown(prose(text)),
        "Use `a < b`, **not** &lt;b&gt;&amp;#¦64;x&lt;/b&gt;.\n- !\\[i\\](http:¦//example.com)\n¦/close\n¦# Proof\n\n```text\nlet a = 1;\n```\n"
    );
    assert_eq!(prose("a `b ``c <i>`"), "a ``` b ``c <i> ```");
}

#[test]
fn code_cannot_be_closed_from_inside() {
    assert_eq!(code("a `b`\nc"), "`` a `b` c ``");
    assert_eq!(cell("a | b"), "`a \\| b`");
    assert_eq!(cell("a\\|b"), "<code>a&#x5c;&#x7c;b</code>");
    assert_eq!(block("```\nx"), "````text\n```\nx\n````");
}

#[test]
fn code_stays_exact_however_it_is_marked() {
    assert_eq!(
        prose("Pin `@scope/pkg` and ``a ` #1``, not ` @x"),
        shown_back("Pin `@scope/pkg` and `` a ` #1 ``, not &#x60; @¦x")
    );
    let log = "@scope/pkg #12 <!-- x\n  /close\n\n/merge";
    for text in [
        format!("```sh\n{log}\n```"),
        format!("~~~~\n{log}\n~~~~~"),
        format!("- ```\n  {}\n  ```", log.replace('\n', "\n  ")),
        format!("1. ```\n   {}\n   ```", log.replace('\n', "\n   ")),
        format!("> ```\n> {}\n> ```", log.replace('\n', "\n> ")),
        format!("> - ```\n>   {}", log.replace('\n', "\n>   ") + "\n>   ```"),
        format!("\n    {}", log.replace('\n', "\n    ")),
    ] {
        let rendered = shown(prose(&format!("Log:\n{text}\n@x")));
        assert!(rendered.ends_with(&format!("\n\n```text\n{log}\n```\n\n@¦x")), "{text}\n{rendered}");
    }
    assert_eq!(prose("````\n```\nx\n````"), "\n````text\n```\nx\n````\n");
    assert_eq!(prose("```\nopen"), "\n```text\nopen\n```\n");
    assert_eq!(prose("```\n@a\n/close"), "\n<pre><code>&#x40;a\n&#x2f;close</code></pre>\n");
    assert_eq!(shown(prose("> ```\n> a\n@x")), "\n```text\na\n```\n\n@¦x");
}

#[test]
fn code_that_would_act_as_source_is_written_so_that_it_cannot() {
    assert_eq!(code("Fixes #1"), "<code>Fixes &#x23;1</code>");
    for text in ["closes: issue a/b#2", "[skip ci]", "Co-authored-by: a", "<!-- pitcrew -->", "fix\ngh-1"] {
        assert!(code(text).starts_with("<code>") && block(text).starts_with("<pre>"), "{text}");
    }
    assert_eq!(block("```\n/close"), " ````text\n ```\n /close\n ````");
}

#[test]
fn a_commit_message_keeps_the_code_that_does_not_act_there() {
    let text = "@a `@b` `npm i @scope/pkg #1`\n```\nfixes #2 @c [skip ci]\n```";
    assert_eq!(
        shown(commit_body(text)),
        "@¦a `@b` `npm i @scope/pkg #1`\n```\nfixes #¦2 @¦c [¦skip ci]\n```"
    );
}

fn shown_back(text: &str) -> String {
    text.replace('¦', &BREAK.to_string())
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn nothing_survives_that_acts_as_source(
        text in "(fixes |#1|/issues/1|\\[|skip ci|<!-- pitcrew|/pitcrew|`|```|~~~|>|\n|\r| |- |é){0,30}"
    ) {
        for rendered in [prose(&text), code(&text), cell(&text), block(&text), defuse(&text)] {
            for live in ["fixes #1", "fixes /issues/1", "[skip ci", "<!-- pitcrew"] {
                prop_assert!(!rendered.replace('\r', "").contains(live), "{:?}", rendered);
            }
            prop_assert_eq!(crate::request::instruction(&rendered), None);
        }
        prop_assert!(!commit_body(&text).contains("fixes #1") && !commit_body(&text).contains("[skip ci"));
    }
}
