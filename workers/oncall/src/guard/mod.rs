//! Refuses scripts that plainly change something. It is best effort: a program or a file can hide any
//! change, so the permissions of an investigation's credentials are the boundary.

mod arguments;
mod databases;
mod http;
mod verbs;

use pitcrew_shell::Command;
use std::collections::HashMap;

use crate::text::{among, line};
use arguments::{after_options, value_of};

const MAX_SCRIPT_BYTES: usize = 256 * 1024;
/// The bytes that one check may look at, counting each time that a wrapper has them read again.
const BUDGET: usize = 16 * MAX_SCRIPT_BYTES;
const MAX_DEPTH: usize = 16;

/// Why the script may not run, in words for the model that wrote it.
pub fn objection(script: &str) -> Option<String> {
    let mut guard = Guard { budget: BUDGET, variables: HashMap::new() };
    Some(match guard.script(script, "", 0).err()? {
        Refusal::Changes(what) => format!(
            "Refused: `{}` can change something, and an investigation only reads. Nothing in this script \
             ran. If the change is needed, propose it in the report's procedure, for a person to approve.",
            line(&what, 120)
        ),
        Refusal::TooComplex => "Refused: this script is too long or too deeply nested to check that it only \
             reads. Split it into simpler commands. A change belongs in the report's procedure."
            .to_owned(),
    })
}

/// The programs that a script names as commands, without their folders, and through wrappers such as `timeout`.
pub fn programs(script: &str) -> Vec<String> {
    let mut programs = Vec::new();
    for command in pitcrew_shell::commands(script).unwrap_or_default().iter().flatten() {
        let words: Vec<&str> =
            command.words.iter().map(String::as_str).skip_while(|word| word.contains('=')).collect();
        let mut rest = &words[..];
        while let Some((path, args)) = rest.split_first() {
            let program = path.rsplit('/').next().unwrap_or(path);
            programs.push(program.to_owned());
            rest = wrapped(program, args).unwrap_or_default();
        }
    }
    programs
}

enum Refusal {
    Changes(String),
    TooComplex,
}

struct Guard {
    budget: usize,
    variables: HashMap<String, String>,
}

impl Guard {
    fn spend(&mut self, bytes: usize) -> Result<(), Refusal> {
        self.budget = self.budget.checked_sub(bytes).ok_or(Refusal::TooComplex)?;
        Ok(())
    }

    fn script(&mut self, script: &str, inherited: &str, depth: usize) -> Result<(), Refusal> {
        if script.len() > MAX_SCRIPT_BYTES {
            return Err(Refusal::TooComplex);
        }
        self.spend(script.len())?;
        for list in pitcrew_shell::commands(script).ok_or(Refusal::TooComplex)? {
            // What the script itself spells out of a command's standard input.
            let mut input = String::new();
            for Command { words, input: own, is_piped, .. } in list {
                if !is_piped {
                    inherited.clone_into(&mut input);
                }
                for text in own {
                    input.extend([self.expand(&text)?.as_str(), "\n"]);
                }
                let mut expanded = Vec::new();
                for word in &words {
                    let text = self.expand(word)?;
                    if expanded.is_empty() && word.starts_with('$') {
                        expanded.extend(text.split_whitespace().map(str::to_owned));
                    } else {
                        expanded.push(text);
                    }
                }
                let words: Vec<&str> = expanded.iter().map(String::as_str).collect();
                self.command(&words, &input, depth)?;
                if let ["echo" | "printf", printed @ ..] = words.as_slice() {
                    let printed = after_options(printed, "").join(" ");
                    input.extend([printed.replace("\\n", "\n").replace("%s", "").as_str(), "\n"]);
                }
            }
        }
        Ok(())
    }

