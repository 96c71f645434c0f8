//! The messages that a thread should have, as its run or repair is now. Nothing here does I/O.

use chrono::{DateTime, Utc};
use pitcrew_logs::cut_middle;
use pitcrew_store::board::State as Column;
use serde_json::Value;

use super::{
    blocks::{body, button, buttons, confirmed, exact, link, report, section, small_print},
    formatting::{Proposals, code, one_line},
    requests::{Action, PERSON},
};
use crate::{
    queries::{
        code_fixes::CodeFix,
        remediations::Remediation,
        reports::Report,
        threads::{MemoryLine, RepairStory, RunStory},
    },
    steps_of,
    text::plain_words,
};

/// What the key of a report's message starts with.
pub(super) const REPORT: &str = "report:";
const OUTPUT_BYTES: usize = 2000;
/// Slack's limit on the text of a confirmation.
const QUESTION_BYTES: usize = 300;

/// One message. Its key stays the same while its content changes.
pub(super) struct Post {
    pub key: String,
    pub body: Value,
}

#[derive(Clone, Copy)]
pub(super) struct Surroundings<'a> {
    pub public_url: Option<&'a str>,
    pub approvers: &'a [String],
}

fn post(key: String, gist: &str, blocks: Vec<Value>) -> Post {
    Post { key, body: body(gist, blocks) }
}

fn mention(id: &str) -> Option<String> {
    let is_user =
        id.starts_with(['U', 'W']) && id.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit());
    is_user.then(|| format!("<@{id}>"))
}

fn person(name: &str) -> String {
    name.strip_prefix(PERSON).and_then(mention).unwrap_or_else(|| one_line(name, 200))
}

impl Surroundings<'_> {
    fn page(self, path: &str, words: &str) -> Option<String> {
        self.public_url.map(|url| link(&format!("{url}/ui/{path}"), words))
    }

    fn approvers(self) -> String {
        let mentions: Vec<_> = self.approvers.iter().filter_map(|id| mention(id)).take(10).collect();
        match mentions.is_empty() {
            true if self.approvers.iter().any(|it| it == "*") => "anyone here".into(),
            true => "an operator, in the console".into(),
            false => mentions.join(" or "),
        }
    }
}

/// Lists a run's messages in order. The first says where it stands.
pub(super) fn of_run(story: &RunStory, around: Surroundings) -> Vec<Post> {
    let mut posts: Vec<(DateTime<Utc>, Post)> = Vec::new();
    posts.extend(
        story
            .reports
            .iter()
            .filter(|it| !it.is_quiet)
            .map(|it| (it.created_at, of_report(story, it, around))),
    );
    story.remediations.iter().for_each(|it| posts.extend(of_remediation(it, around)));
    story.code_fixes.iter().for_each(|it| posts.extend(of_code_fix(it, around)));
    posts.extend(story.memory.iter().map(|it| (it.created_at, of_memory_line(it))));
    // A fix that is watched tells of the recovery itself.
    let is_watched = story
        .remediations
        .iter()
        .any(|it| it.state.is_running() || it.outcome.is_some_and(|it| !it.is_did_not_hold()));
    let is_told = story.reports.iter().any(|it| !it.is_quiet);
    if let Some(at) = story.run.recovered_at.filter(|_| is_told && !is_watched) {
        let text = "The alert has recovered.";
        posts.push((at, post(format!("recovered:{}", at.timestamp_millis()), text, vec![section(text)])));
    }
    posts.sort_by_key(|(at, _)| *at);
    [status(story, around)].into_iter().chain(posts.into_iter().map(|(_, post)| post)).collect()
}

