//! A model's report: what code reads out of it, and how Slack and a forge are shown it.

#![no_main]

use libfuzzer_sys::fuzz_target;
use pitcrew_forge::markdown;
use pitcrew_oncall::{
    report::{Ran, Report},
    slack,
};
use pulldown_cmark::{Event, Options, Parser, Tag};

fuzz_target!(|input: &[u8]| {
    let text = String::from_utf8_lossy(input);
    read(&text);
    show_in_slack(&text);
    show_in_forge(&text);
});

fn read(text: &str) {
    let report = Report::read(text);
    assert!(report.summary.chars().count() <= 500 && !report.summary.contains(['\0', '\n']));
    let ran: Vec<_> = report.cited.iter().map(|it| Ran { script: it.clone(), passed: false }).collect();
    assert!(report.never_ran(&ran).is_empty(), "a command that ran as it is cited is not proven");
    for step in report.procedure.iter().flatten() {
        assert!(!step.command.contains('\0'), "Postgres cannot store a NUL");
    }
    pitcrew_oncall::plain_words(text);
}

fn show_in_slack(text: &str) {
    let message = slack::message("Report", text, None);
    for block in message["blocks"].as_array().expect("a message has blocks") {
        let shown = block["text"]["text"].as_str().expect("a block has text");
        assert!((1..=3000).contains(&shown.chars().count()), "Slack refuses a section of this length");
        assert!(
            shown.split('<').skip(1).all(|rest| rest.starts_with("http")),
            "{shown:?} may mention someone"
        );
    }
}

fn show_in_forge(text: &str) {
    let prose = markdown::prose(text);
    for event in Parser::new_ext(&prose, Options::ENABLE_TABLES) {
        let is_harmless = match &event {
            Event::Start(Tag::Link { .. } | Tag::Image { .. } | Tag::Heading { .. } | Tag::Table(_)) => false,
            Event::InlineHtml(html) => ["<code>", "</code>"].contains(&&**html),
            _ => true,
        };
        assert!(is_harmless, "{prose:?} holds {event:?}");
    }

    let code = format!("See {}.", markdown::code(text));
    for event in Parser::new(&code) {
        if let Event::Code(shown) = event
            && !text.trim().is_empty()
        {
            assert_eq!(*shown, text.replace(['\r', '\n'], " "), "code is not shown as it is");
        }
    }
    let block = markdown::block(text);
    let blocks = Parser::new(&block).filter(|event| matches!(event, Event::Start(_)));
    assert_eq!(blocks.count(), 1, "the text has left its block");

    let defused = markdown::defuse(text);
    assert_eq!(markdown::defuse(&defused), defused, "something was left to defuse");
    markdown::commit_body(text);
    markdown::cell(text);
}
