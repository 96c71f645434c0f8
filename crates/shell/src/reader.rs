//! Splits a bash script into its simple commands, without running or expanding anything.

const MAX_DEPTH: usize = 24;
const KEYWORDS: [&str; 13] =
    ["!", "{", "}", "if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac"];

/// One simple command of a script.
#[derive(Debug, Default, PartialEq)]
pub struct Command {
    /// The command's words, without quotes, redirections and leading keywords. A substitution stays as it was
    /// written.
    pub words: Vec<String>,
    /// The command's input: here-documents, here-strings and what follows `<`.
    pub input: Vec<String>,
    /// Whether it reads the output of the command before it.
    pub is_piped: bool,
    pub condition: Condition,
}

/// What a command's pipeline waits on before it runs.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Condition {
    #[default]
    None,
    /// The command follows `&&`.
    Success,
    /// The command follows `||`.
    Failure,
}

/// One list of commands for each substitution, then the script's own. `None` if they nest too deeply.
pub fn commands(script: &str) -> Option<Vec<Vec<Command>>> {
    let mut lexer = Lexer { rest: script, depth: 0, lists: Vec::new() };
    lexer.list(None)?;
    Some(lexer.lists)
}

struct Lexer<'a> {
    rest: &'a str,
    depth: usize,
    lists: Vec<Vec<Command>>,
}

struct HereDocument {
    command: usize,
    end: String,
    expands: bool,
}

impl Lexer<'_> {
    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn until(&mut self, end: char) -> &str {
        let (taken, rest) = self.rest.split_once(end).unwrap_or((self.rest, ""));
        self.rest = rest;
        taken
    }

    fn list(&mut self, closer: Option<char>) -> Option<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return None;
        }
        let (mut list, mut command, mut pending) = (Vec::new(), Command::default(), Vec::new());
        let mut subshells = 0_usize;
        while let Some(c) = self.rest.chars().next() {
            if self.eat(" ") || self.eat("\t") || self.eat("\r") || self.eat("\\\n") || self.eat("\\\r\n") {
                continue;
            }
            if Some(c) == closer && (subshells == 0 || c == '`') {
                self.next();
                break;
            }
            if c == '#' {
                self.rest = self.rest.trim_start_matches(|c| c != '\n');
            } else if let Some(operator) = self.redirection() {
                let before = self.rest;
                let word = self.word(closer)?;
                let expands = !before[..before.len() - self.rest.len()].contains(['\'', '"', '\\']);
                match operator {
                    "<<" | "<<-" => pending.push(HereDocument { command: list.len(), end: word, expands }),
                    "<<<" | "<" => command.input.push(word),
                    _ => {}
                }
            } else if "\n;&|()".contains(c) {
                self.next();
                let is_double = self.rest.starts_with(c);
                let condition = match c {
                    '&' if self.eat("&") => Condition::Success,
                    '|' if self.eat("|") => Condition::Failure,
                    // A pipeline shares one, and a line may break after its operator.
                    _ if c == '|' || command.words.is_empty() => command.condition,
                    _ => Condition::None,
                };
                let is_piped = c == '|' && !is_double;
                match c {
                    '(' => subshells += 1,
                    ')' => subshells = subshells.saturating_sub(1),
                    _ => {}
                }
                if !command.words.is_empty() {
                    list.push(std::mem::take(&mut command));
                }
                command.is_piped |= is_piped;
                command.condition = condition;
                if c == '\n' {
                    for document in std::mem::take(&mut pending) {
                        let body = self.here_document(&document)?;
                        list.get_mut(document.command).unwrap_or(&mut command).input.push(body);
                    }
                }
            } else {
                let word = self.word(closer)?;
                if !(command.words.is_empty() && KEYWORDS.contains(&word.as_str())) {
                    command.words.push(word);
                }
            }
        }
        list.extend((!command.words.is_empty()).then_some(command));
        self.lists.push(list);
        self.depth -= 1;
        Some(())
    }

    fn redirection(&mut self) -> Option<&'static str> {
        let rest = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
        if rest.starts_with("<(") || rest.starts_with(">(") {
            return None;
        }
        let operators = ["<<<", "<<-", "<<", "<&", "<>", "<", "&>>", "&>", ">>", ">&", ">|", ">"];
        let operator = operators.into_iter().find(|operator| rest.starts_with(operator))?;
        self.rest = rest[operator.len()..].trim_start_matches([' ', '\t']);
        Some(operator)
    }

    fn here_document(&mut self, document: &HereDocument) -> Option<String> {
        let mut body = String::new();
        while !self.rest.is_empty() {
            let line = self.until('\n');
            if line.trim() == document.end {
                break;
            }
            body.extend([line, "\n"]);
        }
        if document.expands {
            let mut inner = Lexer { rest: &body, depth: self.depth, lists: Vec::new() };
            inner.quoted(None, &mut String::new())?;
            self.lists.append(&mut inner.lists);
        }
        Some(body)
    }

    fn word(&mut self, closer: Option<char>) -> Option<String> {
        let mut word = String::new();
        while let Some(c) = self.rest.chars().next() {
            if c == '`' && closer == Some('`') {
                break;
            } else if self.substitution(&["$(", "<(", ">(", "`"], &mut word)? {
                continue;
            } else if " \t\r\n;&|()<>".contains(c) {
                break;
            } else if self.eat("$'") {
                self.escaped(&mut word);
            } else if self.eat("\"") || self.eat("$\"") {
                self.quoted(Some('"'), &mut word)?;
            } else if self.eat("'") {
                word.push_str(self.until('\''));
            } else {
                self.eat("\\");
                word.extend(self.next().filter(|&c| c != '\n'));
            }
        }
        Some(word)
    }

    fn substitution(&mut self, openers: &[&str], word: &mut String) -> Option<bool> {
        let before = self.rest;
        let Some(&opener) = openers.iter().find(|opener| self.eat(opener)) else { return Some(false) };
        self.list(Some(if opener == "`" { '`' } else { ')' }))?;
        word.push_str(&before[..before.len() - self.rest.len()]);
        Some(true)
    }

    fn quoted(&mut self, end: Option<char>, word: &mut String) -> Option<()> {
        loop {
            if self.substitution(&["$(", "`"], word)? {
                continue;
            }
            match self.next() {
                Some('\\') if self.rest.starts_with(['$', '`', '"', '\\', '\n']) => {
                    word.extend(self.next().filter(|&c| c != '\n'));
                }
                Some(c) if Some(c) != end => word.push(c),
                _ => return Some(()),
            }
        }
    }

    /// The inside of `$'…'`.
    fn escaped(&mut self, word: &mut String) {
        while let Some(c) = self.next().filter(|&c| c != '\'') {
            word.extend(match c {
                '\\' if self.eat("n") => Some('\n'),
                '\\' if self.eat("t") => Some('\t'),
                '\\' if self.eat("x") => self.code_point(16, 2),
                '\\' if self.eat("u") => self.code_point(16, 4),
                '\\' => self.code_point(8, 3).or_else(|| self.next()),
                c => Some(c),
            });
        }
    }

    fn code_point(&mut self, radix: u32, most: usize) -> Option<char> {
        let length = self.rest.chars().take(most).take_while(|c| c.is_digit(radix)).count();
        let (digits, rest) = self.rest.split_at(length);
        self.rest = rest;
        char::from_u32(u32::from_str_radix(digits, radix).ok()?)
    }
}
