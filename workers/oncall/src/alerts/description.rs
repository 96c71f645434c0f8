//! Writes alerts as text for a model.

use std::collections::HashSet;

use chrono::{DateTime, SecondsFormat, Utc};
use url::Url;

use super::{Alert, identity};
use crate::text::{clip, line};

/// How many alerts are shown in full, unless more rules than that have raised them.
const IN_FULL: usize = 20;
/// How many more are shown by their labels, if they are about something else.
const IN_BRIEF: usize = 100;

/// Describes alerts. One of each rule comes first, and then one of each thing that they are about. Each value stays
/// on its line, so that none can pass for another field.
pub fn describe(alerts: &[&Alert]) -> String {
    let (mut rules, mut variants) = (HashSet::new(), HashSet::new());
    let rank = |alert: &Alert| {
        (!rules.insert(identity::rule(&alert.labels)), !variants.insert(alert.variant.clone()))
    };
    let mut ranked: Vec<_> = alerts.iter().copied().map(rank).zip(alerts).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    let (full, rest) = ranked.split_at(IN_FULL.max(rules.len()).min(ranked.len()));

    // The fewer the alerts, the more of each is shown.
    let room = (40_000 / full.len().max(1)).min(8000);
    let mut lines: Vec<_> =
        (1..).zip(full).map(|(number, (_, alert))| in_full(number, alert, room)).collect();
    let others = rest.iter().filter(|((_, is_repeat), _)| !is_repeat).take(IN_BRIEF);
    let others: Vec<_> = others.map(|(_, alert)| line(&format!("Also {}", labels(alert)), 200)).collect();
    if let rest @ [_, ..] = &rest[others.len()..] {
        let firing = rest.iter().filter(|(_, alert)| alert.is_firing).count();
        lines
            .extend(others.into_iter().chain([format!("And {} more, {firing} of them firing.", rest.len())]));
    } else {
        lines.extend(others);
    }
    lines.join("\n")
}

fn labels(alert: &Alert) -> String {
    alert.labels.iter().map(|(name, value)| format!("{name}={value:?}")).collect::<Vec<_>>().join(", ")
}

fn in_full(number: usize, alert: &Alert, room: usize) -> String {
    let time = |time: DateTime<Utc>| time.to_rfc3339_opts(SecondsFormat::Secs, true);
    let state = if alert.is_firing { "firing" } else { "resolved" };
    let end = alert.ends_at.map(|end| format!(", ended {}", time(end))).unwrap_or_default();
    let mut fields = vec![format!("labels: {}", labels(alert))];
    fields.extend(expression(alert).map(|expression| format!("expression: {expression}")));
    fields.extend(alert.values.iter().map(|values| format!("values: {values}")));
    fields.extend(alert.annotations.iter().map(|(name, value)| format!("annotation {name}: {value}")));
    fields.extend(alert.links.iter().map(|(name, url)| format!("{name}: {url}")));
    let fields: Vec<_> = fields.iter().map(|field| format!("  {}", line(field, room / 2))).collect();
    format!(
        "Alert {number}: {state}, started {}{end}\n{}",
        time(alert.starts_at),
        clip(&fields.join("\n"), room)
    )
}

/// Returns the rule's expression, which Prometheus puts into the link to its graph.
fn expression(alert: &Alert) -> Option<String> {
    // The link is relative if Prometheus does not know its own address.
    let link = Url::parse("http://example.com").ok()?.join(alert.links.get("source")?).ok()?;
    link.query_pairs().find(|(name, _)| name == "g0.expr").map(|(_, expression)| expression.into_owned())
}
