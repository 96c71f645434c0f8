//! The results as one HTML page, with no script and nothing to fetch.

use super::{
    results::Results,
    row::{Outcome, Row},
    summary::{Rate, Tally, percent},
};

pub fn render(results: &Results) -> String {
    let (summary, all) = (&results.summary, &results.summary.all);
    let figure = |(name, value, remark): (&str, String, String)| {
        format!(
            "<div><dt>{name}<dd><strong>{}</strong><small>{}</small></div>\n",
            escape(&value),
            escape(&remark)
        )
    };
    let outcomes = [
        ("right", "right", all.right),
        ("wrong", "wrong", all.wrong),
        ("missed", "missed", all.missed),
        ("absent", "could not run", all.not_run),
    ];
    let times = [
        ("model", "in the model", summary.model_ms),
        ("checks", "in the checks", summary.checks_ms),
        ("pitcrew", "in Pitcrew", summary.pitcrew_ms),
    ];
    let [projects, complexities, mutations, tags] =
        summary.breakdowns().map(|(title, groups)| rates(title, &groups));
    format!(
        include_str!("templates/summary.html"),
        style = include_str!("templates/summary.css"),
        model = escape(&results.settings.model),
        settings = escape(&results.settings.describe()),
        notice = results.notice.map(|notice| format!("<p class=\"notice\">{notice}</p>")).unwrap_or_default(),
        figures = results.headlines().into_iter().map(figure).collect::<String>(),
        remarks =
            results.remarks().iter().map(|remark| format!("<p>{}</p>\n", escape(remark))).collect::<String>(),
        outcomes =
            stack(&outcomes.map(|(class, name, count)| (class, format!("{count} {name}"), count as f64))),
        time = stack(&times.map(|(class, name, ms)| (class, format!("{} {name}", seconds(ms)), ms as f64))),
        breakdowns = [projects, complexities, mutations].concat(),
        tags = tags,
        samples = results.rows.iter().map(|row| sample(row)).collect::<String>(),
    )
}

/// One bar of several parts, each a class, a label and a size.
fn stack(parts: &[(&str, String, f64)]) -> String {
    let whole = parts.iter().map(|(.., size)| size).sum::<f64>().max(1.0);
    let (mut bar, mut legend, mut x) = (String::new(), String::new(), 0.0);
    for (class, label, size) in parts {
        let width = size / whole * 100.0;
        bar += &format!(r#"<rect class="{class}" x="{x:.2}%" width="{width:.2}%" height="100%"/>"#);
        legend += &format!(r#"<li class="dot {class}"><span>{}</span>"#, escape(label));
        x += width;
    }
    format!(r#"<svg class="stack" aria-hidden="true">{bar}</svg><ul class="legend">{legend}</ul>"#)
}

fn rates(title: &str, groups: &[(String, &Tally)]) -> String {
    let line = |(name, tally): &(String, &Tally)| {
        let (chart, share) = tally.rate.map(|rate| (range(rate), percent(rate.share))).unwrap_or_default();
        let (name, right, ran) = (escape(name), tally.right, tally.ran());
        format!(
            "<tr><td>{name}<td>{chart}<td class=\"number\">{share}<td class=\"number quiet\">{right} of {ran}\n"
        )
    };
    let lines: String = groups.iter().map(line).collect();
    format!(
        "<section><h2>By {}</h2><table class=\"rates\">\n{lines}</table></section>\n",
        title.to_lowercase()
    )
}

fn range(rate: Rate) -> String {
    let [share, low, width] = [rate.share, rate.low, rate.high - rate.low].map(|part| part * 100.0);
    format!(
        r#"<svg class="range" role="img"><title>95% interval {}</title><line x2="100%" y1="8" y2="8"/><rect x="{low:.1}%" width="{width:.1}%" y="3" height="10" rx="5"/><circle cx="{share:.1}%" cy="8" r="5"/></svg>"#,
        rate.interval()
    )
}

fn sample(row: &Row) -> String {
    let class = match row.outcome {
        Outcome::NotRun => "absent",
        outcome if outcome.is_right() => "right",
        outcome if outcome.is_wrong() => "wrong",
        _ => "missed",
    };
    let facts = [
        ("Scenario", row.scenario_description.clone()),
        ("Reason", row.reason.clone()),
        ("Tools", row.tool_sequence.join(", ")),
        ("Failed tools", row.failed_tools.join(", ")),
        ("Expected files", row.expected_repair_files.join(", ")),
        ("Changed files", row.actual_repair_files.join(", ")),
        ("Hidden checks", row.hidden_checks_output.clone().unwrap_or_default()),
    ];
    let facts =
        facts.iter().filter(|(_, text)| !text.is_empty()).map(|(name, text)| format!("{name}: {text}\n"));
    let cost = row.cost_usd.map_or("unknown".into(), |usd| format!("${usd:.3}"));
    let time = seconds(row.model_ms + row.checks_ms + row.pitcrew_ms);
    let numbers = [row.attempt_count.to_string(), row.model_turns.to_string(), cost, time];
    format!(
        "<tr><td><details><summary>{}</summary><pre>{}</pre></details><td class=\"dot {class}\">{}{}<td>{}{}\n",
        escape(&row.name()),
        escape(&facts.collect::<String>()),
        row.outcome.words(),
        if row.warned { ", with a warning" } else { "" },
        escape(row.rung.as_deref().unwrap_or_default()),
        numbers.map(|number| format!("<td class=\"number\">{number}")).concat(),
    )
}

fn seconds(ms: i64) -> String {
    if ms < 1000 { format!("{ms} ms") } else { format!("{:.1} s", ms as f64 / 1e3) }
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
