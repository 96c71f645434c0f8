//! Tells what a script leaves unfinished: a compound command, or a process in the background.

use std::sync::LazyLock;

use regex::Regex;

use crate::shell;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let heredoc = r#"<<-?[ \t]*\\?["']?(?<delimiter>[A-Za-z_][\w-]*)["']?"#;
    let word = r#"(?:"(?:\\[\s\S]|[^"\\])*"?|'[^']*'?|\\[\s\S]|[^\s;&|()<>"'\\])+"#;
    Regex::new(&format!(r"#.*|\\\n|<<<|{heredoc}|&&|\|[|&]?|&>|[<>]&|;;?&?|[\n&()]|{word}"))
        .expect("a valid pattern")
});

/// Whether a script starts a process that outlives it.
pub(crate) fn leaves_process(text: &str) -> bool {
    let is_daemon = |words: &Vec<String>| {
        let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
        let is_controller = words[0].ends_with("pg_ctl") || ["pm2", "forever"].contains(&words[0].as_str());
        (words[0] == "memcached" && has(&["-d"]))
            || has(&["--daemon", "--daemonize", "--detach", "--fork", "setsid"])
            || (is_controller && has(&["start"]))
    };
    Shape::of(text).has_background_command || shell::commands(text).iter().any(is_daemon)
}

/// What a script leaves unfinished.
#[derive(Default)]
pub(crate) struct Shape {
    /// How many more compound commands it opens than it closes.
    pub nesting: isize,
    /// Whether it has an `&` with no `wait` after it.
    has_background_command: bool,
}

impl Shape {
    pub fn of(text: &str) -> Self {
        let mut shape = Self::default();
        let mut starts_command = true;
        let mut open_cases = 0;
        let mut delimiter = None;
        let mut rest = text;
        while let Some(found) = TOKEN.captures(rest) {
            let token = found.get_match().as_str();
            rest = &rest[found.get_match().end()..];
            delimiter = found.name("delimiter").map(|name| name.as_str()).or(delimiter);
            if let Some(delimiter) = delimiter.take_if(|_| token == "\n") {
                rest = after_heredoc(rest, delimiter);
            }
            match token {
                "&" => shape.has_background_command = true,
                // The patterns of a `case` close brackets that they never opened.
                "(" if open_cases == 0 => shape.nesting += 1,
                ")" if open_cases == 0 => shape.nesting -= 1,
                "{" => shape.nesting += 1,
                "}" => shape.nesting -= 1,
                _ if !starts_command => {}
                "wait" => shape.has_background_command = false,
                "if" | "for" | "while" | "until" => shape.nesting += 1,
                "fi" | "done" => shape.nesting -= 1,
                "case" => open_cases += 1,
                "esac" => open_cases -= 1,
                _ => {}
            }
            starts_command = token.starts_with(['\n', ';', '|', '(', ')'])
                || ["&", "&&", "{", "!", "if", "then", "else", "elif", "do", "while", "until"]
                    .contains(&token);
        }
        shape
    }
}

fn after_heredoc<'a>(mut rest: &'a str, delimiter: &str) -> &'a str {
    while let Some((line, after)) = rest.split_once('\n') {
        if line.trim() == delimiter {
            return after;
        }
        rest = after;
    }
    ""
}
