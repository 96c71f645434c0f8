//! What holds for any text, drawn from the pieces that the parsers care about.

use pitcrew_oncall::knowledge::Document;
use pitcrew_oncall::report::Ran;
use pitcrew_oncall::report::Report;
use pitcrew_oncall::{Patterns, guard, slack};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const PIECES: &str = "\n,\n, , ,é,😀,\0,',\",`,```,\\,$,$(,$',(,),<,<<,>,|,&,;,#,## ,**,:,=,-,---\n,{,},[,1,a,$ ,\
    Evidence,remediation,curl ,-X,psql ,ssh ,eval ,kubectl ,exec ,gcloud ,find ,-exec ";

fn text() -> impl Strategy<Value = String> {
    let piece = proptest::sample::select(PIECES.split(',').collect::<Vec<_>>());
    proptest::collection::vec(piece, 0..30).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(Config { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn parsers_keep_their_promises(text in text()) {
        prop_assert!(guard::objection(&text).is_none_or(|text| text.contains("procedure")));
        let report = Report::read(&text);
        prop_assert!(!report.summary.contains(['\n', '\0']));
        let ran: Vec<_> = report.cited.iter().map(|it| Ran { script: it.clone(), passed: false }).collect();
        prop_assert!(report.never_ran(&ran).is_empty());
        prop_assert_eq!(&report.never_ran(&[]), &report.cited);
        prop_assert!(!slack::message("Title", &text, None).to_string().replace("<http", "").contains('<'));
        prop_assert!(Document::parse(&text).map_or(true, |document| !document.description.contains('\n')));
        prop_assert!(Patterns::parse(text.as_bytes()).map_or(true, |list| !list.matches_whole("other")));
    }

    #[test]
    fn quoted_text_is_harmless_and_nothing_after_a_change_hides_it(text in text()) {
        let quoted = format!("echo '{}'", text.replace('\'', r"'\''"));
        prop_assert_eq!(guard::objection(&quoted), None);
        let change = format!("{quoted}; helm uninstall api\n{text}");
        prop_assert!(guard::objection(&change).is_some());
    }
}
