//! Whether the services that an investigation queries answer.

use pitcrew_integrations::Query;
use pitcrew_logs::Redactor;

use super::Check;
use crate::config::Config;

pub async fn all(config: &Config) -> Vec<Check> {
    let (access, mut checks) = (&config.access, Vec::new());
    let labels = Query { list: Some("labels".into()), start: Some("-5m".into()), ..Query::default() };
    if let Some(prometheus) = &access.prometheus {
        checks.push(check("prometheus", prometheus.query(&labels).await));
    }
    if let Some(loki) = &access.loki {
        checks.push(check("loki", loki.query(&labels, &Redactor::new([])).await));
    }
    if let Some(alertmanager) = &access.alertmanager {
        checks.push(check("alertmanager", alertmanager.firing(&[]).await));
    }
    checks
}

fn check(name: &'static str, answer: Result<String, String>) -> Check {
    let setting = format!("PITCREW_{}", name.to_uppercase());
    match answer {
        Ok(_) => Check::ok(name, "it answers"),
        Err(error) => Check::warning(
            name,
            format!(
                "{}. Runs go without it. Check {setting}_URL and {setting}_TOKEN",
                error.trim_end_matches('.')
            ),
        ),
    }
}
