//! A tool call as a stored step, with its entries in the audit chain.

use pitcrew_agent::{CallReport, NumberedCall, ToolCall};
use pitcrew_logs::{Redacted, Redactor};
use pitcrew_queue::{AuditFact, Halt, Job};
use pitcrew_store::audit;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use crate::StepKey;

const ABOUT_BYTES: usize = 6000;

/// Carries out a tool call as a step. The call is on record before it acts, and its entry in the audit chain is
/// stored with its result.
pub async fn tool_step<T, E>(
    job: &Job,
    redactor: &Redactor,
    call: NumberedCall<'_>,
    work: impl Future<Output = Result<(T, CallReport), E>>,
) -> Result<T, E>
where
    T: Serialize + DeserializeOwned,
    E: From<Halt>,
{
    let step = StepKey::from(call).to_string();
    let audited = async {
        let about = describe(call.call, redactor);
        audit::begin_call(job.db(), job.lease, &step, call.tool(), &about).await.map_err(Halt::from)?;
        let (value, report) = work.await?;
        Ok((value, facts(call.tool(), &about, report)))
    };
    job.audited_step(&step, audited).await
}

fn facts(tool: &str, about: &str, report: CallReport) -> Vec<AuditFact> {
    let (kind, outcome, detail) = match report.refusal {
        Some(cause) => ("refusal", "refused", format!("{about}\nRefused: {cause}")),
        None => ("tool_call", if report.is_error { "error" } else { "ok" }, about.into()),
    };
    let refused =
        |host| AuditFact { kind: "refusal", action: "connect".into(), outcome: "refused", detail: host };
    let call = AuditFact { kind, action: tool.into(), outcome, detail };
    [call].into_iter().chain(report.refused_hosts.into_iter().map(refused)).collect()
}

/// Says what a call is about. It goes by the tool and not by the arguments, so that a model cannot pass one that
/// is ignored in order to mislead.
fn describe(call: &ToolCall, redactor: &Redactor) -> Redacted {
    // Decoded, since an escape could hide a secret's shape.
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
    let text = match call.parse::<Map<String, Value>>() {
        Err(_) => "(the arguments were not a JSON object)".into(),
        Ok(arguments) => {
            let subject = match call.name.as_str() {
                "bash" => arguments.get("command"),
                "read_file" | "edit_file" | "write_file" | "revert_file" => arguments.get("path"),
                _ => None,
            };
            let lines = arguments.iter().map(|(name, value)| format!("{name}: {}", plain(value)));
            subject.map_or_else(|| lines.collect::<Vec<_>>().join("\n"), plain)
        }
    };
    redactor.redact(text).cut(ABOUT_BYTES, 0)
}