fn status(RunStory { run, card, code_fixes, turns, .. }: &RunStory, around: Surroundings) -> Post {
    let (sign, firing) = match run.is_firing {
        Some(true) => ("🔴", Some("still firing")),
        Some(false) => ("🟢", Some("recovered")),
        None => ("💬", None),
    };
    let who = match card.state {
        Column::WaitingOnYou => format!("*Needs approval* by {}", around.approvers()),
        Column::NeedsHuman | Column::Abandoned => "*Needs a person* on call".into(),
        Column::InFlight => "*Pitcrew is at work.* Nobody need act yet".into(),
        Column::Verifying => "*Pitcrew is watching.* Nobody need act yet".into(),
        Column::Done if run.is_firing == Some(true) => {
            format!(
                "*Left to {},* who has ruled on it",
                person(run.ruled_by.as_deref().unwrap_or("a person"))
            )
        }
        Column::Done => "*Done.* Nobody need act".into(),
    };
    let level =
        run.level.as_deref().filter(|it| !it.is_empty()).map(|level| format!("*{}*", one_line(level, 60)));
    let facts: Vec<_> = level
        .into_iter()
        .chain(firing.map(Into::into))
        .chain([format!("from {}", one_line(&run.source, 100))])
        .collect();
    let reason = card.reason.as_ref().filter(|it| Some(*it) != run.summary.as_ref() && it.len() < 400);
    let reason =
        reason.map(|it| format!(": {}", one_line(it.trim_end_matches('.'), 400))).unwrap_or_default();
    let mut blocks = vec![section(&format!(
        "{sign} *{}*\n{}\n{who}{reason}.",
        one_line(&run.title, 600),
        facts.join(" · ")
    ))];
    // The answer to a follow-up is no summary of the incident.
    let diagnosis = turns
        .iter()
        .rev()
        .filter(|turn| turn.cause.is_of_alert() || turn.cause.is_retry())
        .find_map(|turn| turn.summary.as_ref());
    let summary =
        diagnosis.or(run.summary.as_ref()).map(|summary| plain_words(summary)).filter(|it| !it.is_empty());
    blocks.extend(summary.map(|summary| section(&one_line(&summary, 1500))));
    let pulls =
        code_fixes.iter().filter_map(|it| Some(link(it.pull_request_url.as_ref()?, "Pull request"))).take(3);
    let links: Vec<_> =
        around.page(&format!("runs/{}", run.id), "Open the run").into_iter().chain(pulls).collect();
    blocks.extend((!links.is_empty()).then(|| small_print(&links.join(" · "))));
    post("status".into(), &format!("{sign} {}", run.title), blocks)
}

fn of_report(RunStory { run, turns, .. }: &RunStory, it: &Report, around: Surroundings) -> Post {
    let key = format!("{REPORT}{}", it.key);
    let Some(turn) = turns.iter().find(|turn| Some(turn.job_id) == it.turn_id) else {
        let text = it.text.as_deref().unwrap_or("Done.");
        let sign = match &*it.status {
            "held" => "✅ *The fix held.* ",
            "did_not_hold" => "❌ *The fix did not hold.* ",
            "recovered" => "🟢 ",
            _ => "",
        };
        // The card's edit notifies nobody, and it last said that nobody need act.
        let call = (it.status == "did_not_hold")
            .then(|| section(&format!("It is back with {}.", around.approvers())));
        return post(
            key,
            text,
            [section(&format!("{sign}{}", one_line(text, 2500)))].into_iter().chain(call).collect(),
        );
    };
    let (summary, is_newest) = (turn.summary.as_deref().unwrap_or_default(), turn.job_id == run.job_id);
    let mut blocks = match turn.error {
        Some(_) => vec![section(&one_line(summary, 2500))],
        None => report(turn.text.as_deref().unwrap_or_default(), Proposals::Left),
    };
    blocks.extend(blocks.is_empty().then(|| section("The report has only what follows.")));
    blocks.extend(is_newest.then(|| match (&turn.error, run.ruling) {
        (Some(_), _) => buttons([button("Retry", Action::Retry.into(), run.id.0)]),
        (None, Some(ruling)) if run.ruled_at >= turn.finished_at => small_print(&format!(
            "{} ruled this {ruling}.",
            person(run.ruled_by.as_deref().unwrap_or("Somebody"))
        )),
        (None, _) => buttons([
            button("Useful", Action::Useful.into(), run.id.0),
            button("Not useful", Action::Useless.into(), run.id.0),
        ]),
    }));
    post(key, &plain_words(summary), blocks)
}

