//! Reads a file, in one pass, into its tests with their skips and assertions.

use std::{
    collections::{BTreeSet, HashMap},
    ops::Range,
};

use super::{
    assertions,
    declarations::{Declaration, Role, declared},
    language::{Language, is_in_test_folder, is_named_as_test},
    lexer::{Code, SIGHT, is_word_char},
    pairing::fingerprint,
    skips::{self, Skip},
};

const MAX_SKIPS: usize = 32;

/// The tests, groups and other items of one file.
pub struct Outline<'a> {
    pub path: &'a str,
    /// The file itself comes first, and each item before those inside it.
    pub items: Vec<Item<'a>>,
}

/// One item of an outline.
pub struct Item<'a> {
    pub path: &'a str,
    pub role: Role,
    pub name: &'a str,
    /// Stands for the names of the groups around it.
    pub place: u64,
    pub is_for_tests: bool,
    pub is_focused: bool,
    /// The item's own skips, and those of what it stands in.
    pub skips: Vec<Skip>,
    /// Fingerprints of the first names and values in it, by which it is known under a new name.
    pub words: BTreeSet<u64>,
    /// Fingerprints of the assertions that can fail.
    pub assertions: Vec<u64>,
    pub vacuous: usize,
    parent: usize,
}

/// Where a `return` stands in relation to the body of the current item.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    /// Among the arguments of `it(…)`, one of which is the body.
    Call,
    Body,
    Branch,
    /// In a loop or a closure.
    Away,
}

/// An open bracket.
#[derive(Clone, Copy)]
struct Scope {
    end: usize,
    item: usize,
    statement: usize,
    reach: Reach,
    is_muted: bool,
}

impl<'a> Outline<'a> {
    pub fn new(path: &'a str, code: &Code<'a>) -> Self {
        let language = code.language;
        let collected = language.collects(path);
        let mut file = Declaration::new(Role::Group, "", 0);
        file.is_for_tests =
            is_named_as_test(path) || is_in_test_folder(path) || collected && language != Language::Rust;
        file.skips.extend(language.restriction(path).map(Skip::named));
        file.skips.extend(skips::by_build_tag(code));
        let mut outline = Self { path, items: Vec::new() };
        outline.add(file, 0, collected);
        // Elsewhere, only Rust has tests.
        if outline.items[0].is_for_tests || language == Language::Rust {
            outline.walk(code, collected);
            outline.inherit(language);
        }
        outline
    }

    fn walk(&mut self, code: &Code<'a>, collected: bool) {
        let mut scope = Scope { end: usize::MAX, item: 0, statement: 0, reach: Reach::Body, is_muted: false };
        let (mut outer, mut attributes, mut bodies) = (Vec::new(), Vec::new(), HashMap::new());
        let mut resume = 0;
        for at in 0..code.tokens.len() {
            if at < resume {
                continue;
            }
            while at >= scope.end {
                scope = outer.pop().unwrap_or(Scope { end: usize::MAX, ..scope });
            }
            if starts_statement(code, at) {
                scope.statement = at;
            }
            if let Some((attribute, is_inner)) = attribute(code, at) {
                resume = attribute.end + 1;
                if is_inner {
                    self.items[scope.item].skips.extend(skips::by_attribute(code, attribute));
                } else if attributes.len() < MAX_SKIPS {
                    attributes.push(attribute);
                }
                continue;
            }
            if let Some(declaration) = declared(code, at, &attributes) {
                // Its head holds nothing else, and the `skip` of `test.skip(…)` is no statement.
                resume = declaration.open;
                attributes.clear();
                bodies.insert(resume, self.add(declaration, scope.item, collected));
                continue;
            }
            let (word, body) = (code.at(at), bodies.remove(&at));
            if matches!(word, ";" | "{" | "}") {
                attributes.clear();
            }
            if code.partner(at) > at {
                outer.push(scope);
                scope = self.enter(code, at, scope, body);
            } else if self.items[scope.item].is_for_tests {
                self.read(code, at, &mut scope);
            }
        }
    }

    fn add(&mut self, declaration: Declaration<'a>, parent: usize, collected: bool) -> usize {
        let Declaration { mut role, name, skips, is_for_tests, is_focused, .. } = declaration;
        let around = self.items.get(parent);
        let is_python_or_rust = matches!(Language::of(self.path), Some(Language::Python | Language::Rust));
        let is_hidden = is_python_or_rust && around.is_some_and(|around| around.role != Role::Group);
        if role == Role::Test && (!collected || is_hidden) {
            role = Role::Function;
        }
        self.items.push(Item {
            path: self.path,
            role,
            name,
            place: around.map_or(0, |around| {
                fingerprint((around.place, &around.name.as_bytes()[..around.name.len().min(SIGHT)]))
            }),
            is_for_tests: is_for_tests || around.is_some_and(|around| around.is_for_tests),
            is_focused,
            skips,
            words: BTreeSet::new(),
            assertions: Vec::new(),
            vacuous: 0,
            parent,
        });
        self.items.len() - 1
    }

