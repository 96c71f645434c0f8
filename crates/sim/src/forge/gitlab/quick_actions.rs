//! The lines of a note or description that GitLab takes as commands.

use crate::forge::state::Hub;

const COMMANDS: &str = "\
    approve assign assign_reviewer award cc clone close copy_metadata done draft due duplicate estimate \
    label labels lock merge milestone move react ready reassign rebase relabel remove_label reopen \
    request_review reviewer run_pipeline shrug spend submit_review subscribe tableflip tag target_branch \
    title todo unapprove unassign unlabel unlock unsubscribe";

/// Records the commands, and returns the text without them.
pub fn run(hub: &Hub, text: &str) -> String {
    let text = text.replace('\r', "");
    let (mut kept, mut open_fence) = (Vec::new(), None);
    for line in text.split('\n') {
        match (open_fence, fence(line)) {
            (None, None) if is_command(line) => {
                hub.quick_actions.lock().push(line.trim_end().to_owned());
                continue;
            }
            (None, Some((marks, rest))) if !(marks.starts_with('`') && rest.contains('`')) => {
                open_fence = Some(marks)
            }
            (Some(open), Some((marks, ""))) if marks.starts_with(open) => open_fence = None,
            _ => {}
        }
        kept.push(line);
    }
    kept.join("\n").trim_end().to_owned()
}

fn is_command(line: &str) -> bool {
    let name = line.strip_prefix('/').and_then(|rest| rest.trim_end().split(' ').next());
    name.is_some_and(|name| COMMANDS.split(' ').any(|command| command.eq_ignore_ascii_case(name)))
}

/// The marks that open or close a block of code, and what follows them.
fn fence(line: &str) -> Option<(&str, &str)> {
    let text = line.trim_start_matches(' ');
    let mark = text.chars().next().filter(|mark| matches!(mark, '`' | '~') && line.len() - text.len() < 4)?;
    let (marks, rest) = text.split_at(text.len() - text.trim_start_matches(mark).len());
    (marks.len() >= 3).then_some((marks, rest.trim()))
}
