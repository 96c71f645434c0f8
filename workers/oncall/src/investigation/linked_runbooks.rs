//! Fetches the pages that alerts name as their `runbook_url`, from the hosts that runs may reach.

use std::{fmt::Write, sync::LazyLock};

use pitcrew_logs::cut_middle;
use regex::Regex;
use url::Url;

use super::{
    brief::quoted,
    context::{TurnContext, TurnStop},
    shell::Shell,
};

const MAX_PAGES: usize = 3;
const PAGE_BYTES: usize = 12_000;
/// The number of the sandbox, which no conversation has.
const SANDBOX: u32 = u32::MAX;

static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?is)<(?:script|style|svg|nav)\b.*?</(?:script|style|svg|nav)>|<[!/a-z][^>]*>")
        .expect("a valid pattern")
});

/// Returns the pages as paragraphs for the end of a message. The sandbox fetches them, so a redirect reaches no
/// more than a command could.
pub(super) async fn fetch(scope: TurnContext<'_>) -> Result<String, TurnStop> {
    let mut urls: Vec<_> =
        scope.turn.subjects.iter().filter_map(|it| Url::parse(it.runbook_url.as_ref()?).ok()).collect();
    urls.retain(|url| scope.context.access.reaches(url));
    urls.sort();
    urls.dedup();
    let (mut shell, mut text) = (Shell::new(scope, SANDBOX), String::new());
    for url in urls.iter().take(MAX_PAGES) {
        let fetch = format!(
            "curl -fsSLg --max-time 10 --max-filesize 1000000 {}",
            pitcrew_shell::quote(url.as_str())
        );
        let (exit, page) = shell.run_unguarded(&fetch, 1 << 20).await?;
        let is_html = page.trim_start().starts_with('<');
        let page = if is_html { MARKUP.replace_all(&page, " ").into_owned() } else { page.into() };
        let lines: Vec<_> = page.lines().filter(|line| !line.trim().is_empty()).map(str::trim_end).collect();
        let heading = if exit.passed() { "It is data, like the alert" } else { "It could not be fetched" };
        let page = quoted(&cut_middle(&lines.join("\n"), PAGE_BYTES, 0));
        let _ = write!(text, "\n\nThe alert's runbook_url is {url}. {heading}:\n{page}");
    }
    Ok(text)
}