    fn enter(&self, code: &Code, open: usize, around: Scope, body: Option<usize>) -> Scope {
        let is_block = code.at(open) == "{";
        let branches =
            matches!(code.at(around.statement), "if" | "elif" | "try") || code.before(open, 1) == "else";
        let reach = match around.reach {
            _ if body.is_some() && is_block => Reach::Body,
            _ if body.is_some() => Reach::Call,
            Reach::Call if is_block => Reach::Body,
            Reach::Body | Reach::Branch if is_block && branches => Reach::Branch,
            _ => Reach::Away,
        };
        let item = body.unwrap_or(around.item);
        let is_muted = around.is_muted
            || self.items[item].is_for_tests && assertions::mutes(code, around.statement, open);
        Scope { end: code.partner(open), item, statement: open + 1, reach, is_muted }
    }

    /// Takes in one token of test code.
    fn read(&mut self, code: &Code, at: usize, scope: &mut Scope) {
        let token = &code.tokens[at];
        if !token.is_string && !token.text.starts_with(is_word_char) {
            return;
        }
        let is_latest = scope.item + 1 == self.items.len();
        let item = &mut self.items[scope.item];
        if item.words.len() < SIGHT && scope.reach != Reach::Call {
            item.words.insert(fingerprint(token.text));
        }
        item.skips.extend(skips::by_statement(code, at));
        match assertions::asserted(code, at) {
            Some((assertion, false)) if !scope.is_muted => item.assertions.push(assertion),
            Some(_) => item.vacuous += 1,
            None => {}
        }
        if matches!(scope.reach, Reach::Body | Reach::Branch) && skips::leaves(code, at) {
            if is_latest
                && item.assertions.is_empty()
                && item.role != Role::Function
                && item.role != Role::Setup
                || item.role == Role::Setup && token.text != "return" && item.words.len() <= 3
            {
                item.skips.push(Skip::named("leaves"));
            }
            let mut lead = code.words(scope.statement..at);
            scope.is_muted |= lead.all(|word| matches!(word, "." | "::" | "std" | "process" | "sys" | "os"));
        }
    }

    fn inherit(&mut self, language: Language) {
        let mut latest = HashMap::new();
        for index in 1..self.items.len() {
            let Item { role, name, parent, .. } = self.items[index];
            if role == Role::Setup {
                let skips = std::mem::take(&mut self.items[index].skips);
                self.items[parent].skips.extend(skips);
            }
            // In Python a second definition replaces the first.
            if let Some(replaced) =
                latest.insert((parent, name), index).filter(|_| language == Language::Python)
            {
                self.items[replaced].skips.push(Skip::Always);
            }
        }
        self.items[0].skips.truncate(MAX_SKIPS);
        for index in 1..self.items.len() {
            if !matches!(self.items[index].role, Role::Function | Role::Setup) {
                let inherited = self.items[self.items[index].parent].skips.clone();
                self.items[index].skips.extend(inherited);
            }
            self.items[index].skips.truncate(MAX_SKIPS);
        }
    }
}

fn starts_statement(code: &Code, at: usize) -> bool {
    let previous = code.before(at, 1);
    let follows_condition =
        previous == "else" || previous == ")" && code.before(code.partner(at - 1), 1) == "if";
    match (code.language, previous) {
        // Go's `if a := f(); a {` is one statement.
        (Language::Go, ";") => code.tokens[at].starts_line,
        (_, ";" | "{" | "}") => true,
        (Language::Go | Language::JavaScript, _) => {
            code.tokens[at].starts_line && code.at(at) != "{" && !follows_condition
        }
        _ => false,
    }
}

/// The Rust attribute or Python decorator that starts here, and whether it is an inner one.
pub fn attribute(code: &Code, at: usize) -> Option<(Range<usize>, bool)> {
    match (code.language, code.at(at), code.at(at + 1)) {
        (Language::Rust, "#", "[") => Some((code.inside(at + 1), false)),
        (Language::Rust, "#", "!") if code.at(at + 2) == "[" => Some((code.inside(at + 2), true)),
        (Language::Python, "@", _) if starts_statement(code, at) || at == 0 => {
            Some((at + 1..code.next(at, &[";"])?, false))
        }
        _ => None,
    }
}
