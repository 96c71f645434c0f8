//! Reads a shell line as far as is needed to tell which programs and files it runs.

pub use pitcrew_shell::quote;

/// Programs that run the script which they are given as input.
const SHELLS: [&str; 5] = ["bash", "sh", "ssh", "su", "zsh"];

/// The words of each simple command, from the program on. Those of substitutions come first.
pub fn commands(script: &str) -> Vec<Vec<String>> {
    let read = |script: &str| pitcrew_shell::commands(script).unwrap_or_default().into_iter().flatten();
    let mut found = Vec::new();
    for command in read(script) {
        let is_shell = command.words.iter().any(|word| SHELLS.contains(&word.as_str()));
        let fed: Vec<_> = command.input.iter().filter(|_| is_shell).flat_map(|input| read(input)).collect();
        for command in [command].into_iter().chain(fed) {
            let words: Vec<_> = command.words.iter().map(String::as_str).collect();
            found.push(unwrapped(&words).iter().map(|word| (*word).to_owned()).collect::<Vec<_>>());
        }
    }
    found.retain(|words| !words.is_empty());
    found
}

/// Drops variables and programs that only run another.
fn unwrapped<'a>(mut words: &'a [&'a str]) -> &'a [&'a str] {
    loop {
        words = match words {
            ["uv" | "poetry" | "pipenv" | "pdm" | "hatch", "run", rest @ ..]
            | ["npm" | "pnpm" | "yarn" | "bundle", "exec", rest @ ..]
            | ["exec" | "time", rest @ ..]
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
