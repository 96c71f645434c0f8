//! A report as the return URL gets it.

use pitcrew_oncall::{CHECK_AGAIN, ReportMessage};
use serde_json::{Value, json};

/// Writes the body of a report that is sent at the time `now`.
pub fn body(message: &ReportMessage, now: i64) -> Value {
    let (ReportMessage { report, run, .. }, turn) = (message, message.turn.as_ref());
    let is_outcome = report.key.starts_with("outcome:");
    let session = if is_outcome { format!("probe:{}", report.key) } else { run.session_key.clone() };
    json!({
        "meta": {
            "report_id": report.key,
            "alert_name": message.title(),
            "source": run.source,
            "importance": run.level,
            "event_id": run.meta.get("event_id"),
            "reference": run.meta.get("reference"),
            "correlation_id": run.meta.get("correlation_id"),
            "audit_head": message.audit_head,
            "brain": "hookprobe",
            "timestamp": now,
            "session_key": session,
            "work_id": run.work_id,
            "thread_root": report.thread_root.as_deref().or(run.meta.get("thread_root").and_then(Value::as_str)),
            "status": report.status,
            "is_recovery": matches!(report.status.as_str(), "held" | "recovered"),
            "cost_usd": turn.map_or(Some(0.0), |turn| turn.cost_usd),
            "error": turn.map(|turn| &turn.error),
            "verdict": turn.map(|turn| &turn.verdict),
            "verified": turn.map(|turn| turn.verified),
            "notes": turn.map(|turn| &turn.notes),
        },
        "analysis": {"summary": message.summary(), "event_type": if is_outcome { "remediation-outcome" } else { "investigation" }},
        "identity": {"session": run.session_key},
        "report": {"summary": message.summary(), "text": message.text()},
        "actions": actions(message),
    })
}

/// Lists the buttons that a chat bridge may offer. Each comes back through `/hooks/action`.
fn actions(message: &ReportMessage) -> Vec<Value> {
    if !message.is_answer() {
        return Vec::new();
    }
    let approve = message
        .proposal
        .map(|id| json!({"kind": "approve", "text": "Approve the procedure", "ref": id.to_string()}));
    let remember = (message.suggestions.iter()).map(
        |it| json!({"kind": "remember", "text": format!("Remember: {}", it.line), "ref": it.id.to_string()}),
    );
    let always = [
        json!({"kind": "followup", "text": "Check again", "prompt": CHECK_AGAIN}),
        json!({"kind": "useful", "text": "Useful"}),
        json!({"kind": "useless", "text": "Not useful"}),
    ];
    approve.into_iter().chain(remember).chain(always).collect()
}
