//! Turns the lines of `before_script` and `script` into steps: one each, unless several must share a shell.

use super::inheritance::flattened;
use crate::{
    Problem, omission,
    processes::{Shape, leaves_process},
    shell,
    yaml::Node,
};

const MAX_LINES: usize = 1000;

/// One or more lines that run in one shell.
#[derive(Clone, Debug)]
pub(super) struct Line {
    pub key: String,
    /// What GitLab's log shows after `$ `.
    pub name: String,
    pub text: String,
    pub reason_to_leave_out: Option<String>,
}

pub(super) fn of(job: &Node) -> Result<Vec<Line>, Problem> {
    let mut lines = Vec::new();
    for section in ["before_script", "script"] {
        for (item, number) in job.get(section).map_or(Vec::new(), flattened).into_iter().zip(1..) {
            let cause = || format!("a line of `{section}` must be a text: quote it if it holds `: `");
            let text = item.text().ok_or_else(|| item.problem(cause()))?.trim();
            if lines.len() == MAX_LINES {
                return Err(item.problem(format!("the job has more than {MAX_LINES} lines")));
            }
            if let Some(first) = text.lines().next() {
                let (key, name) = (format!("{section}.{number}"), first.trim_end().to_owned());
                lines.push(Line { key, name, text: text.to_owned(), reason_to_leave_out: None });
            }
        }
    }
    let mut lines = join_compound_commands(lines);
    for line in &mut lines {
        line.reason_to_leave_out = omission::reason_to_leave_out(&line.text);
    }
    let leaves_process = |line: &Line| line.reason_to_leave_out.is_none() && leaves_process(&line.text);
    if let Some(first) = lines.iter().position(leaves_process) {
        for Line { text, reason_to_leave_out, .. } in lines.split_off(first + 1) {
            let notice = |reason| shell::quote(&format!("pitcrew: a line was left out, because {reason}"));
            let text = reason_to_leave_out.map_or(text, |reason| format!("echo {} >&2", notice(reason)));
            lines[first].text += &format!("\n{text}");
        }
    }
    Ok(lines)
}

/// GitLab pastes all lines into one script, so an `if` can start in one line and end in another.
fn join_compound_commands(lines: Vec<Line>) -> Vec<Line> {
    let nestings: Vec<isize> = lines.iter().map(|line| Shape::of(&line.text).nesting).collect();
    let mut joined: Vec<Line> = Vec::new();
    let mut owed = 0;
    for (index, line) in lines.into_iter().enumerate() {
        match joined.last_mut() {
            Some(open) if owed > 0 => {
                open.text += &format!("\n{}", line.text);
                owed -= 1;
            }
            _ => {
                let mut depth = 0;
                let closes = |nesting: &isize| {
                    depth += nesting;
                    depth <= 0
                };
                owed = nestings[index..].iter().position(closes).unwrap_or(0);
                joined.push(line);
            }
        }
    }
    joined
}