fn of_remediation(it: &Remediation, around: Surroundings) -> Vec<(DateTime<Utc>, Post)> {
    let (id, steps) = (it.id.0, steps_of(it).unwrap_or_default());
    let mut blocks = vec![section(&format!("*Procedure {id}*"))];
    for (number, step) in (1..).zip(&steps) {
        let undo = step
            .rollback
            .as_ref()
            .map(|it| format!("\nTo undo it: {}", one_line(it, 800)))
            .unwrap_or_default();
        blocks.extend([
            section(&format!(
                "{number}. {} ({} risk){undo}",
                one_line(&step.action, 1000),
                step.risk.as_str()
            )),
            exact(&step.command),
        ]);
    }
    let decision = [("approved", &it.approved_by), ("rejected", &it.rejected_by)];
    let decision = decision
        .into_iter()
        .find_map(|(verb, by)| Some((verb, format!("{} {verb} procedure {id}.", person(by.as_ref()?)))));
    if it.state.is_proposed() {
        let commands = steps.iter().map(|step| &*step.command).collect::<Vec<_>>().join("\n");
        let question = if commands.len() <= QUESTION_BYTES {
            &commands
        } else {
            "Pitcrew will run each command of this message, exactly as it is shown."
        };
        let approve =
            confirmed(button("Approve", Action::Approve.into(), id), "Run these commands?", question);
        blocks.extend([
            section(&format!("Nothing runs until it is approved, by {}.", around.approvers())),
            buttons([approve, button("Reject", Action::Reject.into(), id)]),
        ]);
    } else {
        let reason = it.reason.as_ref().map(|it| format!(": {}", one_line(it, 1000))).unwrap_or_default();
        blocks.push(small_print(
            &decision
                .as_ref()
                .map_or(format!("Its state is {}{reason}.", it.state), |(_, text)| text.clone()),
        ));
    }
    let mut posts =
        vec![(it.created_at, post(format!("procedure:{id}"), &format!("Procedure {id}"), blocks))];
    let decided_at = it.approved_at.or(it.finished_at).unwrap_or(it.created_at);
    posts.extend(decision.map(|(verb, text)| {
        (
            decided_at,
            post(format!("decided:{id}"), &format!("Procedure {id} was {verb}"), vec![section(&text)]),
        )
    }));
    for (number, ran) in (1..).zip(&it.results) {
        let Some(exit) = ran.exit else { continue };
        let (text, output) = (
            format!("Step {number} ran, and exited with {exit}."),
            ran.output.as_deref().unwrap_or_default().trim(),
        );
        let printed = if output.is_empty() {
            vec!["It printed nothing.".into()]
        } else {
            code(&cut_middle(output, OUTPUT_BYTES, 0))
        };
        let blocks =
            [section(&text), exact(&ran.command)].into_iter().chain(printed.iter().map(|it| section(it)));
        posts.push((decided_at, post(format!("ran:{id}:{number}"), &text, blocks.collect())));
    }
    posts
}

