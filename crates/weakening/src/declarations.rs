//! Recognises where a test, a group of tests or a function beside them is declared.

use std::ops::Range;

use super::{
    language::Language,
    lexer::{Code, STRING, is_word_char},
    skips::{self, Skip},
};

/// What a declaration is to a test runner.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Test,
    /// A file, module, class or `describe`, whose skips hold for all that is in it.
    Group,
    /// A Python class that no runner collects.
    Class,
    /// A Rust `mod name;`.
    Module,
    /// A function that runs before each test of its group.
    Setup,
    Function,
}

/// The start of a test, a group or another named item in a file.
pub struct Declaration<'a> {
    pub role: Role,
    pub name: &'a str,
    pub skips: Vec<Skip>,
    /// The bracket that opens its body.
    pub open: usize,
    /// Whether the declaration holds test code even in a file that does not.
    pub is_for_tests: bool,
    /// Whether the declaration asks the runner to leave out all other tests.
    pub is_focused: bool,
}

impl<'a> Declaration<'a> {
    pub fn new(role: Role, name: &'a str, open: usize) -> Self {
        Self { role, name, skips: Vec::new(), open, is_for_tests: role == Role::Test, is_focused: false }
    }
}

/// Reads the declaration at a token. `attributes` are the Rust attributes or Python decorators that stand
/// before token `at`.
pub fn declared<'a>(code: &Code<'a>, at: usize, attributes: &[Range<usize>]) -> Option<Declaration<'a>> {
    match code.language {
        Language::Rust => rust(code, at, attributes),
        Language::JavaScript => javascript_test(code, at).or_else(|| javascript_function(code, at)),
        Language::Python => python(code, at, attributes),
        Language::Go => go(code, at),
    }
}

fn rust<'a>(code: &Code<'a>, at: usize, attributes: &[Range<usize>]) -> Option<Declaration<'a>> {
    if !matches!(code.at(at), "fn" | "mod") {
        return None;
    }
    let open = code.next(at, &["{", ";"])?;
    let marks_test = |attribute: &Range<usize>| {
        let name = code.words(attribute.clone()).take_while(|word| !matches!(*word, "(" | "=")).last();
        name.is_some_and(|name| name.ends_with("test") || matches!(name, "test_case" | "quickcheck"))
    };
    let role = match (code.at(at), code.at(open)) {
        ("mod", ";") => Role::Module,
        ("mod", _) => Role::Group,
        (_, ";") => return None,
        _ if attributes.iter().any(marks_test) => Role::Test,
        _ => Role::Function,
    };
    // In a macro the name is a variable.
    let name = code.at(at + 1 + usize::from(code.at(at + 1) == "$"));
    let mut declaration = Declaration::new(role, name, open);
    for attribute in attributes {
        declaration.skips.extend(skips::by_attribute(code, attribute.clone()));
        let mut words = code.words(attribute.clone());
        declaration.is_for_tests |= words.next() == Some("cfg") && words.any(|word| word == "test");
    }
    Some(declaration)
}

fn python<'a>(code: &Code<'a>, at: usize, decorators: &[Range<usize>]) -> Option<Declaration<'a>> {
    let name = code.at(at + 1);
    let decorated = |word| decorators.iter().any(|range| code.words(range.clone()).any(|w| w == word));
    let has_base = code.at(at + 2) == "(" && !matches!(code.at(at + 3), ")" | "object");
    let role = match code.at(at) {
        "class" if name.starts_with("Test") || name.contains("Mixin") || has_base => Role::Group,
        "class" => Role::Class,
        "def" if name.to_ascii_lowercase().starts_with("setup") || decorated("autouse") => Role::Setup,
        "def" if name.starts_with("test") && !decorated("fixture") => Role::Test,
        "def" => Role::Function,
        _ => return None,
    };
    let skips = decorators.iter().flat_map(|range| skips::by_marker(code, range.clone())).collect();
    Some(Declaration { skips, is_for_tests: false, ..Declaration::new(role, name, code.next(at, &["{"])?) })
}