    /// Fills in the variables that the script has set.
    fn expand(&mut self, word: &str) -> Result<String, Refusal> {
        let mut parts = word.split('$');
        let mut expanded = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (name, rest) = part
                .strip_prefix('{')
                .and_then(|braced| braced.split_once('}'))
                .unwrap_or_else(|| part.split_at(part.find(|c| !is_in_name(c)).unwrap_or(part.len())));
            let before = expanded.len();
            expanded.extend(self.variables.get(name).map_or(["$", part], |value| [value.as_str(), rest]));
            self.spend(expanded.len() - before)?;
        }
        Ok(expanded)
    }

    fn command(&mut self, mut words: &[&str], input: &str, depth: usize) -> Result<(), Refusal> {
        if depth > MAX_DEPTH {
            return Err(Refusal::TooComplex);
        }
        let depth = depth + 1;
        self.spend(input.len() + words.iter().map(|word| word.len() + 1).sum::<usize>())?;
        while let Some((name, value)) = words.first().and_then(|word| word.split_once('='))
            && name.chars().all(is_in_name)
        {
            self.variables.insert(name.to_owned(), value.to_owned());
            words = &words[1..];
        }
        let Some((path, args)) = words.split_first() else { return Ok(()) };
        let program = path.rsplit('/').next().unwrap_or(path);
        match program {
            "bash" | "sh" | "dash" | "zsh" | "ash" | "ksh" => {
                let is_inline =
                    |arg: &&str| arg.starts_with('-') && !arg.starts_with("--") && arg.contains('c');
                match after_options(args, "-o -O -eo -euo -euxo").first() {
                    Some(script) if args.iter().any(is_inline) => self.script(script, input, depth),
                    _ => self.script(input, "", depth),
                }
            }
            "su" | "runuser" | "flock" if args.contains(&"-c") => {
                self.script(value_of(args, "-c").unwrap_or_default(), input, depth)
            }
            "env" if args.contains(&"-S") => {
                self.script(&after_options(args, "-u -C").join(" "), input, depth)
            }
            "eval" | "watch" => self.script(&after_options(args, "-n --interval").join(" "), input, depth),
            "trap" => self.script(args.first().unwrap_or(&""), "", depth),
            "ssh" => {
                let valued = "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -R -S -W -w";
                match after_options(after_options(args, valued).get(1..).unwrap_or_default(), valued) {
                    [] => self.script(input, "", depth),
                    remote => self.script(&remote.join(" "), input, depth),
                }
            }
            "find" => args.split(|arg| among(arg, "; +")).try_for_each(|clause| {
                let start = clause.iter().position(|arg| among(arg, "-exec -execdir -ok -okdir"));
                start.map_or(Ok(()), |start| self.command(&clause[start + 1..], "", depth))
            }),
            "xargs" | "parallel" => {
                let inner = after_options(args, "-a -d -E -I -j -L -n -P -s --max-args --max-procs");
                let inner: Vec<&str> = inner.iter().copied().chain(input.split_whitespace()).collect();
                self.command(&inner, "", depth)
            }
            "command" if args.first().is_some_and(|arg| among(arg, "-v -V")) => Ok(()),
            _ => match wrapped(program, args).or_else(|| verbs::executed(program, args)) {
                Some(inner) => self.command(inner, input, depth),
                None => verbs::change(program, args)
                    .or_else(|| databases::change(program, args, input))
                    .or_else(|| http::change(program, args))
                    .map_or(Ok(()), |what| Err(Refusal::Changes(format!("{program} {what}")))),
            },
        }
    }
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// The command that `program` runs, if running one is all that it does.
fn wrapped<'a>(program: &str, args: &'a [&'a str]) -> Option<&'a [&'a str]> {
    let (valued, operands) = match program {
        "sudo" | "doas" | "runuser" => ("-u -iu -Eu -nu -g -h -p -C -D -R -T -U --user --group --chdir", 0),
        "env" => ("-u -C --unset --chdir", 0),
        "timeout" => ("-k -s --kill-after --signal", 1),
        "nice" | "ionice" => ("-n -c --adjustment", 0),
        "stdbuf" | "time" | "strace" => ("-i -o -e", 0),
        "exec" => ("-a", 0),
        "flock" | "chroot" | "function" => ("-w -E", 1),
        "command" | "builtin" | "nohup" | "setsid" | "busybox" | "coproc" | "export" | "local" => ("", 0),
        _ => return None,
    };
    after_options(args, valued).get(operands..)
}

#[cfg(test)]
mod tests;
