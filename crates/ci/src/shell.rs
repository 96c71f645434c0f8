//! Reads a shell line as far as is needed to tell which programs and files it runs.

use std::sync::LazyLock;

use regex::Regex;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"#.*|\\\r?\n|[\n;&|()`]|(?:"[^"]*"?|'[^']*'?|\\.|[^\s;&|()`"'\\])+"#)
        .expect("a valid pattern")
});

/// The words of each simple command, from the program on.
pub fn commands(line: &str) -> Vec<Vec<String>> {
    let tokens = TOKEN.find_iter(line).map(|token| token.as_str());
    let tokens: Vec<_> =
        tokens.filter(|token| !token.starts_with('#') && !matches!(*token, "\\\n" | "\\\r\n")).collect();
    let commands = tokens.split(|token| ["\n", ";", "&", "|", "(", ")", "`"].contains(token));
    let unquoted = |word: &&str| match word.chars().next() {
        Some(quote @ ('"' | '\'')) => word.replace(quote, ""),
        _ => (*word).to_owned(),
    };
    commands
        .map(|words| unwrapped(words).iter().map(unquoted).collect::<Vec<_>>())
        .filter(|words| !words.is_empty())
        .collect()
}

/// One word that a shell reads as exactly this text. No word can hold a NUL, so those are dropped.
pub fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\0', "").replace('\'', r"'\''"))
}

/// Drops keywords, variables and programs that only run another.
fn unwrapped<'a>(mut words: &'a [&'a str]) -> &'a [&'a str] {
    loop {
        words = match words {
            ["uv" | "poetry" | "pipenv" | "pdm" | "hatch", "run", rest @ ..]
            | ["npm" | "pnpm" | "yarn" | "bundle", "exec", rest @ ..]
            | [
                "if" | "then" | "else" | "elif" | "do" | "while" | "until" | "!" | "{" | "exec" | "time",
                rest @ ..,
            ]
            | ["env" | "timeout" | "nice" | "npx" | "cross-env" | "xvfb-run" | "c8" | "nyc", rest @ ..] => {
                rest
            }
            [word, rest @ ..]
                if word.contains('=') || word.starts_with(|c: char| c == '-' || c.is_ascii_digit()) =>
            {
                rest
            }
            _ => return words,
        };
    }
}

/// The value of the first of these options.
pub fn option<'a>(arguments: &'a [&'a str], names: &[&str]) -> Option<&'a str> {
    arguments.iter().enumerate().find_map(|(index, argument)| match argument.split_once('=') {
        Some((name, value)) => names.contains(&name).then_some(value),
        None => arguments.get(index + 1).copied().filter(|_| names.contains(argument)),
    })
}

/// The arguments that are neither options, nor the values of the `valued` ones, nor assignments.
pub fn operands<'a>(arguments: &[&'a str], valued: &[&str]) -> Vec<&'a str> {
    let is_value = |index: usize| index > 0 && valued.contains(&arguments[index - 1]);
    let is_operand = |word: &str| {
        !word.starts_with(['-', '+']) && !word.contains(['=', '>', '<']) && word.parse::<u32>().is_err()
    };
    (0..arguments.len())
        .filter(|&index| !is_value(index) && is_operand(arguments[index]))
        .map(|index| arguments[index])
        .collect()
}

/// The path from the repository's root, unless it leaves the repository or takes a shell to work out.
pub fn resolve(folder: &str, path: &str) -> Option<String> {
    if path.starts_with(['/', '~']) || path.contains(['$', '*']) || folder.len() + path.len() > 1000 {
        return None;
    }
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => parts.truncate(parts.len().checked_sub(1)?),
            part => parts.push(part),
        }
    }
    Some(parts.join("/"))
}