fn of_code_fix(it: &CodeFix, around: Surroundings) -> Vec<(DateTime<Utc>, Post)> {
    let (id, repo) = (it.id, one_line(&it.repo, 300));
    let mut blocks = vec![section(&format!("*A code fix in {repo}*\n{}", one_line(&it.change, 2400)))];
    let decision =
        it.decided_by.as_ref().map(|by| format!("{} {} the code fix in {repo}.", person(by), it.state));
    if it.state.is_proposed() {
        let question = "Pitcrew will write a patch and a test, and open a pull request. It merges nothing.";
        let approve = confirmed(
            button("Open a pull request", Action::ApproveFix.into(), id),
            "Start a repair?",
            question,
        );
        blocks.push(buttons([approve, button("Reject", Action::RejectFix.into(), id)]));
    } else {
        blocks.push(small_print(decision.as_deref().unwrap_or("A newer proposal replaces it.")));
    }
    let mut posts =
        vec![(it.created_at, post(format!("fix:{id}"), &format!("A code fix in {}", it.repo), blocks))];
    let Some((decision, at)) = decision.zip(it.decided_at) else { return posts };
    posts.push((
        at,
        post(format!("decided:{id}"), &format!("The code fix was {}", it.state), vec![section(&decision)]),
    ));
    let repair = RepairNews {
        id: it.repair_id,
        state: it.repair_state.as_deref(),
        reason: it.reason.as_deref(),
        url: it.pull_request_url.as_deref(),
        is_proven: it.proven,
    };
    posts.extend(repair.post(around).map(|post| (DateTime::<Utc>::MAX_UTC, post)));
    posts
}

fn of_memory_line(it: &MemoryLine) -> Post {
    let last = match (&*it.state, &it.decided_by) {
        ("open", _) => buttons([
            button("Remember", Action::Remember.into(), it.id),
            button("Dismiss", Action::Dismiss.into(), it.id),
        ]),
        (state, by) => small_print(&format!("{} {state} it.", person(by.as_deref().unwrap_or("Pitcrew")))),
    };
    post(
        format!("memory:{}", it.id),
        "A line for the memory",
        vec![section(&format!("*For the memory:* {}", one_line(&it.line, 2000))), last],
    )
}

/// Where a repair stands.
struct RepairNews<'a> {
    id: Option<i64>,
    state: Option<&'a str>,
    reason: Option<&'a str>,
    url: Option<&'a str>,
    is_proven: Option<bool>,
}

impl RepairNews<'_> {
    /// Says what has come of it, unless it is still at work.
    fn text(&self) -> Option<String> {
        let pull = self.url.map(|url| link(url, "pull request"));
        Some(match (self.state?, pull) {
            ("queued" | "running" | "waiting", _) => return None,
            ("published", Some(pull)) if self.is_proven == Some(true) => {
                format!("A proven fix awaits review, in this {pull}.")
            }
            ("published", Some(pull)) => format!("An *unproven* fix awaits review, in this {pull}."),
            ("verified", Some(pull)) => format!("CI has passed the fix, in this {pull}."),
            ("merged", Some(pull)) => format!("The {pull} is merged."),
            (state, _) => format!(
                "The repair's state is {state}: {}.",
                one_line(self.reason.unwrap_or_default().trim_end_matches('.'), 1500)
            ),
        })
    }

    fn post(&self, around: Surroundings) -> Option<Post> {
        let (state, mut blocks) = (self.state?, vec![section(&self.text()?)]);
        blocks.extend(
            self.id
                .and_then(|id| around.page(&format!("repairs/{id}"), "Open the repair"))
                .map(|link| small_print(&link)),
        );
        Some(post(
            format!("repair:{}:{state}", self.id.unwrap_or_default()),
            &format!("The repair's state is {state}"),
            blocks,
        ))
    }
}

/// Lists the messages about a red default branch.
pub(super) fn of_repair(it: &RepairStory, around: Surroundings) -> Vec<Post> {
    let news = RepairNews {
        id: Some(it.id),
        state: Some(&it.state),
        reason: it.reason.as_deref(),
        url: it.pull_request_url.as_deref(),
        is_proven: it.proven,
    };
    let title = format!("CI failed on {} in {}, at {:.7}", it.branch, it.repo, it.sha);
    let text = format!(
        "*{}*\n{}",
        one_line(&title, 800),
        news.text().unwrap_or("Pitcrew is looking for a fix.".into())
    );
    [post("status".into(), &title, vec![section(&text)])].into_iter().chain(news.post(around)).collect()
}
