//! What is read out of reports, and which citations count as having run.

use pitcrew_oncall::procedure::Risk;
use pitcrew_oncall::report::Ran;
use pitcrew_oncall::report::Report;
use serde_json::json;

const REPORT: &str = r#"# Blocked queue in the shop
Here is what I found.

## Summary
The **pool** is
exhausted.

## Evidence
- `$ kubectl get pods` shows `CrashLoopBackOff`, as does `docker ps`; `kubectl` works.
- Impact: seen in `$ prometheus rate(errors{job="api"}[5m])`
### Logs
```console
$ psql -c 'select 1
  from jobs'
cat /var/log/output
VERDICT: quoted
```
```bash
df -h \
  /data
```

**Next checks**
- `$ kubectl top nodes`

## Proposed procedure
Run `$ systemctl restart api`.
```remediation
[{"action": "Restart", "command": "systemctl restart api", "risk": "severe"},
 {"action": "Look", "command": "true", "risk": null}]
```
```blocked
[{"kind": "probe", "command": "dig db", "answers": "Does it resolve?"}, {"kind": "egress"}]
```
- **MEMORY-SUGGESTION:** The pool holds 10.
**VERDICT: Real**
"#;

#[test]
fn a_report_is_read_whatever_its_line_ends() {
    for text in [REPORT.to_owned(), REPORT.replace('\n', "\r\n")] {
        let report = Report::read(&text);
        assert_eq!(report.summary, "The pool is exhausted.");
        let query = r#"prometheus rate(errors{job="api"}[5m])"#;
        let cited =
            ["kubectl get pods", "docker ps", query, "psql -c 'select 1\n  from jobs'", "df -h \\\n  /data"];
        assert_eq!(report.cited, cited);
        let risks: Vec<_> = report.procedure.unwrap().iter().map(|step| step.risk).collect();
        assert_eq!(risks, [Risk::High, Risk::Medium]);
        assert_eq!(
            json!(report.gaps),
            json!([{"kind": "probe", "name": "dig db", "answers": "Does it resolve?"}])
        );
        assert_eq!(report.memory, ["The pool holds 10."]);
        assert_eq!(report.verdict.as_deref(), Some("real"));
    }
}

#[test]
fn labelled_and_json_reports_cite_too() {
    let json = r#"{"summary": "Full.", "evidence": [{"command": "df -h"}], "next": [{"command": "du -s"}]}"#;
    for text in [
        json,
        &format!("Here:\n```json\n{json}\n```"),
        "Full.\n\nEvidence: `df -h`\nNext steps: `$ du -s`",
        "**Summary:** Full.\n**Evidence**\n1. `df -h`\n\n**Unknowns:** `du -s`",
        "Full.\n## Evidence\n`df -h`\n\n**Recommended fix:** run `du -s`",
        "Full.\n## Evidence\n**Blocked queries**\n`df -h`",
        "## 摘要\nFull.\n## 证据\n`df -h`\n## 处置建议\n`$ du -s`",
        "Full.\n## Bukti\n`df -h`",
    ] {
        let report = Report::read(text);
        assert_eq!((report.summary.as_str(), report.cited), ("Full.", vec!["df -h".to_owned()]), "{text}");
        assert_eq!(report.procedure, Ok(Vec::new()));
    }
}

#[test]
fn a_faulty_procedure_says_what_to_mend() {
    let read = |body: &str| Report::read(&format!("```remediation\n{body}\n```")).procedure;
    assert!(read("restart it").unwrap_err().contains("not JSON"));
    assert!(read(r#"[{"action": "a"}]"#).unwrap_err().contains("missing field `command`"));
    assert!(read(r#"[{"action": "a", "command": "a && b"}]"#).unwrap_err().contains("without a shell"));
    let steps = |count| read(&json!(vec![json!({"action": "a", "command": "b"}); count]).to_string());
    assert_eq!(steps(5).unwrap().len(), 5);
    assert!(steps(6).unwrap_err().contains("has 6 steps"));
}

#[test]
fn only_whole_commands_prove_a_citation() {
    for (cited, script, ran) in [
        ("kubectl get  pods", "cd /tmp && kubectl get pods 2>&1 | head", true),
        ("ps ax | grep 'a b'", "date\nps ax |\n grep \"a b\"; date", true),
        ("df -h", "for i in 1 2; do echo $(df -h); done", true),
        ("prometheus sum(up)", "prometheus  sum(up)", true),
        ("kubectl get pods", "echo 'kubectl get pods'", false),
        ("kubectl get pods", "true # ; kubectl get pods", false),
        ("kubectl get pods", "cat <<EOF\nkubectl get pods\nEOF", false),
        ("kubectl get pods", "kubectl get pods -n other", false),
        ("ps ax | grep a", "ps ax; grep a", false),
        ("ps ax | grep a", "cd /tmp &&\n ps ax | grep a && date", true),
        ("cd /nope", "cd /nope && date", true),
        ("date", "cd /nope && date", false),
        ("date", "false && date; true", false),
        ("date", "true || date", false),
        ("head", "true || date | head", false),
        ("prometheus sum", "prometheus sum(up)", false),
    ] {
        let missing = Report::read(&format!("`$ {cited}`"))
            .never_ran(&[Ran { script: script.into(), passed: !script.contains("/nope") }]);
        assert_eq!(missing.is_empty(), ran, "{cited} in {script}");
    }
}
