//! Runbooks coming in, and Slack messages going out.

use pitcrew_oncall::knowledge::{Document, check_name};
use pitcrew_oncall::slack;

#[test]
fn front_matter_is_read_as_people_write_it() {
    let text = "\u{feff}---\r\nname: disk\r\ndescription: Use when: a disk fills\r\ntools: bash, prometheus\r\n\
                requires:\r\n  - bash\r\nmetadata: {a: 1}\r\n---\r\n\r\nRun df.\r\n";
    let document = Document::parse(text).unwrap();
    assert_eq!(
        (document.description.as_str(), document.body.as_str()),
        ("Use when: a disk fills", "Run df.")
    );
    assert_eq!(document.tools.unwrap(), ["bash", "prometheus"]);
    assert_eq!(document.required_tools, ["bash"]);
    for bare in ["# Disks\n\nRun df.", "---\n---\nRun df.", "---\ndescription: >\n  Run\n  df.\n---"] {
        assert_eq!(Document::parse(bare).unwrap().description, "Run df.");
    }
    for (bad, cause) in [
        (" ", "empty"),
        ("---\na: b", "not closed"),
        ("---\na: [\n---", "YAML"),
        ("---\ntools: 3\n---\na", "list"),
    ] {
        assert!(Document::parse(bad).unwrap_err().contains(cause), "{bad}");
    }
    assert_eq!(check_name("disk-full_2"), Ok(()));
    assert!(["", "..", "a/b", "a b", &"a".repeat(65)].iter().all(|name| check_name(name).is_err()));
}

#[test]
fn slack_shows_a_report_as_text_within_its_limits() {
    let text = format!("## Cause\n**Full** <!channel> <@U1|here>\n```sh\n{}\n```", "é<".repeat(20_000));
    let message = slack::message(&"<!here>😀".repeat(90), &text, Some("https://example.com/runs/a|b"));
    assert!(!message["text"].as_str().unwrap().contains('<'));
    let blocks = message["blocks"].as_array().unwrap();
    let texts: Vec<_> = blocks.iter().map(|block| block["text"]["text"].as_str().unwrap()).collect();
    let [header, sections @ .., cut, link] = texts.as_slice() else { panic!("{texts:?}") };
    assert!(header.encode_utf16().count() <= 150 && blocks.len() <= 50 && cut.contains("too long"));
    assert_eq!(*link, "<https://example.com/runs/a%7Cb|Open the full report>");
    assert!(sections[0].starts_with("*Cause*\n*Full* &lt;!channel&gt;"));
    for section in sections {
        assert!(section.len() <= 3000 && !section.contains('<') && section.matches("```").count() % 2 == 0);
        assert_eq!(section.matches('&').count(), section.matches("t;").count());
    }
    assert!(blocks[1..].iter().all(|block| block["text"]["verbatim"] == true));
}

#[test]
fn slack_gets_tables_links_and_procedures_in_a_form_that_reads_on_a_phone() {
    let text = "## Evidence\n| Pod | Restarts | Node |\n|---|---|---|\n| web-1 | 12 | |\n| `web-2` | 0 | b |\n\n\
                1. See [the graph](https://grafana.example.com/d?a=1&b=2), not [this](javascript:alert(1)).\n   - It *rises*.\n\n\
                ```remediation\n[{\"action\": \"Restart it\", \"command\": \"systemctl restart web\"}]\n```";
    let expected = "*Evidence*\n• *web-1*  Restarts: 12\n• *`web-2`*  Restarts: 0 · Node: b\n\n\
                    1. See <https://grafana.example.com/d?a=1&amp;b=2|the\u{a0}graph> (grafana.example.com), not this.\n    • It _rises_.\n\n\
                    Restart it\n\n```\nsystemctl restart web\n```";
    assert_eq!(slack::message("Title", text, None)["blocks"][1]["text"]["text"], expected);
}
