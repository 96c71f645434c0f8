//! Finding a `/pitcrew` request in a comment.

use crate::{
    Event, Request,
    event_source::EventSource,
    markdown::{is_quote_fence, line_feeds, one_line, shorten},
};

const COMMAND: &str = "/pitcrew";
/// The instruction that puts a proven fix on its author's own branch.
const APPLY: &str = "apply";
/// The mark in each of Pitcrew's comments, which with a personal token come under a person's name.
const OUR_MARK: &str = "<!-- pitcrew";
const MAX_INSTRUCTION_CHARS: usize = 4000;
const MAX_AUTHOR_BYTES: usize = 255;

/// A comment that a person has just made on a pull request.
pub struct NewComment {
    pub pull_request: Option<u64>,
    pub author: Option<String>,
    pub body: String,
    /// The file and the line, for a comment on a diff.
    pub place: Option<(String, Option<u64>)>,
}

impl Request {
    pub fn asks_to_apply(&self) -> bool {
        is_apply(&self.instruction)
    }
}

fn is_apply(instruction: &str) -> bool {
    instruction.trim_end_matches(['.', '!']).eq_ignore_ascii_case(APPLY)
}

pub fn read(origin: EventSource, comment: Option<NewComment>) -> Result<Event, String> {
    let Some((instruction, comment)) = comment.and_then(|it| Some((instruction(&it.body)?, it))) else {
        return Ok(origin.ignored("no_command"));
    };
    let instruction = match &comment.place {
        Some((path, line)) if !instruction.is_empty() && !is_apply(&instruction) => {
            let (path, line) =
                (shorten(&one_line(&path.replace('\0', "")), 500), line.map(|line| format!(", line {line}")));
            format!("About {path}{}: {instruction}", line.unwrap_or_default())
        }
        _ => instruction,
    };
    let is_name =
        |name: &String| (1..=MAX_AUTHOR_BYTES).contains(&name.len()) && !name.contains(char::is_control);
    Ok(Event::Requested(Request {
        repo_ref: origin.repo_ref()?,
        pull_request: comment.pull_request.ok_or("the comment's pull or merge request has no number")?,
        author: comment.author.filter(is_name).ok_or("the comment names no author")?,
        instruction,
    }))
}

/// All that follows the first command outside code and quotes.
pub fn instruction(comment: &str) -> Option<String> {
    let comment = line_feeds(&comment.replace('\0', ""));
    if comment.contains(OUR_MARK) {
        return None;
    }
    let (mut open_fence, mut quoted, mut at) = (None, false, 0);
    for line in comment.split_inclusive('\n') {
        match (open_fence, fence(line)) {
            (Some(open), Some((marks, ""))) if marks.starts_with(open) => open_fence = None,
            (Some(_), _) => {}
            (None, Some((marks, _))) => open_fence = Some(marks),
            (None, None) if is_quote_fence(line) => quoted = !quoted,
            (None, None) if !quoted && line.split(char::is_whitespace).next() == Some(COMMAND) => {
                return Some(shorten(comment[at + COMMAND.len()..].trim(), MAX_INSTRUCTION_CHARS));
            }
            (None, None) => {}
        }
        at += line.len();
    }
    None
}

/// The marks of a code fence, and what follows them.
fn fence(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let mark = line.chars().next().filter(|c| "`~".contains(*c))?;
    let (marks, rest) = line.split_at(line.len() - line.trim_start_matches(mark).len());
    (marks.len() >= 3 && !(mark == '`' && rest.contains('`'))).then_some((marks, rest))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_instruction_is_the_rest_of_the_comment() {
        for (comment, expected) in [
            ("/pitcrew", ""),
            ("Close.\r\n/pitcrew  keep the\0 test\r\n```\r\nx\r\n```\r\n", "keep the test\n```\nx\n```"),
            ("> /pitcrew old\n\n/pitcrew\nnew", "new"),
            ("````\n```\n/pitcrew a\n````\n/pitcrew b", "b"),
            (">>>\n/pitcrew a\n>>>\n```x```\n/pitcrew b", "b"),
        ] {
            assert_eq!(instruction(comment).as_deref(), Some(expected), "{comment}");
        }
        let long = instruction(&format!("/pitcrew {}", "é".repeat(5000))).unwrap();
        assert!(long.chars().count() == 4000 && long.ends_with('…'));
    }

    #[test]
    fn apply_means_the_same_in_a_comment_on_a_line() {
        for body in ["/pitcrew apply", "/pitcrew Apply."] {
            let repo = Ok("acme/shop".to_owned().try_into().unwrap());
            let origin = EventSource { provider: crate::Provider::GitHub, repo, installation: None };
            let (author, place) = (Some("writer".into()), Some(("src/total.sh".into(), Some(1))));
            let comment = NewComment { pull_request: Some(1), author, body: body.into(), place };
            assert!(
                matches!(read(origin, Some(comment)), Ok(Event::Requested(it)) if it.asks_to_apply()),
                "{body}"
            );
        }
    }

    #[test]
    fn talk_of_the_command_is_no_request() {
        for comment in [
            "try /pitcrew",
            "/pitcrews",
            "/pitcrew/fix is the branch",
            "`/pitcrew`",
            "    /pitcrew",
            "~~~sh\n```\n/pitcrew",
            "```\n```sh\n/pitcrew",
            "/pitcrew\n<!-- pitcrew:status -->",
        ] {
            assert_eq!(instruction(comment), None, "{comment}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn nothing_in_a_fence_or_quote_is_a_request(text in "(/pitcrew|```|~~~|`|>>>|\n|\r|\u{0}| |é){0,30}") {
            prop_assert!(instruction(&text).is_none_or(|it| !it.contains('\0') && it.trim() == it));
            let text = line_feeds(&text.replace('\0', ""));
            let fence = crate::markdown::fence(&text);
            prop_assert_eq!(instruction(&format!("{fence}\n{text}\n{fence}\n/pitcrew go")), Some("go".into()));
            prop_assert_eq!(instruction(&format!("> {}", text.replace('\n', "\n> "))), None);
        }
    }
}