fn go<'a>(code: &Code<'a>, at: usize) -> Option<Declaration<'a>> {
    if [code.at(at), code.at(at + 1), code.at(at + 2), code.at(at + 3), code.at(at + 4)]
        == ["t", ".", "Run", "(", STRING]
    {
        return Some(Declaration::new(Role::Test, code.tokens[at + 4].text, at + 3));
    }
    if code.at(at) != "func" || !code.tokens[at].starts_line {
        return None;
    }
    let name_at = if code.at(at + 1) == "(" { code.partner(at + 1) + 1 } else { at + 1 };
    let name = code.at(name_at);
    let rest = ["Test", "Fuzz", "Example"].iter().find_map(|prefix| name.strip_prefix(prefix));
    let role = match name {
        "TestMain" | "init" | "SetupTest" | "SetupSuite" => Role::Setup,
        _ if rest.is_some_and(|rest| !rest.starts_with(char::is_lowercase)) => Role::Test,
        _ => Role::Function,
    };
    let mut declaration = Declaration::new(role, name, code.next(name_at, &["{"])?);
    let mentions_runner = |index| code.at(index) == code.at(name_at + 2);
    if name == "TestMain" && !code.inside(declaration.open).take(5000).any(mentions_runner) {
        declaration.skips.push(Skip::Always);
    }
    Some(declaration)
}

fn javascript_test<'a>(code: &Code<'a>, at: usize) -> Option<Declaration<'a>> {
    let word = code.at(at);
    let role = match word {
        "it" | "test" | "specify" | "xit" | "xtest" | "xspecify" | "fit" => Role::Test,
        "describe" | "suite" | "context" | "xdescribe" | "xcontext" | "fdescribe" => Role::Group,
        _ => return None,
    };
    if code.before(at, 1) == "." && !matches!(code.before(at, 2), "t" | "tap" | "Deno" | "QUnit") {
        return None;
    }
    let mut test = Declaration::new(role, "", at + 1);
    test.is_focused = word.starts_with('f');
    test.skips.extend(word.starts_with('x').then_some(Skip::Always));
    while code.at(test.open) == "." {
        let modifier = test.open + 1;
        test.open += 2;
        match code.at(modifier) {
            "skip" | "todo" | "fixme" | "ignore" | "failing" | "fails" | "fail" => {
                test.skips.push(Skip::Always)
            }
            "only" => test.is_focused = true,
            "describe" => test.role = Role::Group,
            "concurrent" | "serial" | "sequential" | "parallel" => {}
            "each" | "for" => test.open = code.partner(test.open).max(test.open) + 1,
            "skipIf" | "runIf" if code.at(test.open) == "(" => {
                test.open = code.partner(test.open) + 1;
                test.skips.push(Skip::When(code.fingerprint(modifier..test.open)));
            }
            _ => return None,
        }
        if test.skips.len() > 4 {
            return None;
        }
    }
    if code.at(test.open) != "(" {
        return None;
    }
    let arguments = code.split(code.inside(test.open), &[","]);
    let (title, rest) = arguments.split_first()?;
    let is_titled = code.at(title.start) == STRING;
    // Playwright's `test.skip(condition, "why")` declares nothing.
    if !is_titled && rest.first().is_none_or(|second| code.at(second.start) == STRING) {
        return None;
    }
    test.name = code.tokens[title.start].text;
    test.skips.extend(rest.is_empty().then_some(Skip::Always));
    let options = rest.iter().filter(|argument| code.at(argument.start) == "{");
    for option in options.flat_map(|options| code.split(code.inside(options.start), &[","])) {
        match (code.tokens[option.start].text, code.at(option.start + 2)) {
            (_, "false") => {}
            ("only", _) => test.is_focused = true,
            ("skip" | "todo" | "fails", "true" | STRING) => test.skips.push(Skip::Always),
            ("skip" | "todo", _) => test.skips.push(Skip::When(code.fingerprint(option))),
            _ => {}
        }
    }
    Some(test)
}

fn javascript_function<'a>(code: &Code<'a>, at: usize) -> Option<Declaration<'a>> {
    let name = code.at(at + 1);
    let open = match code.at(at) {
        "function" if name.starts_with(is_word_char) => code.next(at, &["{"])?,
        "const" if code.at(at + 2) == "=" => {
            let parameters = at + 3 + usize::from(code.at(at + 3) == "async");
            let arrow = code.partner(parameters).max(parameters) + 1;
            (code.at(arrow) == "=>" && code.at(arrow + 1) == "{").then_some(arrow + 1)?
        }
        _ => return None,
    };
    Some(Declaration::new(Role::Function, name, open))
}
