//! Pattern files, and the steps that they allow.

use std::fs;

use pitcrew_oncall::Patterns;
use pitcrew_oncall::procedure::{Allowlists, Risk, Step, cooldown_keys};

fn step(command: &str, risk: Risk) -> Step {
    Step {
        alerts: Vec::new(),
        action: "Fix".into(),
        command: command.into(),
        target: Some(" API  1".into()),
        risk,
        rollback: None,
    }
}

#[test]
fn patterns_match_whole_commands_in_any_encoding() {
    let text = "\u{feff}# note\r\n\r\n  a|ab \r\nx)|(y\r\n^end$\r\n(?i)up (?!db)\\w+\\Z\r\n(?x) s t # why\r\n(?P<n>z)(?P=n)";
    let little: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big: Vec<_> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [text.as_bytes(), &little, &big, &little[2..]] {
        let patterns = Patterns::parse(bytes).unwrap();
        for whole in ["a", "ab", "end", "UP api", "st", "zz"] {
            assert!(patterns.matches_whole(whole), "{whole} {:?}", patterns.skipped());
        }
        for other in ["ac", "cab", "end\n", "up db", "x", "st!", "", "# note"] {
            assert!(!patterns.matches_whole(other), "{other}");
        }
        assert!(patterns.finds("cab") && !patterns.finds("q"));
        assert!(matches!(patterns.skipped(), [one] if one.starts_with("line 4:")));
    }
    assert!(Patterns::parse(&[b'a'; 300_000]).unwrap_err().contains("256 KiB"));
    assert!(!Patterns::parse(br"(a*)*\1b").unwrap().matches_whole(&"a".repeat(200)));
}

#[test]
fn quotes_and_old_line_ends_are_read_and_a_trailing_comment_is_named() {
    let patterns = Patterns::parse(b"\"one\"\r'two'\r'a' 'b'\r\"\"\rthree  # why\rfour \\# 4").unwrap();
    assert!(["one", "two", "'a' 'b'", "four # 4"].iter().all(|text| patterns.matches_whole(text)));
    assert!(!patterns.finds("three"));
    assert!(matches!(patterns.skipped(), [one] if one.starts_with("line 5: put the comment")));
}

#[test]
fn a_step_runs_only_as_it_reads_and_while_the_files_allow_it() {
    let folder = tempfile::tempdir().unwrap();
    let (commands, high_risk) = (folder.path().join("commands"), folder.path().join("high"));
    let lists = Allowlists { commands: Some(commands.clone()), high_risk: Some(high_risk.clone()) };
    let (low, high) = (step("fix api", Risk::Low), step("fix api", Risk::High));
    assert!(
        Allowlists::default().check(&low).unwrap_err().contains("PITCREW_REMEDIATION_ALLOWLIST is not set")
    );
    assert!(lists.check(&low).unwrap_err().contains("cannot read"));

    fs::write(&commands, "(?s)fix.*").unwrap();
    let quoted = step(r#"fix 'a; b' "c \"d\" \e" f\ g '' $HOME *"#, Risk::Medium);
    assert_eq!(lists.check(&quoted).unwrap(), ["fix", "a; b", r#"c "d" \e"#, "f g", "", "$HOME", "*"]);
    for rest in [
        "a; b", "a|b", "a &", ">f", "`a`", "\"$(a)\"", "'a", "a\\", "# a", "a\nb", "'\t'", "\u{202e}",
        "\u{200b}", "\u{a0}", "\u{3164}",
    ] {
        assert!(lists.check(&step(&format!("fix {rest}"), Risk::Low)).is_err(), "{rest:?}");
    }

    assert!(lists.check(&high).unwrap_err().contains("HIGH_RISK_ALLOWLIST"));
    fs::write(&high_risk, "fix api").unwrap();
    assert!(lists.check(&high).is_ok());
    fs::write(&commands, "fix\n(").unwrap();
    assert!(lists.check(&high).unwrap_err().contains("line 2"));
    assert_eq!(cooldown_keys(&[low, step("FIX   api", Risk::Low)]), ["command:fix api", "target:api 1"]);
}
